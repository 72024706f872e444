#include "table/value.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>

#include "base/error.hpp"
#include "base/from_text.hpp"

namespace leanboost {
namespace {

constexpr int64_t kDay = 86400;
constexpr int32_t kBillion = 1'000'000'000;
// The calendar repeats after 400 years, which takes any date into the range of std::chrono.
constexpr int64_t kCycleDays = 146097;

int64_t floor_divide(int64_t number, int64_t by) { return number / by - (number % by < 0 ? 1 : 0); }

Time negated(Time time) {
  if (time.nanoseconds == 0) return {-time.seconds, 0};
  return {-time.seconds - 1, kBillion - time.nanoseconds};
}

class LabelWriter {
 public:
  explicit LabelWriter(LabelText& room) : room_(room), end_(room.data()) {}

  LabelWriter& text(std::string_view part) {
    end_ += part.copy(end_, room_.data() + room_.size() - end_);
    return *this;
  }

  template <class... Arguments>
  LabelWriter& number(Arguments... arguments) {
    end_ = std::to_chars(end_, room_.data() + room_.size(), arguments...).ptr;
    return *this;
  }

  LabelWriter& padded(int64_t value, int width) {
    for (int64_t bound = 10; --width > 0 && value >= 0; bound *= 10) {
      if (value < bound) text("0");
    }
    return number(value);
  }

  LabelWriter& date(int64_t days) {
    const int64_t cycles = floor_divide(days, kCycleDays);
    const std::chrono::year_month_day day{
        std::chrono::sys_days(std::chrono::days(days - cycles * kCycleDays))};
    padded(static_cast<int>(day.year()) + 400 * cycles, 4).text("-");
    padded(static_cast<unsigned>(day.month()), 2).text("-");
    return padded(static_cast<unsigned>(day.day()), 2);
  }

  LabelWriter& clock(Time time) {
    padded(time.seconds / 3600, 2).text(":").padded(time.seconds / 60 % 60, 2).text(":");
    padded(time.seconds % 60, 2);
    if (time.nanoseconds == 0) return *this;
    text(".").padded(time.nanoseconds, 9);
    while (end_[-1] == '0') --end_;
    return *this;
  }

  [[nodiscard]] std::string_view done() const { return {room_.data(), end_}; }

 private:
  LabelText& room_;
  char* end_;
};

// Takes the parts of a date or time from the front of a text.
class TimeParser {
 public:
  explicit TimeParser(std::string_view text) : rest_(text) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

  bool take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  std::optional<int64_t> digits(size_t least, size_t most) {
    int64_t value = 0;
    size_t count = 0;
    for (; count < std::min(most, rest_.size()) && is_digit(rest_[count]); ++count) {
      value = 10 * value + (rest_[count] - '0');
    }
    if (count < least) return {};
    rest_.remove_prefix(count);
    return value;
  }

  // In days since 1970.
  std::optional<int64_t> date() {
    const auto year = digits(4, 4);
    const auto month = year && take("-") ? digits(2, 2) : std::nullopt;
    const auto day = month && take("-") ? digits(2, 2) : std::nullopt;
    if (!year || !month || !day || *month < 1 || *month > 12 || *day < 1) return {};
    const int64_t months = (*year - 1970) * 12 + *month - 1;
    const int64_t days = first_day_of(months) + *day - 1;
    return days < first_day_of(months + 1) ? std::optional(days) : std::nullopt;
  }

  // Hours and minutes, and perhaps seconds.
  std::optional<Time> clock(size_t hour_digits) {
    const auto hours = digits(1, hour_digits);
    const auto minutes = hours && take(":") ? digits(2, 2) : std::nullopt;
    const auto seconds = minutes && take(":") ? digits(2, 2) : 0;
    if (!hours || !minutes || !seconds || *minutes > 59 || *seconds > 59) return {};
    Time time{*hours * 3600 + *minutes * 60 + *seconds};
    if (!take(".")) return time;
    for (int32_t unit = kBillion / 10; const auto digit = digits(1, 1); unit /= 10) {
      time.nanoseconds += static_cast<int32_t>(*digit) * unit;
    }
    return time;
  }

  // In seconds east of Greenwich.
  std::optional<int64_t> zone() {
    take(" ");
    if (take("Z") || take("UTC") || take("GMT")) return 0;
    const bool west = take("-");
    const auto hours = west || take("+") ? digits(2, 2) : std::nullopt;
    if (!hours) return {};
    int64_t seconds = *hours * 3600;
    for (const int64_t unit : {60, 1}) {
      take(":");
      seconds += digits(2, 2).value_or(0) * unit;
    }
    return west ? -seconds : seconds;
  }

