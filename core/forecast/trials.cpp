#include "forecast/trials.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "fit/auto_rules.hpp"
#include "forecast/sample.hpp"
#include "forecast/season.hpp"
#include "forecast/stopped.hpp"
#include "forecast/training_set.hpp"
#include "objectives/declaration.hpp"

namespace leanboost::forecast {
namespace {

using namespace rules::forecast;

constexpr int64_t kTwoYears = kDay * 2 * 366;

uint32_t longest_series(const Panel& panel, int64_t origin) {
  uint32_t longest = 0;
  for (size_t own = 0; own < panel.series(); ++own)
    longest = std::max(longest, panel.known(own, origin));
  return longest;
}

size_t known_rows(const Panel& panel, int64_t origin) {
  size_t rows = 0;
  for (size_t own = 0; own < panel.series(); ++own) rows += panel.known(own, origin);
  return rows;
}

// Some settings count or name the features.
bool may_add_features(const Params& params) {
  return params.monotone_constraints.empty() && params.interaction_constraints.empty() &&
         params.feature_weights.empty();
}

// Differences can be negative, and only a mean or a median of them adds up to a forecast.
bool may_difference(const Params& params) {
  const Objective& objective = find_objective(params.objective);
  return objective.link == Link::identity && objective.labels.low == -kMaxMagnitude &&
         objective.leaves != LeafValue::quantiles && params.base_score.empty() &&
         may_add_features(params);
}

// Whether the series are like those of slow sellers: often zero, and seldom if ever less.
bool is_intermittent(const Panel& panel, int64_t origin) {
  double zeros = 0;
  double negative = 0;
  double all = 0;
  for (size_t own = 0; own < panel.series(); ++own) {
    for (const double value : panel.first_values(own, panel.known(own, origin))) {
      zeros += value == 0 ? 1 : 0;
      negative += value < 0 ? 1 : 0;
      all += is_missing(value) ? 0 : 1;
    }
  }
  return zeros >= kZerosOfSlowSellers * all && negative <= kZerosOfSlowSellers * zeros;
}

bool has_steady_series(const Panel& panel, int64_t origin) {
  for (size_t own = 0; own < panel.series(); ++own) {
    const Scale scale(panel.first_values(own, panel.known(own, origin)), {}, Scaling::standard);
    if (scale.deviation > 0 && scale.mean > 2 * scale.deviation) return true;
  }
  return false;
}

// One step of a slow seller says little of its rate, and a forecast of 0.2 is like no step that the
// trees have seen. Means have neither fault.
Design for_slow_sellers(Design design, const Setup& setup, uint32_t longest) {
  // Until it has come round twice, the time of year would stand for a trend, and replay it.
  if (!setup.calendar && design.clock.dated() && design.clock.advance(0, longest) <= kTwoYears) {
    std::erase(design.calendar, Calendar::month);
    std::erase(design.calendar, Calendar::week);
  }
  design.scaling = setup.scaled_by.value_or(Scaling::nonzero);
  for (const uint32_t steps : kMeans) {
    design.means.push_back(steps);
    if (steps >= longest) break;
  }
  return design;
}

bool has_launch(const Design& design, const Panel& panel, int64_t origin) {
  for (size_t own = 0; own < panel.series(); ++own) {
    const auto values = panel.first_values(own, panel.known(own, origin));
    const auto back = [&](uint32_t lag) {
      return lag <= values.size() ? values[values.size() - lag] : kMissing;
    };
    if (design.steps_on_sale(0, back) != UINT32_MAX) return true;
  }
  return false;
}

std::vector<Differences> differences_to_try(const Setup& setup, uint32_t season, uint32_t longest) {
  if (setup.differences) return {Differences(*setup.differences)};
  std::vector<Differences> all(1);
  if (!may_difference(setup.params)) return all;
  using Lags = std::vector<uint32_t>;
  const auto seasonal = {Lags{season}, Lags{1}, Lags{1, season}};
  for (const Lags& lags : season > 1 ? std::vector(seasonal) : std::vector(1, Lags{1})) {
    if (Differences each(lags); each.reach() + 4 <= longest) all.push_back(std::move(each));
  }
  return all;
}

Params usual_params(size_t rows) {
  return Params()
      .set(&Params::learning_rate, kRate)
      .set(&Params::max_depth, kDepth.at(rows))
      .set(&Params::min_data_in_leaf, kLeastRowsInLeaf);
}

Params slow_sellers_params(size_t rows) {
  const auto in_leaf = static_cast<uint32_t>(std::sqrt(static_cast<double>(rows)));
  return usual_params(rows / 10).set(&Params::min_data_in_leaf,
                                     std::max(in_leaf, kLeastRowsInLeaf));
}

// Spread over each series' held-out steps; the fewer the series, the more of them.
Array<Start> held_out_starts(const Job& job, const Panel& sample) {
  const auto most = static_cast<uint32_t>(std::clamp<size_t>(1024 / (sample.series() + 1), 3, 32));
  size_t count = 0;
  for (const uint32_t held : sample.held_out) count += std::min(most, held);
  Array<Start> starts(job, count);
  Start* out = starts.data();
  for (uint32_t own = 0; own < sample.series(); ++own) {
    const uint32_t held = sample.held_out[own];
    for (uint32_t i = 0; i < std::min(most, held); ++i) {
      *out++ = {own, sample.length(own) - held + i * held / std::min(most, held)};
    }
  }
  return starts;
}

std::optional<TrainingSet> trial_set(Job& job, const Panel& sample, const Method& method) {
  auto positions = bin_positions(job, method.design, sample, method.params, kEndOfTime);
  if (!positions || positions->held_out.empty()) return {};
  return TrainingSet(job, std::move(*positions));
}

Params trial_params(const Method& method) {
  return Params(method.params).unset(&Params::disable_default_eval_metric);
}

// The mean of each run of `steps` values, the last first.
std::vector<double> means_of_runs(std::span<const double> values, size_t steps) {
  std::vector<double> means;
  for (; values.size() >= steps; values = values.first(values.size() - steps)) {
    const auto own = values.last(steps);
    if (std::ranges::all_of(own, [](double value) { return is_missing(value); })) continue;
    means.push_back(Scale(own, {}, Scaling::standard).centre);
  }
  return means;
}

// The share of series whose last season lies outside the range of their earlier ones. A level
// series of n seasons does so by chance two times in n, so short ones count only beyond that.
double share_leaving_their_range(const Panel& sample, uint32_t season) {
  double surplus = 0;
  double variance = 0;
  for (size_t own = 0; own < sample.series(); ++own) {
    const auto values = sample.first_values(own, sample.length(own));
    const auto means = means_of_runs(values, season);
    if (means.size() < 3 || ends_in_zeros(values, std::max(2 * season, kLeastLags))) continue;
    const auto [least, greatest] = std::ranges::minmax(std::span(means).subspan(1));
    const double chance = means.size() < kFewSeasons ? 2 / static_cast<double>(means.size()) : 0;
    surplus += (means[0] < least || means[0] > greatest ? 1 : 0) - chance;
    variance += chance * (1 - chance);
  }
  return std::max(surplus - std::sqrt(variance), 0.0) / static_cast<double>(sample.series());
}

// What a hold-out cannot show counts against a candidate. Without differences, trees cannot follow
// the series that are leaving the range they have had. With a difference at lag 1, any bias adds up
// step by step, and not season by season.
double handicap(const Differences& differences, const Panel& sample, uint32_t season) {
  if (differences.reach() > 0)
    return season > 1 && differences.lags().front() == 1 ? kHandicapOfLagOne
                                                         : kHandicapOfDifferences;
  return 1 + std::min(share_leaving_their_range(sample, season), kMostHandicapOfTrends);
}

}  // namespace

Trials::Trials(Job& job, const Setup& setup, const Frames& frames, const Panel& panel,
               int64_t origin, int64_t earliest)
    : job_(job), chooses_rounds_(!setup.rounds) {
  const uint32_t season =
      setup.season_length ? *setup.season_length : find_season_length(job, panel, origin);
  season_ = season;
  const uint32_t usual_lags = std::min(std::clamp(2 * season, kLeastLags, kMostLags),
                                       std::max(longest_series(panel, origin) / 2, 1U));
  const size_t rows = known_rows(panel, origin);
  Method method{.design = {.h = setup.h,
                           .input_size = setup.input_size.value_or(usual_lags),
                           .id = setup.id,
                           .time = setup.time,
                           .clock = panel.clock,
                           .calendar = panel.calendar,
                           .zoned = frames.zone != nullptr,
                           .scaling = setup.scaled_by.value_or(Scaling::standard)},
                .params = setup.params,
                .rounds = setup.rounds.value_or(kPlainRounds)};
  if (chooses_rounds_) method.params = overlay(usual_params(rows), setup.params);
  for (Differences& each : differences_to_try(setup, season, longest_series(panel, earliest))) {
    candidates_.emplace_back(method).design.differences = std::move(each);
  }
  if (candidates_.front().design.differences.reach() == 0 && may_add_features(setup.params) &&
      is_intermittent(panel, origin)) {
    method.design = for_slow_sellers(method.design, setup, longest_series(panel, origin));
    if (chooses_rounds_) method.params = overlay(slow_sellers_params(rows), setup.params);
    candidates_.insert(candidates_.begin(), method);
    has_launch_ = has_launch(method.design, panel, origin);
    // In units of its own size, a fast seller's errors would count for nothing beside theirs.
    if (!setup.scaling && setup.scaled_by != Scaling::none && has_steady_series(panel, origin)) {
      candidates_.insert(candidates_.begin(), method)->design.scaling =
          setup.scaled_by ? Scaling::mean : Scaling::standard;
    }
  }
  if (!is_needed()) return;
  halves_rounds_ = chooses_rounds_ && may_difference(setup.params);
  const uint32_t span = method.design.input_size + candidates_.back().design.differences.reach();
  const uint32_t steps = std::max(span, candidates_.front().design.target_steps());
  sample_ = sample_for_trials(job, panel, origin, setup.h, 3 * steps + 6 * setup.h);
  starts_ = held_out_starts(job, sample_);
  const double share =
      static_cast<double>(sample_.times.size() + 1) / static_cast<double>(rows + 1);
  rounds_factor_ = 1 / std::sqrt(std::sqrt(share));
}

ModelPtr Trials::train(const Method& method) const {
  const std::optional<TrainingSet> set = trial_set(job_, sample_, method);
  if (!set) return nullptr;
  if (!chooses_rounds_) {
    return set->run(trial_params(method), job_.interrupt)
        .train(std::min(method.rounds, kMostTrialRounds))
        .finish();
  }
  Run run = set->run(trial_params(method), job_.interrupt, {{kUntilFlat}});
  const ModelPtr model = run.train(kMostTrialRounds).finish();
  return slice_model(*model, 0, run.best().value_or(BestRound{}).rounds);
}

// The sum over series of the root mean squared error, each in its series' mean step.
double Trials::forecast_error(const Design& design, const Model& model) const {
  const RecentHistory recent(job_, design, sample_, starts_, kEndOfTime);
  const Array<double> ahead = recent.roll_forward(job_, model, design.h, sample_.wall_clock);
  const auto missing = [](double value) { return is_missing(value); };
  double total = 0;
  size_t at = 0;
  for (size_t own = 0; own < sample_.series(); ++own) {
    const auto values = sample_.first_values(own, sample_.length(own));
    const double mean_step = Scale(values, Differences({1}), Scaling::mean).divisor;
    double squares = 0;
    double count = 0;
    for (; at < starts_.size() && starts_[at].series == own; ++at) {
      const auto later = values.subspan(starts_[at].known);
      for (size_t step = 0; step < std::min<size_t>(design.h, later.size()); ++step) {
        const double error = (later[step] - ahead[step * starts_.size() + at]) / mean_step;
        if (!std::isfinite(error)) continue;
        squares += error * error;
        count += 1;
      }
    }
    const bool begun = !std::ranges::all_of(values.first(sample_.fitted(own, kEndOfTime)), missing);
    if (begun && count > 0 && !ends_in_zeros(values, design.input_size))
      total += std::sqrt(squares / count);
  }
  return total;
}

// Series share shocks, which trees can learn by heart. So with several, the rounds are halved for
// as long as that costs whole forecasts next to nothing. Slow sellers' errors are too much noise
// to show that cost.
Trials::Result Trials::score(const Design& design, const Model& model) const {
  Result result{model.rounds(), forecast_error(design, model)};
  const bool halves = halves_rounds_ && sample_.series() > 1 && design.means.empty();
  for (uint32_t fewer = result.rounds / 2; halves && fewer > 0; fewer /= 2) {
    const double error = forecast_error(design, *slice_model(model, 0, fewer));
    if (!(error < kCostOfHalfTheRounds * result.error)) break;
    result = {fewer, std::min(error, result.error)};
  }
  return result;
}

Method Trials::choose() const {
  Method best = candidates_.front();
  if (!is_needed()) return best;
  double lowest = kInfinity;
  for (const Method& candidate : candidates_) {
    const ModelPtr model = train(candidate);
    if (!model) continue;
    const Result result =
        scores_forecasts() ? score(candidate.design, *model) : Result{model->rounds()};
    double error = result.error * handicap(candidate.design.differences, sample_, season_);
    if (!candidate.design.means.empty()) error = result.error / kLeadOfMeans;
    if (!(error < lowest)) continue;
    lowest = error;
    best = candidate;
    if (!chooses_rounds_) continue;
    best.rounds = std::max(static_cast<uint32_t>(rounds_factor_ * result.rounds),
                           has_launch_ && !best.design.means.empty() ? kLeastRoundsOfMeans : 0);
  }
  return best;
}

std::vector<Plan> Trials::plans() const {
  std::vector<Plan> all;
  if (!is_needed()) return all;
  for (const Method& candidate : candidates_) {
    if (const auto set = trial_set(job_, sample_, candidate))
      all.push_back(set->plan(trial_params(candidate), job_.interrupt));
    if (!scores_forecasts()) break;
    const RecentHistory recent(job_, candidate.design, sample_, starts_, kEndOfTime);
    const Reservation forecasts(job_.budget, Space::host, recent.bytes_to_roll_forward());
  }
  return all;
}

}  // namespace leanboost::forecast
