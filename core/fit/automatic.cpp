#include "fit/automatic.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/exact_sum.hpp"
#include "base/maths.hpp"
#include "cluster/cluster.hpp"
#include "fit/auto_rules.hpp"
#include "fit/scale_search.hpp"
#include "fit/trials.hpp"
#include "fit/wild_labels.hpp"
#include "prepare/folds.hpp"
#include "prepare/prepared_data.hpp"

namespace leanboost {
namespace {

// Of all the rows but those that the split seals.
DataFacts facts_of(const Job& job, const Params& given, const Targets& targets,
                   const RowSplit& split) {
  const TargetView view = targets.view();
  DataFacts facts{.has_margins = targets.shape.margin_columns > 0,
                  .task = resolve_task(given, targets)};
  check_labels(facts.task, given, targets, true);
  facts.has_weights = view.weights != nullptr;
  facts.has_holdout_groups = any_worker(job, targets.holdout_keys.bytes() > 0);
  facts.doubt = doubt_of_labels(job, facts.task, view);
  facts.classes = count_classes(job, facts.task, targets);
  ExactSum total;
  ExactSum log_sizes;               // of the labels that are not 0
  std::array<uint64_t, 2> usual{};  // the rows whose label is 0, and 1
  for_each_training_row(split.is_sealed ? split.fold.get() : nullptr, view.rows, [&](uint64_t row) {
    const double weight = view.weight(row) * (view.label(row) == 1 ? given.scale_pos_weight : 1);
    total.add(weight);
    if (!(weight > 0)) return;
    ++facts.rows;
    if (facts.task.refits_leaves && view.label(row) != 0)
      log_sizes.add(maths::log(std::abs(view.label(row))));
    facts.has_fractions = facts.has_fractions || view.label(row) != std::floor(view.label(row));
    for (size_t label = 0; label < usual.size(); ++label)
      usual[label] += view.label(row) == static_cast<double>(label) ? 1 : 0;
  });
  for (uint32_t group = 0; group < view.groups; ++group) {
    facts.units += view.weight(view.group_begin[group]) > 0 ? 1 : 0;
  }
  facts.distinct_rows = facts.rows = total_of(job, facts.rows);
  facts.has_fractions = any_worker(job, facts.has_fractions);
  if (facts.task.label_columns == 1) {
    facts.events = facts.rows - std::max(total_of(job, usual[0]), total_of(job, usual[1]));
  }
  if (view.groups == 0) facts.units = facts.rows;
  if (facts.task.refits_leaves) {
    const uint64_t sized = std::max<uint64_t>(facts.rows - total_of(job, usual[0]), 1);
    facts.usual_label = maths::exp(exact_total(job, log_sizes) / static_cast<double>(sized));
  }
  facts.total_weight = exact_total(job, total);
  return facts;
}

DataFacts facts_by_shape(uint64_t rows, uint64_t columns, Task task, uint32_t classes = 0) {
  return {.rows = rows,
          .distinct_rows = rows,
          .units = rows,
          .columns = columns,
          .classes = classes,
          .total_weight = static_cast<double>(rows),
          .task = std::move(task)};
}

DataFacts facts_of(const FitRequest& request, const Params& given) {
  // If even the labels do not fit, the error is to give what a trial would need.
  TrainingInputs inputs = request.inputs;
  const Outline data = outline_of(inputs.training);
  Params usual = given;
  if (data.dataset == nullptr && given.memory_limit != 0) {
    const uint64_t rows = std::max<uint64_t>(data.rows, 1);
    const Task plain = resolve_task({}, {.rows = rows, .label_columns = 1}, 0);
    usual = auto_settings_for(given, facts_by_shape(rows, data.columns, plain)).params;
    if (!inputs.split.holds_out()) inputs.split.share = rules::kHeldOutShare.at(rows);
  }
  DataFacts facts;
  with_targets(usual, inputs, request.interrupt, [&](Job& job, const Targets& targets) {
    facts = facts_of(job, given, targets, request.inputs.split);
  });
  facts.columns = data.columns;
  facts.goes_on = request.start != nullptr;
  return facts;
}

std::vector<uint64_t> levels_of(const Schema& schema) {
  std::vector<uint64_t> counts;
  for (const uint32_t column : schema.features.described_columns()) {
    const Feature& feature = schema.features[column];
    if (feature.kind == FeatureKind::categorical) counts.push_back(feature.levels.size());
  }
  return counts;
}

// Between them, these need all that any kind of tree does. The first needs the most at the least.
std::vector<Params> widest_kinds(const AutoSettings& automatic) {
  std::vector<Params> kinds{automatic.params};
  for (const Params& rival : automatic.rivals.for_detail) {
    if (rival.max_depth > kinds[0].max_depth) kinds[0].set(&Params::max_depth, rival.max_depth);
    if (rival.grow_policy != kinds.back().grow_policy && kinds.size() == 1) kinds.push_back(rival);
  }
  if (!automatic.params.has_symmetric_trees()) {
    std::ranges::copy(automatic.rivals.for_little_noise, std::back_inserter(kinds));
  }
  const size_t count = kinds.size();
  for (const auto& sets : {automatic.rivals.for_statistics, automatic.rivals.for_sets,
                           automatic.rivals.for_large_sets}) {
    for (size_t at = 0; sets && at < count; ++at) {
      kinds.push_back(Params(kinds[at]).set(&Params::target_statistics, *sets));
    }
  }
  return kinds;
}

Plan widest_plan(const std::vector<Params>& kinds, FunctionRef<Plan(const Params&)> plan_of) {
  Plan widest = plan_of(kinds.front());
  for (const Params& kind : std::span(kinds).subspan(1)) {
    Plan other = plan_of(kind);
    if (widest.fits &&
        other.peak.host + other.peak.device > widest.peak.host + widest.peak.device) {
      std::swap(widest, other);
    }
    widest.least = larger_of(widest.least, other.least);
    widest.fits = widest.fits && other.fits;
  }
  return widest;
}

// Runs that have all that any trial or the final fit has: the hold-out, the evaluation sets and
// every metric. Where the first one's bins fit, theirs do.
struct WidestRuns {
  std::vector<Params> kinds;
  TrainingInputs inputs;

