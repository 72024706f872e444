#include "forecast/intervals.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace leanboost::forecast {
namespace {

// A step with fewer errors borrows those of its neighbours.
constexpr size_t kLeastErrors = 50;

// A further error falls below the k-th of n with probability k / (n + 1).
double quantile_of(std::span<const float> sorted, double quantile) {
  const auto count = static_cast<double>(sorted.size());
  const double place = std::clamp(quantile * (count + 1), 1.0, count) - 1;
  const auto below = static_cast<size_t>(place);
  const double low = sorted[below];
  const double high = sorted[std::min(below + 1, sorted.size() - 1)];
  return low + (place - std::floor(place)) * (high - low);
}

}  // namespace

Residuals::Residuals(const Job& job, const Design& design, size_t series, uint32_t windows)
    : starts_(static_cast<uint32_t>(
          std::min<size_t>(design.h, divide_up(kLeastErrors, series * windows)))),
      most_(series * windows * starts_),
      growth_(design.differences.error_growth(design.h)),
      counts_(design.h),
      errors_(job, design.h * most_) {}

void Residuals::add(size_t step, double error) {
  error /= growth_[step];
  if (std::abs(error) < 1e38) errors_[step * most_ + counts_[step]++] = static_cast<float>(error);
}

Intervals Residuals::intervals(Job& job, const std::vector<double>& quantiles) const {
  Intervals result{quantiles};
  const Array<float> pool(job, kLeastErrors + 2 * most_);
  for (size_t step = 0; step < counts_.size(); ++step) {
    job.interrupt.poll();
    size_t pooled = 0;
    const auto take = [&](size_t from) {
      std::copy_n(&errors_[from * most_], counts_[from], pool.data() + pooled);
      pooled += counts_[from];
    };
    take(step);
    for (size_t reach = 1; pooled < kLeastErrors && reach < counts_.size(); ++reach) {
      if (reach <= step) take(step - reach);
      if (step + reach < counts_.size()) take(step + reach);
    }
    if (pooled == 0) {
      throw InvalidArgument(
          "quantiles need a series that varies before a calibration origin and goes on after it");
    }
    std::ranges::sort(pool.first(pooled));
    for (const double quantile : quantiles) {
      result.offsets.push_back(quantile_of(pool.first(pooled), quantile));
    }
  }
  return result;
}

}  // namespace leanboost::forecast
