#pragma once
#include <array>

#include "base/simd.hpp"
#include "binning/encoding.hpp"

namespace leanboost::cpu {

// SlotBins::code for many values at once.
class BinSearch {
 public:
  void prepare(const SlotBins& slot, const double* all_cuts, Simd simd);

  // Reads and writes in whole blocks of eight.
  void find(const double* values, size_t count, uint16_t* codes) const;

 private:
  const SlotBins* slot_ = nullptr;
  const double* all_cuts_ = nullptr;
  Simd simd_ = Simd::baseline;
  int depth_ = 0;  // 0: too many cuts for the tree, or none
  // The cuts as a complete tree, breadth first from place 1, filled up with NaN.
  alignas(64) std::array<double, 256> tree_;
};

}  // namespace leanboost::cpu
