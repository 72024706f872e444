#include "fit/trials.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "train/booster.hpp"

namespace leanboost {
namespace {

using Curve = std::vector<double>;  // the held-out loss after each round

class Trials {
 public:
  Trials(const AutoSettings& automatic, ProgressLine& progress, const Interrupt& interrupt)
      : automatic_(automatic), progress_(progress), interrupt_(interrupt) {}

  // Runs until the loss has stopped falling.
  Curve run(const Settings& settings, const TrainingInputs& inputs) {
    const Settings own{{"eval_metric", automatic_.metric},
                       {"learning_rate", format_number(automatic_.trial_rate)}};
    Booster booster(merge_settings(settings, own), inputs, nullptr, interrupt_);
    // A gain below this share of all that was gained is not worth more rounds.
    constexpr double kLeastGain = 2e-4;
    ++count_;
    Curve curve;
    for (size_t best = 0;
         curve.size() < std::min<size_t>(automatic_.most_trial_rounds, best + best / 4 + 20);) {
      booster.step();
      progress_.show_trial(count_, booster.rounds());
      const Score score = booster.evaluate(inputs.evals.size()).back();
      if (!std::isfinite(score.value)) break;
      curve.push_back(score.maximize.value_or(false) ? -score.value : score.value);
      if (curve.back() < curve[best] - kLeastGain * (curve[0] - curve[best])) {
        best = curve.size() - 1;
      }
    }
    return curve;
  }

 private:
  const AutoSettings& automatic_;
  ProgressLine& progress_;
  const Interrupt& interrupt_;
  uint32_t count_ = 0;
};

double lowest(const Curve& curve) { return curve.empty() ? HUGE_VAL : std::ranges::min(curve); }

// A fold that stopped sooner keeps its last loss.
void add_curve(Curve& sums, Curve curve) {
  if (curve.empty()) return;
  const size_t length = std::max(sums.size(), curve.size());
  sums.resize(length, sums.empty() ? 0 : double{sums.back()});
  curve.resize(length, double{curve.back()});
  for (size_t round = 0; round < length; ++round) sums[round] += curve[round];
}

}  // namespace

std::vector<TrainingInputs> trial_inputs(const AutoSettings& automatic, TrainingInputs inputs) {
  inputs.is_trial = true;
  if (inputs.holdout_fraction != 0 || !inputs.holdout_rows.empty()) return {inputs};
  inputs.holdout_fraction = automatic.holdout_share;
  inputs.holdout_name = "the trial's hold-out";
  std::vector<TrainingInputs> folds(automatic.folds, inputs);
  for (uint32_t fold = 0; fold < automatic.folds; ++fold) folds[fold].holdout_part = fold;
  return folds;
}

Verdict run_trials(const AutoSettings& automatic, const TrainingInputs& inputs,
                   ProgressLine& progress, const Interrupt& interrupt) {
  Trials trials(automatic, progress, interrupt);
  const std::vector<TrainingInputs> folds = trial_inputs(automatic, inputs);
  if (folds.empty()) return {automatic.settings, automatic.rate, 0};
  const auto with_other_folds = [&](const Settings& settings, Curve sums) {
    for (const TrainingInputs& fold : std::span(folds).subspan(1))
      add_curve(sums, trials.run(settings, fold));
    return sums;
  };
  const Curve first = trials.run(automatic.settings, folds[0]);
  Settings chosen = automatic.settings;
  Curve sums = with_other_folds(chosen, first);
  // Where much of the loss is noise, other settings gain next to nothing.
  constexpr double kLowNoise = 0.4;
  const bool low_noise =
      !first.empty() && lowest(first) > 0 && lowest(first) < kLowNoise * first[0];
  for (const Settings& rival : low_noise ? automatic.rivals : std::vector<Settings>{}) {
    Curve own = trials.run(rival, folds[0]);
    if (!(lowest(own) < lowest(first))) continue;
    own = with_other_folds(rival, std::move(own));
    if (!(lowest(own) < 0.995 * lowest(sums))) continue;
    sums = std::move(own);
    chosen = rival;
  }
  const auto best = sums.empty() ? 0 : std::ranges::min_element(sums) - sums.begin() + 1;
  return {chosen, automatic.rate, static_cast<uint32_t>(best)};
}

}  // namespace leanboost
