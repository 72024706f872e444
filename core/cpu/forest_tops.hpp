// Takes a block of rows through the tops of trees (model/tree_tops.hpp), many to an instruction.
#pragma once
#include "base/simd.hpp"
#include "model/tree_tops.hpp"
#include "model/walk.hpp"

namespace leanboost::cpu {

// TreeTops take up to so many rows, whose states fill the registers, in whole steps.
constexpr size_t kTopRows = 512;
constexpr size_t kTopStep = 128;

// Whether the tops of this part of the trees save a row more than ranking and `extra_steps` cost.
bool tops_pay(const TreeTops& tops, Simd simd, double part, double extra_steps);

class TopRanks {
 public:
  static size_t scratch_bytes(const TreeTops& tops);

  // `scratch` is aligned to 64.
  TopRanks(const TreeTops& tops, Simd simd, size_t rows, std::byte* scratch);

  // Ranks `rows` values, which must all be initialised.
  void rank(size_t ladder, const double* values) const;
  // Looks the same number of codes up in the SideTables from this one on that have its channel, and
  // returns the next.
  size_t look_up_sides(size_t table, const double* codes) const;
  // Writes each row's exit, once every column is filled.
  void find_exits(const TreeTop& top, uint8_t* exits) const;

  const TreeTops& tops;

 private:
  Simd simd_;
  size_t rows_;
  uint8_t* ranks_;           // kTopRows for each TopSplit::column
  const uint8_t** columns_;  // a ladder's two columns are one where no value is missing
};

}  // namespace leanboost::cpu