 private:
  static bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

  std::string_view rest_;
};

// Also "-1 days +23:00:00" as pandas writes it, and "1 day, 2:00:00" as Python does.
std::optional<Time> parse_duration(std::string_view text) {
  TimeParser parser(text);
  const bool negative = parser.take("-");
  TimeParser ahead = parser;
  auto days = ahead.digits(1, 9);
  if (days && ahead.take(" day")) {
    for (const std::string_view part : {"s", ",", " ", "+"}) ahead.take(part);
    parser = ahead;
  } else {
    days.reset();
  }
  auto time = parser.clock(12);
  if (!time || !parser.at_end()) return {};
  if (!days) return negative ? negated(*time) : *time;
  time->seconds += (negative ? -*days : *days) * kDay;
  return time;
}

std::optional<bool> parse_logical(std::string_view text) {
  if (text == "true" || text == "TRUE" || text == "True") return true;
  if (text == "false" || text == "FALSE" || text == "False") return false;
  return {};
}

std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

template <class Number>
std::optional<Number> parse_whole_text(std::string_view text) {
  Number number{};
  const auto [end, error] = from_text(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return {};
  return number;
}

std::optional<std::string_view> respell_number(std::string_view text, LabelText& room) {
  if (const auto logical = parse_logical(text)) return *logical ? "1" : "0";
  text = trimmed(text);
  if (const auto whole = parse_whole_text<int64_t>(text)) {
    return LabelWriter(room).number(*whole).done();
  }
  if (const auto whole = parse_whole_text<uint64_t>(text)) {
    return LabelWriter(room).number(*whole).done();
  }
  if (const auto number = parse_number(text)) return number_label(*number, room);
  return {};
}

bool is_period(std::string_view text) {
  TimeParser week(text);
  if (week.date() && week.take("/") && week.date()) return week.at_end();
  TimeParser parser(text);
  if (!parser.digits(4, 4)) return false;
  const bool whole = parser.take("Q") ? parser.digits(1, 1).has_value()
                                      : !parser.take("-") || parser.digits(2, 2).has_value();
  return whole && parser.at_end();
}

// The label of a number, moment or duration.
std::optional<std::string_view> respell_end(std::string_view text, LabelText& room) {
  text = trimmed(text);
  if (const auto label = respell_number(text, room)) return label;
  if (const auto moment = parse_moment(text)) return moment_label(moment->time, room);
  if (const auto time = parse_duration(text)) return duration_label(*time, room);
  return {};
}

std::optional<std::string_view> respell_interval(std::string_view text, LabelText& room) {
  const size_t comma = text.find(',');
  if (comma == std::string_view::npos || !(text.starts_with('(') || text.starts_with('[')) ||
      !(text.ends_with(')') || text.ends_with(']'))) {
    return {};
  }
  std::array<LabelText, 2> rooms;
  const auto left = respell_end(text.substr(1, comma - 1), rooms[0]);
  const auto right = respell_end(text.substr(comma + 1, text.size() - comma - 2), rooms[1]);
  if (!left || !right) return {};
  return interval_label(*left, *right, text.front() == '[', text.back() == ']', room);
}

}  // namespace

std::optional<Time> Time::from_seconds(double seconds) {
  if (!(std::abs(seconds) < 0x1p53)) return {};
  const double whole = std::floor(seconds);
  const auto microseconds = static_cast<int32_t>(std::lround((seconds - whole) * 1e6));
  return Time{static_cast<int64_t>(whole) + microseconds / 1'000'000,
              microseconds % 1'000'000 * 1000};
}

// Rounded as a count of ticks is, towards zero first.
double Time::to_seconds() const {
  const Time size = seconds < 0 ? negated(*this) : *this;
  const double value = static_cast<double>(size.seconds) + size.nanoseconds / 1e9;
  return seconds < 0 ? -value : value;
}

int64_t first_day_of(int64_t month) {
  const int64_t cycles = floor_divide(month, 4800);
  const auto within = static_cast<int>(month - cycles * 4800);
  const std::chrono::sys_days day = std::chrono::year(1970 + within / 12) / (within % 12 + 1) / 1;
  return day.time_since_epoch().count() + cycles * kCycleDays;
}

std::string_view number_label(double number, LabelText& room) {
  LabelWriter out(room);
  if (number != std::trunc(number) || number < -0x1p63 || number >= 0x1p64) {
    return out.number(number).done();
  }
  return number < 0 ? out.number(static_cast<int64_t>(number)).done()
                    : out.number(static_cast<uint64_t>(number)).done();
}

std::string_view moment_label(Time time, LabelText& room) {
  const int64_t days = floor_divide(time.seconds, kDay);
  const Time of_day{time.seconds - days * kDay, time.nanoseconds};
  LabelWriter out(room);
  out.date(days);
  if (of_day.seconds != 0 || of_day.nanoseconds != 0) out.text(" ").clock(of_day);
  return out.done();
}

std::string_view duration_label(Time time, LabelText& room) {
  LabelWriter out(room);
  return (time.seconds < 0 ? out.text("-").clock(negated(time)) : out.clock(time)).done();
}

std::string_view months_label(int64_t number, int months, LabelText& room) {
  const int64_t years = floor_divide(number, 12 / months);
  const int64_t within = number - years * (12 / months) + 1;
  LabelWriter out(room);
  out.padded(1970 + years, 4);
  if (months == 3) out.text("Q").number(within);
  if (months == 1) out.text("-").padded(within, 2);
  return out.done();
}

std::string_view week_label(Time start, LabelText& room) {
  const int64_t days = floor_divide(start.seconds, kDay);
  return LabelWriter(room).date(days).text("/").date(days + 6).done();
}

std::string_view interval_label(std::string_view left, std::string_view right, bool closed_left,
                                bool closed_right, LabelText& room) {
  LabelWriter out(room);
  out.text(closed_left ? "[" : "(").text(left).text(", ");
  return out.text(right).text(closed_right ? "]" : ")").done();
}

std::optional<double> parse_number(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  const auto number = parse_whole_text<double>(text);
  return number && !std::isnan(*number) ? number : std::nullopt;
}

std::optional<std::string_view> respell(std::string_view text, ValueKind kind, LabelText& room) {
  switch (kind) {
    case ValueKind::number:
      return respell_number(text, room);
    case ValueKind::logical:
      if (const auto label = respell_number(text, room); label == "0" || label == "1") {
        return logical_label(label == "1");
      }
      return {};
    case ValueKind::moment:
      if (const auto moment = parse_moment(text)) return moment_label(moment->time, room);
      return {};
    case ValueKind::duration:
      if (const auto time = parse_duration(text)) return duration_label(*time, room);
      return {};
    case ValueKind::period:
      return is_period(text) ? std::optional(text) : std::nullopt;
    case ValueKind::interval:
      return respell_interval(text, room);
    default:
      return text;
  }
}

std::string_view rounded_label(std::string_view label, ValueKind kind, LabelText& room) {
  if (kind != ValueKind::number || label.find('.') == std::string_view::npos) return label;
  const auto number = parse_number(label);
  if (!number) return label;
  const auto cut = LabelWriter(room).number(*number, std::chars_format::general, 15).done();
  return number_label(parse_number(cut).value_or(*number), room);
}

std::optional<SpeltMoment> parse_moment(std::string_view text) {
  TimeParser parser(text);
  const auto days = parser.date();
  if (!days) return {};
  if (parser.at_end()) return SpeltMoment{{*days * kDay}};
  auto time = parser.take(" ") || parser.take("T") ? parser.clock(2) : std::nullopt;
  if (!time) return {};
  time->seconds += *days * kDay;
  if (parser.at_end()) return SpeltMoment{*time};
  const auto offset = parser.zone();
  if (!offset || !parser.at_end()) return {};
  time->seconds -= *offset;
  return SpeltMoment{*time, true};
}

std::optional<double> spelt_number(std::string_view text) {
  if (const auto number = parse_number(text)) return number;
  if (const auto logical = parse_logical(text)) return *logical ? 1 : 0;
  if (const auto moment = parse_moment(text)) return moment->time.to_seconds();
  if (const auto time = parse_duration(text)) return time->to_seconds();
  return {};
}

bool is_utc(std::string_view zone) {
  if (zone.starts_with("Etc/")) zone.remove_prefix(4);
  return zone == "UTC" || zone == "GMT" || zone == "Z" || zone == "+00:00";
}

bool is_local_time(std::string_view text) {
  const auto moment = parse_moment(text);
  return moment && !moment->zoned;
}

std::string quoted_label(std::string_view label) {
  size_t end = 40;
  if (label.size() <= end) return concat("'", label, "'");
  while (end > 0 && (label[end] & 0xC0) == 0x80) --end;
  return concat("'", label.substr(0, end), "...'");
}

std::string_view kind_name(ValueKind kind) {
  constexpr std::array<std::string_view, 8> kNames{
      "text",    "text",     "numbers", "logicals", "dates or times", "durations or times of day",
      "periods", "intervals"};
  return kNames.at(static_cast<size_t>(kind));
}

}  // namespace leanboost
