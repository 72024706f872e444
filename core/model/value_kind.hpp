#pragma once
#include <cstdint>

namespace leanboost {

// What a value is, whatever holds it. Stored in model files, so only append.
enum class ValueKind : uint8_t {
  unknown,  // of levels that were recorded as text alone: in format 1, or by another library
  text,
  number,
  logical,
  moment,    // a date, or a date and time
  duration,  // or a time of day, which is one since midnight
  period,    // a week, month, quarter or year
  interval,
};

inline bool is_time(ValueKind kind) {
  return kind == ValueKind::moment || kind == ValueKind::duration || kind == ValueKind::period;
}

}  // namespace leanboost
