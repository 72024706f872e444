// LambdaMART: a logistic loss on pairs of rows in one group, each weighted by what exchanging the
// two would do to the metric.
#pragma once
#include <array>

#include "base/hash.hpp"
#include "objectives/rank_metrics.hpp"
#include "objectives/round.hpp"

namespace leanboost::loss {

constexpr int kLambdaColumns = 3;

// What a row brings to each of its pairs, by position. Exchanging two rows changes the metric by
// |as_upper of the upper - as_lower of the lower|, and under NDCG by that times their gains' gap.
struct PairSides {
  static constexpr uint64_t kColumns = 3;
  const double* scores;  // as floats, the gaps between near ties would lose their digits
  float* gains;          // under NDCG, over the group's ideal
  float* as_upper;
  float* as_lower;

  struct Side {
    double score;
    float gain;
    float as_upper;
    float as_lower;
  };
  [[nodiscard]] LB_SHARED Side at(uint64_t position) const {
    return {scores[position], gains[position], as_upper[position], as_lower[position]};
  }
};

struct PairLoss {
  RankedList list;
  PairSides sides;
  float by_gain;  // 1 or 0, as `gaps` is below: a choice would keep a loop from vectorising
  float least_curvature;
  bool by_gap;  // pairs whose scores are far apart count less

  struct Pull {
    float g;  // for the row whose side is `own`; the other's is the opposite
    float h;
  };

  [[nodiscard]] LB_SHARED float uses_gaps(uint64_t group) const {
    const bool level = list.scores[list.starts[group]] == list.scores[list.starts[group + 1] - 1];
    return by_gap && !level ? 1 : 0;
  }

  // Zero where the gains are equal. It has no branch, so loops over it vectorise.
  [[nodiscard]] LB_SHARED Pull of(PairSides::Side own, PairSides::Side other, bool own_is_upper,
                                  float gaps) const {
    const float gap = maths::abs(narrow(own.score - other.score));
    const float lead = own.gain - other.gain;
    const float if_upper = own.as_upper - other.as_lower;
    const float if_lower = other.as_upper - own.as_lower;
    const float size = maths::abs(lead) * by_gain + (1 - by_gain);
    const float change = maths::abs(own_is_upper ? if_upper : if_lower) * (lead != 0 ? size : 0);
    const float odds = maths::exp(-lesser(gap, kLargestLogOdds));
    const float stays = 1 / (1 + odds);
    const float flips = odds * stays;
    const float weight = change / ((gap + 0.01F) * gaps + (1 - gaps));
    const float wrong = (own_is_upper ? lead : -lead) > 0 ? flips : stays;
    return {weight * (lead > 0 ? -wrong : wrong),
            2 * weight * greater(flips * stays, greater(wrong * least_curvature, kLeastHessian))};
  }
};

struct FillSides {
  RankedList list;
  PairSides sides;
  PairMetric metric;
  const double* ideal;

  LB_SHARED void operator()(uint64_t group) const {
    const uint32_t begin = list.starts[group];
    double relevant = 0;
    for (uint32_t at = begin; metric == PairMetric::map && at < list.starts[group + 1]; ++at) {
      relevant += list.gains[at];
    }
    const double per_gain = metric == PairMetric::ndcg && ideal[group] > 0 ? 1 / ideal[group] : 1;
    double hits = 0;         // MAP: the relevant rows so far
    double reciprocals = 0;  // and the sum of one over their ranks
    for (uint32_t rank = 0; rank < list.size(group); ++rank) {
      const uint32_t at = begin + rank;
      const double gain = list.gains[at];
      double upper = metric == PairMetric::ndcg ? list.discounts[rank] : 1;
      double lower = metric == PairMetric::ndcg ? upper : 0;
      if (relevant > 0) {
        upper = ((hits + 1 - gain) / (rank + 1) - reciprocals) / relevant;
        lower = ((hits + gain) / (rank + 1) - reciprocals) / relevant;
        hits += gain;
        reciprocals += gain / (rank + 1);
      }
      sides.gains[at] = narrow(gain * per_gain);
      sides.as_upper[at] = static_cast<float>(upper);
      sides.as_lower[at] = static_cast<float>(lower);
    }
  }
};

// Each of a group's best rows is paired with all others. A row adds up its own pairs in order, so
// every pair is worked out twice, but no two threads write one place. Rows are the inner loop.
template <uint32_t kSpan>
struct AddTopPairs : PairLoss {
  uint32_t top;
  double* pulls;  // the sum of the magnitudes of each row's pairs' gradients
  Gradient* out;

