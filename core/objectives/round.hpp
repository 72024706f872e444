// What a loss is given to work out one round's gradients.
#pragma once
#include <optional>
#include <vector>

#include "objectives/all_workers.hpp"
#include "objectives/ordering.hpp"
#include "objectives/pointwise.hpp"
#include "objectives/sums.hpp"

namespace leanboost::loss {

constexpr uint64_t kLightGrain = 4 * kGrain;  // for items of a few instructions

// What depends on the training labels alone, and is found in the first round.
struct RankingCache {
  double* ideal = nullptr;       // NDCG: each group's best discounted gain
  uint32_t* by_label = nullptr;  // drawn pairs: the rows as ranked by label
  float* sides = nullptr;        // room for PairSides
  double weight_factor = 0;      // makes the groups' mean weight 1; 0 until the first round
};

// The losses' memory, and what they keep from round to round.
struct LossState {
  OrderScratch order;
  RankingCache ranking;
  Pairs by_time;  // Cox: the training rows
  bool sorted_by_time = false;
  uint64_t* pair_table = nullptr;   // ranking with drawn pairs: two cells per row
  double* discounts = nullptr;      // NDCG
  std::vector<double> label_means;  // by output: see Round::label_mean
  std::optional<double> label_variance;
  double first_unit = 1;  // see LossEngine::unit
};

template <class Of>
struct MeanOfLabels {
  using Result = Mean;
  TargetView targets;
  uint32_t column;

  LB_SHARED void operator()(uint64_t row, Mean& mean) const {
    const float weight = targets.weight(row);
    if (weight > 0) Of::add_label(targets.label(row, column), weight, mean);
  }
};

template <class Executor>
struct Round {
  Job& job;
  Executor& executor;
  AllWorkers<Executor>& all;
  LossState& state;
  const Task& task;
  const Params& params;
  const TargetView& targets;
  const uint32_t* keys;  // as in EngineInput
  uint32_t number;
  const double* margins;  // [output][row]
  Gradient* out;

  // Writes each output's gradients from loss_of(output).derivatives(label, margin).
  template <class LossOf>
  void pointwise(const LossOf& loss_of) const {
    for (uint32_t output = 0; output < task.outputs; ++output) {
      const uint64_t first = output * targets.rows;
      with_labels([&]<class Label>(const Label* labels) {
        const PointwiseGradients<decltype(loss_of(output)), Label> functor{
            loss_of(output), labels + task.column_of(output) * targets.rows, targets.weights,
            margins + first, out + first};
        executor.for_spans(targets.rows, functor, kGrain);
      });
    }
  }

  // Calls work(labels) with the labels as they are stored, for loops that are to vectorise.
  template <class Work>
  void with_labels(const Work& work) const {
    if (targets.wide_labels != nullptr) return work(targets.wide_labels);
    work(targets.narrow_labels);
  }

  // The mean that Of::add_label makes of all workers' labels, taken in the first round.
  template <class Of>
  [[nodiscard]] double label_mean(uint32_t output) const {
    while (state.label_means.size() <= output) {
      const uint32_t column = task.column_of(static_cast<uint32_t>(state.label_means.size()));
      state.label_means.push_back(
          all.reduce(targets.rows, MeanOfLabels<Of>{targets, column}).value());
    }
    return state.label_means[output];
  }
};

}  // namespace leanboost::loss
