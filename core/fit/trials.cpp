#include "fit/trials.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <utility>

#include "fit/auto_rules.hpp"
#include "fit/run.hpp"
#include "params/roles.hpp"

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

struct Entrant {
  Params params;
  std::vector<double> lowest_after;  // of the sums, after each fold
  Curve sums;
  Curve tail_ratios;  // summed likewise

  [[nodiscard]] double loss() const { return lowest(sums); }
};

// Each kind of tree meets the best so far on the same folds, and drops out once it is clearly
// behind.
class Race {
 public:
  Race(const AutoSettings& automatic, const TrainingInputs& inputs, ProgressLine& progress,
       const Interrupt& interrupt)
      : automatic_(automatic),
        inputs_(inputs),
        progress_(progress),
        interrupt_(interrupt),
        splits_(trial_splits(automatic, inputs.split)),
        leader_{automatic.params},
        entered_{automatic.params} {}

  // Runs the first kind. From the second fold on, it drops the rest once it has spent these rounds.
  Race& start(double most_rounds) {
    for (size_t fold = 0; fold < splits_.size(); ++fold) {
      run_fold(leader_, splits_[fold]);
      if (fold > 0 && rounds_ > most_rounds) splits_.resize(fold + 1);
    }
    return *this;
  }

  [[nodiscard]] const Entrant& leader() const { return leader_; }

  // Gives how far it ended behind the leader, as a share of what is at stake: below 0 if it won.
  double enter(Params params, double handicap = 0) {
    params = overlay(params, for_levels_);
    const auto is_this = [&](const Params& other) { return is_same(params, other); };
    if (leader_.sums.empty() || std::ranges::any_of(entered_, is_this) ||
        rounds_ > rules::kShareOfRivals * automatic_.affordable_rounds) {
      return 0;
    }
    entered_.push_back(params);
    Entrant rival{params};
    const auto folds = static_cast<double>(splits_.size());
    double behind = 0;
    for (size_t fold = 0; fold < splits_.size(); ++fold) {
      run_fold(rival, splits_[fold]);
      const auto done = static_cast<double>(fold + 1);
      behind = (rival.loss() + handicap * done / folds - leader_.lowest_after[fold]) /
               (stake() * done / folds);
      if (!(behind < rules::kLagToDropOut * (folds - done) / folds)) return behind;
    }
    if (leader_.loss() - rival.loss() <
        std::max({automatic_.lead_to_win * stake(), rules::kLuckyNats * nat(),
                  rules::kLuckyDeviations * std::sqrt(stake() * nat())}))
      return 0;
    leader_ = std::move(rival);
    return behind;
  }

  // Tries another way to split columns of levels. If it wins by enough, all later rivals have it
  // too.
  void try_for_levels(const Params& way, double lead) {
    if (leader_.sums.empty()) return;
    const double spent = std::exchange(rounds_, 0);
    Params before = std::exchange(for_levels_, overlay(for_levels_, way));
    if (!(enter(leader_.params, lead * (leader_.sums[0] - leader_.loss())) < 0))
      for_levels_ = std::move(before);
    rounds_ = spent;
  }

  // Target statistics hide how levels interact, and sets know nothing of new levels.
  void try_sets(uint32_t target_statistics, double lead) {
    try_for_levels(Params().set(&Params::target_statistics, target_statistics), lead);
  }

  // Sets of many levels are worth it only where they are far better on the levels that are known.
  // So if they beat the leader's first fold, that is run again with no level hidden.
  void try_large_sets(uint32_t target_statistics) {
    if (leader_.sums.empty()) return;
    const double spent = rounds_;
    Entrant sets{Params(leader_.params).set(&Params::target_statistics, target_statistics)};
    Entrant known{leader_.params};
    RowSplit split = splits_.front();
    split.is_trial = false;
    run_fold(sets, split);
    const auto beats = [&](double loss) {
      return sets.loss() < loss - rules::kLeadOfLargeSets * std::abs(loss);
    };
    if (beats(leader_.lowest_after.front())) run_fold(known, split);
    if (!known.sums.empty() && beats(known.loss())) try_sets(target_statistics, 0);
    rounds_ = spent;
  }

  // Fits the leader's quantiles further out, unless that costs much of its accuracy. A second try
  // makes up for what the first left or, if that cost too much, goes half as far.
  void widen_quantiles() {
    if (leader_.sums.empty()) return;
    const auto folds = static_cast<double>(splits_.size());
    const double most_loss = leader_.loss() + rules::kCostOfCalibration * usual_loss() * folds;
    const auto wanted = [&] {
      const double ratio = leader_.tail_ratios[verdict().rounds - 1] / folds;
      return std::min(leader_.params.deviation_factor * automatic_.quantile_factor(ratio, folds),
                      rules::kMostQuantileFactor);
    };
    const auto adopt = [&](double factor) {
      factor = std::round(100 * factor) / 100;
      if (factor == leader_.params.deviation_factor) return true;
      Entrant wider{Params(leader_.params).set(&Params::deviation_factor, factor)};
      for (const RowSplit& split : splits_) run_fold(wider, split);
      if (!(wider.loss() <= most_loss)) return false;
      leader_ = std::move(wider);
      return true;
    };
    const double first = wanted();
    adopt(adopt(first) ? wanted() : (1 + first) / 2);
  }

  [[nodiscard]] bool has_little_noise() const {
    return !leader_.sums.empty() && leader_.loss() > 0 &&
           leader_.loss() < rules::kLittleNoise * leader_.sums[0];
  }

