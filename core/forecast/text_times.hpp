#pragma once
#include <span>
#include <string>
#include <vector>

namespace leanboost::forecast {

struct TextTimes {
  std::vector<double> seconds;  // from 1970
  bool zoned = false;           // the texts said their offsets from UTC, which the seconds are in
};

// Reads ISO 8601 months, dates or times. Throws InvalidArgument, naming the column, for other text.
TextTimes read_text_times(std::span<const std::string> texts, const std::string& column);

}  // namespace leanboost::forecast
