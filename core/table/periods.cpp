#include "table/periods.hpp"

#include <algorithm>
#include <array>

namespace leanboost {
namespace {

constexpr int64_t kDay = 86400;

struct Frequency {
  std::string_view name;
  std::string_view former_name;  // before pandas 2.2
  PeriodUnit unit;
  int64_t seconds_per_tick = 1;
  int64_t ticks_per_second = 1;
};

constexpr std::array<Frequency, 12> kFrequencies{{{"Y", "A", PeriodUnit::year},
                                                  {"Q", "Q", PeriodUnit::quarter},
                                                  {"M", "M", PeriodUnit::month},
                                                  {"W", "W", PeriodUnit::week},
                                                  {"B", "B", PeriodUnit::business_day},
                                                  {"D", "D", PeriodUnit::none, kDay},
                                                  {"h", "H", PeriodUnit::none, 3600},
                                                  {"min", "T", PeriodUnit::none, 60},
                                                  {"s", "S", PeriodUnit::none},
                                                  {"ms", "L", PeriodUnit::none, 1, 1000},
                                                  {"us", "U", PeriodUnit::none, 1, 1'000'000},
                                                  {"ns", "N", PeriodUnit::none, 1, 1'000'000'000}}};

int months_in(PeriodUnit unit) {
  return unit == PeriodUnit::year ? 12 : unit == PeriodUnit::quarter ? 3 : 1;
}

}  // namespace

bool read_as_periods(std::string_view frequency, Column& column) {
  // Periods of several units are numbered by the unit.
  frequency.remove_prefix(std::min(frequency.size(), frequency.find_first_not_of("0123456789")));
  const size_t dash = frequency.find('-');
  const std::string_view name = frequency.substr(0, dash);
  const auto* found = std::ranges::find_if(kFrequencies, [&](const Frequency& each) {
    return each.name == name || each.former_name == name;
  });
  if (found == kFrequencies.end()) return false;
  if (dash != std::string_view::npos) {
    const std::string_view ends = found->unit == PeriodUnit::week
                                      ? "SUN MON TUE WED THU FRI SAT"
                                      : "DEC NOV OCT SEP AUG JUL JUN MAY APR MAR FEB JAN";
    const size_t at = ends.find(frequency.substr(dash + 1));
    if (at == std::string_view::npos) return false;
    column.period_shift = static_cast<uint8_t>(at / 4);
  }
  column.type = CellType::i64_or_na;
  column.period = found->unit;
  column.kind = found->unit > PeriodUnit::business_day ? ValueKind::period : ValueKind::moment;
  column.seconds_per_tick = found->seconds_per_tick;
  column.ticks_per_second = found->ticks_per_second;
  return true;
}

Column as_ordinals(Column column) {
  column.period = PeriodUnit::none;
  column.kind = ValueKind::unknown;
  column.seconds_per_tick = column.ticks_per_second = 1;
  return column;
}

Time period_start(const Column& column, int64_t number) {
  number = std::clamp<int64_t>(number, -(int64_t{1} << 36), int64_t{1} << 36);  // against overflow
  // 1970 began on a Thursday, which is in week 1 and is business day 0.
  if (column.period == PeriodUnit::week) return {(7 * number - 10 + column.period_shift) * kDay};
  if (column.period == PeriodUnit::business_day) {
    const int64_t weekday = ((number + 3) % 5 + 5) % 5;
    return {((number + 3 - weekday) / 5 * 7 + weekday - 3) * kDay};
  }
  return {first_day_of(number * months_in(column.period) - column.period_shift) * kDay};
}

std::string_view period_label(const Column& column, int64_t number, LabelText& room) {
  if (column.period >= PeriodUnit::month) {
    return months_label(number, months_in(column.period), room);
  }
  const Time start = period_start(column, number);
  return column.period == PeriodUnit::week ? week_label(start, room) : moment_label(start, room);
}

}  // namespace leanboost
