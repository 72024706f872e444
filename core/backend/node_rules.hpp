// What becomes of a node once its best split is known. The grower and the GPU, which grows the top
// levels of a tree without asking the host, both decide by these.
#pragma once
#include "backend/bin_tree.hpp"
#include "backend/split.hpp"

namespace leanboost {

// Whether a node has rows and weight enough for two children.
LB_SHARED bool can_be_parent(Sum total, const SplitRules& rules) {
  return total.h > 1 && total.rows >= 2 * rules.min_rows &&
         static_cast<double>(total.h) * rules.h_unit >= 2 * rules.min_child_weight;
}

// The split's gain, or kNoScore if it is not allowed or gains less than `gamma`.
LB_SHARED double gain_of(const Split& split, Sum total, const SplitRules& rules, Bounds bounds,
                         int trend, double gamma) {
  constexpr double kRoundingError = 1e-12;  // as a share of the scores
  const double score = split_score(split.left, total - split.left, rules, bounds, trend);
  if (split.score == kNoScore || score == kNoScore) return kNoScore;
  const double gain = score - fit_weight(total, rules, bounds).score;
  return gain < gamma || gain <= kRoundingError * ::fabs(score) ? kNoScore : gain;
}

// The rule of a split's position. A categorical one sends so many `levels` left.
LB_SHARED Rule rule_of(const Split& split, const FeatureBins& feature, uint32_t levels) {
  return {split.feature, feature.categorical ? levels : split.position + 1, 0, split.missing_left};
}

// Where a node has no missing values, they are pointed at the heavier child.
LB_SHARED bool sends_missing_left(const Split& split, Sum total) {
  return split.has_missing ? split.missing_left : split.left.h >= total.h - split.left.h;
}

// The bounds of one child of a split with a trend. They meet halfway between the two weights.
LB_SHARED Bounds child_bounds(Bounds parent, int trend, double left, double right, bool is_left) {
  if (trend == 0) return parent;
  const double middle = left / 2 + right / 2;
  return (trend > 0) == is_left ? Bounds{parent.lower, middle} : Bounds{middle, parent.upper};
}

LB_SHARED Bounds child_bounds(Bounds parent, int trend, Sum left, Sum right,
                              const SplitRules& rules, bool is_left) {
  if (trend == 0) return parent;
  return child_bounds(parent, trend, fit_weight(left, rules, parent).weight,
                      fit_weight(right, rules, parent).weight, is_left);
}

}  // namespace leanboost
