#include "forecast/text_times.hpp"

#include "base/error.hpp"
#include "params/nearest.hpp"

namespace leanboost::forecast {

TextTimes read_text_times(std::span<const std::string> /*texts*/, const std::string& column) {
  throw InvalidArgument(
      concat("column ", quote(column), " must hold dates, times or whole numbers, but has text"));
}

}  // namespace leanboost::forecast
