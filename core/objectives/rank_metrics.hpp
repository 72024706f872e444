// Metrics that are a weighted mean over groups. One thread adds up one group, in ranked order.
#pragma once
#include "objectives/auc.hpp"
#include "objectives/ordering.hpp"

namespace leanboost::loss {

constexpr int kRankedColumns = 2;
constexpr int kPairAreaColumns = 4;

// 2^label - 1, or the label itself.
LB_SHARED double gain_of(double label, bool exponential) {
  if (!exponential) return label;
  const double held = maths::clamp(label, 0.0, 512.0);
  const int whole = static_cast<int>(held);
  return whole == held ? maths::power_of_two(whole) - 1 : maths::expm1(held * maths::kLn2);
}

struct FillDiscounts {
  double* discounts;

  LB_SHARED void operator()(uint64_t rank) const {
    discounts[rank] = 1 / maths::log2(static_cast<double>(rank) + 2);
  }
};

// Ranked rows with their margins and gains by position.
struct RankedList : Ranked {
  double* scores;
  double* gains;
  const double* discounts;  // by rank; for NDCG only

  [[nodiscard]] LB_SHARED uint32_t size(uint64_t group) const {
    return starts[group + 1] - starts[group];
  }
  [[nodiscard]] LB_SHARED double discounted_gain(uint64_t group, uint32_t top) const {
    double sum = 0;
    for (uint32_t rank = 0; rank < lesser(top, size(group)); ++rank) {
      sum += gains[starts[group] + rank] * discounts[rank];
    }
    return sum;
  }
};

struct GatherList {
  RankedList list;
  TargetView targets;
  const double* margins;
  bool exponential;

  LB_SHARED void operator()(uint64_t at) const {
    if (list.groups[at] == list.count) return;
    list.scores[at] = margins != nullptr ? margins[list.rows[at]] : 0;
    list.gains[at] = gain_of(targets.label(list.rows[at]), exponential);
  }
};

// By margin or, with none, by label.
template <class Executor>
RankedList rank_list(Executor& executor, OrderScratch& scratch, const TargetView& targets,
                     const double* margins, bool exponential, const double* discounts) {
  const RankedList list{rank_rows(executor, scratch, targets, {margins}), scratch.columns[0],
                        scratch.columns[1], discounts};
  executor.for_each(targets.rows, GatherList{list, targets, margins, exponential});
  return list;
}

struct FillIdealGains {
  RankedList by_label;
  uint32_t top;
  double* ideal;

  LB_SHARED void operator()(uint64_t group) const {
    ideal[group] = by_label.discounted_gain(group, top);
  }
};

// For each row, the pairs with later rows of another label, and how many of them are in order.
struct CountPairs {
  RankedList list;
  double* pairs;
  double* ordered;

  LB_SHARED void operator()(uint64_t at) const {
    if (list.groups[at] == list.count) return;
    uint64_t count = 0;
    uint64_t halves = 0;
    for (uint64_t other = at + 1; other < list.starts[list.groups[at] + 1]; ++other) {
      if (list.gains[other] == list.gains[at]) continue;
      ++count;
      halves += list.scores[other] == list.scores[at] ? 1
                : list.gains[other] < list.gains[at]  ? 2
                                                      : 0;
    }
    pairs[at] = static_cast<double>(count);
    ordered[at] = static_cast<double>(halves) / 2;
  }
};

struct GroupMetric {
  using Result = Mean;
  RankedList list;
  TargetView targets;
  MetricKind kind;
  uint32_t top;
  double if_none_relevant;
  const double* ideal;
  const double* pairs;
  const double* ordered;

  LB_SHARED void operator()(uint64_t group, Mean& mean) const {
    if (list.size(group) == 0) return;
    const double value = score(group, list.starts[group], list.starts[group + 1]);
    if (value >= 0) mean.add(value, mean_weight(group));
  }

  [[nodiscard]] LB_SHARED float mean_weight(uint64_t group) const {
    if (targets.weights == nullptr) return 1;
    double sum = 0;
    for (uint32_t at = list.starts[group]; at < list.starts[group + 1]; ++at) {
      sum += targets.weights[list.rows[at]];
    }
    return static_cast<float>(sum / list.size(group));
  }

  // Negative for a group that the metric cannot score.
  [[nodiscard]] LB_SHARED double score(uint64_t group, uint32_t begin, uint32_t end) const {
    if (kind == MetricKind::ndcg) {
      return ideal[group] > 0 ? list.discounted_gain(group, top) / ideal[group] : if_none_relevant;
    }
    if (kind == MetricKind::auc) return pair_area(begin, end);
    if (kind == MetricKind::aucpr) return precision_recall_area(begin, end);
    const uint32_t counted = lesser(top, end - begin);
    double hits = 0;
    double precisions = 0;
    for (uint32_t rank = 0; rank < counted; ++rank) {
      hits += list.gains[begin + rank];
      precisions += list.gains[begin + rank] * hits / (rank + 1);
    }
    if (kind == MetricKind::precision) return hits / counted;
    for (uint32_t at = begin + counted; at < end; ++at) hits += list.gains[at];
    return hits > 0 ? precisions / lesser<double>(hits, top) : if_none_relevant;
  }

  [[nodiscard]] LB_SHARED double pair_area(uint32_t begin, uint32_t end) const {
    double all = 0;
    double right = 0;
    for (uint32_t at = begin; at < end; ++at) {
      all += pairs[at];
      right += ordered[at];
    }
    return all > 0 ? right / all : -1;
  }

  [[nodiscard]] LB_SHARED double precision_recall_area(uint32_t begin, uint32_t end) const {
    CurvePoint from;
    CurvePoint to;
    double area = 0;
    for (uint32_t at = begin; at < end; ++at) {
      to = {to.hits + list.gains[at], to.misses + (1 - list.gains[at])};
      if (at + 1 < end && list.scores[at + 1] == list.scores[at]) continue;
      area += precision_area(from, to);
      from = to;
    }
    return to.hits > 0 && to.misses > 0 ? area / to.hits : -1;
  }
};

template <class Executor>
double group_metric(Executor& executor, OrderScratch& scratch, const TargetView& targets,
                    const double* margins, const Metric& metric, bool exponential_gain,
                    const double* discounts) {
  const bool exponential = exponential_gain && metric.kind == MetricKind::ndcg;
  if (metric.kind == MetricKind::ndcg) {
    const RankedList best = rank_list(executor, scratch, targets, nullptr, exponential, discounts);
    executor.for_each(best.count, FillIdealGains{best, metric.top, scratch.per_group}, kSlowGrain);
  }
  const RankedList list = rank_list(executor, scratch, targets, margins, exponential, discounts);
  double* pairs = scratch.columns[kRankedColumns];
  double* ordered = scratch.columns[kRankedColumns + 1];
  if (metric.kind == MetricKind::auc) {
    executor.for_each(targets.rows, CountPairs{list, pairs, ordered}, kSlowGrain);
  }
  const GroupMetric score{
      list,  targets, metric.kind, metric.top, metric.minus ? 0.0 : 1.0, scratch.per_group,
      pairs, ordered};
  return executor.reduce(list.count, score, kSlowGrain).value();
}

}  // namespace leanboost::loss
