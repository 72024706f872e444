// Rates a numeric feature's splits by backend/screen.hpp, in vectors.
#pragma once
#include "backend/screen.hpp"
#include "cpu/histogram.hpp"

namespace leanboost::cpu {

class Screen {
 public:
  Screen(Simd simd, const SplitRules& rules, Sum total, const Histogram& cells);

  // Rates sending `start` and cells 0 to i left, for each i below `count`: negative where that
  // cannot be a split. Writes the ratings, with up to kCellSlack more, and returns the highest.
  float rate(const Histogram& cells, uint32_t count, Sum start, float* ratings) const;

  [[nodiscard]] float rate(Sum left) const {
    return terms_.rating(left.g, left.h, [](int64_t sum) { return static_cast<float>(sum); });
  }

  [[nodiscard]] float rating_for(double score) const { return terms_.rating_for(score); }

 private:
  Simd simd_;
  ScreenTerms terms_;
};

}  // namespace leanboost::cpu
