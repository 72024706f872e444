// Where doubles pass from rounding to one float to rounding to the next.
#pragma once
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstdint>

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

// Whether rounding any value to a float leaves it on its side of this threshold.
inline bool survives_rounding(double threshold) {
  if (!(std::abs(threshold) <= FLT_MAX)) return std::isinf(threshold);
  return threshold == least_rounding_to(static_cast<float>(threshold));
}

// For people to read: 2.5 in place of the least double that rounds to 2.5.
inline double shown_threshold(double threshold) {
  if (!(std::abs(threshold) < kLeastSparseFloat) || !survives_rounding(threshold)) return threshold;
  const auto nearest = static_cast<float>(threshold);
  return (std::bit_cast<uint32_t>(nearest) & 0xF) == 0 ? nearest + 0.0 : threshold;
}

}  // namespace leanboost