  // For positions of one group, which are all among its best or all below them.
  LB_SHARED void add_run(uint64_t group, uint64_t begin, uint64_t end) const {
    constexpr int kLanes = kSpan == 1 ? 1 : 16;
    const auto count = static_cast<uint32_t>(end - begin);
    double score[kSpan];
    float gain[kSpan];
    float as_upper[kSpan];
    float as_lower[kSpan];
    float g[kSpan];
    float h[kSpan];
    float pull[kSpan];
    // Whole vectors, which the last row fills out.
    const int padded = kSpan == 1 ? 1 : round_up(static_cast<int>(count), kLanes);
    for (int i = 0; i < padded; ++i) {
      const PairSides::Side own = sides.at(lesser<uint64_t>(begin + i, end - 1));
      score[i] = own.score;
      gain[i] = own.gain;
      as_upper[i] = own.as_upper;
      as_lower[i] = own.as_lower;
      g[i] = h[i] = pull[i] = 0;
    }
    const uint64_t first = list.starts[group];
    const uint64_t last = begin - first < top ? list.starts[group + 1] : first + top;
    const float gaps = uses_gaps(group);
    for (uint64_t at = first; at < last; ++at) {
      // A row's pair with itself has equal gains, and adds nothing.
      const PairSides::Side other = sides.at(at);
      const auto above = static_cast<int>(at <= begin ? 0 : lesser<uint64_t>(at - begin, count));
      for (int i = 0; i < padded; ++i) {
        const Pull pair = of({score[i], gain[i], as_upper[i], as_lower[i]}, other, i < above, gaps);
        g[i] += pair.g;
        h[i] += pair.h;
        pull[i] += maths::abs(pair.g);
      }
    }
    for (uint64_t i = 0; i < count; ++i) {
      pulls[begin + i] = pull[i];
      out[list.rows[begin + i]] = {g[i], h[i]};
    }
  }

  LB_SHARED void operator()(uint64_t begin, uint64_t end) const {
    while (begin < end && list.groups[begin] < list.count) {
      const uint64_t group = list.groups[begin];
      const uint64_t below = uint64_t{list.starts[group]} + top;
      const uint64_t stop =
          lesser(lesser<uint64_t>(end, list.starts[group + 1]), begin < below ? below : end);
      add_run(group, begin, stop);
      begin = stop;
    }
    for (; begin < end; ++begin) out[list.rows[begin]] = {0, 0};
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

  template <class Cells>
  LB_SHARED void operator()(uint64_t at, const Cells& cells) const {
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
      const Pull pair = of(sides.at(at), sides.at(other), at < other, uses_gaps(group));
      put_fixed(cells, 2 * at, pair.g * scale);
      put_fixed(cells, 2 * at + 1, pair.h * scale);
      put_fixed(cells, 2 * other, -pair.g * scale);
      put_fixed(cells, 2 * other + 1, pair.h * scale);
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
    const PairMetric metric = task.declared->pair_metric;
    const auto column = [&](uint64_t index) { return cache.sides + index * targets.rows; };
    const RankedList list = rank(margins);
    const PairLoss pairs{list,
                         {list.scores, column(0), column(1), column(2)},
                         metric == PairMetric::ndcg ? 1.0F : 0.0F,
                         least_curvature(params),
                         params.lambdarank_score_normalization};
    executor.for_each(pairs.list.count, FillSides{pairs.list, pairs.sides, metric, cache.ideal},
                      kSlowGrain);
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
    executor.for_spans(targets.rows, AddTopPairs<Executor::kSpan>{pairs, task.pairs, pulls, out},
                       8 * kSlowGrain);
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
  const std::string_view own = map ? kParameters.substr(kParameters.find(' ') + 1) : kParameters;
  return {.name = name,
          .kind = ObjectiveKind::ranking,
          .labels = map ? kZeroOrOne : LabelRule{},
          .metric = map ? "map" : "ndcg",
          .parameters = own,
          .pair_metric = pair_metric,
          .xgboost_section = "lambdarank_param",
          .xgboost_parameters = own};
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
