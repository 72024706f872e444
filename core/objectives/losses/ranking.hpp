// LambdaMART: a logistic loss on pairs of rows in one group, each weighted by what exchanging the
// two would do to the metric.
#pragma once
#include <array>

#include "base/hash.hpp"
#include "objectives/rank_metrics.hpp"
#include "objectives/round.hpp"

namespace leanboost::loss {

constexpr int kLambdaColumns = 3;
constexpr int kMapColumns = 5;

struct PairLoss {
  RankedList list;
  PairMetric metric;
  float least_curvature;
  bool by_gap;  // pairs whose scores are far apart count less
  const double* ideal;
  double* hits;         // MAP: the group's relevant rows up to each position
  double* reciprocals;  // MAP: the sum of one over their ranks

  // What exchanging two positions does to the metric, for upper < lower.
  [[nodiscard]] LB_SHARED double change(uint64_t group, uint32_t upper, uint32_t lower) const {
    if (metric == PairMetric::none) return 1;
    const uint32_t begin = list.starts[group];
    if (metric == PairMetric::ndcg) {
      return maths::abs(list.gains[upper] - list.gains[lower]) *
             (list.discounts[upper - begin] - list.discounts[lower - begin]) / ideal[group];
    }
    const double if_upper = (hits[upper] - list.gains[upper] + 1) / (upper - begin + 1);
    const double if_lower = hits[lower] / (lower - begin + 1);
    const double between = reciprocals[lower - 1] - reciprocals[upper];
    return maths::abs(if_upper - if_lower + between) / hits[list.starts[group + 1] - 1];
  }

  // For the row at `own`, of a pair whose gains differ. The other row's gradient is the opposite.
  [[nodiscard]] LB_SHARED Derivatives of(uint64_t group, uint32_t own, uint32_t other) const {
    const uint32_t upper = lesser(own, other);
    const uint32_t lower = greater(own, other);
    const double gap = list.scores[upper] - list.scores[lower];
    double weight = change(group, upper, lower);
    const bool level = list.scores[list.starts[group]] == list.scores[list.starts[group + 1] - 1];
    if (by_gap && !level) weight /= gap + 0.01;
    const float odds = maths::exp(-lesser(static_cast<float>(gap), kLargestLogOdds));
    const float stays = 1 / (1 + odds);
    const float flips = odds * stays;
    const float wrong = list.gains[upper] > list.gains[lower] ? flips : stays;
    const double pull = weight * wrong;
    return {list.gains[own] > list.gains[other] ? -pull : pull,
            2 * weight * greater(flips * stays, greater(wrong * least_curvature, kLeastHessian))};
  }
};

struct FillHits : PairLoss {
  LB_SHARED void operator()(uint64_t group) const {
    const uint32_t begin = list.starts[group];
    double count = 0;
    double sum = 0;
    for (uint32_t rank = 0; rank < list.size(group); ++rank) {
      hits[begin + rank] = count += list.gains[begin + rank];
      reciprocals[begin + rank] = sum += list.gains[begin + rank] / (rank + 1);
    }
  }
};

// Each of a group's best rows is paired with all others. A row adds up its own pairs, so every pair
// is worked out twice, but no two threads write one place.
struct AddTopPairs : PairLoss {
  uint32_t top;
  double* pulls;  // the sum of the magnitudes of each row's pairs' gradients
  Gradient* out;

  LB_SHARED void operator()(uint64_t at) const {
    const uint64_t group = list.groups[at];
    Derivatives sum{0, 0};
    double pull = 0;
    if (group < list.count) {
      const uint32_t begin = list.starts[group];
      const uint32_t end = begin + (at - begin < top ? list.size(group) : top);
      for (uint32_t other = begin; other < end; ++other) {
        if (list.gains[other] == list.gains[at]) continue;
        const Derivatives pair = of(group, static_cast<uint32_t>(at), other);
        sum = {sum.g + pair.g, sum.h + pair.h};
        pull += maths::abs(pair.g);
      }
    }
    pulls[at] = pull;
    out[list.rows[at]] = {narrow(sum.g), narrow(sum.h)};
  }
};

struct FillGroupFactors {
  Ranked list;
  const double* pulls;  // null: no normalisation
  double weight_factor;
  double* factors;

