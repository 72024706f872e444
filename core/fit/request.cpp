#include "fit/request.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "fit/auto_rules.hpp"
#include "params/roles.hpp"
#include "prepare/folds.hpp"
#include "prepare/survey_run.hpp"

namespace leanboost {
namespace {

constexpr const char* kLogistic = "binary:logistic";

bool has_rival_classes(const Objective& objective) {
  return objective.kind == ObjectiveKind::binary || objective.kind == ObjectiveKind::multiclass;
}

std::string classifier_objective(const Outline& training) {
  if (training.dataset == nullptr) return training.label_columns > 1 ? kLogistic : "";
  const uint32_t classes = indexed_classes(training.dataset->targets);
  return classes == 0 ? "" : classes > 2 ? "multi:softprob" : kLogistic;
}

// For a request that names none. Empty where resolve_task() makes the same choice from the labels.
std::string implied_objective(const FitRequest& request, Params params) {
  const Goal goal = request.goal;
  const Outline outline = outline_of(request.inputs.training);
  if (goal == Goal::classification) return classifier_objective(outline);

  const bool may_classify = goal == Goal::by_labels && request.custom_objective;
  const bool may_be_labels = (goal == Goal::margins && !outline.queries) ||
                             (goal <= Goal::by_labels && outline.label_columns > 1);
  bool classes = false;
  bool labels = false;  // yes or no, in each column
  if (may_classify || may_be_labels) {
    with_targets(params.unset(&Params::class_weight), request.inputs, request.interrupt,
                 [&](Job& /*job*/, const Targets& targets) {
                   classes = !targets.classes.labels.empty();
                   labels = may_be_labels && targets.shape.boolean_labels && !classes;
                 });
  }
  // A classifier keeps its link and its intercept under a custom objective.
  if (request.custom_objective && !(may_classify && (classes || labels))) return "custom";
  if (labels) return kLogistic;
  const bool ranks = goal == Goal::ranking || (outline.queries && goal != Goal::regression);
  return ranks && !classes ? "rank:ndcg" : "";
}

}  // namespace

Params FitRequest::in_force() const {
  return params_in_force(params, inputs.training, start.get());
}

Params with_seed(Params params, const Model* start, bool samples, const DrawSeed& draw) {
  if (!draw) return params;
  const Params earlier = start != nullptr ? start->params() : Params();
  const Params all = checked(overlay(earlier, params));
  if (all.is_given(&Params::seed) || uses_seed(earlier)) return params;
  if (samples || uses_seed(all)) params.set(&Params::seed, draw());
  return params;
}

FitRequest& complete(FitRequest& request) {
  const Params params = request.in_force();
  const RowSplit& split = request.inputs.split;
  if (!params.objective.empty()) {
    if (request.goal == Goal::classification) check_classifies(params.objective);
  } else if (const std::string objective = implied_objective(request, params); !objective.empty()) {
    request.params.set(&Params::objective, objective);
  }
  if (split.fold) {
    with_targets(params, request.inputs, request.interrupt, [&](Job& job, const Targets& targets) {
      check_folds(job, targets, {split.fold.get(), 1}, {.has_time = params.has_time});
    });
  }
  if (params.early_stopping_rounds > 0) {
    request.stopping.insert(request.stopping.begin(),
                            {static_cast<double>(params.early_stopping_rounds)});
  }
  for (StoppingRule& rule : request.stopping) {
    if (!rule.maximize) rule.maximize = params.maximize;
  }
  if (!request.stopping.empty())
    check_validated(!request.inputs.evals.empty() || split.holds_out());
  if (request.scores_training) request.inputs.evals.insert(request.inputs.evals.begin(), {"train"});
  if (params.verbosity == 0) request.progress.draw = nullptr;

  // Nothing is chosen for a loss that the core does not know, or for a model that has its settings.
  const bool custom = request.custom_objective || params.objective == "custom";
  if (!request.rounds && (custom || (request.start && request.start->tree_count() > 0))) {
    request.rounds = rules::kPlainRounds;
  }
  // A model that has the weights already has not stored a share of 1.
  if (request.rounds &&
      !(request.start && request.start->params().feature_weights == params.feature_weights)) {
    check_columns_are_drawn(params);
  }
  const bool samples = !request.rounds || (split.share != 0 && !params.has_time);
  request.params =
      with_seed(std::move(request.params), request.start.get(), samples, request.draw_seed);
  return request;
}

LabelRules label_rules(const Params& given, const Model* start) {
  const Params params = overlay(start != nullptr ? start->params() : Params(), given);
  if (params.objective.empty()) return {};
  const Objective& objective = find_objective(params.objective);
  // With num_class, numbers are already the codes from 0.
  const bool classes = start != nullptr
                           ? !start->classes.labels.empty()
                           : has_rival_classes(objective) && !params.is_given(&Params::num_class);
  const bool numbers = !has_rival_classes(objective) && objective.kind != ObjectiveKind::custom;
  return {classes   ? LabelIntent::classes_if_whole
          : numbers ? LabelIntent::numbers
                    : LabelIntent::infer,
          objective.kind == ObjectiveKind::survival_cox};
}

uint32_t indexed_classes(const Targets& targets) {
  const TargetView view = targets.view();
  if (view.label_columns > 1) return 2;
  if (view.label_columns == 0 || !targets.classes.labels.empty()) return 0;
  std::vector<uint8_t> seen;
  for (uint64_t row = 0; row < view.rows; ++row) {
    const double label = view.label(row);
    if (view.weight(row) == 0) continue;
    if (label < 0 || label >= kMaxOutputs || label != std::trunc(label)) return 0;
    const auto index = static_cast<size_t>(label);
    if (index >= seen.size()) seen.resize(index + 1);
    seen[index] = 1;
  }
  return std::ranges::count(seen, 0) == 0 ? static_cast<uint32_t>(seen.size()) : 0;
}

void check_classifies(std::string_view objective) {
  if (find_objective(objective).classifies()) return;
  throw InvalidArgument(concat("objective '", objective,
                               "' is not a classifier's: those begin with binary: or multi:"));
}

}  // namespace leanboost
