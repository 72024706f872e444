#include "forecast/clock.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/error.hpp"
#include "forecast/days.hpp"

namespace leanboost::forecast {
namespace {

namespace chrono = std::chrono;

constexpr double kMostSeconds = 2.5e11;  // about 7,900 years
constexpr unsigned kEveryDay = 0b1111111;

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

double longest_step(const Clock& clock) {
  if (clock.unit == Unit::weekday) return 7.0 * kDay / std::popcount(clock.weekdays);
  return clock.counts_months() ? 31.0 * kDay : 1.0;
}

int64_t advance_weekdays(unsigned weekdays, int64_t day, int64_t steps) {
  const int64_t a_week = std::popcount(weekdays);
  const int64_t place = std::popcount(weekdays & ((1U << weekday_of(day)) - 1)) + steps;
  const int64_t weeks = floor_divide(place, a_week);
  for (int64_t earlier = place - weeks * a_week; earlier > 0; --earlier) weekdays &= weekdays - 1;
  return day - weekday_of(day) + 7 * weeks + std::countr_zero(weekdays);
}

int64_t advance_months(Unit unit, int64_t day, int64_t months) {
  const auto date = date_of(day);
  const auto month = date.year() / date.month() + chrono::months(months);
  const int64_t first = number_of(month / 1);
  const int64_t last = number_of(month / chrono::last);
  switch (unit) {
    case Unit::month_end:
      return last;
    case Unit::business_month_start:
      return weekday_of(first) < 5 ? first : first + 7 - weekday_of(first);
    case Unit::business_month_end:
      return weekday_of(last) < 5 ? last : last + 4 - weekday_of(last);
    default:
      return std::min(first + static_cast<unsigned>(date.day()) - 1, last);
  }
}

// A day of the week is closed if it never comes, though it had two chances; otherwise one gap in a
// short series would pass for a calendar. A weekend needs only one.
std::optional<Clock> find_week(std::span<const int64_t> times, std::span<const uint32_t> begin,
                               int64_t least) {
  const auto whole_days = [](int64_t earlier, int64_t later) {
    return within_day(earlier) == within_day(later);
  };
  if (least >= 7 * kDay || !all_steps(times, begin, whole_days)) return {};
  unsigned open = 0;
  for (const int64_t time : times) open |= 1U << weekday_of(day_of(time));
  const auto [first, last] = std::ranges::minmax(times);
  if (open != kEveryDay && last - first >= 14 * kDay) {
    return Clock{Unit::weekday, 1, static_cast<uint8_t>(open)};
  }
  if (least == kDay && open <= kMondayToFriday) return Clock{Unit::weekday, 1};
  return {};
}

std::optional<Clock> find_months(std::span<const int64_t> times, std::span<const uint32_t> begin) {
  using enum Unit;
  for (const Unit unit : {month_end, month, business_month_end, business_month_start}) {
    int64_t least = INT64_MAX;
    const auto whole_months = [&](int64_t earlier, int64_t later) {
      const int64_t months = month_of(later) - month_of(earlier);
      least = std::min(least, months);
      return within_day(earlier) == within_day(later) &&
             advance_months(unit, day_of(earlier), months) == day_of(later) &&
             advance_months(unit, day_of(later), -months) == day_of(earlier);
    };
    if (all_steps(times, begin, whole_months)) return Clock{unit, least};
  }
  return {};
}

}  // namespace

int64_t Clock::advance(int64_t time, int64_t steps) const {
  const double reach = static_cast<double>(time) +
                       static_cast<double>(steps) * static_cast<double>(step) * longest_step(*this);
  if (std::abs(reach) > (dated() ? 2 * kMostSeconds * kSecond : 0x1p53)) {
    throw InvalidArgument(concat(steps, " steps from ", describe(time), " is out of range"));
  }
  if (unit == Unit::number || unit == Unit::microsecond) return time + steps * step;
  const int64_t day = unit == Unit::weekday ? advance_weekdays(weekdays, day_of(time), steps)
                                            : advance_months(unit, day_of(time), steps * step);
  return day * kDay + within_day(time);
}

std::optional<uint32_t> Clock::season_length() const {
  if (!dated()) return {};
  if (unit == Unit::weekday) return std::popcount(weekdays);
  if (counts_months()) return 12 % step == 0 ? 12 / step : 1;
  for (const int64_t cycle : {kDay, 7 * kDay, 364 * kDay}) {
    if (step >= 60 * kSecond && step < cycle && cycle % step == 0) return cycle / step;
  }
  return {};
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
  if (const auto week = even ? std::nullopt : find_week(times, begin, least)) return week;
  return find_months(times, begin).value_or(Clock{Unit::microsecond, least});
}

}  // namespace leanboost::forecast