  LB_SHARED void operator()(uint64_t group) const {
    double pull = 0;
    if (pulls != nullptr) {
      for (uint32_t at = list.starts[group]; at < list.starts[group + 1]; ++at) pull += pulls[at];
    }
    factors[group] = weight_factor * (pull > 0 ? maths::log1p(pull) / maths::kLn2 / pull : 1);
  }
};

struct ScaleByGroup {
  Ranked list;
  const double* factors;
  Gradient* out;

  LB_SHARED void operator()(uint64_t at) const {
    if (list.groups[at] == list.count) return;
    const double factor = factors[list.groups[at]];
    Gradient& gradient = out[list.rows[at]];
    gradient = {narrow(gradient.g * factor), narrow(gradient.h * factor)};
  }
};

struct FillPositions {
  const uint32_t* rows;
  uint32_t* positions;

  LB_SHARED void operator()(uint64_t at) const { positions[rows[at]] = static_cast<uint32_t>(at); }
};

// A pair's derivatives are below 128, and a row is in at most size * draws pairs.
LB_SHARED double drawn_pair_scale(uint32_t size, uint32_t draws) {
  return scale_below(128.0 * size * draws, 62, 62);
}

// Each row draws partners among its group's rows of other labels. Any row may be drawn by many, so
// derivatives are tallied in fixed point, two cells to a position.
struct AddDrawnPairs : PairLoss {
  static constexpr Merge kMerge = Merge::add;
  const uint32_t* by_label;
  const uint32_t* positions;  // by row
  const uint32_t* keys;
  uint64_t salt;
  uint32_t draws;

  LB_SHARED void operator()(uint64_t at, const Cells<kMerge>& cells) const {
    const uint64_t group = list.groups[at];
    if (group == list.count) return;
    const uint32_t begin = list.starts[group];
    const uint32_t end = list.starts[group + 1];
    const auto gain = [&](uint64_t index) { return list.gains[positions[by_label[index]]]; };
    const double own = list.gains[at];
    const uint64_t first = first_where(begin, end, [&](uint64_t i) { return gain(i) <= own; });
    const uint64_t alike =
        first_where(first, end, [&](uint64_t i) { return gain(i) < own; }) - first;
    const uint64_t others = end - begin - alike;
    const uint32_t key = keys != nullptr ? keys[list.rows[at]] : list.rows[at];
    const double scale = drawn_pair_scale(end - begin, draws);
    for (uint32_t draw = 0; others > 0 && draw < draws; ++draw) {
      const uint64_t pick = begin + ((hash_of(salt, key, draw) >> 32) * others >> 32);
      const uint64_t other = positions[by_label[pick < first ? pick : pick + alike]];
      const Derivatives pair = of(group, static_cast<uint32_t>(at), static_cast<uint32_t>(other));
      cells.put_fixed(2 * at, pair.g * scale);
      cells.put_fixed(2 * at + 1, pair.h * scale);
      cells.put_fixed(2 * other, -pair.g * scale);
      cells.put_fixed(2 * other + 1, pair.h * scale);
    }
  }
};

struct ReadDrawnPairs {
  RankedList list;
  const uint64_t* table;
  uint32_t draws;
  double factor;
  Gradient* out;

  LB_SHARED void operator()(uint64_t at) const {
    const uint64_t group = list.groups[at];
    const double unit = group < list.count ? factor / drawn_pair_scale(list.size(group), draws) : 0;
    out[list.rows[at]] = {narrow(fixed_value(table[2 * at]) * unit),
                          narrow(fixed_value(table[2 * at + 1]) * unit)};
  }
};

struct MeanGroupWeight {
  using Result = Mean;
  RankedList list;
  TargetView targets;

  LB_SHARED void operator()(uint64_t group, Mean& mean) const {
    if (list.size(group) > 0) mean.add(targets.weight(list.rows[list.starts[group]]), 1);
  }
};

// One round's work, and what it needs.
template <class Executor>
struct LambdaMart {
  Job& job;
  Executor& executor;
  OrderScratch& scratch;
  RankingCache& cache;
  const double* discounts;
  uint64_t* table;  // drawn pairs: two cells per row
  const Task& task;
  const Params& params;
  const TargetView& targets;

