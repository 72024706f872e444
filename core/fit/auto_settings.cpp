#include "fit/auto_settings.hpp"

#include <algorithm>
#include <cmath>

#include "fit/auto_rules.hpp"
#include "model/statistics.hpp"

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

uint64_t work_of(const DataFacts& facts) { return facts.distinct_rows * facts.task.outputs; }

// How many independent cases the rows stand for.
double cases_of(const DataFacts& facts) {
  return facts.weight_per_count > 0 ? facts.total_weight / facts.weight_per_count
                                    : static_cast<double>(facts.distinct_rows);
}

// A row of a frequency table stands for too many to be left out.
double usual_sample(const DataFacts& facts) {
  return facts.weight_per_count > 0 ? 1 : kSubsample.at(facts.distinct_rows);
}

// Rare events say no more than a smaller table would.
uint64_t telling_rows(const DataFacts& facts) {
  return std::min(facts.distinct_rows, std::min(facts.events, facts.rows) * kRowsPerEvent);
}

// By all its rows, since this shapes the plan, which is made before any copies are found.
bool is_small(const DataFacts& facts) { return facts.rows * facts.task.outputs < kSmallWork; }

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
  if (vectors && facts.task.multiclass) return kRateOfVectorLeaves.at(work_of(facts));
  return (facts.task.outputs > kFewOutputs ? kRateOfManyOutputs : kRate).at(work_of(facts));
}

// Penalties are sums of hessians, so they follow the weights.
Params usual_params(const Params& given, const DataFacts& facts, bool vectors) {
  const Task& task = facts.task;
  const bool classifies =
      task.multiclass || (task.declared->classifies() && task.link != Link::step);
  double lambda = kLambda.at(work_of(facts));
  double least_child =
      classifies || task.kind == ObjectiveKind::ranking ? kLeastChildOfClasses : kLeastChild;
  if (task.multiclass && task.outputs > kFewOutputs) {
    lambda = vectors ? kLambdaOfVectorLeaves : kLambdaOfManyClasses;
    least_child = kLeastChildOfManyClasses.at(work_of(facts));
  }
  const double mean_weight = facts.total_weight / cases_of(facts);
  const double scale = given.aft_loss_distribution_scale;
  const double hessian =
      mean_weight / (task.kind == ObjectiveKind::survival_aft ? scale * scale : 1);
  Params usual;
  usual.set(&P::learning_rate, rate_for(given, facts, vectors))
      .set(&P::max_depth, kDepth.at(telling_rows(facts)))
      .set(&P::min_child_weight, tidy(least_child * hessian))
      .set(&P::reg_lambda, tidy(lambda * hessian))
      .set(&P::subsample, usual_sample(facts))
      .set(&P::target_statistics,
           facts.weight_per_count > 0 ? kNoStatistics : kLevelsForStatistics);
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
  return may && (huge || (is_small(facts) && usual_sample(facts) < 1)) ? sampling : P();
}

// Columns are sampled by node or, in symmetric trees, by depth, unless the caller samples them.
Params column_sampling(const Params& given, const DataFacts& facts, bool vectors,
                       GrowPolicy policy) {
  for (const auto field : {&P::colsample_bytree, &P::colsample_bylevel, &P::colsample_bynode}) {
    if (given.is_given(field)) return {};
  }
  return P().set(policy == GrowPolicy::symmetric ? &P::colsample_bylevel : &P::colsample_bynode,
                 vectors && facts.task.multiclass ? kColumnShareOfVectorLeaves.at(facts.columns)
                 : is_small(facts)                ? kColumnShareOfSmallJobs.at(facts.columns)
                                                  : kColumnShare.at(facts.columns));
}

double affordable_rounds(const Params& given, const DataFacts& facts, bool vectors) {
  const double by_rows =
      kAffordableRounds + kAffordableRowRounds / static_cast<double>(facts.distinct_rows);
  const double by_depth =
      given.max_depth == 0 ? 1 : std::max(1.0, 1.0 * kDepth.values[0] / given.max_depth);
  const double by_kind = vectors           ? kMoreRoundsOfVectorLeaves
                         : is_small(facts) ? 1
                                           : kMoreRoundsOfLargeJobs;
  return std::min(by_rows, kMostAffordableRounds) * by_depth * by_kind;
}

// The kinds of tree, over the usual parameters and under the caller's.
class Kinds {
 public:
  Kinds(const Params& usual, const Params& given, const DataFacts& facts, bool vectors)
      : usual_(usual), given_(given), facts_(facts), vectors_(vectors) {}

  [[nodiscard]] Params first() const {
    if (mixes()) return of(grown(GrowPolicy::mixed));
    Params plain = grown(given_.grow_policy);
    return of(is_open() && many_classes() ? plain.set(&P::random_thresholds, 2) : plain);
  }

  [[nodiscard]] Rivals rivals() const {
    const bool any_depth = !given_.is_given(&P::max_depth) && given_.max_leaves == 0;
    Rivals rivals{.may_halve_depth = any_depth};
    const uint64_t most = most_levels_for_sets(facts_);
    if (const uint64_t levels = facts_.levels.value_or(most);
        levels >= kLevelsForStatistics && !facts_.goes_on && facts_.weight_per_count == 0 &&
        !given_.is_given(&P::target_statistics) && !given_.is_given(&P::target_smoothing)) {
      rivals.for_sets = most + 1;
      // Under statistics, two held-out rows of each level are read as unknown.
      rivals.lead_of_sets = kLeadOfSets + 2 * static_cast<double>(levels) / cases_of(facts_);
    }
    if (!is_open() && !any_depth) return rivals;
    Params smooth =
        grown(given_.grow_policy).set(&P::max_depth, many_classes() ? 4 : usual_.max_depth / 2);
    rivals.smooth = of(is_open() ? smooth.set(&P::random_thresholds, 1) : smooth);
    if (mixes()) {
      add_rivals_of_mix(rivals);
    } else if (is_open() && many_classes()) {
      rivals.for_detail.push_back(of(grown(GrowPolicy::depthwise)));
    }
    return rivals;
  }

