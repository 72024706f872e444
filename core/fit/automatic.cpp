#include "fit/automatic.hpp"

#include <algorithm>
#include <cmath>

#include "base/exact_sum.hpp"
#include "cluster/cluster.hpp"
#include "fit/auto_settings.hpp"
#include "fit/trials.hpp"
#include "train/training_cache.hpp"

namespace leanboost {
namespace {

constexpr uint32_t kUntriedRounds = 100;
constexpr double kMostRounds = 20000;

// Of `listed` rows, or else of all.
DataFacts facts_of(const Job& job, const Params& given, const Targets& targets, uint64_t columns,
                   const std::vector<uint32_t>& listed) {
  const TargetView view = targets.view();
  DataFacts facts{.columns = columns,
                  .classes = static_cast<uint32_t>(targets.classes.labels.size()),
                  .has_margins = targets.shape.margin_columns > 0,
                  .task = resolve_task(given, targets)};
  check_labels(facts.task, given, targets, true);
  if (facts.task.multiclass) facts.classes = facts.task.outputs;
  ExactSum total;
  ExactSum positive_weight;
  ExactSum positive_total;
  for (uint64_t at = 0; at < (listed.empty() ? view.rows : listed.size()); ++at) {
    const uint64_t row = listed.empty() ? at : listed[at];
    const double label = view.label(row);
    const double weight = view.weight(row) * (label == 1 ? given.scale_pos_weight : 1);
    if (weight == 0) continue;
    total.add(weight);
    ++facts.rows;
    if (!facts.has_log_link() || label <= 0) continue;
    positive_weight.add(weight);
    positive_total.add(weight * label);
  }
  for (uint32_t group = 0; group < view.groups; ++group) {
    facts.units += view.weight(view.group_begin[group]) > 0 ? 1 : 0;
  }
  facts.distinct_rows = facts.rows = total_of(job, facts.rows);
  if (view.groups == 0) facts.units = facts.rows;
  facts.total_weight = exact_total(job, total);
  if (const double weight = exact_total(job, positive_weight); weight > 0) {
    facts.mean_positive_label = exact_total(job, positive_total) / weight;
  }
  return facts;
}

Settings settings_by_shape(const Params& given, uint64_t rows, uint64_t columns) {
  const Task task = resolve_task(parse_params({}), {.rows = rows, .label_columns = 1}, 0);
  return auto_settings_for(given, {.rows = rows,
                                   .distinct_rows = rows,
                                   .units = rows,
                                   .columns = columns,
                                   .total_weight = static_cast<double>(rows),
                                   .task = task})
      .settings;
}

DataFacts facts_of(const FitRequest& request, const Params& given) {
  // If even the labels do not fit, the error is to give what a trial would need.
  TrainingInputs inputs = request.inputs;
  Params usual = given;
  if (const RawData* raw = std::get_if<RawData>(&inputs.training); raw && given.memory_limit != 0) {
    const uint64_t rows = std::max<uint64_t>(raw->table->rows, 1);
    usual = parse_params(settings_by_shape(given, rows, raw->table->columns));
    if (!request.holds_out()) inputs.holdout_fraction = 0.2;
  }
  DataFacts facts;
  with_targets(usual, inputs, request.interrupt,
               [&](const Job& job, const Targets& targets, uint64_t columns) {
                 facts = facts_of(job, given, targets, columns, request.inputs.training_rows);
               });
  facts.goes_on = request.start != nullptr;
  return facts;
}

// One run that has all that any trial or the final fit has: the hold-out, the evaluation sets and
// every metric. Where its bins fit, theirs do.
struct WidestRun {
  Settings settings;
  TrainingInputs inputs;

  WidestRun(const FitRequest& request, const DataFacts& facts) : inputs(request.inputs) {
    const Params given = request.params();
    const AutoSettings automatic = auto_settings_for(given, facts);
    settings = automatic.settings;
    if (automatic.folds == 0 && !request.holds_out()) return;
    const bool scored = !inputs.evals.empty() || request.holds_out();
    if (!scored) settings = merge_settings(settings, {{"eval_metric", automatic.metric}});
    for (size_t at = 0; scored && at < facts.task.metrics.size(); ++at) {
      settings.emplace_back("eval_metric", facts.task.metrics[at].name);
    }
    settings.emplace_back("eval_metric", automatic.metric);
    inputs = trial_inputs(automatic, inputs).front();
  }
};

// Bins the request's data for all the runs to come, and learns how many of its rows are copies.
void bin_once(FitRequest& request, DataFacts& facts) {
  const WidestRun widest(request, facts);
  const TrainingCache cache(parse_params(widest.settings), widest.inputs, nullptr,
                            request.interrupt);
  const TrainingInputs binned = cache.inputs();
  TrainingInputs& inputs = request.inputs;
  inputs.training = binned.training;
  inputs.evals = binned.evals;
  inputs.was_raw = binned.was_raw;
  inputs.replaced = binned.replaced;
  facts.distinct_rows = cache.roles().distinct_rows.value_or(facts.rows);
}

}  // namespace

uint32_t choose_settings(FitRequest& request, ProgressLine& progress) {
  const Params given = request.params();
  DataFacts facts = facts_of(request, given);
  bin_once(request, facts);
  const AutoSettings automatic = auto_settings_for(given, facts);
  const Verdict verdict = run_trials(automatic, request.inputs, progress, request.interrupt);
  request.settings = verdict.settings;
  if (verdict.rounds == 0) return kUntriedRounds;

  uint32_t patience = 0;
  for (const StoppingRule& rule : request.stopping) patience = std::max(patience, rule.rounds);
  // A lower rate takes more rounds in proportion, and more rows bear a few more again.
  const double more = request.stopping.empty() ? 1.15 : 4;
  const double slower = verdict.rate > 0 ? automatic.trial_rate / verdict.rate : 1;
  const double rounds = more * slower * verdict.rounds + patience;
  return static_cast<uint32_t>(std::ceil(std::min(rounds, kMostRounds)));
}

Plan plan_automatic(const FitRequest& request) {
  Params given = request.params();
  given.memory_limit = 0;  // a plan is also to say what a limit that is too low should be
  const WidestRun widest(request, facts_of(request, given));
  return plan(widest.settings, widest.inputs, nullptr, request.interrupt);
}

Plan plan_automatic(const Settings& given, const DataShape& shape) {
  const Params params = parse_params(given);
  Plan plain = plan(given, shape);
  if (params.objective == "custom") return plain;
  const DataFacts facts{
      .rows = shape.rows,
      .distinct_rows = shape.rows,
      .units = shape.rows,
      .columns = shape.columns,
      .classes = shape.classes,
      .total_weight = static_cast<double>(shape.rows),
      .task = resolve_task(params, bound_targets(params, shape, shape.rows), shape.classes)};
  DataShape held_out = shape;
  held_out.holds_out = true;
  return plan(auto_settings_for(params, facts).settings, held_out);
}

}  // namespace leanboost
