#include "forecast/season.hpp"

#include <algorithm>
#include <cmath>

namespace leanboost::forecast {
namespace {

constexpr size_t kLongestSeason = 400;
constexpr size_t kMostSteps = 4 * kLongestSeason;  // of one series
constexpr size_t kMostValues = 30'000;             // of all

// What is left of a series once its least-squares line is taken away, with variance 1. Missing
// values become 0. Empty if nothing is left.
std::vector<double> without_trend(std::span<const double> series) {
  std::vector<double> steps;
  std::vector<double> values(series.begin(), series.end());
  for (const double value : series) {
    steps.push_back(is_missing(value) ? kMissing : static_cast<double>(steps.size()));
  }
  for (std::vector<double>* each : {&steps, &values}) {
    const Scale scale(*each, {}, Scaling::standard);
    for (double& x : *each) x = is_missing(x) ? 0 : scale.apply(x, Scaling::standard);
  }
  const auto dot = [](const std::vector<double>& a, const std::vector<double>& b) {
    double sum = 0;
    for (size_t i = 0; i < a.size(); ++i) sum += a[i] * b[i];
    return sum;
  };
  const double slope = dot(steps, values) / dot(steps, steps);
  for (size_t i = 0; i < values.size(); ++i) values[i] -= slope * steps[i];
  const double deviation = std::sqrt(dot(values, values) / static_cast<double>(values.size()));
  if (!(deviation > 1e-5)) return {};
  for (double& value : values) value /= deviation;
  return values;
}

// At each lag that some series spans twice, pooled over series.
std::vector<double> autocorrelations(Job& job, const Panel& panel, int64_t origin) {
  std::vector<double> sums;
  size_t count = 0;
  for (size_t series = 0; series < panel.series() && count < kMostValues; ++series) {
    job.interrupt.poll();
    const auto known = panel.first_values(series, panel.known(series, origin));
    const std::vector<double> values =
        without_trend(known.last(std::min(known.size(), kMostSteps)));
    const size_t lags = std::min(values.size() / 2, kLongestSeason + 1);
    sums.resize(std::max(sums.size(), lags + 1));
    for (size_t lag = 0; lag <= lags; ++lag) {
      for (size_t at = lag; at < values.size(); ++at) sums[lag] += values[at] * values[at - lag];
    }
    count += values.size();
  }
  for (double& sum : sums) sum /= static_cast<double>(std::max<size_t>(count, 1));
  return sums;
}

}  // namespace

// The season is the highest peak of the autocorrelations that has a trough before it.
uint32_t find_season_length(Job& job, const Panel& panel, int64_t origin) {
  if (const std::optional<uint32_t> usual = panel.clock.season_length()) return *usual;
  const std::vector<double> correlations = autocorrelations(job, panel, origin);
  uint32_t best = 1;
  double to_beat = 0.25;
  for (uint32_t lag = 2; lag + 1 < correlations.size(); ++lag) {
    const double own = correlations[lag];
    if (own <= to_beat || own < correlations[lag - 1] || own < correlations[lag + 1]) continue;
    const auto earlier = std::span(correlations).subspan(1, lag - 1);
    if (own - std::ranges::min(earlier) < 0.1) continue;
    best = lag;
    to_beat = 1.1 * own;  // so that noise does not pick a multiple
  }
  return best;
}

}  // namespace leanboost::forecast
