#include "objectives/objective.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "params/nearest.hpp"

namespace leanboost {
namespace {

struct Objective {
  std::string_view name;
  Loss loss;
  Link link;
  std::string_view metric;
};

constexpr std::array<Objective, 20> kObjectives{{
    {"reg:squarederror", Loss::squared, Link::identity, "rmse"},
    {"reg:squaredlogerror", Loss::squared_log, Link::identity, "rmsle"},
    {"reg:absoluteerror", Loss::absolute, Link::identity, "mae"},
    {"reg:pseudohubererror", Loss::pseudo_huber, Link::identity, "mphe"},
    {"reg:quantileerror", Loss::quantile, Link::sorted, "quantile"},
    {"reg:logistic", Loss::logistic, Link::sigmoid, "rmse"},
    {"binary:logistic", Loss::logistic, Link::sigmoid, "logloss"},
    {"binary:logitraw", Loss::logistic, Link::identity, "logloss"},
    {"binary:hinge", Loss::hinge, Link::step, "error"},
    {"multi:softprob", Loss::softmax, Link::softmax, "mlogloss"},
    {"multi:softmax", Loss::softmax, Link::softmax, "mlogloss"},
    {"count:poisson", Loss::poisson, Link::exponential, "poisson-nloglik"},
    {"reg:gamma", Loss::gamma, Link::exponential, "gamma-deviance"},
    {"reg:tweedie", Loss::tweedie, Link::exponential, "tweedie-nloglik"},
    {"survival:cox", Loss::cox, Link::exponential, "cox-nloglik"},
    {"survival:aft", Loss::aft, Link::exponential, "aft-nloglik"},
    {"rank:pairwise", Loss::rank_pairwise, Link::identity, "ndcg"},
    {"rank:ndcg", Loss::rank_ndcg, Link::identity, "ndcg"},
    {"rank:map", Loss::rank_map, Link::identity, "map"},
    {"custom", Loss::custom, Link::identity, ""},
}};

constexpr double kPoissonMaxDeltaStep = 0.7;
constexpr uint32_t kTopPairs = 32;

template <class... Parts>
void require(bool holds, const Parts&... message) {
  if (!holds) throw InvalidArgument(concat(message...));
}

const Objective& find_objective(std::string_view name) {
  for (const Objective& objective : kObjectives) {
    if (objective.name == name) return objective;
  }
  throw InvalidArgument(concat("unknown objective ", quote(name)));
}

const Objective& choose_objective(const Params& params, bool bounds, uint32_t classes) {
  if (!params.objective.empty()) return find_objective(params.objective);
  if (bounds) return find_objective("survival:aft");
  const uint32_t count = std::max(classes, params.num_class);
  if (count > 2) return find_objective("multi:softprob");
  return find_objective(count == 2 ? "binary:logistic" : "reg:squarederror");
}

void set_outputs(Task& task, const Params& params, const TargetShape& shape, uint32_t classes) {
  const Loss loss = task.loss;
  const std::string& name = task.objective;
  const uint32_t stated = params.num_class > 1 ? params.num_class : 0;
  require(shape.label_columns > 0, "training needs labels, and none were given");
  require(classes != 1, "the labels have only one class, and training needs at least two");
  require(stated == 0 || classes == 0 || stated == classes, "num_class is ", stated,
          ", but the labels have ", classes, " classes");
  require(!shape.bounds || loss == Loss::aft || loss == Loss::custom,
          "the labels are bounds, which need the objective survival:aft, not ", name);
  task.label_columns = shape.label_columns;
  task.multiclass = loss == Loss::softmax || (loss == Loss::custom && (stated > 0 || classes > 2));
  require(task.multiclass || classes <= 2, "the labels have ", classes, " classes, which ", name,
          " cannot learn; use multi:softprob, or give the labels as numbers");
  require(task.multiclass || stated == 0 ||
              (stated == 2 && (loss == Loss::logistic || loss == Loss::hinge)),
          "num_class is ", stated, ", which has no effect with the objective ", name);

  const bool one_column =
      task.multiclass || is_ranking(loss) || loss == Loss::quantile || loss == Loss::cox;
  require(!one_column || shape.label_columns == 1, name, " takes one column of labels, not ",
          shape.label_columns);
  if (task.multiclass) {
    task.outputs = std::max(classes, stated);
    require(task.outputs >= 2, name, " needs num_class, of 2 or more");
  } else if (loss == Loss::quantile) {
    task.outputs = static_cast<uint32_t>(params.quantile_alpha.size());
    require(task.outputs > 0, name, " needs quantile_alpha");
  } else if (loss == Loss::aft || shape.bounds) {
    require(shape.label_columns <= 2, name, " takes a lower and an upper bound, not ",
            shape.label_columns, " columns of labels");
  } else {
    task.outputs = shape.label_columns;
  }
  require(task.outputs <= kMaxOutputs, "the model would have ", task.outputs,
          " outputs, and the limit is ", kMaxOutputs);
  require(shape.margin_columns == 0 || shape.margin_columns == task.outputs, "base_margin has ",
          shape.margin_columns, " columns, but the model has ", task.outputs, " outputs");
}

std::string default_metric(const Objective& objective, const Task& task, const Params& params) {
  if (task.loss == Loss::tweedie) {
    return concat(objective.metric, '@', params.tweedie_variance_power);
  }
  if (is_ranking(task.loss) && params.lambdarank_pair_method == PairMethod::topk) {
    return concat(objective.metric, '@', task.pairs);
  }
  return std::string(objective.metric);
}

bool suits(MetricKind kind, const Task& task, const Params& params, bool bounds) {
  const bool intervals = task.loss == Loss::aft || bounds;
  if (kind == MetricKind::aft_nloglik || kind == MetricKind::interval_accuracy) return intervals;
  if (intervals) return false;
  if (kind == MetricKind::merror || kind == MetricKind::mlogloss) return task.multiclass;
  if (task.multiclass) return is_area(kind);
  if (kind == MetricKind::quantile) {
    require(task.loss == Loss::quantile || params.quantile_alpha.size() == 1,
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
  if (params.given.empty()) return;
  static const Params kDefaults = parse_params({});
  const auto check = [&](std::string_view name, auto field, bool read) {
    require(read || params.*field == kDefaults.*field, name, " has no effect with the objective ",
            task.objective, " and its metrics");
  };
  const auto scored = [&](MetricKind kind) {
    return std::any_of(task.metrics.begin(), task.metrics.end(),
                       [&](const Metric& metric) { return metric.kind == kind; });
  };
  const Loss loss = task.loss;
  const bool aft = loss == Loss::aft || scored(MetricKind::aft_nloglik);
  const bool ranks = is_ranking(loss);
  check("scale_pos_weight", &Params::scale_pos_weight, loss == Loss::logistic);
  check("huber_slope", &Params::huber_slope,
        loss == Loss::pseudo_huber || scored(MetricKind::mphe));
  check("quantile_alpha", &Params::quantile_alpha,
        loss == Loss::quantile || scored(MetricKind::quantile));
  check("tweedie_variance_power", &Params::tweedie_variance_power, loss == Loss::tweedie);
  check("aft_loss_distribution", &Params::aft_loss_distribution, aft);
  check("aft_loss_distribution_scale", &Params::aft_loss_distribution_scale, aft);
  check("lambdarank_pair_method", &Params::lambdarank_pair_method, ranks);
  check("lambdarank_num_pair_per_sample", &Params::lambdarank_num_pair_per_sample, ranks);
  check("lambdarank_normalization", &Params::lambdarank_normalization, ranks);
  check("lambdarank_score_normalization", &Params::lambdarank_score_normalization, ranks);
  // rank:pairwise is scored by NDCG unless told otherwise, and a model keeps no metric.
  check("ndcg_exp_gain", &Params::ndcg_exp_gain,
        loss == Loss::rank_ndcg || loss == Loss::rank_pairwise || scored(MetricKind::ndcg));
}

void check_parameter_values(const Task& task, const Params& params) {
  require(!params.linear_tree || !task.refits_leaves, "linear_tree cannot be used with ",
          task.objective, ", whose leaves are quantiles");
  const std::vector<double>& alphas = params.quantile_alpha;
  require(std::adjacent_find(alphas.begin(), alphas.end(), std::greater_equal<>()) == alphas.end(),
          "quantile_alpha must be in ascending order, with no value twice");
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

Link link_of(std::string_view objective) { return find_objective(objective).link; }

Task resolve_task(const Params& params, const TargetShape& shape, uint32_t classes) {
  const Objective& objective = choose_objective(params, shape.bounds, classes);
  Task task{std::string(objective.name)};
  task.loss = objective.loss;
  task.link = objective.link;
  task.refits_leaves = task.loss == Loss::absolute || task.loss == Loss::quantile;
  const bool own_step = task.loss == Loss::poisson && !params.is_given("max_delta_step");
  task.max_delta_step = own_step ? kPoissonMaxDeltaStep : params.max_delta_step;
  if (is_ranking(task.loss)) {
    const uint32_t usual = params.lambdarank_pair_method == PairMethod::topk ? kTopPairs : 1;
    const uint32_t stated = params.lambdarank_num_pair_per_sample;
    task.pairs = stated > 0 ? stated : usual;
  }
  set_outputs(task, params, shape, classes);
  set_metrics(task, objective, params, shape.bounds);
  check_parameters_take_effect(task, params);
  check_parameter_values(task, params);
  return task;
}

Task resolve_task(const Params& params, const Targets& targets) {
  const auto classes = static_cast<uint32_t>(targets.classes.labels.size());
  const Objective& objective = choose_objective(params, targets.shape.bounds, classes);
  const Loss loss = objective.loss;
  if (loss == Loss::softmax && classes == 0 && params.num_class <= 1 &&
      targets.shape.label_columns == 1) {
    return resolve_task(params, targets.shape, count_classes(targets));
  }
  const bool classifies = loss == Loss::logistic || loss == Loss::hinge || loss == Loss::softmax ||
                          loss == Loss::custom;
  require(classes <= 1 || classifies || targets.classes.kind == LabelKind::boolean,
          targets.label_name, " holds classes, but the objective ", objective.name,
          " needs numbers");
  return resolve_task(params, targets.shape, classes);
}

double quantile_of(const Task& task, const Params& params, uint32_t output) {
  return task.loss == Loss::quantile ? params.quantile_alpha[output] : 0.5;
}

}  // namespace leanboost
