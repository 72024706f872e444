#include "forecast/clock.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>

#include "base/error.hpp"
#include "forecast/options.hpp"

namespace leanboost::forecast {
namespace {

namespace chrono = std::chrono;

constexpr int64_t kSecond = 1'000'000;
constexpr int64_t kHour = 3600 * kSecond;
constexpr int64_t kDay = 24 * kHour;
constexpr double kMostSeconds = 2.5e11;  // about 7,900 years
constexpr std::array<std::string_view, 9> kCalendarNames{
    "minute", "hour",  "day_of_week", "day_of_month", "day_of_year",
    "week",   "month", "quarter",     "year"};

int64_t floor_divide(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }
int64_t day_of(int64_t time) { return floor_divide(time, kDay); }
int64_t within_day(int64_t time) { return time - day_of(time) * kDay; }
// Monday is 0.
int64_t weekday_of(int64_t day) { return day + 3 - 7 * floor_divide(day + 3, 7); }
chrono::year_month_day date_of(int64_t day) { return chrono::sys_days(chrono::days(day)); }
int64_t number_of(chrono::sys_days day) { return day.time_since_epoch().count(); }
int64_t days_into_year(int64_t day) { return day - number_of(date_of(day).year() / 1 / 1); }
bool ends_month(int64_t time) { return date_of(day_of(time) + 1).day() == chrono::day(1); }

int64_t month_of(int64_t time) {
  const auto date = date_of(day_of(time));
  return int64_t{12} * static_cast<int>(date.year()) + static_cast<unsigned>(date.month());
}

// Whether test(earlier, later) holds for all neighbours within a series.
template <class Test>
bool all_steps(std::span<const int64_t> times, std::span<const uint32_t> begin, const Test& test) {
  for (size_t series = 0; series + 1 < begin.size(); ++series) {
    for (size_t at = begin[series] + 1; at < begin[series + 1]; ++at) {
      if (!test(times[at - 1], times[at])) return false;
    }
  }
  return true;
}

double longest_step(Unit unit) {
  if (unit == Unit::weekday) return 1.4 * kDay;
  return unit == Unit::month || unit == Unit::month_end ? 31.0 * kDay : 1.0;
}

}  // namespace

int64_t Clock::advance(int64_t time, int64_t steps) const {
  const double reach = static_cast<double>(time) +
                       static_cast<double>(steps) * static_cast<double>(step) * longest_step(unit);
  if (std::abs(reach) > (dated() ? 2 * kMostSeconds * kSecond : 0x1p53)) {
    throw InvalidArgument(concat(steps, " steps from ", describe(time), " is out of range"));
  }
  if (unit == Unit::number || unit == Unit::microsecond) return time + steps * step;
  const int64_t day = day_of(time);
  if (unit == Unit::weekday) {
    const int64_t from_monday = weekday_of(day) + steps;
    return time + (steps + 2 * floor_divide(from_monday, 5)) * kDay;
  }
  const auto date = date_of(day);
  const auto month = date.year() / date.month() + chrono::months(steps * step);
  const chrono::day last = (month / chrono::last).day();
  const chrono::day own = unit == Unit::month_end ? last : std::min(date.day(), last);
  return number_of(month / own) * kDay + within_day(time);
}

double Clock::to_number(int64_t time) const {
  if (!dated()) return static_cast<double>(time);
  const int64_t seconds = time / kSecond;
  return static_cast<double>(seconds) + static_cast<double>(time % kSecond) / kSecond;
}

std::string Clock::describe(int64_t time) const {
  if (!dated()) return concat(time);
  const auto two = [](int64_t number) { return concat(number < 10 ? "0" : "", number); };
  const auto date = date_of(day_of(time));
  std::string text =
      concat(static_cast<int>(date.year()), "-", two(static_cast<unsigned>(date.month())), "-",
             two(static_cast<unsigned>(date.day())));
  const int64_t rest = within_day(time);
  if (rest == 0) return text;
  const int64_t seconds = rest / kSecond;
  text += concat(" ", two(seconds / 3600), ":", two(seconds / 60 % 60), ":", two(seconds % 60));
  return rest % kSecond == 0 ? text : concat(text, ".", concat(kSecond + rest % kSecond).substr(1));
}

std::optional<int64_t> to_time(double number, bool dated) {
  if (!(std::abs(number) < (dated ? kMostSeconds : 0x1p53))) return {};
  const double whole = std::floor(number);
  if (dated)
    return static_cast<int64_t>(whole) * kSecond + std::llround((number - whole) * kSecond);
  return whole == number ? std::optional(static_cast<int64_t>(whole)) : std::nullopt;
}

std::optional<Clock> find_clock(std::span<const int64_t> times, std::span<const uint32_t> begin,
                                bool dated) {
  int64_t least = INT64_MAX;
  bool even = true;
  all_steps(times, begin, [&](int64_t earlier, int64_t later) {
    even = even && (least == INT64_MAX || later - earlier == least);
    least = std::min(least, later - earlier);
    return true;
  });
  if (least == INT64_MAX) return {};
  if (!dated) return Clock{Unit::number, least};
  const auto on_weekday = [](int64_t time) { return weekday_of(day_of(time)) < 5; };
  if (least == kDay && !even && std::ranges::all_of(times, on_weekday)) {
    return Clock{Unit::weekday, 1};
  }
  int64_t months = INT64_MAX;
  const bool at_ends = least >= 28 * kDay && std::ranges::all_of(times, ends_month);
  const auto whole_months = [&](int64_t earlier, int64_t later) {
    months = std::min(months, month_of(later) - month_of(earlier));
    return within_day(earlier) == within_day(later) &&
           (at_ends || date_of(day_of(earlier)).day() == date_of(day_of(later)).day());
  };
  if (all_steps(times, begin, whole_months)) {
    return Clock{at_ends ? Unit::month_end : Unit::month, months};
  }
  return Clock{Unit::microsecond, least};
}

Calendar calendar_named(std::string_view name) {
  return static_cast<Calendar>(choose("a calendar feature", name, kCalendarNames));
}

std::string name_of(Calendar field) {
  return std::string(kCalendarNames[static_cast<size_t>(field)]);
}

std::vector<Calendar> usual_calendar(const Clock& clock) {
  using enum Calendar;
  if (!clock.dated()) return {};
  if (clock.unit == Unit::month || clock.unit == Unit::month_end) return {month};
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

}  // namespace leanboost::forecast
