// Gradients become integers, whose sums do not depend on order.
//
// Each tree picks a width. Wide: the unweighted gradient is rounded to 40 bits, then multiplied by
// the weight, scaled so that all weights add up to at most 2^21. A sum is then below 2^61 + 2^30
// at any row count, and a weight of 2 equals a repeated row. Narrow: the weighted gradient is
// rounded at random to below 2^15, so 2^16 rows add up within 32 bits. Leaf values always come from
// wide sums.
#pragma once
#include <cfloat>
#include <cmath>
#include <cstdint>

#include "base/hash.hpp"

namespace leanboost {

// Without the row's weight. Finite, and h is not negative.
struct alignas(8) Gradient {
  float g;
  float h;
};

// What gradient-based sampling leaves in place of a row's gradient if it does not draw the row.
constexpr uint32_t kUndrawnHessian = 0x80000000;  // the bits of minus zero
LB_SHARED bool is_undrawn(Gradient gradient) {
  return bits_as<uint32_t>(gradient.h) == kUndrawnHessian;
}

// `rows` is kept only where SplitRules::min_rows is above 1, and is otherwise 0.
struct Sum {
  int64_t g = 0;
  int64_t h = 0;
  int64_t rows = 0;

  friend LB_SHARED Sum operator+(Sum a, Sum b) { return {a.g + b.g, a.h + b.h, a.rows + b.rows}; }
  friend LB_SHARED Sum operator-(Sum a, Sum b) { return {a.g - b.g, a.h - b.h, a.rows - b.rows}; }
  [[nodiscard]] LB_SHARED bool empty() const { return (g | h | rows) == 0; }
};

constexpr uint64_t kSumCells = sizeof(Sum) / sizeof(int64_t);

constexpr uint32_t kNarrowRows = 1U << 16;  // the most rows whose narrow sums fit in 32 bits
constexpr uint64_t kAlwaysWideRows = 4096;

// Maxima over a tree's sampled rows. An infinity or NaN among the gradients must reach them, which
// taking the maximum of the magnitudes' bits as integers does.
struct GradientRange {
  float g = 0;           // |g|
  float h = 0;           // |h|
  float weighted_g = 0;  // |g * weight|, multiplied as floats
  float weighted_h = 0;

  [[nodiscard]] LB_SHARED bool is_finite() const {
    return g <= FLT_MAX && h <= FLT_MAX && weighted_g <= FLT_MAX && weighted_h <= FLT_MAX;
  }
};

// Counts over a tree's sampled rows, given its narrow scales.
struct GradientCensus {
  uint64_t rows = 0;
  uint64_t starved = 0;  // those for which GradientScale::starves
};

// The largest power of two s, up to 2^most, for which magnitude * s < 2^bits.
LB_SHARED double scale_below(double magnitude, int bits, int most) {
  const int exponent = static_cast<int>(bits_as<uint64_t>(magnitude) >> 52 & 0x7FF) - 1022;
  return bits_as<double>(static_cast<uint64_t>(1023 + lesser(bits - exponent, most)) << 52);
}

// Rounds a magnitude below 2^51 to the nearest integer, in a form that vectorises everywhere.
LB_SHARED double round_small(double value) { return (value + 0x1.8p52) - 0x1.8p52; }

struct GradientScale {
  double wide_g = 1;
  double wide_h = 1;
  double wide_weight = 1;
  float narrow_g = 1;
  float narrow_h = 1;
  bool narrow = false;

  GradientScale() = default;
  // `total_weight` is that of all training rows, sampled or not.
  LB_SHARED GradientScale(const GradientRange& range, double total_weight)
      : wide_g(scale_below(range.g, 40, 200)),
        wide_h(scale_below(range.h, 40, 200)),
        wide_weight(scale_below(total_weight, 21, 200)),
        narrow_g(static_cast<float>(scale_below(range.weighted_g, 15, 126))),
        narrow_h(static_cast<float>(scale_below(range.weighted_h, 15, 126))) {}

  // Whether narrow rounding leaves this row less than one step. A row whose hessian is near the
  // largest needs eight: with fewer, the rounding's noise outweighs reg_lambda, and trees split
  // rows that merely share a large residual, as all do when a few huge labels drag the intercept.
  [[nodiscard]] LB_SHARED bool starves(Gradient gradient, float weight) const {
    const float g = ::fabsf(gradient.g * weight) * narrow_g;
    const float h = gradient.h * weight * narrow_h;
    return ((gradient.g != 0) & (g < (h >= 0x1p13F ? 8 : 1))) | ((gradient.h != 0) & (h < 1));
  }

