// One column of an argument such as the labels or the weights, with its name for messages.
#pragma once
#include <algorithm>
#include <array>
#include <string>

#include "base/error.hpp"
#include "memory/job.hpp"
#include "table/levels.hpp"

namespace leanboost {

struct Argument {
  Job& job;
  const Column& column;
  std::string name;
  int first_row = 0;

  [[noreturn]] void fail(std::string_view what, size_t row, std::string_view after = {}) const {
    throw InvalidArgument(concat(name, " ", what, " in row ", row + first_row, after));
  }

  void check_length(uint64_t rows) const {
    if (column.unsupported != nullptr) {
      throw InvalidArgument(concat(name, " has a type that cannot be read: ", column.unsupported));
    }
    if (column.length == rows) return;
    throw InvalidArgument(
        concat(name, " has ", column.length, " values, but the data has ", rows, " rows"));
  }

  // Calls visit(row, number) for each row. Codes are visited as numbers, and text as NaN.
  template <class Visit>
  void for_each_cell(const Visit& visit) const {
    std::array<double, 1024> block;
    block.fill(kMissing);
    for (size_t begin = 0; begin < column.length; begin += block.size()) {
      job.interrupt.poll();
      const size_t count = std::min(block.size(), column.length - begin);
      if (column.type != CellType::text && !column.ends)
        read_numbers(column, {begin, count}, 0, kMissing, block.data());
      for (size_t i = 0; i < count; ++i) visit(begin + i, block[i]);
    }
  }

  // Likewise for an argument that must be numbers, none of them missing.
  template <class Visit>
  void for_each_number(bool finite, const Visit& visit) const {
    if (holds_text(column))
      throw InvalidArgument(concat(name, " must be numbers, not text or categories"));
    for_each_cell([&](size_t row, double number) {
      if (is_missing(number)) fail("is missing (NaN)", row);
      if (finite && (number == kInfinity || number == -kInfinity)) fail("is infinite", row);
      visit(row, number);
    });
  }
};

}  // namespace leanboost