  void gradients(const uint32_t* keys, uint32_t round, const double* margins, Gradient* out) {
    if (cache.weight_factor == 0) fill_cache();
    const PairLoss pairs{rank(margins),
                         task.declared->pair_metric,
                         least_curvature(params),
                         params.lambdarank_score_normalization,
                         cache.ideal,
                         scratch.columns[kLambdaColumns],
                         scratch.columns[kLambdaColumns + 1]};
    if (pairs.metric == PairMetric::map)
      executor.for_each(pairs.list.count, FillHits{pairs}, kSlowGrain);
    if (draws_pairs()) {
      add_drawn_pairs(pairs, keys, hash_of(Draw::ranking_pairs, params.seed, round), out);
    } else {
      add_top_pairs(pairs, out);
    }
  }

  [[nodiscard]] bool draws_pairs() const {
    return params.lambdarank_pair_method == PairMethod::mean;
  }

  RankedList rank(const double* margins) {
    const bool exponential = task.declared->pair_metric == PairMetric::ndcg && params.ndcg_exp_gain;
    return rank_list(executor, scratch, targets, margins, exponential, discounts);
  }

  void fill_cache() {
    const RankedList best = rank(nullptr);
    if (task.declared->pair_metric == PairMetric::ndcg) {
      const uint32_t top = draws_pairs() ? UINT32_MAX : task.pairs;
      executor.for_each(best.count, FillIdealGains{best, top, cache.ideal}, kSlowGrain);
    }
    if (draws_pairs()) job.copy(cache.by_label, best.rows, targets.rows * sizeof(uint32_t));
    const bool weighted = targets.groups > 0 && targets.weights != nullptr;
    cache.weight_factor =
        weighted ? 1 / executor.reduce(best.count, MeanGroupWeight{best, targets}).value() : 1;
  }

  void add_top_pairs(const PairLoss& pairs, Gradient* out) {
    double* pulls = scratch.columns[kRankedColumns];
    executor.for_each(targets.rows, AddTopPairs{pairs, task.pairs, pulls, out}, kSlowGrain);
    const FillGroupFactors factors{pairs.list, params.lambdarank_normalization ? pulls : nullptr,
                                   cache.weight_factor, scratch.per_group};
    executor.for_each(pairs.list.count, factors, kSlowGrain);
    executor.for_each(targets.rows, ScaleByGroup{pairs.list, scratch.per_group, out});
  }

  void add_drawn_pairs(const PairLoss& pairs, const uint32_t* keys, uint64_t salt, Gradient* out) {
    uint32_t* positions = scratch.spare.rows;
    executor.for_each(targets.rows, FillPositions{pairs.list.rows, positions});
    executor.tally(targets.rows,
                   AddDrawnPairs{pairs, cache.by_label, positions, keys, salt, task.pairs}, table,
                   2 * targets.rows);
    const double factor = cache.weight_factor / (params.lambdarank_normalization ? task.pairs : 1);
    executor.for_each(targets.rows, ReadDrawnPairs{pairs.list, table, task.pairs, factor, out});
  }
};

// rank:pairwise is scored by NDCG unless told otherwise, so it reads ndcg_exp_gain too.
constexpr Objective ranking_objective(std::string_view name, PairMetric pair_metric) {
  constexpr std::string_view kParameters =
      "ndcg_exp_gain lambdarank_pair_method lambdarank_num_pair_per_sample "
      "lambdarank_normalization lambdarank_score_normalization";
  const bool map = pair_metric == PairMetric::map;
  return {.name = name,
          .kind = ObjectiveKind::ranking,
          .labels = map ? kZeroOrOne : LabelRule{},
          .metric = map ? "map" : "ndcg",
          .parameters = map ? kParameters.substr(kParameters.find(' ') + 1) : kParameters,
          .pair_metric = pair_metric,
          .xgboost_section = "lambdarank_param"};
}

struct Ranking {
  static constexpr std::array kObjectives{ranking_objective("rank:pairwise", PairMetric::none),
                                          ranking_objective("rank:ndcg", PairMetric::ndcg),
                                          ranking_objective("rank:map", PairMetric::map)};

  template <class Executor>
  static void gradients(const Round<Executor>& round) {
    LossState& state = round.state;
    LambdaMart<Executor>{round.job,     round.executor,  state.order,
                         state.ranking, state.discounts, state.pair_table,
                         round.task,    round.params,    round.targets}
        .gradients(round.keys, round.number, round.margins, round.out);
  }
};

}  // namespace leanboost::loss
