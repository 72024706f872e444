#include "plan/row_roles.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/exact_sum.hpp"
#include "cluster/cluster.hpp"
#include "plan/holdout.hpp"

namespace leanboost {
namespace {

// Gives the rows that are listed, or else all, their weights in `weights`, and the others zero.
void weigh_rows(const Targets& own, const std::vector<uint32_t>* listed, float* weights) {
  const TargetView targets = own.view();
  for (uint64_t row = 0; row < targets.rows; ++row) {
    weights[row] = listed == nullptr ? targets.weight(row) : 0;
  }
  if (listed == nullptr) return;
  for (const uint32_t row : *listed) {
    if (row >= targets.rows) {
      throw InvalidArgument(concat("a hold-out names row ", uint64_t{row} + own.first_row,
                                   ", but there are ", targets.rows, " rows"));
    }
    weights[row] = targets.weight(row);
  }
}

}  // namespace

RoleView::RoleView(std::byte* data, const RunShape& shape) {
  if (shape.has_keys()) keys = reinterpret_cast<uint32_t*>(data);
  if (!shape.holds_out) return;
  training_weights = reinterpret_cast<float*>(data) + shape.training.rows;
  held_out_weights = training_weights + shape.training.rows;
}

RowRoles::RowRoles(Job& job, const RunShape& shape, const Dataset& data,
                   const TrainingInputs& inputs)
    : buffer(job, Space::host, shape.role_bytes()),
      view(buffer.data(), shape),
      training(data.targets.view()),
      total_weight(static_cast<double>(data.targets.shape.all_rows())),
      counted_rows(data.targets.shape.all_rows()),
      is_trial(inputs.is_trial) {
  const Targets& targets = data.targets;
  const uint64_t rows = training.rows;
  if (shape.holds_out) {
    const bool trains_on_all = inputs.training_rows.empty();
    weigh_rows(targets, trains_on_all ? nullptr : &inputs.training_rows, view.training_weights);
    weigh_rows(targets, &inputs.holdout_rows, view.held_out_weights);
    if (inputs.holdout_rows.empty()) {
      const size_t classes =
          shape.task.multiclass ? shape.task.outputs : targets.classes.labels.size();
      const Holdout holdout{inputs.holdout_fraction, inputs.holdout_part,
                            static_cast<uint32_t>(classes), shape.params->seed,
                            shape.params->has_time};
      distinct_rows = hold_out_share(job, data, holdout, view.training_weights,
                                     view.held_out_weights, view.keys)
                          .distinct_rows;
    } else if (trains_on_all) {
      for (const uint32_t row : inputs.holdout_rows) view.training_weights[row] = 0;
    }
    training.weights = view.training_weights;
    for (const bool trains : {true, false}) {
      const float* side = trains ? view.training_weights : view.held_out_weights;
      const bool any = std::any_of(side, side + rows, [](float weight) { return weight > 0; });
      if (any_worker(job, any)) continue;
      throw InvalidArgument(
          concat("the hold-out leaves no row to ", trains ? "train" : "validate", " on"));
    }
  }
  if (shape.has_keys()) rank_rows(job, targets.row_share, training.weights, view.keys);
  if (!shape.training.weighted) return;
  ExactSum total;
  for (uint64_t row = 0; row < rows; ++row) total.add(training.weights[row]);
  total_weight = exact_total(job, total);
  counted_rows = total_of(job, rows - std::count(training.weights, training.weights + rows, 0.0F));
}

}  // namespace leanboost
