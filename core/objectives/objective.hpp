// What an objective means, apart from its work on rows (backend/loss_engine.hpp).
#pragma once
#include <string>
#include <vector>

#include "objectives/declaration.hpp"
#include "objectives/metric.hpp"
#include "params/params.hpp"
#include "table/targets.hpp"

namespace leanboost {

struct Task {
  std::string objective;  // canonical
  uint32_t outputs = 1;
  bool refits_leaves = false;  // leaf values are quantiles of the residuals
  double max_delta_step = 0;   // the parameter, or the objective's own default
  std::vector<Metric> metrics;
  const Objective* declared = nullptr;
  ObjectiveKind kind = ObjectiveKind::regression;
  Link link = Link::identity;
  uint32_t label_columns = 1;
  bool multiclass = false;     // one label column holds the number of an output
  bool vector_leaves = false;  // each tree serves all of several outputs
  uint32_t pairs = 0;          // ranking: lambdarank_num_pair_per_sample, or the method's own

  [[nodiscard]] bool has_log_link() const {
    return kind == ObjectiveKind::regression && link == Link::exponential;
  }
  // The column of labels that an output learns.
  [[nodiscard]] uint32_t column_of(uint32_t output) const {
    return label_columns == outputs ? output : 0;
  }
};

// Picks the objective if none is named: logistic for two classes, softmax for more, AFT for bounds,
// and otherwise squared error. Throws InvalidArgument if the objective, its metrics, the parameters
// given and the targets do not go together. `classes` is 0 where the labels are not classes.
Task resolve_task(const Params& params, const TargetShape& shape, uint32_t classes);

// The same, from the labels themselves: numbers under a softmax objective give the class count.
Task resolve_task(const Params& params, const Targets& targets);

// The name of the metric that measures the loss being trained, or else of the default metric.
std::string loss_metric(const Task& task, const Params& params);

// The quantile that an output is fitted to, where Task::refits_leaves.
double quantile_of(const Task& task, const Params& params, uint32_t output);
bool fits_only_medians(const Task& task, const Params& params);

// Throws InvalidArgument naming the first label of positive weight that the objective or a metric
// cannot take. A training set must also have something to learn, such as two classes.
void check_labels(const Task& task, const Params& params, const Targets& targets, bool training);

// Those that base_score stands for, which must be given.
std::vector<double> base_margins(const Task& task, const Params& params);

// The starting margin of each output: from base_score, or else the best constant, on top of any
// `offsets`, which are [output][row]. All is on the host. On a cluster it is collective.
std::vector<double> fit_intercept(Job& job, const Task& task, const Params& params,
                                  const TargetView& targets, const double* offsets = nullptr);
// Exactly the host bytes that fit_intercept holds while it runs. `rows` are all workers'.
uint64_t intercept_scratch(const Task& task, const Params& params, uint64_t rows, int threads);

}  // namespace leanboost
