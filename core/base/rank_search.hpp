// Ranks values among up to 255 ascending thresholds: a rank is how many of them a value reaches.
#pragma once
#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>

#include "base/simd.hpp"

namespace leanboost {

// The caller keeps the two arrays, of items() each, in which the thresholds are laid out.
class RankSearch {
 public:
  static constexpr size_t kMostThresholds = 255;
  static constexpr size_t kStep = 64;  // values are ranked in whole steps

  static size_t items(size_t thresholds) {
    return std::max<size_t>(16, std::bit_ceil(thresholds + 1));
  }

  RankSearch() = default;
  RankSearch(std::span<const double> thresholds, double* tree, float* keys);

  [[nodiscard]] uint32_t layers() const { return std::bit_width(thresholds_); }

  // Writes each rank plus `offset`. A missing value reaches no threshold.
  void rank(Simd simd, const double* tree, const float* keys, const double* values, size_t count,
            uint8_t offset, uint8_t* ranks) const;

 private:
  uint32_t thresholds_ = 0;
  // Which values the keys rank rightly, once rounded to floats.
  bool keys_rank_floats_ = true;
  bool keys_rank_doubles_ = true;
};

}  // namespace leanboost
