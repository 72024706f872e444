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
  step,                // 1 above zero, else 0
  sorted,              // ascending, so that quantiles never cross
  mean_and_deviation,  // from the mean and the log of the deviation
};

// multi:softmax has the softmax link too: predict() takes the largest. Throws InvalidArgument for
// an unknown objective.
Link link_of(std::string_view objective);

// One output's prediction under a link that treats outputs apart. Other links leave the margin.
LB_SHARED double link_value(Link link, double margin) {
  if (link == Link::sigmoid) return maths::sigmoid(margin);
  if (link == Link::exponential) return maths::exp(margin);
  if (link == Link::step) return margin > 0 ? 1 : 0;
  return margin;
}

// Turns one row's margins, `stride` doubles apart, into predictions.
LB_SHARED void apply_link(Link link, double* values, uint32_t outputs, size_t stride) {
  const size_t end = outputs * stride;
  if (link == Link::identity) return;
  if (link == Link::mean_and_deviation) {
    if (outputs > 1) values[stride] = maths::exp(values[stride]);
    return;
  }
  if (link == Link::softmax) {
    double top = values[0];
    for (size_t at = stride; at < end; at += stride) top = greater(top, values[at]);
    double total = 0;
    for (size_t at = 0; at < end; at += stride) total += values[at] = maths::exp(values[at] - top);
    for (size_t at = 0; at < end; at += stride) values[at] /= total;
    return;
  }
  for (size_t at = 0; at < end; at += stride) {
    const double margin = values[at];
    if (link == Link::sorted) {
      size_t to = at;
      for (; to > 0 && margin < values[to - stride]; to -= stride) values[to] = values[to - stride];
      values[to] = margin;
    } else {
      values[at] = link_value(link, margin);
    }
  }
}

}  // namespace leanboost
