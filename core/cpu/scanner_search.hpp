#pragma once
#include <array>

#include "base/rank_search.hpp"
#include "cpu/scanner.hpp"

namespace leanboost::cpu {

// ChannelBins::code for many values at once.
class BinSearch {
 public:
  void prepare(const ChannelBins& channel, const double* all_cuts, Simd simd);

  // Up to kTileRows values, for which both arrays have room and which are all initialised.
  void find(const double* values, size_t count, uint16_t* codes) const;

 private:
  const ChannelBins* channel_ = nullptr;
  const double* all_cuts_ = nullptr;
  Simd simd_ = Simd::baseline;
  RankSearch search_;
  alignas(64) std::array<double, RankSearch::kMostThresholds + 1> tree_;
  alignas(64) std::array<float, RankSearch::kMostThresholds + 1> keys_;
};

}  // namespace leanboost::cpu
