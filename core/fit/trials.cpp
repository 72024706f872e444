#include "fit/trials.hpp"

#include <algorithm>
#include <cmath>

#include "fit/auto_rules.hpp"
#include "fit/run.hpp"

namespace leanboost {
namespace {

using Curve = std::vector<double>;  // the held-out loss after each round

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

std::vector<RowSplit> trial_splits(const AutoSettings& automatic, const RowSplit& given) {
  std::vector<RowSplit> splits;
  if (given.holds_out() && !given.is_sealed) splits.push_back(given);
  for (uint32_t part = 0; (!given.holds_out() || given.is_sealed) && part < automatic.folds;
       ++part) {
    splits.push_back(given.inner(automatic.holdout_share, part));
  }
  for (RowSplit& split : splits) split.is_trial = true;
  return splits;
}

Verdict run_trials(const AutoSettings& automatic, const TrainingInputs& inputs,
                   ProgressLine& progress, const Interrupt& interrupt) {
  const std::vector<RowSplit> splits = trial_splits(automatic, inputs.split);
  if (splits.empty()) return {automatic.params, 0};
  uint32_t trials = 0;
  const auto trial = [&](Params params, const RowSplit& split) {
    params.set(&Params::eval_metric, {automatic.metric})
        .set(&Params::learning_rate, automatic.trial_rate);
    ++trials;
    Curve curve;
    Run(params, with_split(inputs, split), nullptr, interrupt,
        {{rules::kUntilFlat}, inputs.evals.size()})
        .train(automatic.most_trial_rounds, {}, [&](const std::vector<Score>& scores) {
          const Score& score = scores.back();
          if (!std::isfinite(score.value)) return false;
          curve.push_back(score.maximize.value_or(false) ? -score.value : score.value);
          progress.show_trial(trials, static_cast<uint32_t>(curve.size()));
          return true;
        });
    return curve;
  };
  const auto with_other_splits = [&](const Params& params, Curve sums) {
    for (const RowSplit& split : std::span(splits).subspan(1))
      add_curve(sums, trial(params, split));
    return sums;
  };
  const Curve first = trial(automatic.params, splits[0]);
  const Params* chosen = &automatic.params;
  Curve sums = with_other_splits(*chosen, first);
  // Where much of the loss is noise, other settings gain next to nothing.
  const bool low_noise =
      !first.empty() && lowest(first) > 0 && lowest(first) < rules::kLowNoise * first[0];
  for (const Params& rival :
       std::span(automatic.rivals).first(low_noise ? automatic.rivals.size() : 0)) {
    Curve own = trial(rival, splits[0]);
    if (!(lowest(own) < lowest(first))) continue;
    own = with_other_splits(rival, std::move(own));
    if (!(lowest(own) < rules::kRivalsLoss * lowest(sums))) continue;
    sums = std::move(own);
    chosen = &rival;
  }
  const auto best = sums.empty() ? 0 : std::ranges::min_element(sums) - sums.begin() + 1;
  return {*chosen, static_cast<uint32_t>(best)};
}

}  // namespace leanboost
