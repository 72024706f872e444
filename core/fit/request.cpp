#include "fit/request.hpp"

#include <algorithm>
#include <cmath>

#include "base/limits.hpp"
#include "cluster/cluster.hpp"
#include "params/roles.hpp"
#include "plan/outline.hpp"
#include "plan/plan.hpp"
#include "plan/survey_run.hpp"
#include "table/stored_targets.hpp"

namespace leanboost {
namespace {

constexpr const char* kLogistic = "binary:logistic";

bool has_rival_classes(const Objective& objective) {
  return objective.kind == ObjectiveKind::binary || objective.kind == ObjectiveKind::multiclass;
}

// Scripts for XGBoost give a classifier its default objective, and with nothing to score either
// log loss, whatever the number of classes.
void forgive_classifier(FitRequest& request) {
  std::erase(request.settings, Settings::value_type{"objective", kLogistic});
  const Params params = request.params();
  if (!params.objective.empty()) check_classifies(params.objective);
  if (!request.inputs.evals.empty() || request.holds_out() || params.eval_metric.size() != 1)
    return;
  const MetricKind kind = parse_metric(params.eval_metric[0]).kind;
  if (kind != MetricKind::logloss && kind != MetricKind::mlogloss) return;
  std::erase_if(request.settings, [](const auto& each) { return each.first == "eval_metric"; });
}

std::string classifier_objective(const Data& training) {
  const DatasetPtr* data = std::get_if<DatasetPtr>(&training);
  if (data == nullptr) return outline_of(training).label_columns > 1 ? kLogistic : "";
  const uint32_t classes = indexed_classes((*data)->targets);
  return classes == 0 ? "" : classes > 2 ? "multi:softprob" : kLogistic;
}

}  // namespace

Params FitRequest::params() const {
  return parse_params(run_settings(settings, &inputs.training, start.get()));
}

bool FitRequest::holds_out() const {
  return inputs.holdout_fraction != 0 || !inputs.holdout_rows.empty();
}

std::string implied_objective(const FitRequest& request) {
  const Params params = request.params();
  const Caller caller = request.caller;
  if (!params.objective.empty()) return {};
  if (caller == Caller::classifier) return classifier_objective(request.inputs.training);

  const TargetOutline outline = outline_of(request.inputs.training);
  const bool may_classify = caller == Caller::by_labels && request.custom_objective;
  const bool may_be_labels =
      caller != Caller::regressor && caller != Caller::ranker && outline.label_columns > 1;
  bool classes = false;
  bool labels = false;
  if (may_classify || may_be_labels) {
    with_targets(params, request.inputs, request.interrupt,
                 [&](const Job& /*job*/, const Targets& targets, uint64_t /*columns*/) {
                   classes = !targets.classes.labels.empty();
                   labels = may_be_labels && targets.shape.boolean_labels;
                 });
  }
  // A classifier keeps its link and its intercept under a custom objective.
  if (request.custom_objective && !(may_classify && (classes || labels))) return "custom";
  if (labels) return kLogistic;
  const bool ranks = caller == Caller::ranker || (outline.queries && caller != Caller::regressor);
  return ranks && !classes ? "rank:ndcg" : "";
}

Settings with_seed(Settings settings, const Model* start, bool samples, const DrawSeed& draw) {
  if (!draw) return settings;
  const Settings earlier = start != nullptr ? start->settings : Settings{};
  const Params params = parse_params(merge_settings(earlier, settings));
  if (params.is_given("seed") || uses_seed(parse_params(earlier))) return settings;
  if (samples || uses_seed(params)) settings.emplace_back("seed", concat(draw()));
  return settings;
}

FitRequest& complete(FitRequest& request) {
  if (request.caller == Caller::classifier) forgive_classifier(request);
  if (const std::string objective = implied_objective(request); !objective.empty()) {
    request.settings = merge_settings(request.settings, {{"objective", objective}});
  }
  const Params params = request.params();
  if (params.early_stopping_rounds > 0) {
    request.stopping.insert(request.stopping.begin(),
                            {.rounds = params.early_stopping_rounds, .maximize = params.maximize});
  }
  if (!request.stopping.empty()) {
    check_validated(!request.inputs.evals.empty() || request.holds_out());
  }
  if (request.scores_training) request.inputs.evals.insert(request.inputs.evals.begin(), {"train"});
  if (params.verbosity == 0) request.progress.draw = nullptr;

  // Nothing is chosen for a loss that the core does not know, or for a model that has its settings.
  constexpr uint32_t kPlainRounds = 100;
  const bool custom = request.custom_objective || params.objective == "custom";
  if (!request.rounds && (custom || (request.start && request.start->tree_count() > 0))) {
    request.rounds = kPlainRounds;
  }
  const bool samples =
      !request.rounds || (request.inputs.holdout_fraction != 0 && !params.has_time);
  request.settings =
      with_seed(std::move(request.settings), request.start.get(), samples, request.draw_seed);
  return request;
}

LabelRules label_rules(const Settings& settings, const Model* start) {
  const Params params =
      parse_params(start != nullptr ? merge_settings(start->settings, settings) : settings);
  if (params.objective.empty()) return {};
  const Objective& objective = find_objective(params.objective);
  // With num_class, numbers are already the codes from 0.
  return {.classes = start != nullptr
                         ? !start->classes.labels.empty()
                         : has_rival_classes(objective) && !params.is_given("num_class"),
          .numbers = !has_rival_classes(objective) && objective.kind != ObjectiveKind::custom,
          .signed_times = objective.kind == ObjectiveKind::survival_cox};
}

uint32_t indexed_classes(const Targets& targets) {
  const TargetView view = targets.view();
  if (view.label_columns > 1) return 2;
  if (view.label_columns == 0 || !targets.classes.labels.empty()) return 0;
  std::vector<uint8_t> seen;
  for (uint64_t row = 0; row < view.rows; ++row) {
    const double label = view.label(row);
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

void with_targets(const Params& params, const TrainingInputs& inputs, const Interrupt& interrupt,
                  FunctionRef<void(const Job&, const Targets&, uint64_t columns)> use) {
  Job job{.interrupt = interrupt};
  if (params.memory_limit != 0) job.budget = std::make_shared<Budget>(Bytes{params.memory_limit});
  if (inputs.peers) job.cluster = std::make_shared<Cluster>(job, inputs.peers);
  if (const DatasetPtr* data = std::get_if<DatasetPtr>(&inputs.training)) {
    return use(job, (*data)->targets, (*data)->layout.features.size());
  }
  const RawData& raw = std::get<RawData>(inputs.training);
  check_size(raw.table->rows, raw.table->columns);
  try {
    use(job, read_targets(job, raw, nullptr), raw.table->columns);
  } catch (const OutOfMemory& error) {
    throw shortage_in_reading(params, inputs, error, interrupt);
  }
}

}  // namespace leanboost
