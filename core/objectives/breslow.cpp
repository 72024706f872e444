#include "objectives/breslow.hpp"

#include <numeric>

#include "base/maths.hpp"

namespace leanboost {

BaselineHazard breslow_hazard(const TargetView& targets, std::span<const double> margins) {
  constexpr uint64_t kMostSteps = 16384;
  constexpr uint64_t kMostPeriods = 1024;
  constexpr double kEventsPerPeriod = 5;
  BaselineHazard baseline{.margin = -maths::kInfinity};
  std::vector<uint32_t> order;
  order.reserve(targets.rows);
  double all_events = 0;  // in rows
  for (uint32_t row = 0; row < targets.rows; ++row) {
    if (targets.weight(row) == 0) continue;
    if (targets.label(row) > 0) all_events += std::max(targets.weight(row), 1.0F);
    order.push_back(row);
    baseline.margin = std::max(baseline.margin, margins[row]);
  }
  const auto time = [&](uint32_t row) { return maths::abs(targets.label(row)); };
  std::ranges::sort(order, {}, [&](uint32_t row) { return std::pair(-time(row), row); });

  // Calls visit(time, the hazard that it adds) for each time of events, latest first.
  const auto for_each_step = [&](const auto& visit) {
    double at_risk = 0;
    double events = 0;
    for (size_t at = 0; at < order.size(); ++at) {
      const uint32_t row = order[at];
      at_risk += targets.weight(row) * maths::exp(std::max(margins[row] - baseline.margin, -250.0));
      events += targets.label(row) > 0 ? targets.weight(row) : 0;
      if (events == 0 || (at + 1 < order.size() && time(order[at + 1]) == time(row))) continue;
      visit(time(row), events / at_risk);
      events = 0;
    }
  };
  uint64_t steps = 0;
  for_each_step([&](double /*time*/, double /*hazard*/) { ++steps; });
  baseline.is_discrete = steps > 0 && steps <= kMostPeriods &&
                         all_events >= kEventsPerPeriod * static_cast<double>(steps);
  const uint64_t kept = std::min(steps, kMostSteps);
  baseline.times.resize(kept);
  baseline.hazards.resize(kept);
  uint64_t step = steps;
  for_each_step([&](double when, double hazard) {
    const uint64_t place = --step * kept / steps;
    baseline.times[place] = std::max(baseline.times[place], when);
    baseline.hazards[place] += hazard;
  });
  std::partial_sum(baseline.hazards.begin(), baseline.hazards.end(), baseline.hazards.begin());
  return baseline;
}

}  // namespace leanboost
