// pandas' periods, which it stores as their numbers since 1970.
#pragma once
#include <string_view>

#include "table/table.hpp"
#include "table/value.hpp"

namespace leanboost {

// Makes a column of such numbers read as periods of a frequency such as "M", "Q-MAR" or "15min".
// Returns false if the frequency is unknown.
bool read_as_periods(std::string_view frequency, Column& column);

// The bare numbers.
Column as_ordinals(Column column);

// For a column whose `period` is set.
Time period_start(const Column& column, int64_t number);
std::string_view period_label(const Column& column, int64_t number, LabelText& room);

}  // namespace leanboost
