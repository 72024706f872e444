// Days, counted from 1970, and their dates.
#pragma once
#include <chrono>

#include "forecast/clock.hpp"

namespace leanboost::forecast {

inline int64_t floor_divide(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }
inline int64_t day_of(int64_t time) { return floor_divide(time, kDay); }
inline int64_t within_day(int64_t time) { return time - day_of(time) * kDay; }
// Monday is 0.
inline int64_t weekday_of(int64_t day) { return day + 3 - 7 * floor_divide(day + 3, 7); }
inline int64_t number_of(std::chrono::sys_days day) { return day.time_since_epoch().count(); }

inline std::chrono::year_month_day date_of(int64_t day) {
  return std::chrono::sys_days(std::chrono::days(day));
}

}  // namespace leanboost::forecast
