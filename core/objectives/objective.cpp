#include "objectives/objective.hpp"

#include <algorithm>
#include <functional>

#include "base/error.hpp"
#include "base/limits.hpp"

namespace leanboost {
namespace {

using enum ObjectiveKind;

constexpr uint32_t kTopPairs = 32;

template <class... Parts>
void require(bool holds, const Parts&... message) {
  if (!holds) throw InvalidArgument(concat(message...));
}

const Objective& choose_objective(const Params& params, bool bounds, uint32_t classes) {
  if (!params.objective.empty()) return find_objective(params.objective);
  if (bounds) return find_objective("survival:aft");
  const uint32_t count = std::max(classes, params.num_class);
  if (count > 2) return find_objective("multi:softprob");
  return find_objective(count == 2 ? "binary:logistic" : "reg:squarederror");
}

void set_outputs(Task& task, const Params& params, const TargetShape& shape, uint32_t classes) {
  const ObjectiveKind kind = task.kind;
  const Objective& declared = *task.declared;
  const bool alphas = declared.alphas != nullptr;
  const std::string& name = task.objective;
  const uint32_t stated = params.num_class > 1 ? params.num_class : 0;
  require(shape.label_columns > 0, "training needs labels, and none were given");
  require(classes != 1, "the labels have only one class, and training needs at least two");
  require(stated == 0 || classes == 0 || stated == classes, "num_class is ", stated,
          ", but the labels have ", classes, " classes");
  require(!shape.bounds || kind == survival_aft || kind == custom,
          "the labels are bounds, which need the objective survival:aft, not ", name);
  task.label_columns = shape.label_columns;
  task.multiclass = kind == multiclass || (kind == custom && (stated > 0 || classes > 2));
  require(task.multiclass || classes <= 2, "the labels have ", classes, " classes, which ", name,
          " cannot learn; use multi:softprob, or give the labels as numbers");
  require(task.multiclass || stated == 0 || (stated == 2 && task.declared->classifies()),
          "num_class is ", stated, ", which has no effect with the objective ", name);

  const bool one_column =
      task.multiclass || kind == ranking || alphas || declared.outputs > 0 || kind == survival_cox;
  require(!one_column || shape.label_columns == 1, name, " takes one column of labels, not ",
          shape.label_columns);
  if (task.multiclass) {
    task.outputs = std::max(classes, stated);
    require(task.outputs >= 2, name, " needs num_class, of 2 or more");
  } else if (alphas) {
    task.outputs = static_cast<uint32_t>((params.*declared.alphas).size());
    require(task.outputs > 0, name, " needs ", declared.parameters);
  } else if (declared.outputs > 0) {
    task.outputs = declared.outputs;
  } else if (kind == survival_aft || shape.bounds) {
    require(shape.label_columns <= 2, name, " takes a lower and an upper bound, not ",
            shape.label_columns, " columns of labels");
  } else {
    task.outputs = shape.label_columns;
  }
  require(task.outputs <= kMaxOutputs, "the model would have ", task.outputs,
          " outputs, and the limit is ", kMaxOutputs);
  shape.check_margins(task.outputs);
}

std::string default_metric(const Objective& objective, const Task& task, const Params& params) {
  if (objective.metric_argument != nullptr) {
    return concat(objective.metric, '@', params.*objective.metric_argument);
  }
  if (task.kind == ranking && params.lambdarank_pair_method == PairMethod::topk) {
    return concat(objective.metric, '@', task.pairs);
  }
  return std::string(objective.metric);
}

bool suits(MetricKind kind, const Task& task, const Params& params, bool bounds) {
  const bool intervals = task.kind == survival_aft || bounds;
  if (kind == MetricKind::aft_nloglik || kind == MetricKind::interval_accuracy) return intervals;
  if (kind == MetricKind::concordance)
    return task.outputs == 1 && (intervals || task.kind == survival_cox);
  if (intervals) return false;
  if (kind == MetricKind::normal_nloglik) return task.link == Link::mean_and_deviation;
  if (kind == MetricKind::expectile) return task.declared->alphas == &Params::expectile_alpha;
  if (kind == MetricKind::tail_ratio) return task.declared->leaves == LeafValue::quantiles;
  if (kind == MetricKind::merror || kind == MetricKind::mlogloss) return task.multiclass;
  if (task.multiclass) return is_area(kind);
  if (kind == MetricKind::quantile) {
    if (task.declared->alphas == &Params::expectile_alpha || task.declared->outputs > 0)
      return false;
    require(task.declared->leaves == LeafValue::quantiles || params.quantile_alpha.size() == 1,
            "eval_metric 'quantile' needs one quantile_alpha with the objective ", task.objective);
    return true;
  }
  if (is_ranking(kind) || kind == MetricKind::cox_nloglik) return task.outputs == 1;
  return task.outputs == task.label_columns;
}

void set_metrics(Task& task, const Objective& objective, const Params& params, bool bounds) {
  std::vector<std::string> names = params.eval_metric;
  if (names.empty() && !params.disable_default_eval_metric && !objective.metric.empty()) {
    names.push_back(default_metric(objective, task, params));
  }
  for (const std::string& name : names) {
    const auto same = [&](const Metric& metric) { return metric.name == name; };
    if (std::any_of(task.metrics.begin(), task.metrics.end(), same)) continue;
    task.metrics.push_back(parse_metric(name));
    require(suits(task.metrics.back().kind, task, params, bounds), "eval_metric '", name,
            "' cannot score the objective ", task.objective, " with ", task.outputs,
            task.outputs == 1 ? " output" : " outputs");
  }
}

// A parameter that only some objectives or metrics read must have one of them, or its default.
void check_parameters_take_effect(const Task& task, const Params& params) {
  for (size_t row = 0; row < parameter_table().size(); ++row) {
    if (!params.given[row] || !is_changed(params, row)) continue;
    const std::string& name = parameter_table()[row].name;
    const auto reads = [&](const auto& reader) { return lists(reader.parameters, name); };
    require(reads(*task.declared) || std::ranges::any_of(task.metrics, reads) ||
                std::ranges::none_of(objectives(), reads),
            name, " has no effect with the objective ", task.objective, " and its metrics");
  }
  require(!params.match_total || task.has_log_link(),
          "match_total needs a regression with a log link, such as count:poisson, not ",
          task.objective);
  require(params.class_weight.empty() || task.declared->classifies() || task.kind == custom,
          "class_weight is for a classifier, not ", task.objective,
          "; weigh the rows instead, or for your own function set objective to custom");
}

void check_parameter_values(const Task& task, const Params& params) {
  require(!params.linear_tree || !task.refits_leaves, "linear_tree cannot be used with ",
          task.objective, ", whose leaves are quantiles");
  const auto ascends = [](const std::vector<double>& alphas) {
    return std::ranges::adjacent_find(alphas, std::greater_equal<>()) == alphas.end();
  };
  require(ascends(params.quantile_alpha) && ascends(params.expectile_alpha),
          ascends(params.quantile_alpha) ? "expectile_alpha" : "quantile_alpha",
          " must be in ascending order, with no value twice");
  require(params.deviation_factor == 1 || !fits_only_medians(task, params),
          "deviation_factor does not move a median");
  require(task.link != Link::mean_and_deviation || params.base_score.empty() ||
              (params.base_score.size() == 2 && params.base_score[1] > 0),
          "base_score for ", task.objective, " is a mean and a standard deviation above 0");
  const size_t scores = params.base_score.size();
  require(scores <= 1 || scores == task.outputs, "base_score has ", scores,
          " values, but the model has ", task.outputs, " outputs");
  for (const double score : params.base_score) {
    require(task.link != Link::sigmoid || (score > 0 && score < 1), "base_score is ", score,
            ", but ", task.objective, " needs a probability above 0 and below 1");
    require(task.link != Link::exponential || score > 0, "base_score is ", score, ", but ",
            task.objective, " needs one above 0");
  }
}

// One more than the largest label. check_labels reports any that is not a class's number.
uint32_t count_classes(const Targets& targets) {
  const double largest = std::max(1.0, targets.label_range().greatest);
  require(largest < kMaxOutputs, targets.label_name, " holds the class ", largest,
          ", and the limit is ", kMaxOutputs, " classes");
  return static_cast<uint32_t>(largest) + 1;
}

}  // namespace

Task resolve_task(const Params& params, const TargetShape& shape, uint32_t classes) {
  const Objective& objective = choose_objective(params, shape.bounds, classes);
  Task task{std::string(objective.name)};
  task.declared = &objective;
  task.kind = objective.kind;
  task.link = objective.link;
  task.refits_leaves = objective.leaves != LeafValue::newton;
  task.max_delta_step =
      params.is_given(&Params::max_delta_step) ? params.max_delta_step : objective.max_delta_step;
  if (task.kind == ranking) {
    const uint32_t usual = params.lambdarank_pair_method == PairMethod::topk ? kTopPairs : 1;
    const uint32_t stated = params.lambdarank_num_pair_per_sample;
    task.pairs = stated > 0 ? stated : usual;
  }
  set_outputs(task, params, shape, classes);
  task.vector_leaves =
      params.multi_strategy == MultiStrategy::multi_output_tree && task.outputs > 1;
  set_metrics(task, objective, params, shape.bounds);
  check_parameters_take_effect(task, params);
  check_parameter_values(task, params);
  return task;
}

Task resolve_task(const Params& params, const Targets& targets) {
  const auto classes = static_cast<uint32_t>(targets.classes.labels.size());
  const Objective& objective = choose_objective(params, targets.shape.bounds, classes);
  if (objective.kind == multiclass && classes == 0 && params.num_class <= 1 &&
      targets.shape.label_columns == 1) {
    return resolve_task(params, targets.shape, count_classes(targets));
  }
  const bool classifies = objective.classifies() || objective.kind == custom;
  require(classes <= 1 || classifies || targets.classes.kind == LabelKind::boolean,
          targets.label_name, " holds classes, but the objective ", objective.name,
          " needs numbers");
  return resolve_task(params, targets.shape, classes);
}

std::string loss_metric(const Task& task, const Params& params) {
  if (!lists(task.declared->parameters, "scale_pos_weight")) {
    return default_metric(*task.declared, task, params);
  }
  return params.scale_pos_weight == 1 ? "logloss" : "weighted-logloss";
}

double quantile_of(const Task& task, const Params& params, uint32_t output) {
  if (task.declared->leaves != LeafValue::quantiles) return 0.5;
  const double alpha = params.quantile_alpha[output];
  if (params.deviation_factor == 1 || alpha == 0 || alpha == 1) return alpha;
  return maths::sigmoid(params.deviation_factor * maths::log(alpha / (1 - alpha)));
}

bool fits_only_medians(const Task& task, const Params& params) {
  return task.declared->leaves == LeafValue::quantiles && params.quantile_alpha == std::vector{0.5};
}

}  // namespace leanboost
