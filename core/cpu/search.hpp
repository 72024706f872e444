// Split search over one block of a node's histogram.
#pragma once
#include <span>
#include <vector>

#include "backend/tree_engine.hpp"
#include "cpu/level_order.hpp"
#include "cpu/ranked_rows.hpp"

namespace leanboost::cpu {

// One worker's. Each array has room for any feature's codes and kCellSlack more; `levels` twice
// over.
struct SearchScratch {
  float* ratings = nullptr;
  Level* levels = nullptr;
};

// The table of a symmetric level: two entries, by side for missing values, per code of a feature.
struct Votes {
  double* entries = nullptr;
  std::vector<uint64_t> first_code;  // per feature, and one more

  // The best entry above zero. Clears the table.
  Split elect() const;
};

struct BlockSearch {
  Simd simd;
  const BinLayout& bins;
  const HistogramLayout& layout;
  const Block& block;
  std::span<const uint32_t> features;  // of the block's, in whole columns
  Histogram cells;                     // the node's, from the block's first on
  const RankedRows* ranks;             // null unless the cells are theirs
  const Child& node;
  const SplitRules& rules;
  std::span<const int8_t> monotones;
  SearchScratch scratch;

  // The block's best split, if it scores `least` or more; otherwise any of its splits, or none.
  [[nodiscard]] Split best(double least) const;
  // The codes that a categorical split of this block sends left.
  [[nodiscard]] std::vector<uint16_t> levels_of(const Split& split) const;
  void vote(const Votes& votes) const;
};

}  // namespace leanboost::cpu
