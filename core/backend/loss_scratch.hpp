// All the memory that a loss engine holds.
#pragma once
#include "backend/loss_engine.hpp"
#include "objectives/concordance.hpp"
#include "objectives/linear.hpp"
#include "objectives/quantile.hpp"
#include "objectives/round.hpp"

namespace leanboost {

struct LossScratch : loss::LossState {
  LossScratch(Arena& arena, const LossShape& shape);

  loss::ExecutorScratch executor;
  loss::QuantileScratch quantiles;
  loss::LinearScratch linear;
  uint64_t discount_count = 0;
  uint64_t value_count = 0;
  double* host_values = nullptr;  // one tree's, by output and node
  uint64_t* leaf_sums = nullptr;  // for vector leaves: two for each of those
  loss::ConcordanceScratch concordance;

  // On a GPU only: copies of host items, and a host copy of the quantiles.
  double* values = nullptr;
  uint32_t* term_begin = nullptr;
  LinearTerm* terms = nullptr;
  double* alphas = nullptr;
  float* directions = nullptr;
  uint64_t* host_leaf_sums = nullptr;
  double* host_quantiles = nullptr;
};

// The most terms in one tree.
inline uint64_t most_terms(const LossShape& shape) {
  return (shape.max_nodes + 1) / 2 * shape.max_terms;
}

// Whether the metric is a mean over the groups of a set that has this many.
inline bool scores_groups(const Metric& metric, const Task& task, uint32_t groups) {
  return is_ranking(metric.kind) || (is_area(metric.kind) && groups > 0 && task.outputs == 1);
}

}  // namespace leanboost
