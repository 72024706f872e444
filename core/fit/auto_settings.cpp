#include "fit/auto_settings.hpp"

#include <algorithm>
#include <cmath>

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
  if (vectors && facts.task.multiclass) return kRateOfVectorLeaves;
  if (facts.distinct_rows * facts.task.outputs < kSmallWork) return kSmallRate;
  return facts.task.outputs > kFewOutputs ? kRateOfManyOutputs : kLargeRate;
}

// Penalties are sums of hessians, so they follow the weights.
Params usual_params(const Params& given, const DataFacts& facts, bool vectors) {
  const Task& task = facts.task;
  const uint64_t rows = facts.distinct_rows;
  const bool classifies =
      task.multiclass || (task.declared->classifies() && task.link != Link::step);
  double lambda = kLambda.at(rows);
  double least_child =
      classifies || task.kind == ObjectiveKind::ranking ? kLeastChildOfClasses : kLeastChild;
  if (task.multiclass && task.outputs > kFewOutputs) {
    lambda = vectors ? kLambdaOfVectorLeaves : kLambdaOfManyClasses;
    least_child = kLeastChildOfManyClasses;
  }
  const double mean_weight = facts.total_weight / static_cast<double>(rows);
  Params usual;
  usual.set(&P::learning_rate, rate_for(given, facts, vectors))
      .set(&P::max_depth, kDepth.at(rows))
      .set(&P::min_child_weight, tidy(least_child * mean_weight))
      .set(&P::reg_lambda, tidy(lambda * mean_weight))
      .set(&P::subsample, kSubsample.at(rows))
      .set(&P::target_statistics, kLevelsForStatistics);
  if (vectors) usual.set(&P::multi_strategy, MultiStrategy::multi_output_tree);
  if (given.is_given(&P::base_score)) return usual;
  if (facts.has_margins) usual.set(&P::margin_is_offset, true);
  const bool has_intercept = !facts.has_margins || overlay(usual, given).margin_is_offset;
  if (task.has_log_link() && has_intercept) usual.set(&P::match_total, true);
  return usual;
}

Params row_sampling(const Params& given, const DataFacts& facts) {
  Params sampling;
  sampling.set(&P::sampling_method, SamplingMethod::gradient_based)
      .set(&P::subsample, tidy(std::clamp(kSampledRows / static_cast<double>(facts.rows),
                                          kLeastSample, kMostSample)));
  const bool may = !given.is_given(&P::subsample) && !given.is_given(&P::sampling_method) &&
                   facts.task.outputs == 1 && !facts.task.refits_leaves &&
                   facts.task.kind != ObjectiveKind::ranking && suits(sampling, given);
  return may && facts.rows >= kRowsToSampleByGradient ? sampling : P();
}

// Columns are sampled by node or, in symmetric trees, by depth, unless the caller samples them.
Params column_sampling(const Params& given, const DataFacts& facts, bool vectors,
                       GrowPolicy policy) {
  for (const auto field : {&P::colsample_bytree, &P::colsample_bylevel, &P::colsample_bynode}) {
    if (given.is_given(field)) return {};
  }
  return P().set(policy == GrowPolicy::symmetric ? &P::colsample_bylevel : &P::colsample_bynode,
                 vectors && facts.task.multiclass ? kColumnShareOfVectorLeaves.at(facts.columns)
                                                  : kColumnShare.at(facts.columns));
}

}  // namespace

AutoSettings auto_settings_for(const Params& given, const DataFacts& facts) {
  const bool vectors = has_vector_leaves(given, facts);
  const bool dart = given.booster == BoosterKind::dart;
  const Params usual = overlay(usual_params(given, facts, vectors), row_sampling(given, facts));
  const double rate = usual.learning_rate;
  const double faster =
      std::clamp(kTrialSpeedUp * rate_for(P(), facts, vectors), kLeastTrialRate, kMostTrialRate);
  AutoSettings automatic{
      .metric = loss_metric(facts.task, given),
      .trial_rate = dart ? rate : std::max(faster, rate),
      .most_trial_rounds = dart ? kMostDartTrialRounds : kMostTrialRounds,
      .folds = dart || given.has_time ? 1 : kTrials.at(facts.distinct_rows * facts.task.outputs),
      .holdout_share = kHeldOutShare.at(facts.rows)};
  if (std::min(facts.units, facts.distinct_rows) < kLeastUnitsForTrials ||
      facts.distinct_rows <= facts.classes || rate == 0) {
    automatic.folds = 0;
  }

  const auto grown = [&](GrowPolicy policy) {
    return overlay(usual, column_sampling(given, facts, vectors, policy))
        .set(&P::grow_policy, policy);
  };
  // The mix shapes the plan, which is made before any copies are found.
  const bool mixes = !given.is_given(&P::grow_policy) && given.max_depth != 0 &&
                     facts.rows * facts.task.outputs < kSmallWork &&
                     suits(grown(GrowPolicy::mixed), given);
  if (!mixes) {
    automatic.params =
        overlay(overlay(usual, column_sampling(given, facts, vectors, given.grow_policy)), given);
    return automatic;
  }
  automatic.params = overlay(grown(GrowPolicy::mixed), given);
  // For sharp thresholds, and for smooth numbers.
  automatic.rivals.push_back(overlay(usual, given));
  if (facts.task.kind == ObjectiveKind::regression && suits(grown(GrowPolicy::symmetric), given)) {
    automatic.rivals.push_back(overlay(grown(GrowPolicy::symmetric), given));
  }
  return automatic;
}

}  // namespace leanboost
