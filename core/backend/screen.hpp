// Bounds a split's score from above in floats, so that the exact formula of backend/split.hpp is
// tried only where it could win. Constraints only lower a score, so the screen ignores them. It may
// differ between processors, since it decides nothing.
#pragma once
#include "backend/split.hpp"

namespace leanboost {

// A node's constants, in units that keep every product within a float's range: hessians become
// shares of the node's curvature, and gradient sums stay below 2^32.
struct ScreenTerms {
  // Covers the thirty roundings, of 2^-24 each, that may lie between a rating and the score.
  static constexpr double kLeeway = 1 - 4e-6;
  static constexpr double kWideScale = 0x1p-30;  // for gradient sums of up to 62 bits

  Sum total;
  float g_scale = 1;
  float h_scale = 1;
  float lambda = 0;
  float alpha = 0;
  int64_t least_h = 1;
  int64_t least_rows = 0;
  double rating_per_score = 1;

  ScreenTerms() = default;
  // A child's hessian sum must reach `floor_h`, beside what the rules ask.
  LB_SHARED ScreenTerms(const SplitRules& rules, Sum node_total, double scale, double floor_h = 0)
      : total(node_total), g_scale(static_cast<float>(scale)), least_rows(rules.min_rows) {
    const double penalty = lesser(rules.lambda / rules.h_unit, 1e300);
    const double curvature = greater(static_cast<double>(total.h) + penalty, 1.0);
    const double least = greater(rules.min_child_weight / rules.h_unit * kLeeway, floor_h);
    const double g_unit = rules.g_unit / scale;
    h_scale = static_cast<float>(1 / curvature);
    lambda = static_cast<float>(penalty / curvature);
    alpha = static_cast<float>(lesser(rules.alpha / rules.g_unit * scale * kLeeway, 1e38));
    least_h =
        greater<int64_t>(1, static_cast<int64_t>(lesser(least, static_cast<double>(total.h))));
    rating_per_score = curvature * rules.h_unit / (g_unit * g_unit) * kLeeway;
  }

  // Negative where the hessians allow no such split. `as_float` may drop the sign.
  template <class Integer, class AsFloat>
  [[nodiscard]] LB_SHARED float rating(Integer left_g, Integer left_h, AsFloat as_float) const {
    const Integer right_g = static_cast<Integer>(total.g) - left_g;
    const Integer right_h = static_cast<Integer>(total.h) - left_h;
    const float x = greater(::fabsf(as_float(left_g)) * g_scale - alpha, 0.0F);
    const float y = greater(::fabsf(as_float(right_g)) * g_scale - alpha, 0.0F);
    const float a = as_float(left_h) * h_scale + lambda;
    const float b = as_float(right_h) * h_scale + lambda;
    const float score = (x * x * b + y * y * a) / (a * b);
    return lesser(left_h, right_h) >= static_cast<Integer>(least_h) ? score : -1;
  }

  // No split rated below this scores `score` or more.
  [[nodiscard]] LB_SHARED float rating_for(double score) const {
    return score > 0 ? static_cast<float>(lesser(score * rating_per_score, 1e38)) : 0;
  }
};

}  // namespace leanboost
