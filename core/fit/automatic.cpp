#include "fit/automatic.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/exact_sum.hpp"
#include "cluster/cluster.hpp"
#include "fit/auto_settings.hpp"
#include "table/stored_targets.hpp"
#include "train/booster.hpp"

namespace leanboost {
namespace {

constexpr uint32_t kPlainRounds = 100;
constexpr double kMostRounds = 20000;

bool is_chosen_for(const Params& given, const ModelPtr& start) {
  return given.objective != "custom" && (!start || start->tree_count() == 0);
}

DataFacts facts_of(const Job& job, const Params& given, const Targets& targets, uint64_t columns) {
  const TargetView view = targets.view();
  DataFacts facts{.columns = columns,
                  .classes = static_cast<uint32_t>(targets.classes.labels.size()),
                  .task = resolve_task(given, targets)};
  check_labels(facts.task, given, targets, true);
  if (facts.task.multiclass) facts.classes = facts.task.outputs;
  ExactSum total;
  for (uint64_t row = 0; row < view.rows; ++row) {
    total.add(view.weight(row));
    facts.rows += view.weight(row) > 0 ? 1 : 0;
  }
  for (uint32_t group = 0; group < view.groups; ++group) {
    facts.units += view.weight(view.group_begin[group]) > 0 ? 1 : 0;
  }
  facts.rows = total_of(job, facts.rows);
  if (view.groups == 0) facts.units = facts.rows;
  facts.mean_weight = exact_total(job, total) / static_cast<double>(facts.rows);
  return facts;
}

// Only the labels are read, which takes less memory than any run does.
AutoSettings recipe_of(const Params& given, const TrainingInputs& inputs,
                       const Interrupt& interrupt) {
  Job job{.interrupt = interrupt};
  if (given.memory_limit != 0) job.budget = std::make_shared<Budget>(Bytes{given.memory_limit});
  if (inputs.peers) job.cluster = std::make_shared<Cluster>(job, inputs.peers);
  if (const DatasetPtr* data = std::get_if<DatasetPtr>(&inputs.training)) {
    return auto_settings_for(
        given, facts_of(job, given, (*data)->targets, (*data)->layout.features.size()));
  }
  const RawData& raw = std::get<RawData>(inputs.training);
  check_size(raw.table->rows, raw.table->columns);
  try {
    const Targets targets = read_targets(job, raw, nullptr);
    return auto_settings_for(given, facts_of(job, given, targets, raw.table->columns));
  } catch (const OutOfMemory& error) {
    throw shortage_in_reading(given, inputs, error);
  }
}

// Trials are judged by the objective's own metric.
Settings trial_settings(const AutoSettings& automatic) {
  Settings settings = automatic.settings;
  std::erase_if(settings, [](const auto& setting) {
    return setting.first == "eval_metric" || setting.first == "disable_default_eval_metric" ||
           setting.first == "early_stopping_rounds" || setting.first == "maximize";
  });
  return merge_settings(settings, {{"learning_rate", format_number(automatic.trial_rate)}});
}

// The caller's own hold-out, if there is one, since its labels must reach no tree.
std::vector<TrainingInputs> trial_inputs(const AutoSettings& automatic, TrainingInputs inputs) {
  inputs.evals.clear();
  inputs.is_trial = true;
  if (inputs.holdout_fraction != 0 || !inputs.holdout_rows.empty()) return {inputs};
  inputs.holdout_fraction = automatic.holdout_share;
  std::vector<TrainingInputs> folds(automatic.folds, inputs);
  for (uint32_t fold = 0; fold < automatic.folds; ++fold) folds[fold].holdout_part = fold;
  return folds;
}

// The held-out loss after each round, until it has stopped falling.
std::vector<double> learning_curve(const Settings& settings, const TrainingInputs& inputs,
                                   uint32_t most_rounds, const Interrupt& interrupt) {
  Booster booster(settings, inputs, nullptr, interrupt);
  std::vector<double> curve;
  // A gain below this share of all that was gained is not worth more rounds.
  constexpr double kLeastGain = 2e-4;
  for (size_t best = 0; curve.size() < std::min<size_t>(most_rounds, best + best / 4 + 20);) {
    booster.step();
    const Score score = booster.evaluate().back();
    if (!std::isfinite(score.value)) break;
    curve.push_back(score.maximize ? -score.value : score.value);
    if (curve.back() < curve[best] - kLeastGain * (curve[0] - curve[best])) best = curve.size() - 1;
  }
  return curve;
}

// The rounds to the lowest point of the folds' mean curve, or 0 if no fold gives a score. A fold
// that stopped sooner keeps its last loss.
size_t best_rounds(const AutoSettings& automatic, const std::vector<TrainingInputs>& folds,
                   const Interrupt& interrupt) {
  std::vector<double> sums;
  for (const TrainingInputs& fold : folds) {
    std::vector<double> curve =
        learning_curve(trial_settings(automatic), fold, automatic.most_trial_rounds, interrupt);
    if (curve.empty()) continue;
    const size_t length = std::max(sums.size(), curve.size());
    sums.resize(length, sums.empty() ? 0 : double{sums.back()});
    curve.resize(length, double{curve.back()});
    for (size_t round = 0; round < length; ++round) sums[round] += curve[round];
  }
  return sums.empty() ? 0 : std::min_element(sums.begin(), sums.end()) - sums.begin() + 1;
}

Plan plan_recipe(const AutoSettings& automatic, const TrainingInputs& inputs,
                 const Interrupt& interrupt) {
  const Plan last = plan(automatic.settings, inputs, nullptr, interrupt);
  const std::vector<TrainingInputs> folds = trial_inputs(automatic, inputs);
  const Plan trial =
      folds.empty() ? last : plan(trial_settings(automatic), folds[0], nullptr, interrupt);
  const auto total = [](const Plan& plan) { return plan.peak.host + plan.peak.device; };
  Plan both = total(trial) > total(last) ? trial : last;
  both.fits = last.fits && trial.fits;
  both.least = larger_of(last.least, trial.least);
  both.peak = both.fits ? larger_of(last.peak, trial.peak) : both.least;
  both.spill_bytes = std::max(last.spill_bytes, trial.spill_bytes);
  return both;
}

// With evaluation sets the final fit needs more than a trial, which is to be known before any work.
void check_limits(const Params& params, const Plan& whole) {
  for (const bool on_device : {true, false}) {
    const uint64_t limit = on_device ? params.device_memory_limit : params.memory_limit;
    const uint64_t least = on_device ? whole.least.device : whole.least.host;
    if (!whole.fits && limit != 0 && least > limit) throw OutOfMemory(on_device, least, limit);
  }
}

}  // namespace

Choice choose_settings(const Settings& given, const TrainingInputs& inputs, const ModelPtr& start,
                       const Interrupt& interrupt) {
  const Params params = parse_params(given);
  if (!is_chosen_for(params, start)) return {given, kPlainRounds};
  const AutoSettings automatic = recipe_of(params, inputs, interrupt);
  // Workers would not all survey again when only some are short, so they find out as they run.
  if (!inputs.evals.empty() && !inputs.peers)
    check_limits(params, plan_recipe(automatic, inputs, interrupt));
  const size_t best = best_rounds(automatic, trial_inputs(automatic, inputs), interrupt);
  if (best == 0) return {automatic.settings, kPlainRounds};
  // A lower rate takes more rounds in proportion, and more rows bear a few more again.
  const double more = params.early_stopping_rounds > 0 ? 4 : 1.15;
  const double slower = automatic.rate > 0 ? automatic.trial_rate / automatic.rate : 1;
  const double rounds = more * slower * static_cast<double>(best) + params.early_stopping_rounds;
  return {automatic.settings, static_cast<uint32_t>(std::ceil(std::min(rounds, kMostRounds)))};
}

Plan plan_automatic(const Settings& given, const TrainingInputs& inputs, const ModelPtr& start,
                    const Interrupt& interrupt) {
  Params params = parse_params(given);
  if (!is_chosen_for(params, start)) return plan(given, inputs, start, interrupt);
  params.memory_limit = 0;  // a plan is also to say what a limit that is too low should be
  return plan_recipe(recipe_of(params, inputs, interrupt), inputs, interrupt);
}

Plan plan_automatic(const Settings& given, const DataShape& shape) {
  const Params params = parse_params(given);
  Plan plain = plan(given, shape);
  if (!is_chosen_for(params, nullptr)) return plain;
  const DataFacts facts{
      shape.rows,
      shape.rows,
      shape.columns,
      shape.classes,
      1,
      resolve_task(params, bound_targets(params, shape, shape.rows), shape.classes)};
  DataShape held_out = shape;
  held_out.holds_out = true;
  return plan(auto_settings_for(params, facts).settings, held_out);
}

}  // namespace leanboost
