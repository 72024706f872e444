#include "forecast/calendar.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "forecast/days.hpp"
#include "forecast/options.hpp"

namespace leanboost::forecast {
namespace {

constexpr std::array<std::string_view, 9> kCalendarNames{
    "minute", "hour",  "day_of_week", "day_of_month", "day_of_year",
    "week",   "month", "quarter",     "year"};

int64_t days_into_year(int64_t day) { return day - number_of(date_of(day).year() / 1 / 1); }

}  // namespace

Calendar calendar_named(std::string_view name) {
  return static_cast<Calendar>(choose("a calendar feature", name, kCalendarNames));
}

std::string name_of(Calendar field) {
  return std::string(kCalendarNames[static_cast<size_t>(field)]);
}

std::vector<Calendar> usual_calendar(const Clock& clock) {
  using enum Calendar;
  if (!clock.dated()) return {};
  if (clock.counts_months()) return {month};
  if (clock.unit == Unit::weekday || clock.step == kDay) return {day_of_week, day_of_month, month};
  if (clock.step < kHour) return {minute, hour, day_of_week};
  if (clock.step < kDay) return {hour, day_of_week};
  return {week};
}

double calendar_value(Calendar field, int64_t time) {
  const int64_t day = day_of(time);
  const auto month = [day] { return static_cast<unsigned>(date_of(day).month()); };
  const auto value = [&]() -> int64_t {
    switch (field) {
      case Calendar::minute:
        return within_day(time) / (60 * kSecond) % 60;
      case Calendar::hour:
        return within_day(time) / kHour;
      case Calendar::day_of_week:
        return weekday_of(day) + 1;
      case Calendar::day_of_month:
        return static_cast<unsigned>(date_of(day).day());
      case Calendar::day_of_year:
        return days_into_year(day) + 1;
      case Calendar::week:  // an ISO week belongs to the year of its Thursday
        return days_into_year(day - weekday_of(day) + 3) / 7 + 1;
      case Calendar::month:
        return month();
      case Calendar::quarter:
        return (month() + 2) / 3;
      case Calendar::year:
        break;
    }
    return static_cast<int>(date_of(day).year());
  };
  return static_cast<double>(value());
}

// Clocks change on a whole minute, and at most once a day. So the zone is asked about each day, and
// then about each minute of the days on which it changed.
WallClock::WallClock(const Zone& zone, int64_t first, int64_t last) {
  if (!zone) return;
  const auto offsets_from = [&](int64_t start, int64_t count, int64_t step) {
    std::vector<double> seconds;
    for (int64_t i = 0; i <= count; ++i) {
      seconds.push_back(static_cast<double>(start + i * step) / kSecond);
    }
    std::vector<int64_t> offsets;
    for (const double offset : zone(seconds)) offsets.push_back(std::llround(offset) * kSecond);
    if (offsets.size() != seconds.size()) throw InvalidArgument("the time zone cannot be read");
    return offsets;
  };
  constexpr int64_t kMinute = 60 * kSecond;
  int64_t day = day_of(first);
  const std::vector<int64_t> daily = offsets_from(day * kDay, day_of(last) - day + 1, kDay);
  offsets_ = {daily[0]};
  for (size_t next = 1; next < daily.size(); ++next, ++day) {
    if (daily[next] == offsets_.back()) continue;
    const std::vector<int64_t> each = offsets_from(day * kDay, kDay / kMinute, kMinute);
    changes_.push_back(day * kDay +
                       (std::ranges::find(each, daily[next]) - each.begin()) * kMinute);
    offsets_.push_back(daily[next]);
  }
}

int64_t WallClock::shows(int64_t time) const {
  return time + offsets_[std::ranges::upper_bound(changes_, time) - changes_.begin()];
}

}  // namespace leanboost::forecast
