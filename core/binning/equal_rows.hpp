// Finds rows that are copies of each other, which must share a side of every hold-out.
//
// Equal rows are not always copies. Rows that are drawn from a limited set, such as the days of a
// year, coincide as later rows will, and keeping them together would validate on a harder task than
// the real one. How often each row occurs tells the two apart: see docs/validation.md.
#pragma once
#include <optional>

#include "binning/dataset.hpp"

namespace leanboost {

// If the table holds copies, gives about how many distinct rows it has, and leaves in `keys` a
// number for each row that its copies share. A table of a few rows always has keys, so that a
// weight and as many copies are dealt alike. Rows of weight zero do not count, and `weights` may be
// null. On a cluster it is collective.
std::optional<uint64_t> find_equal_rows(Job& job, const Dataset& data, const float* weights,
                                        uint32_t* keys);

}  // namespace leanboost
