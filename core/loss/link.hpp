// From margins to predictions.
#pragma once
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/maths.hpp"

namespace leanboost {

enum class Link : uint8_t {
  identity,
  sigmoid,
  exponential,
  softmax,
  step,    // 1 above zero, else 0
  sorted,  // ascending, so that quantiles never cross
};

// multi:softmax has the softmax link too: predict() takes the largest. Throws InvalidArgument for
// an unknown objective.
Link link_of(std::string_view objective);

// Turns one row's margins, `stride` doubles apart, into predictions.
LB_SHARED void apply_link(Link link, double* values, uint32_t outputs, size_t stride);

}  // namespace leanboost