  WidestRuns(const FitRequest& request, const DataFacts& facts) : inputs(request.inputs) {
    const AutoSettings automatic = auto_settings_for(request.in_force(), facts);
    const std::vector<RowSplit> splits = trial_splits(automatic, inputs.split);
    kinds = splits.empty() ? std::vector{automatic.params} : widest_kinds(automatic);
    if (splits.empty()) return;
    if (facts.has_weights) {  // it may turn out to be a frequency table
      DataFacts counted = facts;
      counted.weight_per_count = 1;
      std::ranges::copy(widest_kinds(auto_settings_for(request.in_force(), counted)),
                        std::back_inserter(kinds));
    }
    std::vector<std::string> metrics = automatic.trial_metrics();
    for (const Metric& metric : facts.task.metrics) {
      if (!inputs.evals.empty() || inputs.split.holds_out()) metrics.push_back(metric.name);
    }
    for (Params& kind : kinds) kind.set(&Params::eval_metric, metrics);
    inputs.split = splits.front();
  }
};

}  // namespace

uint32_t choose_settings(FitRequest& request, ProgressLine& progress) {
  Params given = request.in_force();
  DataFacts facts = facts_of(request, given);
  request.warning = facts.doubt;
  {
    const WidestRuns widest(request, facts);
    const PreparedData data(widest.kinds.front(), widest.inputs, nullptr, request.interrupt);
    request.inputs = with_split(data.binned, request.inputs.split);
    facts.distinct_rows = data.roles->units.distinct_rows.value_or(facts.rows);
    facts.weight_per_count = data.roles->units.weight_per_count;
    facts.levels = levels_of(*outline_of(request.inputs.training).dataset->schema);
  }
  given = with_fitted_scale(given, facts.task, [&](const Params& tried) {
    return trial_loss(auto_settings_for(tried, facts), request.inputs, progress, request.interrupt);
  });
  const AutoSettings automatic = auto_settings_for(given, facts);
  Verdict verdict = run_trials(automatic, request.inputs, progress, request.interrupt);
  request.params = verdict.params;
  if (verdict.rounds == 0) return rules::kPlainRounds;
  // No trial can both learn from one event and be scored on it.
  if (facts.events == 1 && facts.weight_per_count == 0) verdict = {verdict.params, 1};

  const Schedule schedule = schedule_for(automatic, given, verdict);
  request.params.set(&Params::learning_rate, schedule.rate);
  double patience = 0;
  for (const StoppingRule& rule : request.stopping) patience = std::max(patience, rule.patience);
  const double more = request.stopping.empty() ? 1 : rules::kMoreRoundsUnderStopping;
  return static_cast<uint32_t>(
      std::ceil(std::min(more * schedule.rounds + patience, rules::kMostRounds)));
}

Plan plan_automatic(const FitRequest& request) {
  // A plan is also to say what a limit that is too low should be.
  const WidestRuns widest(request,
                          facts_of(request, request.in_force().unset(&Params::memory_limit)));
  return widest_plan(widest.kinds, [&](const Params& kind) {
    return plan(kind, widest.inputs, nullptr, request.interrupt);
  });
}

Plan plan_automatic(const Params& given, const DataShape& shape) {
  const Params params = checked(given);
  Plan plain = plan(params, shape);
  if (params.objective == "custom") return plain;
  const Task task = resolve_task(params, bound_targets(params, shape, shape.rows), shape.classes);
  DataShape held_out = shape;
  held_out.holds_out = true;
  const DataFacts facts = facts_by_shape(shape.rows, shape.columns, task, shape.classes);
  return widest_plan(widest_kinds(auto_settings_for(params, facts)),
                     [&](const Params& kind) { return plan(kind, held_out); });
}

}  // namespace leanboost