 private:
  void add_rivals_of_mix(Rivals& rivals) const {
    // Where little is noise, larger samples do better. Only wide tables have columns to spare.
    const Params more_rows = P().set(&P::subsample, usual_sample(facts_));
    const Params symmetric = of(overlay(more_rows, grown(GrowPolicy::symmetric)));
    if (!facts_.task.multiclass && conflict_in(symmetric).empty()) {
      rivals.for_little_noise.push_back(symmetric);
    }
    const bool wide = facts_.columns >= kWide;
    const bool weighs = !given_.feature_weights.empty();  // which act only through sampling
    const Params whole = overlay(more_rows, wide || weighs ? grown(GrowPolicy::depthwise) : P());
    if (wide && !weighs && facts_.columns > facts_.rows) {
      rivals.for_few_signals = of(P().set(&P::max_depth, usual_.max_depth / 2));
    }
    const uint32_t deeper = std::max(usual_.max_depth, kDepth.values[1]);
    Params exact = P(whole).set(&P::sampling_method, SamplingMethod::uniform);
    if (!given_.is_given(&P::sampling_method)) exact.set(&P::subsample, 1);
    rivals.for_detail = {
        of(exact), of(P(whole).set(&P::grow_policy, GrowPolicy::mixed).set(&P::max_depth, deeper)),
        of(P(whole).set(&P::random_thresholds, 2))};
  }

  [[nodiscard]] Params of(const Params& kind) const {
    return overlay(overlay(usual_, kind), given_);
  }
  [[nodiscard]] Params grown(GrowPolicy policy) const {
    Params kind = column_sampling(given_, facts_, vectors_, policy);
    return policy == GrowPolicy::depthwise ? kind : kind.set(&P::grow_policy, policy);
  }
  [[nodiscard]] bool many_classes() const { return vectors_ && facts_.task.multiclass; }
  [[nodiscard]] bool is_open() const {
    return !given_.is_given(&P::grow_policy) && given_.max_depth != 0 && !given_.exact;
  }
  [[nodiscard]] bool mixes() const {
    return is_open() && is_small(facts_) && conflict_in(of(grown(GrowPolicy::mixed))).empty();
  }

  const Params& usual_;
  const Params& given_;
  const DataFacts& facts_;
  bool vectors_;
};

}  // namespace

uint64_t most_levels_for_sets(const DataFacts& facts) {
  // So many classes share their statistics.
  if (facts.classes >= kMaxStatistics) return kMostLevelsForSets;
  return std::min(kMostLevelsForSets, facts.rows / kRowsPerLevelForSets);
}

AutoSettings auto_settings_for(const Params& given, const DataFacts& facts) {
  const bool vectors = has_vector_leaves(given, facts);
  const bool dart = given.booster == BoosterKind::dart;
  const Params usual =
      overlay(usual_params(given, facts, vectors), row_sampling(given, facts, vectors));
  const Kinds kinds(usual, given, facts, vectors);
  const double rate = usual.learning_rate;
  const double faster =
      std::clamp(kTrialSpeedUp * rate_for(P(), facts, vectors), kLeastTrialRate, kMostTrialRate);
  const Task& task = facts.task;
  AutoSettings automatic{
      .params = kinds.first(),
      .metric = loss_metric(task, given),
      .rivals = dart ? Rivals() : kinds.rivals(),
      .trial_rate = dart ? rate : std::max(faster, rate),
      .folds = dart || given.has_time ? 1 : kTrials.at(telling_rows(facts) * task.outputs),
      .holdout_share = kHeldOutShare.at(facts.rows),
      .affordable_rounds = affordable_rounds(given, facts, vectors)};
  // A target in large units must not decide for the others.
  if (automatic.metric == "rmse" && task.label_columns > 1) automatic.metric = "geometric-rmse";
  const double per_row = 1 / (cases_of(facts) * automatic.holdout_share);
  const bool counts = task.declared->classifies() || automatic.metric == "poisson-nloglik";
  if ((counts && !facts.has_fractions) || lists("aft-nloglik normal-nloglik", automatic.metric)) {
    automatic.nat = per_row;
  } else if (task.kind == ObjectiveKind::regression && task.link == Link::identity) {
    automatic.nat_share = per_row;
  }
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

Schedule schedule_for(const AutoSettings& automatic, const Params& given, const Verdict& verdict) {
  const double usual = automatic.params.learning_rate;
  if (usual == 0) return {usual, kMoreRounds * verdict.rounds};
  // A lower rate takes more rounds in proportion.
  const double learning = kMoreRounds * automatic.trial_rate_of(verdict.params) * verdict.rounds;
  if (given.is_given(&P::learning_rate) || given.booster == BoosterKind::dart ||
      verdict.rounds == 1)
    return {usual, learning / usual};
  const double most = kShareOfModel * automatic.affordable_rounds;
  const double rate =
      tidy(std::max(std::clamp(learning / kEnoughRounds, usual / 2, usual), learning / most));
  return {rate, learning / rate};
}

}  // namespace leanboost
