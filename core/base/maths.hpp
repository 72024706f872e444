// Elementary functions from plain products, sums and quotients, which round alike everywhere.
// The double forms are within a few units in the last place unless they say otherwise.
#pragma once
#include <cstdint>
#include <limits>

#include "base/portable.hpp"

namespace leanboost::maths {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kLn2 = 0.6931471805599453;
constexpr double kHalfLogTwoPi = 0.9189385332046728;
// kLn2 in two parts; the first times any exponent is exact.
constexpr double kLn2High = 0x1.62e42feep-1;
constexpr double kLn2Low = 0x1.a39ef35793c76p-33;

LB_SHARED double abs(double x) { return bits_as<double>(bits_as<uint64_t>(x) << 1 >> 1); }
LB_SHARED float abs(float x) { return bits_as<float>(bits_as<uint32_t>(x) << 1 >> 1); }
LB_SHARED bool is_finite(double x) { return abs(x) < kInfinity; }

// A NaN stays one.
template <class T>
LB_SHARED constexpr T clamp(T x, T low, T high) {
  return greater(lesser(x, high), low);
}

// 2^n, for n from -1022 to 1023.
LB_SHARED double power_of_two(int n) {
  return bits_as<double>(static_cast<uint64_t>(1023 + n) << 52);
}

// first + x * (second + x * (...)).
template <class T, class... Rest>
LB_SHARED constexpr T polynomial([[maybe_unused]] T x, T first, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return first;
  } else {
    return first + x * polynomial<T>(x, rest...);
  }
}

// exp(r) - 1 for |r| up to log(2) / 2.
LB_SHARED double expm1_small(double r) {
  return r + r * r *
                 polynomial(r, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040,
                            1.0 / 40320, 1.0 / 362880, 1.0 / 3628800, 1.0 / 39916800,
                            1.0 / 479001600, 1.0 / 6227020800);
}

// It has no branch, so loops over it vectorise.
LB_SHARED double exp(double x) {
  const double held = clamp(x, -746.0, 710.0);
  const double k = (held * (1 / kLn2) + 0x1.8p52) - 0x1.8p52;
  const double fraction = 1 + expm1_small((held - k * kLn2High) - k * kLn2Low);
  // 2^k in two factors, the first of which multiplies exactly. A whole number plus 1.5 * 2^52 has
  // that number in its low bits.
  const auto power = [](double shifted) {
    return bits_as<double>((bits_as<uint64_t>(shifted) + 1023) << 52);
  };
  const double half = k / 2 + 0x1.8p52;
  const double result = fraction * power(half) * power(k - (half - 0x1.8p52) + 0x1.8p52);
  return x != x ? x : result;
}

LB_SHARED double expm1(double x) { return abs(x) < kLn2 / 2 ? expm1_small(x) : exp(x) - 1; }

// Within three units in the last place from -87 to 88, and flat outside, so it is never zero,
// subnormal or infinite. It has no branch, so loops over it vectorise.
LB_SHARED float exp(float x) {
  x = clamp(x, -87.0F, 88.0F);
  const float shifted = x * 1.44269504F + 0x1.8p23F;  // the low bits now hold the nearest integer
  const float k = shifted - 0x1.8p23F;
  const float r = (x - k * 0.693359375F) + k * 2.12194440e-4F;
  const float fraction =
      polynomial(r, 1.0F, 1.0F, 1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720, 1.0F / 5040);
  return fraction * bits_as<float>((bits_as<uint32_t>(shifted) + 127) << 23);
}

// These two have no branch either.
LB_SHARED double log(double x) {
  const bool subnormal = x < 0x1p-1022;
  // x is (1 + f) * 2^k, with 1 + f between the square roots of a half and of two.
  constexpr uint64_t kRootHalf = 0x3FE6A09E667F3BCD;
  constexpr uint64_t kOne = 0x3FF0000000000000;
  const uint64_t offset = bits_as<uint64_t>(subnormal ? x * 0x1p54 : x) + (kOne - kRootHalf);
  const double biased = bits_as<double>(offset >> 52 | bits_as<uint64_t>(0x1p52)) - 0x1p52;
  const double k = biased - (subnormal ? 1077 : 1023);
  const double f = bits_as<double>((offset & ((uint64_t{1} << 52) - 1)) + kRootHalf) - 1;
  // log(1 + f) = 2 atanh(s), and 2 s = f - s f.
  const double s = f / (2 + f);
  const double z = s * s;
  const double tail = z * polynomial(z, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13,
                                     2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21);
  const double usual = k * kLn2High + (f - (s * (f - tail) - k * kLn2Low));
  const double unusual = x == 0 ? -kInfinity : kNaN;
  const double positive = x == kInfinity ? x : usual;
  return x > 0 ? positive : unusual;
}

LB_SHARED double log1p(double x) {
  const double sum = 1 + x;
  const double rough = log(sum);
  const double mended = rough + (x - (sum - 1)) / sum;
  const double result = (sum > 0) & (sum < 0x1p53) ? mended : rough;
  return sum == 1 ? x : result;
}

LB_SHARED double log2(double x) { return log(x) / kLn2; }

// For a base that is not negative. The relative error grows with |log(result)|.
LB_SHARED double pow(double base, double exponent) {
  return exponent == 0 ? 1 : exp(exponent * log(base));
}

LB_SHARED double sigmoid(double x) {
  const double e = exp(-abs(x));
  return (x < 0 ? e : 1) / (1 + e);
}

// log(1 + exp(x)).
LB_SHARED double softplus(double x) { return greater(x, 0.0) + log1p(exp(-abs(x))); }

// For x above zero, to about 1e-14 in absolute or relative terms: Stirling's series, after
// stepping up to where it converges.
LB_SHARED double log_gamma(double x) {
  double steps = 1;
  while (x < 12) {
    steps *= x;
    x += 1;
  }
  const double series = polynomial(1 / (x * x), 1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680,
                                   1.0 / 1188, -691.0 / 360360);
  return (x - 0.5) * log(x) - x + kHalfLogTwoPi + series / x - log(steps);
}

// The standard normal's upper tail over its density, for z from zero up, to about 1e-13.
LB_SHARED double mills_ratio(double z) {
  if (z < 3) {
    double sum = z;
    double term = z;
    for (int odd = 3; term > sum * 0x1p-54; odd += 2) {
      term *= z * z / odd;
      sum += term;
    }
    return exp(z * z / 2 + kHalfLogTwoPi) / 2 - sum;
  }
  double denominator = z;  // Laplace's continued fraction, from the inside out
  for (int n = z < 6 ? 48 : 18; n > 0; --n) denominator = z + n / denominator;
  return 1 / denominator;
}

}  // namespace leanboost::maths
