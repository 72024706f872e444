// Bounds a numeric feature's scores from above, in vectors of floats, so that the exact formula of
// backend/split.hpp is tried only where it could win. Constraints only lower a score, so the screen
// ignores them. It may differ between processors, since it decides nothing.
#pragma once
#include "backend/split.hpp"
#include "cpu/histogram.hpp"

namespace leanboost::cpu {

class Screen {
 public:
  Screen(Simd simd, const SplitRules& rules, Sum total, const Histogram& cells);

  // Rates sending `start` and cells 0 to i left, for each i below `count`: negative where that
  // cannot be a split. Writes the ratings, with up to kCellSlack more, and returns the highest.
  float rate(const Histogram& cells, uint32_t count, Sum start, float* ratings) const;

  // No split rated below this scores `score` or more.
  [[nodiscard]] float rating_for(double score) const {
    return score > 0 ? static_cast<float>(lesser(score * rating_per_score_, 1e38)) : 0;
  }

  // A node's constants, in units that keep every product within a float's range.
  struct Terms {
    Sum total;
    float g_scale;
    float h_scale;
    float lambda;
    float alpha;
    int64_t least_h;
    int64_t least_rows;
  };

 private:
  Simd simd_;
  Terms terms_;
  double rating_per_score_;
};

}  // namespace leanboost::cpu
