// Calendar features, and the wall clock that they are read from.
#pragma once
#include <functional>
#include <vector>

#include "forecast/clock.hpp"

namespace leanboost::forecast {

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

// For each of some seconds from 1970, how many seconds a time zone is then ahead of UTC. R and
// Python each have their own zone database, so they answer. Called on the caller's thread.
using Zone = std::function<std::vector<double>(const std::vector<double>&)>;

// A zone's clock between two times. Without a zone, it shows each time as it is.
class WallClock {
 public:
  WallClock() = default;
  WallClock(const Zone& zone, int64_t first, int64_t last);

  [[nodiscard]] int64_t shows(int64_t time) const;

 private:
  std::vector<int64_t> changes_;
  std::vector<int64_t> offsets_{0};  // before each change, and after the last
};

}  // namespace leanboost::forecast
