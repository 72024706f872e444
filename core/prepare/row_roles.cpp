#include "prepare/row_roles.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/exact_sum.hpp"
#include "cluster/cluster.hpp"
#include "prepare/folds.hpp"

namespace leanboost {

RoleView::RoleView(std::byte* data, const RunShape& shape) {
  if (shape.has_keys()) keys = reinterpret_cast<uint32_t*>(data);
  if (!shape.holds_out) return;
  training_weights = reinterpret_cast<float*>(data) + shape.training.rows;
  held_out_weights = training_weights + shape.training.rows;
}

uint32_t count_classes(const Job& job, const Task& task, const Targets& targets) {
  if (task.multiclass) return task.outputs;
  if (!targets.classes.labels.empty() || task.kind != ObjectiveKind::binary || task.outputs > 1) {
    return targets.classes.labels.size();
  }
  const TargetView view = targets.view();
  bool fractions = false;
  for (uint64_t row = 0; row < view.rows && !fractions; ++row) {
    fractions = view.label(row) != 0 && view.label(row) != 1;
  }
  return any_worker(job, fractions) ? 0 : 2;
}

RowRoles::RowRoles(Job& job, const RunShape& shape, const Dataset& data, const RowSplit& split)
    : buffer(job, Space::host, shape.role_bytes()),
      view(buffer.data(), shape),
      training(data.targets.view()),
      total_weight(static_cast<double>(data.targets.shape.all_rows())),
      counted_rows(data.targets.shape.all_rows()) {
  const Targets& targets = data.targets;
  const uint64_t rows = training.rows;
  if (shape.holds_out) {
    std::fill_n(view.training_weights, 2 * rows, 0.0F);
    for_each_training_row(split.fold.get(), rows,
                          [&](uint64_t row) { view.training_weights[row] = training.weight(row); });
    if (split.share != 0) {
      const Holdout holdout{split.share,
                            split.part,
                            count_classes(job, shape.task, targets),
                            shape.params->seed,
                            shape.params->has_time,
                            split.keeps_rows_whole};
      units = hold_out_share(job, data, holdout, view.training_weights, view.held_out_weights,
                             view.keys);
    } else {
      for (const uint32_t row : split.fold->test) view.held_out_weights[row] = training.weight(row);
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
