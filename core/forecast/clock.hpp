// Times, the step between them, and the calendar. A time is a whole number: the caller's own, or
// microseconds from 1970.
#pragma once
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace leanboost::forecast {

enum class Unit : uint8_t { number, microsecond, weekday, month, month_end };

struct Clock {
  Unit unit = Unit::number;
  int64_t step = 1;

  [[nodiscard]] bool dated() const { return unit != Unit::number; }
  // Throws InvalidArgument for a time out of range.
  [[nodiscard]] int64_t advance(int64_t time, int64_t steps) const;
  [[nodiscard]] double to_number(int64_t time) const;
  [[nodiscard]] std::string describe(int64_t time) const;
};

// Nothing for a number that is missing, out of range or, unless dated, not whole.
std::optional<int64_t> to_time(double number, bool dated);

// From series' times, each strictly ascending; series s is times[begin[s]] up to begin[s + 1]. The
// step is the least that any series takes. Nothing if none has two times.
std::optional<Clock> find_clock(std::span<const int64_t> times, std::span<const uint32_t> begin,
                                bool dated);

enum class Calendar : uint8_t {
  minute,
  hour,
  day_of_week,
  day_of_month,
  day_of_year,
  week,
  month,
  quarter,
  year,
};

Calendar calendar_named(std::string_view name);
std::string name_of(Calendar field);
std::vector<Calendar> usual_calendar(const Clock& clock);
double calendar_value(Calendar field, int64_t time);

}  // namespace leanboost::forecast
