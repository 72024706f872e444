#include "base/exact_sum.hpp"

#include <algorithm>
#include <cmath>

#include "base/portable.hpp"

namespace leanboost {
namespace {
constexpr uint64_t kDigit = 0xFFFFFFFF;
}

void ExactSum::add(double value) {
  const auto bits = bits_as<uint64_t>(value);
  const uint64_t exponent = bits >> 52 & 0x7FF;
  const uint64_t mantissa = (bits & ((1ULL << 52) - 1)) | (exponent == 0 ? 0 : 1ULL << 52);
  const uint64_t position = std::max<uint64_t>(exponent, 1) - 1;
  const uint64_t shift = position % 32;
  const uint64_t upper = mantissa >> (32 - shift);
  const int64_t sign = bits >> 63 == 0 ? 1 : -1;
  int64_t* digit = &digits_[position / 32];
  digit[0] += sign * static_cast<int64_t>(mantissa << shift & kDigit);
  digit[1] += sign * static_cast<int64_t>(upper & kDigit);
  digit[2] += sign * static_cast<int64_t>(upper >> 32);
  if (++adds_since_carry_ == 1U << 29) carry();
}

void ExactSum::add(const ExactSum& other) {
  for (size_t i = 0; i < digits_.size(); ++i) digits_[i] += other.digits_[i];
  carry();
}

void ExactSum::carry() {
  for (size_t i = 0; i + 1 < digits_.size(); ++i) {
    digits_[i + 1] += digits_[i] >> 32;
    digits_[i] &= static_cast<int64_t>(kDigit);
  }
  adds_since_carry_ = 0;
}

double ExactSum::value() const {
  ExactSum magnitude = *this;
  magnitude.carry();
  const bool negative = magnitude.digits_.back() < 0;
  if (negative) {
    for (int64_t& digit : magnitude.digits_) digit = -digit;
    magnitude.carry();
  }
  double total = 0;
  int exponent = -1074;
  for (const int64_t digit : magnitude.digits_) {
    total += std::ldexp(static_cast<double>(digit), exponent);
    exponent += 32;
  }
  return negative ? -total : total;
}

}  // namespace leanboost
