// Gains, leaf weights and the order of splits, written once for every back end.
#pragma once
#include <cfloat>
#include <cstdint>

#include "binning/bins.hpp"
#include "objectives/gradient.hpp"

namespace leanboost {

struct SplitRules {
  double g_unit = 1;  // from the tree's GradientScale
  double h_unit = 1;
  double lambda = 0;
  double alpha = 0;
  double min_child_weight = 0;
  int64_t min_rows = 0;  // 0, or above 1
  uint32_t max_cat_to_onehot = 0;
  uint32_t max_cat_threshold = 0;
  uint32_t random_thresholds = 0;
  uint64_t seed = 0;
};

// The range that a node's weight must stay in: max_delta_step, narrowed by monotone constraints.
struct Bounds {
  double lower = -DBL_MAX;
  double upper = DBL_MAX;

  [[nodiscard]] LB_SHARED double clamp(double weight) const {
    return greater(lower, lesser(upper, weight));
  }
};

struct LeafFit {
  double weight;  // before the learning rate
  double score;   // twice the loss that the weight removes
};

// The best weight within the bounds for a sum of gradients and of hessians.
LB_SHARED LeafFit fit_weight(double g, double h, const SplitRules& rules, Bounds bounds) {
  const double curvature = h + rules.lambda;
  const double pull = g - greater(-rules.alpha, lesser(rules.alpha, g));
  const double free = curvature > 0 ? -pull / curvature : 0;
  const double weight = bounds.clamp(free);
  const double held = 2 * (g * weight + rules.alpha * ::fabs(weight)) + curvature * weight * weight;
  return {weight, weight == free ? -pull * free : -held};
}

LB_SHARED LeafFit fit_weight(Sum sum, const SplitRules& rules, Bounds bounds) {
  return fit_weight(static_cast<double>(sum.g) * rules.g_unit,
                    static_cast<double>(sum.h) * rules.h_unit, rules, bounds);
}

constexpr double kNoScore = -DBL_MAX;

LB_SHARED bool can_be_child(Sum sum, const SplitRules& rules) {
  return (sum.h > 0) & (static_cast<double>(sum.h) * rules.h_unit >= rules.min_child_weight) &
         (sum.rows >= rules.min_rows);
}

// The children's scores added, or kNoScore if the split is not allowed. `monotone` is the feature's
// monotone constraint: -1, 0 or 1. It has no branch, so that loops over it vectorise.
LB_SHARED double split_score(Sum left, Sum right, const SplitRules& rules, Bounds bounds,
                             int monotone) {
  const LeafFit a = fit_weight(left, rules, bounds);
  const LeafFit b = fit_weight(right, rules, bounds);
  const bool in_order = monotone * (b.weight - a.weight) >= 0;
  const bool allowed = can_be_child(left, rules) & can_be_child(right, rules) & in_order;
  return allowed ? a.score + b.score : kNoScore;
}

// A candidate for one node. `position` says which codes, other than the missing one, go left:
//   numeric       those up to `position`. With position 0 on a feature that has missing values,
//                 none do, and the split parts missing from present.
//   one-hot       the code `position`; the missing code stands for none, as above.
//   many levels   the first position / 2 levels in level_before's order or, for an odd position,
//                 the last. A search takes 0 to max_cat_threshold levels from either end, among
//                 those whose sum is not empty().
// A search tries missing values on both sides only where their sum is not empty(), and otherwise
// reports missing_left = false; the grower then points them at the heavier child.
struct Split {
  double score = kNoScore;
  uint32_t feature = 0;
  uint32_t position = 0;
  bool missing_left = false;
  Sum left;
  bool has_missing = false;  // the node's sum for the feature's missing values is not empty()
};

// A total order, so that any order of comparison finds the same best split.
LB_SHARED bool better(const Split& a, const Split& b) {
  if (a.score != b.score) return a.score > b.score;
  if (a.feature != b.feature) return a.feature < b.feature;
  if (a.position != b.position) return a.position < b.position;
  return !a.missing_left && b.missing_left;
}

// Under random_thresholds, lines are drawn across a node's hessian sum, evenly from a random start,
// and a numeric position is tried only if its own code's rows cross one. The node's sums stand for
// the node in the draw. A feature's only threshold, and parting missing from present, always count.
class ThresholdLines {
 public:
  LB_SHARED ThresholdLines(const SplitRules& rules, uint32_t index, const FeatureBins& feature,
                           Sum total)
      : first_(feature.has_missing ? 1 : 0) {
    if (rules.random_thresholds == 0 || feature.categorical || feature.codes <= first_ + 2) return;
    gap_ = greater<int64_t>(1, total.h / rules.random_thresholds);
    start_ = static_cast<int64_t>(hash_of(rules.seed, total.g, total.h, index) >> 1) % gap_;
  }

  [[nodiscard]] LB_SHARED bool drawn() const { return gap_ != 0; }
  // The first line at or past a sum of present rows' hessians.
  [[nodiscard]] LB_SHARED int64_t next(int64_t h) const {
    return start_ + (h - start_ + gap_ - 1) / gap_ * gap_;
  }
  // `before` and `through` are those sums without the position's own code, and with it.
  [[nodiscard]] LB_SHARED bool allow(uint32_t position, int64_t before, int64_t through) const {
    return !drawn() || position < first_ || next(before) < through;
  }

 private:
  uint32_t first_;
  int64_t gap_ = 0;
  int64_t start_ = 0;
};

LB_SHARED bool is_one_hot(const FeatureBins& feature, const SplitRules& rules) {
  return feature.codes - (feature.has_missing ? 1 : 0) < rules.max_cat_to_onehot;
}

// A very light level counts as neutral, since ordering it by its few rows would fit noise. The
// bound by lambda keeps a large min_child_weight from hiding every level.
LB_SHARED double level_key(Sum sum, const SplitRules& rules) {
  const double weight = static_cast<double>(sum.h) * rules.h_unit;
  if (weight < lesser(rules.min_child_weight, rules.lambda)) return 0;
  const double curvature = weight + rules.lambda;
  return curvature > 0 ? static_cast<double>(sum.g) * rules.g_unit / curvature : 0;
}

LB_SHARED bool level_before(double key_a, uint32_t code_a, double key_b, uint32_t code_b) {
  return key_a != key_b ? key_a < key_b : code_a < code_b;
}

// Tries `present` going left, with the missing values on each side, and keeps the best in `best`.
LB_SHARED void try_split(Split& best, uint32_t feature, uint32_t position, Sum present, Sum missing,
                         Sum total, const SplitRules& rules, Bounds bounds, int monotone) {
  for (int side = 0; side < (missing.empty() ? 1 : 2); ++side) {
    const Sum left = side == 0 ? present : present + missing;
    const Split candidate{split_score(left, total - left, rules, bounds, monotone),
                          feature,
                          position,
                          side == 1,
                          left,
                          !missing.empty()};
    if (candidate.score > kNoScore && better(candidate, best)) best = candidate;
  }
}

// What a node adds to a symmetric level's vote for one candidate: its gain, if that is positive.
LB_SHARED double vote_for(Sum left, Sum total, double total_score, const SplitRules& rules,
                          Bounds bounds, int monotone) {
  const double score = split_score(left, total - left, rules, bounds, monotone);
  return score > total_score ? score - total_score : 0;
}

}  // namespace leanboost
