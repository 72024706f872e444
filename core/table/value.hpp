// The label of a typed value, and the value that a text spells. Every container's levels go
// through these.
#pragma once
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/value_kind.hpp"

namespace leanboost {

// Room for the label of any value but text.
using LabelText = std::array<char, 96>;

// A moment since 1970 in UTC, or a duration.
struct Time {
  int64_t seconds = 0;  // rounded down
  int32_t nanoseconds = 0;

  // To the microsecond, which is as much as a double holds of today's date. Nothing if it is
  // infinite, or too far off for a calendar.
  static std::optional<Time> from_seconds(double seconds);
  [[nodiscard]] double to_seconds() const;
};

// Days since 1970 of the first day of a month, which counts from January 1970.
int64_t first_day_of(int64_t month);

// The shortest text; integers below 2^64 in full.
std::string_view number_label(double number, LabelText& room);

inline std::string_view logical_label(bool value) { return value ? "true" : "false"; }

// "2024-01-31" at midnight, and otherwise "2024-01-31 09:30:00", with any fraction of a second.
std::string_view moment_label(Time time, LabelText& room);

// "09:30:00", "-00:00:01.5" or "72:00:00".
std::string_view duration_label(Time time, LabelText& room);

// "2024", "2024Q1" or "2024-01", for the period of 12, 3 or 1 months with this number since 1970.
std::string_view months_label(int64_t number, int months, LabelText& room);

// "2024-01-01/2024-01-07".
std::string_view week_label(Time start, LabelText& room);

// "(0, 1.5]", from the labels of its ends, which must lie outside `room`.
std::string_view interval_label(std::string_view left, std::string_view right, bool closed_left,
                                bool closed_right, LabelText& room);

// Any decimal number, with spaces around it or without, or an infinity.
std::optional<double> parse_number(std::string_view text);

struct SpeltMoment {
  Time time;
  bool zoned = false;  // the text said its offset from UTC
};

// A date, or a date and time, as in ISO 8601.
std::optional<SpeltMoment> parse_moment(std::string_view text);

// The label of the value of this kind that a text spells, as we, R, pandas or ISO 8601 would write
// it. The numbers 0 and 1 spell logicals, and logicals spell them.
std::optional<std::string_view> respell(std::string_view text, ValueKind kind, LabelText& room);

// A label, with a fractional number cut to the 15 digits that R keeps when it writes one.
std::string_view rounded_label(std::string_view label, ValueKind kind, LabelText& room);

// What a numeric feature reads from a number, logical, date or time that is spelt out.
std::optional<double> spelt_number(std::string_view text);

// Whether a zone's name is one of UTC's.
bool is_utc(std::string_view zone);

// Whether it is a date and time that does not say its zone.
bool is_local_time(std::string_view text);

// For messages: in quotes, and cut between two characters if it is long.
std::string quoted_label(std::string_view label);

// For messages: "numbers", "dates or times", ...
std::string_view kind_name(ValueKind kind);

}  // namespace leanboost
