#include "objectives/quantile_leaves.hpp"

#include <algorithm>

namespace leanboost::loss {
namespace {

// The range of most labels leaves out this share at each end, and this many more.
constexpr double kTrimmedShare = 0.01;
constexpr double kTrimmedRows = 2;
constexpr double kLeastRowsForRange = 20;
constexpr double kRangesInReach = 2;
constexpr double kWitnesses = 5;

}  // namespace

double QuantileLeaves::reach(Select select, const Residuals& residuals,
                             const WeightSummary& weights) {
  reaches_.resize(std::max<size_t>(reaches_.size(), residuals.column + 1));
  double& reach = reaches_[residuals.column];
  if (reach > 0) return reach;
  const Residuals labels{residuals.targets, residuals.column};
  const double low = *select(labels, 1, {kTrimmedShare, kTrimmedRows}, 0);
  const double high = *select(labels, 1, {1 - kTrimmedShare, -kTrimmedRows}, 0);
  const bool has_range = high > low && weights.total.value() >= kLeastRowsForRange * weights.unit;
  return reach = has_range ? kRangesInReach * (high - low) : maths::kInfinity;
}

void QuantileLeaves::fit(Select select, const Residuals& residuals, const WeightSummary& weights,
                         double alpha, double penalty, std::span<double> values) {
  const double most = reach(select, residuals, weights);
  const double* found = select(residuals, values.size(), {alpha}, penalty);
  double lowest = 0;
  double highest = 0;
  for (size_t node = 0; node < values.size(); ++node) {
    if (std::isnan(found[node])) continue;
    values[node] = found[node];
    lowest = std::min(lowest, found[node]);
    highest = std::max(highest, found[node]);
  }
  for (const double side : {-1, 1}) {
    if (side * (side < 0 ? lowest : highest) <= most) continue;
    found = select(residuals, values.size(), {(1 + side) / 2, -side * kWitnesses}, 0);
    for (size_t node = 0; node < values.size(); ++node) {
      if (std::isnan(found[node]) || side * values[node] <= most) continue;
      values[node] = side * std::clamp(side * found[node], 0.0, side * values[node]);
    }
  }
}

}  // namespace leanboost::loss
