// The labels that each objective and metric takes.
#include <cmath>

#include "base/error.hpp"
#include "objectives/objective.hpp"

namespace leanboost {
namespace {

bool allows(const LabelRule& rule, double label) {
  return label >= rule.low && label <= rule.high && (!rule.whole || label == std::floor(label));
}

LabelRule relevance(const Params& params) {
  if (!params.ndcg_exp_gain) return kFromZero;
  return {0, 31, false, "labels from 0 to 31 (or larger ones with ndcg_exp_gain off)"};
}

LabelRule rule_of(MetricKind kind, const Params& params, bool grouped) {
  switch (kind) {
    case MetricKind::rmsle:
      return kAboveMinusOne;
    case MetricKind::auc:
      return grouped ? LabelRule{} : kProbabilities;
    case MetricKind::logloss:
    case MetricKind::error:
    case MetricKind::aucpr:
      return kProbabilities;
    case MetricKind::poisson_nloglik:
    case MetricKind::gamma_nloglik:
    case MetricKind::tweedie_nloglik:
      return kFromZero;
    case MetricKind::gamma_deviance:
      return kAboveZero;
    case MetricKind::precision:
    case MetricKind::map:
      return kZeroOrOne;
    case MetricKind::ndcg:
      return relevance(params);
    default:
      return {};
  }
}

void check_rule(const Targets& targets, const LabelRule& rule, const std::string& reader) {
  const TargetView view = targets.view();
  for (uint64_t row = 0; row < view.rows; ++row) {
    for (uint32_t column = 0; column < view.label_columns; ++column) {
      const double label = view.label(row, column);
      if (allows(rule, label) || view.weight(row) == 0) continue;
      throw InvalidArgument(concat(
          targets.label_name, " is ", label, " in row ", row + targets.first_row,
          view.label_columns > 1 ? concat(", column ", column + targets.first_row) : std::string(),
          ", but ", reader, " needs ", rule.words));
    }
  }
}

void check_bounds(const Targets& targets) {
  const TargetView view = targets.view();
  for (uint64_t row = 0; row < view.rows; ++row) {
    const double lower = view.label(row);
    const double upper = view.label(row, view.label_columns - 1);
    const bool valid = lower >= 0 && maths::is_finite(lower) && upper >= lower && upper > 0;
    if (valid || view.weight(row) == 0) continue;
    throw InvalidArgument(concat(targets.label_name, " has the bounds ", lower, " and ", upper,
                                 " in row ", row + targets.first_row,
                                 ", but survival times need a finite lower bound of 0 or more, and"
                                 " an upper bound above 0 and not below the lower"));
  }
}

void check_learnable(const Task& task, const Targets& targets) {
  if (task.kind == ObjectiveKind::survival_cox && !(targets.label_range().greatest > 0)) {
    throw InvalidArgument(concat("every time in ", targets.label_name,
                                 " is censored, and survival:cox needs an event (above 0)"));
  }
  const bool binary = task.kind == ObjectiveKind::binary && task.outputs == 1;
  if (!binary && task.kind != ObjectiveKind::multiclass) return;
  const LabelRange range = targets.label_range();
  if (range.least < range.greatest || range.least != std::floor(range.least)) return;
  throw InvalidArgument(
      concat(targets.label_name, " has only one class, and training needs at least two"));
}

}  // namespace

void check_labels(const Task& task, const Params& params, const Targets& targets, bool training) {
  const TargetShape& shape = targets.shape;
  if (shape.label_columns != task.label_columns) {
    throw InvalidArgument(concat(targets.label_name, " has ", shape.label_columns,
                                 " columns, but the training labels have ", task.label_columns));
  }
  shape.check_margins(task.outputs);
  check_margin_order(targets.margin_names, targets.classes);
  if (shape.signed_times && task.kind != ObjectiveKind::survival_cox &&
      task.kind != ObjectiveKind::custom) {
    throw InvalidArgument(concat(targets.label_name, " was read for survival:cox, not for ",
                                 task.objective, ". Make the dataset with that objective"));
  }
  if (task.kind == ObjectiveKind::survival_aft || shape.bounds) return check_bounds(targets);
  const std::string class_numbers = concat("whole numbers from 0 to ", task.outputs - 1);
  LabelRule rule = task.declared->labels;
  if (task.multiclass) rule = {0, task.outputs - 1.0, true, class_numbers};
  if (task.declared->pair_metric == PairMetric::ndcg) rule = relevance(params);
  check_rule(targets, rule, concat("the objective ", task.objective));
  if (training) check_learnable(task, targets);
  // A default metric that may never be computed is no reason to refuse a training set.
  if (task.multiclass || (training && params.eval_metric.empty())) return;
  for (const Metric& metric : task.metrics) {
    check_rule(targets, rule_of(metric.kind, params, shape.groups > 0 && task.outputs == 1),
               concat("the metric ", metric.name));
  }
}

}  // namespace leanboost
