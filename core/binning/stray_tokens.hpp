// Notices a column of numbers that is held as text, as a few tokens such as "?" make it. Read as
// levels it would teach a model nothing, and nothing would show that.
#pragma once
#include <string>
#include <vector>

#include "binning/summary.hpp"
#include "memory/job.hpp"
#include "table/table.hpp"

namespace leanboost {

// What a column's texts have been. Neither their order nor their repeats make a difference.
class TextProfile {
 public:
  void add(std::string_view text);
  // `pooled`: as levels, most of them would be too rare to learn from.
  [[nodiscard]] bool is_numbers(bool pooled) const;

 private:
  void add_token(std::string_view text);

  std::vector<std::string> tokens_;     // up to one more than can be strays
  bool words_ = false;                  // there are more than that, or longer ones
  std::vector<double> numbers_;         // up to as many as are needed
  std::vector<double> decimal_commas_;  // likewise
  bool lists_ = false;                  // some other commas are no decimal ones
  bool fractions_ = false;
  bool formatted_ = false;
  bool zero_padded_ = false;
  size_t shortest_ = SIZE_MAX;
  size_t longest_ = 0;
};

// Throws InvalidArgument naming the column, and any first token with its row, counted from
// `first_row`.
[[noreturn]] void refuse_numbers_as_text(Job& job, const Table& table, uint32_t column,
                                         const RowWeights& weights, int first_row);

}  // namespace leanboost
