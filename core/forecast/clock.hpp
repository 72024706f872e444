// Times and the step between them. A time is a whole number: the caller's own, or microseconds from
// 1970.
#pragma once
#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace leanboost::forecast {

constexpr int64_t kSecond = 1'000'000;
constexpr int64_t kHour = 3600 * kSecond;
constexpr int64_t kDay = 24 * kHour;

// Saved with a forecaster, so only append.
enum class Unit : uint8_t {
  number,
  microsecond,
  weekday,  // the next of Clock::weekdays
  month,
  month_end,
  business_month_start,  // a month's first day from Monday to Friday
  business_month_end,
};

constexpr uint8_t kMondayToFriday = 0b11111;

struct Clock {
  Unit unit = Unit::number;
  int64_t step = 1;
  uint8_t weekdays = kMondayToFriday;  // Monday is bit 0

  [[nodiscard]] bool dated() const { return unit != Unit::number; }
  [[nodiscard]] bool counts_months() const { return unit >= Unit::month; }
  // Throws InvalidArgument for a time out of range.
  [[nodiscard]] int64_t advance(int64_t time, int64_t steps) const;
  // The steps in a day, a week or a year, whichever comes first. Nothing if they do not make one.
  [[nodiscard]] std::optional<uint32_t> season_length() const;
  [[nodiscard]] double to_number(int64_t time) const;
  [[nodiscard]] std::string describe(int64_t time) const;
};

// Nothing for a number that is missing, out of range or, unless dated, not whole.
std::optional<int64_t> to_time(double number, bool dated);

// From series' times, each strictly ascending; series s is times[begin[s]] up to begin[s + 1]. The
// step is the least that any series takes. Nothing if none has two times.
std::optional<Clock> find_clock(std::span<const int64_t> times, std::span<const uint32_t> begin,
                                bool dated);

}  // namespace leanboost::forecast
