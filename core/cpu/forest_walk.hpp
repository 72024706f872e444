#pragma once
#include "backend/forest_sums.hpp"
#include "cpu/forest_tops.hpp"
#include "cpu/forest_values.hpp"

namespace leanboost::cpu {

// Up to kTopRows rows and their sums.
struct WalkRows {
  RowSource source;
  Sums sums;
  size_t count;
  bool has_missing;
};

// Adds the trees to the rows' margins, or notes their leaves from cell 0 on. With `ranks`, `tops`
// are those of the run's trees.
void walk_rows(const TreeRun& run, Work work, const WalkRows& rows, const TopRanks* ranks,
               const TreeTop* tops);

}  // namespace leanboost::cpu
