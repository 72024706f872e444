// Finds rows that are copies of each other, which must share a side of every hold-out.
//
// Equal rows are not always copies. Rows that are drawn from a limited set, such as the days of a
// year, coincide as later rows will, and keeping them together would validate on a harder task than
// the real one. How often each row occurs tells the two apart: see docs/validation.md.
#pragma once
#include <optional>

#include "binning/dataset.hpp"

namespace leanboost {

struct EqualRows {
  std::optional<uint64_t> distinct_rows;  // about so many, if the table holds copies
  // Above 0 in a frequency table, where equal rows have been merged and their weights count them.
  float weight_per_count = 0;
};

// In either case, leaves in `keys` a number for each row that its copies share. A table of a few
// rows always has keys, so that a weight and as many copies are dealt alike. Rows of weight zero do
// not count, and `weights` may be null. On a cluster it is collective.
EqualRows find_equal_rows(Job& job, const Dataset& data, const float* weights, uint32_t* keys);

}  // namespace leanboost
