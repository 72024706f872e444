// The labels that each objective and metric takes.
#include <cmath>

#include "base/error.hpp"
#include "objectives/objective.hpp"

namespace leanboost {
namespace {

struct Domain {
  double low = -kMaxMagnitude;
  double high = kMaxMagnitude;
  bool whole = false;
  std::string words = "labels from -1e30 to 1e30";

  [[nodiscard]] bool holds(double label) const {
    return label >= low && label <= high && (!whole || label == std::floor(label));
  }
};

Domain from_zero() { return {0, kMaxMagnitude, false, "labels from 0 to 1e30"}; }
Domain above_zero() { return {0x1p-1022, kMaxMagnitude, false, "labels above 0, up to 1e30"}; }
Domain above_minus_one() {
  return {-1 + 0x1p-53, kMaxMagnitude, false, "labels above -1, up to 1e30"};
}
Domain probabilities() { return {0, 1, false, "labels from 0 to 1"}; }
Domain zero_or_one() { return {0, 1, true, "labels that are 0 or 1"}; }
Domain class_numbers(const Task& task) {
  return {0, task.outputs - 1.0, true, concat("whole numbers from 0 to ", task.outputs - 1)};
}
Domain relevance(const Params& params) {
  if (!params.ndcg_exp_gain) return from_zero();
  return {0, 31, false, "labels from 0 to 31 (or larger ones with ndcg_exp_gain off)"};
}

Domain domain_of(const Task& task, const Params& params) {
  if (task.multiclass) return class_numbers(task);
  switch (task.loss) {
    case Loss::squared_log:
      return above_minus_one();
    case Loss::logistic:
      return probabilities();
    case Loss::hinge:
    case Loss::rank_map:
      return zero_or_one();
    case Loss::poisson:
    case Loss::tweedie:
      return from_zero();
    case Loss::gamma:
      return above_zero();
    case Loss::rank_ndcg:
      return relevance(params);
    default:
      return {};
  }
}

Domain domain_of(MetricKind kind, const Params& params, bool grouped) {
  switch (kind) {
    case MetricKind::rmsle:
      return above_minus_one();
    case MetricKind::auc:
      return grouped ? Domain{} : probabilities();
    case MetricKind::logloss:
    case MetricKind::error:
    case MetricKind::aucpr:
      return probabilities();
    case MetricKind::poisson_nloglik:
    case MetricKind::gamma_nloglik:
    case MetricKind::tweedie_nloglik:
      return from_zero();
    case MetricKind::gamma_deviance:
      return above_zero();
    case MetricKind::precision:
    case MetricKind::map:
      return zero_or_one();
    case MetricKind::ndcg:
      return relevance(params);
    default:
      return {};
  }
}

void check_domain(const Targets& targets, const Domain& domain, const std::string& reader) {
  const TargetView view = targets.view();
  for (uint64_t row = 0; row < view.rows; ++row) {
    for (uint32_t column = 0; column < view.label_columns; ++column) {
      const double label = view.label(row, column);
      if (domain.holds(label) || view.weight(row) == 0) continue;
      throw InvalidArgument(concat(
          targets.label_name, " is ", label, " in row ", row + targets.first_row,
          view.label_columns > 1 ? concat(", column ", column + targets.first_row) : std::string(),
          ", but ", reader, " needs ", domain.words));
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
  if (task.loss == Loss::cox && !(targets.label_range().greatest > 0)) {
    throw InvalidArgument(concat("every time in ", targets.label_name,
                                 " is censored, and survival:cox needs an event (above 0)"));
  }
  const bool binary = task.objective.starts_with("binary:") && task.outputs == 1;
  if (!binary && task.loss != Loss::softmax) return;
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
  if (shape.margin_columns != 0 && shape.margin_columns != task.outputs) {
    throw InvalidArgument(concat("base_margin has ", shape.margin_columns,
                                 " columns, but the model has ", task.outputs, " outputs"));
  }
  if (task.loss == Loss::aft || shape.bounds) return check_bounds(targets);
  check_domain(targets, domain_of(task, params), concat("the objective ", task.objective));
  if (training) check_learnable(task, targets);
  // A default metric that may never be computed is no reason to refuse a training set.
  if (task.multiclass || (training && params.eval_metric.empty())) return;
  for (const Metric& metric : task.metrics) {
    check_domain(targets, domain_of(metric.kind, params, shape.groups > 0 && task.outputs == 1),
                 concat("the metric ", metric.name));
  }
}

}  // namespace leanboost
