#include "train/automatic.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/exact_sum.hpp"
#include "train/booster.hpp"
#include "train/recipe.hpp"

namespace leanboost {
namespace {

constexpr uint32_t kPlainRounds = 100;
constexpr double kMostRounds = 20000;
// Another candidate must beat the usual one by this share of its score, as validation is noisy.
constexpr double kWinningMargin = 0.003;

bool is_chosen_for(const Params& given, const ModelPtr& start) {
  return given.objective != "custom" && (!start || start->trees.empty());
}

DataFacts facts_of(const Params& given, const Targets& targets, uint64_t columns) {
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
  if (view.groups == 0) facts.units = facts.rows;
  facts.mean_weight = total.value() / static_cast<double>(facts.rows);
  return facts;
}

// Only the labels are read, which takes less memory than any run does.
Recipe recipe_of(const Params& given, const Data& training, const Interrupt& interrupt) {
  if (const DatasetPtr* data = std::get_if<DatasetPtr>(&training)) {
    return recipe_for(given, facts_of(given, (*data)->targets, (*data)->layout.features.size()));
  }
  const RawData& raw = std::get<RawData>(training);
  check_size(raw.table->rows, raw.table->columns);
  Job job{.interrupt = interrupt};
  if (given.memory_limit != 0) job.budget = std::make_shared<Budget>(Bytes{given.memory_limit});
  const Targets targets = read_targets(job, raw.targets, raw.table->rows, nullptr);
  return recipe_for(given, facts_of(given, targets, raw.table->columns));
}

// Trials are judged by the objective's own metric.
Settings trial_settings(const Recipe& recipe, Settings candidate) {
  std::erase_if(candidate, [](const auto& setting) {
    return setting.first == "eval_metric" || setting.first == "disable_default_eval_metric" ||
           setting.first == "early_stopping_rounds" || setting.first == "maximize";
  });
  return merge_settings(candidate, {{"learning_rate", format_number(recipe.trial_rate)}});
}

// The caller's own hold-out, if there is one, since its labels must reach no tree.
std::vector<TrainingInputs> trial_inputs(const Recipe& recipe, TrainingInputs inputs) {
  inputs.evals.clear();
  if (inputs.holdout_fraction != 0 || !inputs.holdout_rows.empty()) return {inputs};
  inputs.holdout_fraction = recipe.holdout_share;
  std::vector<TrainingInputs> folds(recipe.folds, inputs);
  for (uint32_t fold = 0; fold < recipe.folds; ++fold) folds[fold].holdout_part = fold;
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

struct Trial {
  double loss = INFINITY;
  size_t rounds = 0;
};

// The lowest point of the folds' mean curve. A fold that stopped sooner keeps its last loss.
Trial run_trial(const Recipe& recipe, const Settings& candidate,
                const std::vector<TrainingInputs>& folds, const Interrupt& interrupt) {
  std::vector<std::vector<double>> curves;
  size_t longest = 0;
  for (const TrainingInputs& fold : folds) {
    curves.push_back(learning_curve(trial_settings(recipe, candidate), fold,
                                    recipe.most_trial_rounds, interrupt));
    longest = std::max(longest, curves.back().size());
    if (curves.back().empty()) curves.pop_back();
  }
  Trial best;
  for (size_t round = 0; round < longest; ++round) {
    double sum = 0;
    for (const std::vector<double>& curve : curves) sum += curve[std::min(round, curve.size() - 1)];
    const double loss = sum / static_cast<double>(curves.size());
    if (loss < best.loss) best = {loss, round + 1};
  }
  return best;
}

void widen(std::optional<Plan>& all, const Plan& one) {
  const Plan before = all.value_or(one);
  if (!all || one.peak.host + one.peak.device > all->peak.host + all->peak.device) all = one;
  all->peak = larger_of(before.peak, one.peak);
  all->least = larger_of(before.least, one.least);
  all->fits = before.fits && one.fits;
  all->spill_bytes = std::max(before.spill_bytes, one.spill_bytes);
  all->model_bytes_per_round = std::max(before.model_bytes_per_round, one.model_bytes_per_round);
  if (!all->fits) all->peak = all->least;
}

Plan plan_recipe(const Recipe& recipe, const TrainingInputs& inputs, const Interrupt& interrupt) {
  const std::vector<TrainingInputs> folds = trial_inputs(recipe, inputs);
  std::optional<Plan> all;
  for (const Settings& candidate : recipe.candidates) {
    widen(all, plan(candidate, inputs, nullptr, interrupt));
    if (!folds.empty())
      widen(all, plan(trial_settings(recipe, candidate), folds[0], nullptr, interrupt));
  }
  return all.value_or(Plan{});
}

}  // namespace

Choice choose_settings(const Settings& given, const TrainingInputs& inputs, const ModelPtr& start,
                       const Interrupt& interrupt) {
  const Params params = parse_params(given);
  if (!is_chosen_for(params, start)) return {given, kPlainRounds};
  const Recipe recipe = recipe_of(params, inputs.training, interrupt);
  const std::vector<TrainingInputs> folds = trial_inputs(recipe, inputs);
  // The final fit may need more than the trials, and a shortage is to be known before any work.
  const bool limited = params.memory_limit != 0 || params.device_memory_limit != 0;
  if (limited && (recipe.candidates.size() > 1 || !inputs.evals.empty())) {
    const Plan whole = plan_recipe(recipe, inputs, interrupt);
    const bool on_device =
        params.device_memory_limit != 0 && whole.least.device > params.device_memory_limit;
    if (!whole.fits && (on_device || params.memory_limit != 0)) {
      throw OutOfMemory(on_device, on_device ? whole.least.device : whole.least.host,
                        on_device ? params.device_memory_limit : params.memory_limit);
    }
  }

  Choice choice{recipe.candidates[0], kPlainRounds};
  Trial best;
  for (const Settings& candidate : recipe.candidates) {
    Trial trial = run_trial(recipe, candidate, folds, interrupt);
    if (&candidate == recipe.candidates.data())
      trial.loss -= kWinningMargin * std::fabs(trial.loss);
    if (!(trial.loss < best.loss)) continue;
    best = trial;
    // A lower rate takes more rounds in proportion, and more rows bear a few more again.
    const double more = params.early_stopping_rounds > 0 ? 4 : params.has_time ? 1 : 1.15;
    const double rounds =
        more * static_cast<double>(trial.rounds) * recipe.trial_rate / recipe.rate;
    choice = {candidate, static_cast<uint32_t>(std::ceil(std::min(rounds, kMostRounds)))};
  }
  choice.rounds += params.early_stopping_rounds;
  return choice;
}

Plan plan_automatic(const Settings& given, const TrainingInputs& inputs, const ModelPtr& start,
                    const Interrupt& interrupt) {
  Params params = parse_params(given);
  if (!is_chosen_for(params, start)) return plan(given, inputs, start, interrupt);
  params.memory_limit = 0;  // a plan is also to say what a limit that is too low should be
  return plan_recipe(recipe_of(params, inputs.training, interrupt), inputs, interrupt);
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
  std::optional<Plan> all;
  for (const Settings& candidate : recipe_for(params, facts).candidates) {
    widen(all, plan(candidate, held_out));
  }
  return all.value_or(plain);
}

}  // namespace leanboost
