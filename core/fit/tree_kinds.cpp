#include "fit/tree_kinds.hpp"

#include <algorithm>

#include "model/statistics.hpp"

namespace leanboost {
namespace {

using namespace rules;
using P = Params;

// Columns are sampled by node or, in symmetric trees, by depth, unless the caller samples them.
Params column_sampling(const Params& given, const DataFacts& facts, bool vectors,
                       GrowPolicy policy) {
  for (const auto field : {&P::colsample_bytree, &P::colsample_bylevel, &P::colsample_bynode}) {
    if (given.is_given(field)) return {};
  }
  return P().set(policy == GrowPolicy::symmetric ? &P::colsample_bylevel : &P::colsample_bynode,
                 vectors && facts.task.multiclass ? kColumnShareOfVectorLeaves.at(facts.columns)
                 : facts.is_small()               ? kColumnShareOfSmallJobs.at(facts.columns)
                                                  : kColumnShare.at(facts.columns));
}

uint64_t most_levels_for_sets(const DataFacts& facts) {
  // So many classes share their statistics.
  if (facts.classes >= kMaxStatistics) return kMostLevelsForSets;
  return std::min(kMostLevelsForSets, facts.rows / kRowsPerLevelForSets);
}

// The most levels of any column that has no more than these.
uint64_t levels_up_to(const DataFacts& facts, uint64_t most) {
  uint64_t found = 0;
  for (const uint64_t levels : facts.levels.value_or(std::vector{most})) {
    if (levels <= most) found = std::max(found, levels);
  }
  return found;
}

class Kinds {
 public:
  Kinds(const Params& usual, const Params& given, const DataFacts& facts, bool vectors)
      : usual_(usual), given_(given), facts_(facts), vectors_(vectors) {}

  [[nodiscard]] Params first() const {
    if (mixes()) return of(grown(GrowPolicy::mixed));
    Params plain = grown(given_.grow_policy);
    return of(is_open() && many_classes() ? plain.set(&P::random_thresholds, 2) : plain);
  }

  [[nodiscard]] Rivals rivals() const {
    const bool any_depth = !given_.is_given(&P::max_depth) && given_.max_leaves == 0;
    Rivals rivals{.may_halve_depth = any_depth};
    add_ways_for_levels(rivals);
    if (!is_open() && !any_depth) return rivals;
    Params smooth =
        grown(given_.grow_policy).set(&P::max_depth, many_classes() ? 4 : usual_.max_depth / 2);
    rivals.smooth = of(is_open() ? smooth.set(&P::random_thresholds, 1) : smooth);
    if (mixes()) {
      add_rivals_of_mix(rivals);
    } else if (is_open() && many_classes()) {
      rivals.for_detail.push_back(of(grown(GrowPolicy::depthwise)));
    } else if (is_open() && !facts_.is_small()) {
      add_symmetric(P().set(&P::max_depth, std::max(usual_.max_depth - 2, kDepth.values[0])),
                    rivals);
    }
    return rivals;
  }

 private:
  void add_ways_for_levels(Rivals& rivals) const {
    if (facts_.goes_on || facts_.weight_per_count > 0 || given_.is_given(&P::target_statistics) ||
        given_.is_given(&P::target_smoothing)) {
      return;
    }
    rivals.may_smooth_less = levels_up_to(facts_, UINT64_MAX) >= kLevelsForStatistics;
    if (facts_.has_holdout_groups &&
        levels_up_to(facts_, kLevelsForStatistics - 1) >= kStatisticsForAll) {
      rivals.for_statistics = kStatisticsForAll;
    }
    const uint64_t most = most_levels_for_sets(facts_);
    if (const uint64_t levels = levels_up_to(facts_, most); levels >= kLevelsForStatistics) {
      rivals.for_sets = most + 1;
      // Under statistics, two held-out rows of each level are read as unknown.
      rivals.lead_of_sets = kLeadOfSets + 2 * static_cast<double>(levels) / facts_.cases();
    }
    const uint64_t more =
        std::min(kMostLevelsForLargeSets, facts_.rows / kRowsPerLevelForLargeSets);
    if (levels_up_to(facts_, more) >= std::max<uint64_t>(most + 1, kLevelsForStatistics)) {
      rivals.for_large_sets = more + 1;
    }
  }

  void add_symmetric(const Params& changes, Rivals& rivals) const {
    const Params symmetric = of(overlay(changes, grown(GrowPolicy::symmetric)));
    if (facts_.task.multiclass || !conflict_in(symmetric).empty()) return;
    rivals.for_little_noise.push_back(symmetric);
  }

  void add_rivals_of_mix(Rivals& rivals) const {
    // Where little is noise, larger samples do better. Only wide tables have columns to spare.
    const Params more_rows = P().set(&P::subsample, facts_.usual_sample());
    add_symmetric(more_rows, rivals);
    const bool wide = facts_.columns >= kWide;
    const bool weighs = !given_.feature_weights.empty();  // which act only through sampling
    const Params whole = overlay(more_rows, wide || weighs ? grown(GrowPolicy::depthwise) : P());
    if (wide && !weighs && facts_.columns > facts_.rows) {
      rivals.for_few_signals = of(P().set(&P::max_depth, usual_.max_depth / 2));
    }
    const uint32_t deeper = std::max(usual_.max_depth, kDepth.values[1]);
    Params exact = P(whole).set(&P::sampling_method, SamplingMethod::uniform);
    if (!given_.is_given(&P::sampling_method)) exact.set(&P::subsample, 1);
    rivals.for_detail = {
        of(exact), of(P(whole).set(&P::grow_policy, GrowPolicy::mixed).set(&P::max_depth, deeper)),
        of(P(whole).set(&P::random_thresholds, 2))};
  }

  [[nodiscard]] Params of(const Params& kind) const {
    return overlay(overlay(usual_, kind), given_);
  }
  [[nodiscard]] Params grown(GrowPolicy policy) const {
    Params kind = column_sampling(given_, facts_, vectors_, policy);
    return policy == GrowPolicy::depthwise ? kind : kind.set(&P::grow_policy, policy);
  }
  [[nodiscard]] bool many_classes() const { return vectors_ && facts_.task.multiclass; }
  [[nodiscard]] bool is_open() const {
    return !given_.is_given(&P::grow_policy) && given_.max_depth != 0 && !given_.exact;
  }
  [[nodiscard]] bool mixes() const {
    return is_open() && facts_.is_small() && conflict_in(of(grown(GrowPolicy::mixed))).empty();
  }

  const Params& usual_;
  const Params& given_;
  const DataFacts& facts_;
  bool vectors_;
};

}  // namespace

TreeKinds tree_kinds(const Params& usual, const Params& given, const DataFacts& facts,
                     bool vectors) {
  const Kinds kinds(usual, given, facts, vectors);
  return {kinds.first(), kinds.rivals()};
}

}  // namespace leanboost
