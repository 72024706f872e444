// Where doubles pass from rounding to one float to rounding to the next.
#pragma once
#include <cfloat>
#include <cmath>

namespace leanboost {

// The least double that rounds to `value` or above. As a threshold it parts doubles just as `value`
// parts the floats that they round to.
inline double least_rounding_to(float value) {
  const float before = std::nextafter(value, -INFINITY);
  if (std::isinf(value) || std::isinf(before)) return value;
  const double middle = (double{before} + value) / 2;
  return static_cast<float>(middle) == value ? middle : std::nextafter(middle, HUGE_VAL);
}

// The float that parts floats as `threshold` does.
inline float float_at_or_above(double threshold) {
  const auto nearest = static_cast<float>(threshold);
  return nearest < threshold ? std::nextafter(nearest, INFINITY) : nearest;
}

// Floats hold every whole number below this.
constexpr double kLeastSparseFloat = 0x1p24;

// Whether rounding a value to a float leaves it on its side of this threshold. A small threshold
// that is itself a float counts, as only a value that agrees with it to seven digits could cross.
inline bool survives_rounding(double threshold) {
  if (!(std::abs(threshold) <= FLT_MAX)) return std::isinf(threshold);
  const auto nearest = static_cast<float>(threshold);
  return threshold == least_rounding_to(nearest) ||
         (threshold == nearest && std::abs(threshold) < kLeastSparseFloat);
}

}  // namespace leanboost
