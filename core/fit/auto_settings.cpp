#include "fit/auto_settings.hpp"

#include <algorithm>
#include <cmath>

#include "base/maths.hpp"
#include "fit/auto_rules.hpp"

namespace leanboost {
namespace {

using namespace rules;
using P = Params;

// To two significant digits, for people to read.
double tidy(double value) {
  double unit = 1;
  while (value * unit < 10) unit *= 10;
  double step = 1;
  while (value / step >= 100) step *= 10;
  return std::round(value * unit / step) * step / unit;
}

// Rare events say no more than a smaller table would.
uint64_t telling_rows(const DataFacts& facts) {
  return std::min(facts.distinct_rows, std::min(facts.events, facts.rows) * kRowsPerEvent);
}

// Whether a choice can go with what the caller gave.
bool suits(const Params& choice, const Params& given) {
  return conflict_in(overlay(choice, given)).empty();
}

// Rival classes share their splits, and many of them learn better that way. Several targets may
// have nothing in common, so they keep a tree each unless the caller says otherwise.
bool has_vector_leaves(const Params& given, const DataFacts& facts) {
  if (given.is_given(&P::multi_strategy) || facts.goes_on) return facts.task.vector_leaves;
  return facts.task.multiclass && facts.task.outputs >= kClassesForVectorLeaves &&
         suits(P().set(&P::multi_strategy, MultiStrategy::multi_output_tree), given);
}

double rate_for(const Params& given, const DataFacts& facts, bool vectors) {
  if (given.is_given(&P::learning_rate)) return given.learning_rate;
  if (given.booster == BoosterKind::dart) return kDartRate;
  if (vectors && facts.task.multiclass) return kRateOfVectorLeaves.at(facts.work());
  return (facts.task.outputs > kFewOutputs ? kRateOfManyOutputs : kRate).at(facts.work());
}

// For each row that lies beyond a quantile, so many do not.
double odds_of_tails(const Params& given) {
  double sum = 0;
  for (const double alpha : given.quantile_alpha) {
    sum += 1 / std::max(std::min(alpha, 1 - alpha), kThinnestTail) - 1;
  }
  return sum / static_cast<double>(given.quantile_alpha.size());
}

// Penalties are sums of hessians, so they follow the weights.
Params usual_params(const Params& given, const DataFacts& facts, bool vectors) {
  const Task& task = facts.task;
  const bool classifies =
      task.multiclass || (task.declared->classifies() && task.link != Link::step);
  double lambda = kLambda.at(facts.work());
  double least_child =
      classifies || task.kind == ObjectiveKind::ranking ? kLeastChildOfClasses : kLeastChild;
  if (task.multiclass && task.outputs > kFewOutputs) {
    lambda = vectors ? kLambdaOfVectorLeaves : kLambdaOfManyClasses;
    least_child = kLeastChildOfManyClasses.at(facts.work());
  }
  const double mean_weight = facts.total_weight / facts.cases();
  const double scale = given.aft_loss_distribution_scale;
  const double hessian =
      mean_weight / (task.kind == ObjectiveKind::survival_aft ? scale * scale : 1);
  Params usual;
  usual.set(&P::learning_rate, rate_for(given, facts, vectors))
      .set(&P::max_depth, kDepth.at(telling_rows(facts)))
      .set(&P::min_child_weight, tidy(least_child * hessian))
      .set(&P::reg_lambda, tidy(lambda * hessian))
      .set(&P::subsample, facts.usual_sample())
      .set(&P::target_statistics,
           facts.weight_per_count > 0 ? kNoStatistics : kLevelsForStatistics);
  const auto is_thin = [&](uint64_t levels) {
    return levels >= kLevelsForStatistics && levels * kRowsPerLevelForSmoothing > facts.rows;
  };
  if (facts.levels && !facts.goes_on && facts.weight_per_count == 0 &&
      std::ranges::any_of(*facts.levels, is_thin)) {
    usual.set(&P::target_smoothing, kLittleSmoothing);
  }
  if (vectors) usual.set(&P::multi_strategy, MultiStrategy::multi_output_tree);
  if (task.declared->gamma > 0) usual.set(&P::gamma, tidy(kGammaUnderTrials * mean_weight));
  if (given.is_given(&P::base_score)) return usual;
  if (facts.has_margins) usual.set(&P::margin_is_offset, true);
  const bool has_intercept = !facts.has_margins || overlay(usual, given).margin_is_offset;
  if (task.has_log_link() && has_intercept) usual.set(&P::match_total, true);
  return usual;
}

Params row_sampling(const Params& given, const DataFacts& facts, bool vectors) {
  const bool huge = facts.rows >= kRowsToSampleByGradient && facts.task.outputs == 1;
  const double share =
      std::clamp(kSampledRows / static_cast<double>(facts.rows), kLeastSample, kMostSample);
  Params sampling;
  sampling.set(&P::sampling_method, SamplingMethod::gradient_based)
      .set(&P::subsample, huge ? tidy(share) : kSampleOfSmallJobs);
  const bool may = !given.is_given(&P::subsample) && !given.is_given(&P::sampling_method) &&
                   !vectors && !facts.task.refits_leaves &&
                   facts.task.kind != ObjectiveKind::ranking && suits(sampling, given);
  return may && (huge || (facts.is_small() && facts.usual_sample() < 1)) ? sampling : P();
}

double affordable_rounds(const Params& given, const DataFacts& facts, bool vectors) {
  const double by_rows =
      kAffordableRounds + kAffordableRowRounds / static_cast<double>(facts.distinct_rows);
  const double by_depth =
      given.max_depth == 0 ? 1 : std::max(1.0, 1.0 * kDepth.values[0] / given.max_depth);
  const double by_kind = vectors            ? kMoreRoundsOfVectorLeaves
                         : facts.is_small() ? 1
                                            : kMoreRoundsOfLargeJobs;
  return std::min(by_rows, kMostAffordableRounds) * by_depth * by_kind;
}

}  // namespace

AutoSettings auto_settings_for(const Params& given, const DataFacts& facts) {
  const bool vectors = has_vector_leaves(given, facts);
  const bool dart = given.booster == BoosterKind::dart;
  const Params usual =
      overlay(usual_params(given, facts, vectors), row_sampling(given, facts, vectors));
  TreeKinds kinds = tree_kinds(usual, given, facts, vectors);
  const double rate = usual.learning_rate;
  const double faster =
      std::clamp(kTrialSpeedUp * rate_for(P(), facts, vectors), kLeastTrialRate, kMostTrialRate);
  const Task& task = facts.task;
  const uint32_t folds_in_time = telling_rows(facts) < kRowsForRecentFold ? 1 : 2;
  AutoSettings automatic{.params = std::move(kinds.first),
                         .metric = loss_metric(task, given),
                         .rivals = dart ? Rivals() : std::move(kinds.rivals),
                         .trial_rate = dart ? rate : std::max(faster, rate),
                         .folds = dart             ? 1
                                  : given.has_time ? folds_in_time
                                                   : kTrials.at(telling_rows(facts) * task.outputs),
                         .holdout_share = kHeldOutShare.at(facts.rows),
                         .lead_to_win = kLeadToWin.at(facts.work()),
                         .affordable_rounds = affordable_rounds(given, facts, vectors)};
  // A target in large units must not decide for the others.
  if (automatic.metric == "rmse" && task.label_columns > 1) automatic.metric = "geometric-rmse";
  const double per_row = 1 / (facts.cases() * automatic.holdout_share);
  const bool counts = task.declared->classifies() || automatic.metric == "poisson-nloglik";
  if ((counts && !facts.has_fractions) || lists("aft-nloglik normal-nloglik", automatic.metric)) {
    automatic.nat = per_row;
  } else if (task.kind == ObjectiveKind::regression && task.link == Link::identity) {
    automatic.nat_share = per_row;
  } else if (task.declared->leaves == LeafValue::quantiles) {
    // The thinner the tail, the fewer rows a gain rests on.
    automatic.nat_share = per_row * std::sqrt(odds_of_tails(given));
  }
  if (task.refits_leaves) automatic.most_usual_loss = facts.usual_label;
  automatic.held_out_cases = 1 / per_row;
  automatic.widens_quantiles = task.declared->leaves == LeafValue::quantiles &&
                               !fits_only_medians(task, given) &&
                               !given.is_given(&P::deviation_factor);
  automatic.most_trial_rounds =
      dart ? kMostDartTrialRounds
           : static_cast<uint32_t>(std::min<double>(
                 kMostTrialRounds, kShareOfOneTrial * automatic.affordable_rounds));
  if (std::min(facts.units, facts.distinct_rows) < kLeastUnitsForTrials ||
      facts.distinct_rows <= facts.classes || rate == 0) {
    automatic.folds = 0;
  }
  return automatic;
}

double AutoSettings::trial_rate_of(const Params& kind) const {
  const bool shallow = 2 * kind.max_depth <= params.max_depth && kind.max_depth != params.max_depth;
  return shallow ? std::max(trial_rate, std::min(kTrialSpeedUp * trial_rate, kMostTrialRate))
                 : trial_rate;
}

std::vector<std::string> AutoSettings::trial_metrics() const {
  if (widens_quantiles) return {"tail-ratio", metric};
  return {metric};
}

// Fitting a tail left a thicker one, so the model fits one whose log odds are that much further
// out.
double AutoSettings::quantile_factor(double tail_ratio, double folds_run) const {
  const std::vector<double>& alphas = params.quantile_alpha;
  double tails = 0;
  double others = 0;  // than the median, whose ratio is always 1
  for (const double alpha : alphas) {
    tails += alpha == 0.5 ? 0 : std::min(alpha, 1 - alpha);
    others += alpha == 0.5 ? 0 : 1;
  }
  const double ratio = 1 + (tail_ratio - 1) * static_cast<double>(alphas.size()) / others;
  const double due = tails * held_out_cases * folds_run;
  const double likely =
      (ratio * due + kUsualTailRatio * kRowsOfUsualTail) / (due + kRowsOfUsualTail);
  const double tail = tails / others;
  const auto log_odds = [](double share) { return maths::log(share / (1 - share)); };
  const double left = log_odds(std::min(likely * tail, 0.5));
  const double factor = log_odds(tail) / std::min(left, log_odds(tail) / kMostQuantileFactor);
  return factor > 1 ? factor : 1;
}

Schedule schedule_for(const AutoSettings& automatic, const Params& given, const Verdict& verdict) {
  const double usual = automatic.params.learning_rate;
  if (usual == 0) return {usual, kMoreRounds * verdict.rounds};
  // No trial has shown that its first round beats a constant.
  if (verdict.rounds == 1) return {usual, 1};
  // A lower rate takes more rounds in proportion.
  const double learning = kMoreRounds * automatic.trial_rate_of(verdict.params) * verdict.rounds;
  if (given.is_given(&P::learning_rate) || given.booster == BoosterKind::dart)
    return {usual, learning / usual};
  const double most = kShareOfModel * automatic.affordable_rounds;
  const double rate =
      tidy(std::max(std::clamp(learning / kEnoughRounds, usual / 2, usual), learning / most));
  return {rate, learning / rate};
}

}  // namespace leanboost