  LB_SHARED void choose_width(const GradientCensus& census) {
    narrow = census.rows > kAlwaysWideRows && census.starved * 4 <= census.rows;
  }

  [[nodiscard]] LB_SHARED Sum widen(Gradient gradient, float weight) const {
    const double factor = weight * wide_weight;
    return {static_cast<int64_t>(round_small(gradient.g * wide_g) * factor),
            static_cast<int64_t>(round_small(gradient.h * wide_h) * factor), 1};
  }

  // The gradient as an int16 above the hessian. `noise` is row_hash(rounding_salt, row key). The
  // arithmetic is in integers with 15 bits of fraction, so a whole number is never moved.
  [[nodiscard]] LB_SHARED uint32_t pack(Gradient gradient, float weight, uint32_t noise) const {
    const auto g = static_cast<int32_t>(gradient.g * weight * narrow_g * 0x1p15F);
    const auto h = static_cast<int32_t>(gradient.h * weight * narrow_h * 0x1p15F);
    const int32_t rounded_g = lesser((g + static_cast<int32_t>(noise >> 17)) >> 15, 32767);
    const int32_t rounded_h = lesser((h + static_cast<int32_t>(noise & 32767)) >> 15, 32767);
    return static_cast<uint32_t>(rounded_g) << 16 | static_cast<uint32_t>(rounded_h);
  }

  // What one unit of a sum is worth: a wide sum, and a sum of the tree's own width.
  [[nodiscard]] LB_SHARED double wide_g_unit() const { return 1 / (wide_g * wide_weight); }
  [[nodiscard]] LB_SHARED double wide_h_unit() const { return 1 / (wide_h * wide_weight); }
  [[nodiscard]] LB_SHARED double g_unit() const { return narrow ? 1.0 / narrow_g : wide_g_unit(); }
  [[nodiscard]] LB_SHARED double h_unit() const { return narrow ? 1.0 / narrow_h : wide_h_unit(); }
};

// GradientScale::widen in floats and integers, for GPUs, most of which are slow at doubles. The
// bits are the same: the scales are powers of two, a rounded gradient is itself a float, and its
// product with a weight has 48 bits, so the doubles round nowhere but where this does.
class Widener {
 public:
  LB_SHARED explicit Widener(const GradientScale& scale)
      : g_(exponent_of(scale.wide_g)),
        h_(exponent_of(scale.wide_h)),
        weight_(exponent_of(scale.wide_weight)) {}

  [[nodiscard]] LB_SHARED Sum operator()(Gradient gradient, float weight) const {
    const Parts factor(weight);
    return {times(gradient.g, g_, factor), times(gradient.h, h_, factor), 1};
  }

 private:
  // A float's magnitude is digits * 2^exponent.
  struct Parts {
    uint32_t digits;
    int exponent;

    LB_SHARED explicit Parts(float value) {
      const uint32_t bits = bits_as<uint32_t>(value) & 0x7FFFFFFF;
      const uint32_t biased = greater(bits >> 23, 1U);
      digits = bits - ((biased - 1) << 23);
      exponent = static_cast<int>(biased) - 150;
    }
  };

  LB_SHARED static int exponent_of(double power) {
    return static_cast<int>(bits_as<uint64_t>(power) >> 52) - 1023;
  }
  LB_SHARED static float power_of_two(int exponent) {
    return bits_as<float>(static_cast<uint32_t>(exponent + 127) << 23);
  }

  // The scale may pass a float's range, so it is applied in two halves.
  [[nodiscard]] LB_SHARED int64_t times(float value, int scale, const Parts& factor) const {
    const Parts rounded(::rintf(value * power_of_two(scale / 2) * power_of_two(scale - scale / 2)));
    const uint64_t product = uint64_t{rounded.digits} * factor.digits;
    const int shift = rounded.exponent + factor.exponent + weight_;
    const auto size = static_cast<int64_t>(shift < 0 ? product >> lesser(-shift, 63)
                                                     : product << lesser(shift, 63));
    return value < 0 ? -size : size;
  }

  int g_;
  int h_;
  int weight_;
};

LB_SHARED Sum unpack(uint32_t packed) {
  return {static_cast<int32_t>(packed) >> 16, packed & 0xFFFF, 1};
}

}  // namespace leanboost
