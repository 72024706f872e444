// Series that have stopped. The trees may see too few of these, and would bring one back to its
// mean.
#pragma once
#include "forecast/recent_history.hpp"

namespace leanboost::forecast {

// Whether a series has stopped, by its values alone. It then has no say in how others are forecast.
bool ends_in_zeros(std::span<const double> values, uint32_t steps);

// Whether so many zeros in a row could be a pause: it has sold again after one, as what sells only
// in season does, or a known-future feature accounts for its last steps, as "closed" would.
bool may_resume(const Panel& panel, Start start, uint32_t steps);

// Whether a series' whole window is zeros, which at its usual rate would be no chance.
bool has_stopped(const RecentHistory& recent, size_t own);

}  // namespace leanboost::forecast
