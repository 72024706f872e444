#include "forecast/differences.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.hpp"
#include "forecast/options.hpp"
#include "table/cells.hpp"

namespace leanboost::forecast {
namespace {

constexpr size_t kMostLags = 4;

// Of the differences that are not missing.
struct Moments {
  Moments(std::span<const double> series, const Differences& differences) {
    const auto mean_of = [&](const auto& term) {
      double sum = 0;
      count = 0;
      for (int64_t step = 0; step < std::ssize(series); ++step) {
        const double value = differences.at(series, step);
        if (is_missing(value)) continue;
        sum += term(value);
        ++count;
      }
      return count == 0 ? 0 : sum / static_cast<double>(count);
    };
    // Sums are of distances from one of the values, so a constant series varies by exactly nothing.
    double first = kMissing;
    mean =
        mean_of([&](double value) { return value - (is_missing(first) ? first = value : first); });
    if (count == 0) return;
    mean += first;
    deviation = std::sqrt(mean_of([&](double value) { return (value - mean) * (value - mean); }));
    size = mean_of([](double value) { return std::abs(value); });
    nonzero = mean_of([](double value) { return value != 0 ? 1.0 : 0.0; });
  }

  size_t count = 0;
  double mean = 0;
  double deviation = 0;
  double size = 0;
  double nonzero = 0;  // a share
};

}  // namespace

Differences::Differences(std::vector<uint32_t> lags) : lags_(std::move(lags)) {
  if (lags_.size() > kMostLags) {
    throw InvalidArgument(concat("differences can have at most ", kMostLags, " lags"));
  }
  std::ranges::sort(lags_);
  std::map<uint32_t, double> weights{{0, 1}};
  for (const uint32_t lag : lags_) {
    check_steps("each lag in differences", lag);
    for (const auto& [earlier, weight] : std::map(weights)) weights[earlier + lag] -= weight;
  }
  for (const auto& [lag, weight] : weights) {
    if (lag > 0 && weight != 0) terms_.push_back({lag, weight});
  }
}

double Differences::at(std::span<const double> series, int64_t step) const {
  if (step < reach()) return kMissing;
  return take([&](uint32_t lag) { return series[step - lag]; });
}

std::vector<double> Differences::last_values(std::span<const double> series, double usual) const {
  const size_t size = reach();
  if (size == 0) return {};
  // Step t is at t % size.
  std::vector<double> ring(size, Moments(series, {}).mean);
  bool begun = false;
  for (size_t step = 0; step < series.size(); ++step) {
    const auto back = [&](uint32_t lag) { return ring[(step + size - lag) % size]; };
    begun = begun || !is_missing(series[step]);
    if (begun) ring[step % size] = is_missing(series[step]) ? undo(usual, back) : series[step];
  }
  std::ranges::rotate(ring, ring.begin() + static_cast<ptrdiff_t>(series.size() % size));
  return ring;
}

std::vector<double> Differences::error_growth(uint32_t h) const {
  std::vector<double> effects;  // of one difference on each later value
  std::vector<double> growth;
  double variance = 0;
  for (uint32_t step = 0; step < h; ++step) {
    const auto back = [&](uint32_t lag) { return lag > step ? 0 : effects[step - lag]; };
    const double effect = effects.emplace_back(undo(step == 0 ? 1 : 0, back));
    variance += effect * effect;
    growth.push_back(std::sqrt(variance));
  }
  return growth;
}

Scale::Scale(std::span<const double> known, const Differences& differences, Scaling scaling) {
  const Moments own(known, differences);
  const size_t order = differences.lags().size();
  // A mean difference is a trend that goes on for ever, so it takes a few values to believe in one.
  // That of second differences would be a parabola.
  const bool centred = order == 0 || (order == 1 && own.count >= 3);
  deviation =
      centred ? own.deviation : std::sqrt(own.deviation * own.deviation + own.mean * own.mean);
  mean = own.mean;
  if (scaling == Scaling::standard) {
    centre = centred ? own.mean : 0;
    divisor = deviation;
  } else if (scaling == Scaling::mean) {
    divisor = own.size;
  } else if (scaling == Scaling::nonzero) {
    divisor = own.nonzero == 0 ? 0 : own.size / own.nonzero;
  }
  if (order > 0 && own.count == 0) deviation = Moments(known, {}).deviation;
  stops_at_zero = std::ranges::none_of(known, [](double value) { return value < 0; });
}

}  // namespace leanboost::forecast