  [[nodiscard]] Verdict verdict() const {
    const Curve& sums = leader_.sums;
    if (sums.empty()) return {leader_.params};
    // A small gain could be luck, and what comes of chasing it is overconfidence. So the smaller it
    // is, the more of it is given up.
    const double lucky = rules::kLuckyNats * nat();
    const double gain = std::max(sums[0] - leader_.loss(), DBL_MIN);
    const double enough =
        leader_.loss() + std::max(rules::kNegligibleNats * nat(), lucky * lucky / gain);
    const auto best = static_cast<uint32_t>(
        std::ranges::find_if(sums, [&](double loss) { return loss <= enough; }) - sums.begin() + 1);
    return {leader_.params, best};
  }

 private:
  [[nodiscard]] double usual_loss() const {
    return std::min(leader_.loss() / static_cast<double>(splits_.size()),
                    automatic_.most_usual_loss);
  }
  [[nodiscard]] double nat() const { return automatic_.nat + automatic_.nat_share * usual_loss(); }
  // What the leader has gained or, if that is less, what it has left to lose.
  [[nodiscard]] double stake() const {
    return std::max(std::min(std::abs(leader_.loss()), leader_.sums[0] - leader_.loss()), DBL_MIN);
  }

  void run_fold(Entrant& entrant, const RowSplit& split) {
    Params params = entrant.params;
    params.set(&Params::eval_metric, automatic_.trial_metrics())
        .set(&Params::learning_rate, automatic_.trial_rate_of(params));
    ++trials_;
    Curve curve;
    Curve tail_ratios;
    Run(params, with_split(inputs_, split), nullptr, interrupt_,
        {{rules::kUntilFlat}, inputs_.evals.size()})
        .train(automatic_.most_trial_rounds, {}, [&](const std::vector<Score>& scores) {
          const Score& score = scores.back();
          if (!std::isfinite(score.value)) return false;
          curve.push_back(score.maximize.value_or(false) ? -score.value : score.value);
          if (automatic_.widens_quantiles) tail_ratios.push_back(scores[scores.size() - 2].value);
          progress_.show_trial(trials_, static_cast<uint32_t>(curve.size()));
          return true;
        });
    rounds_ += static_cast<double>(curve.size()) * params.max_depth /
               std::max(automatic_.params.max_depth, 1U);
    add_curve(entrant.sums, std::move(curve));
    add_curve(entrant.tail_ratios, std::move(tail_ratios));
    entrant.lowest_after.push_back(entrant.loss());
  }

  const AutoSettings& automatic_;
  const TrainingInputs& inputs_;
  ProgressLine& progress_;
  const Interrupt& interrupt_;
  std::vector<RowSplit> splits_;
  Entrant leader_;
  std::vector<Params> entered_;
  uint32_t trials_ = 0;
  double rounds_ = 0;
  Params for_levels_;
};

void race_kinds(Race& race, const Rivals& rivals) {
  const bool little_noise = race.has_little_noise();
  const double behind = race.enter(*rivals.smooth);
  if (rivals.for_few_signals) race.enter(*rivals.for_few_signals);
  const bool detail = behind > rules::kLagThatWantsDetail;
  const bool much_detail = behind > rules::kLagThatWantsDetailFirst;
  const auto enter_all = [&](const std::vector<Params>& all) {
    for (const Params& each : all) race.enter(each);
  };
  if (much_detail) enter_all(rivals.for_detail);
  if (little_noise) enter_all(rivals.for_little_noise);
  if (detail) enter_all(rivals.for_detail);
  while (!much_detail && rivals.may_halve_depth) {
    Params shallower = race.leader().params;
    if (shallower.max_depth <= 2 ||
        !(race.enter(shallower.set(&Params::max_depth, (shallower.max_depth + 1) / 2)) < 0))
      break;
  }
}

}  // namespace

std::vector<RowSplit> trial_splits(const AutoSettings& automatic, const RowSplit& given) {
  std::vector<RowSplit> splits;
  if (given.holds_out() && !given.is_sealed) splits.push_back(given);
  for (uint32_t part = 0; (!given.holds_out() || given.is_sealed) && part < automatic.folds;
       ++part) {
    const bool recent = automatic.params.has_time && part > 0;
    splits.push_back(recent ? given.inner(rules::kShareOfRecentFold * automatic.holdout_share, 0)
                            : given.inner(automatic.holdout_share, part));
  }
  for (RowSplit& split : splits) split.is_trial = true;
  return splits;
}

Verdict run_trials(const AutoSettings& automatic, const TrainingInputs& inputs,
                   ProgressLine& progress, const Interrupt& interrupt) {
  Race race(automatic, inputs, progress, interrupt);
  // Long trials have flat curves, so their rounds are better spent on rivals than on more folds.
  race.start(rules::kShareOfFolds * automatic.affordable_rounds);
  const Rivals& rivals = automatic.rivals;
  if (rivals.may_smooth_less && race.has_little_noise()) {
    race.try_for_levels(Params().set(&Params::target_smoothing, rules::kLittleSmoothing), 0);
  }
  if (rivals.for_statistics) race.try_sets(*rivals.for_statistics, rules::kLeadOfSets);
  if (rivals.for_sets) race.try_sets(*rivals.for_sets, rivals.lead_of_sets);
  if (rivals.for_large_sets) race.try_large_sets(*rivals.for_large_sets);
  if (rivals.smooth) race_kinds(race, rivals);
  if (automatic.widens_quantiles) race.widen_quantiles();
  return race.verdict();
}

double trial_loss(const AutoSettings& automatic, const TrainingInputs& inputs,
                  ProgressLine& progress, const Interrupt& interrupt) {
  return Race(automatic, inputs, progress, interrupt).start(HUGE_VAL).leader().loss();
}

}  // namespace leanboost
