// What becomes of a node once its best split is known. The grower and the GPU, which grows the top
// layers of a tree without asking the host, both decide by these.
#pragma once
#include "backend/bin_tree.hpp"
#include "backend/split.hpp"

namespace leanboost {

LB_SHARED SplitRules in_units_of(const GradientScale& scale, SplitRules rules) {
  rules.g_unit = scale.g_unit();
  rules.h_unit = scale.h_unit();
  return rules;
}

// Whether a node has rows and weight enough for two children.
LB_SHARED bool can_be_parent(Sum total, const SplitRules& rules) {
  return total.h > 1 && total.rows >= 2 * rules.min_rows &&
         static_cast<double>(total.h) * rules.h_unit >= 2 * rules.min_child_weight;
}

// Whether either child of a split is worth searching, where the depth allows it.
LB_SHARED bool goes_on(Sum total, Sum left, const SplitRules& rules) {
  return can_be_parent(left, rules) || can_be_parent(total - left, rules);
}

// The split's gain, or kNoScore if it is not allowed or gains less than `gamma`.
LB_SHARED double gain_of(const Split& split, Sum total, const SplitRules& rules, Bounds bounds,
                         int monotone, double gamma) {
  constexpr double kRoundingError = 1e-12;  // as a share of the scores
  const double score = split_score(split.left, total - split.left, rules, bounds, monotone);
  if (split.score == kNoScore || score == kNoScore) return kNoScore;
  const double gain = score - fit_weight(total, rules, bounds).score;
  return gain < gamma || gain <= kRoundingError * ::fabs(score) ? kNoScore : gain;
}

// The rule of a split's position. A categorical one sends so many `levels` left.
LB_SHARED Rule rule_of(const Split& split, const FeatureBins& feature, uint32_t levels) {
  return {split.feature, feature.categorical ? levels : split.position + 1, 0, split.missing_left};
}

// How many levels go left at a one-hot position: its own, unless that is the missing values' code.
LB_SHARED uint32_t one_hot_levels(const FeatureBins& feature, uint32_t position) {
  return feature.has_missing && position == 0 ? 0 : 1;
}

struct Decision {
  double gain = kNoScore;
  Rule rule;
  Sum left;

  [[nodiscard]] LB_SHARED bool splits() const { return gain != kNoScore; }
};

// Takes a node's best split, if it is allowed and gains enough. Where the node has no missing
// values, they are pointed at the heavier child.
LB_SHARED Decision decide(const Split& split, const FeatureBins& feature, uint32_t levels,
                          Sum total, const SplitRules& rules, Bounds bounds, int monotone,
                          double gamma) {
  Decision decision{gain_of(split, total, rules, bounds, monotone, gamma),
                    rule_of(split, feature, levels), split.left};
  if (!split.has_missing) decision.rule.missing_left = split.left.h >= total.h - split.left.h;
  return decision;
}

// Of the `count` decisions that the workspaces of a joint tree made for one node, the first of
// those that gain most. All the workspaces take its rule, if it splits.
template <class DecisionOf>
LB_SHARED uint32_t winner_among(uint32_t count, const DecisionOf& decision_of) {
  uint32_t winner = 0;
  for (uint32_t other = 1; other < count; ++other) {
    if (decision_of(other).gain > decision_of(winner).gain) winner = other;
  }
  return winner;
}

// The bounds of one child of a split on a monotone feature. They meet halfway between the two
// weights.
LB_SHARED Bounds child_bounds(Bounds parent, int monotone, double left, double right,
                              bool is_left) {
  if (monotone == 0) return parent;
  const double middle = left / 2 + right / 2;
  return (monotone > 0) == is_left ? Bounds{parent.lower, middle} : Bounds{middle, parent.upper};
}

struct NewChild {
  Sum total;
  Bounds bounds;
};

LB_SHARED NewChild child_of(Sum total, Bounds bounds, Sum left, int monotone,
                            const SplitRules& rules, bool is_left) {
  const Sum right = total - left;
  return {is_left ? left : right,
          monotone == 0 ? bounds
                        : child_bounds(bounds, monotone, fit_weight(left, rules, bounds).weight,
                                       fit_weight(right, rules, bounds).weight, is_left)};
}

}  // namespace leanboost
