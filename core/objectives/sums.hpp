// Results of reductions. Each merges to the same bits in any order.
#pragma once
#include <cmath>
#include <cstdint>

#include "base/exact_sum.hpp"
#include "base/maths.hpp"
#include "table/targets.hpp"

namespace leanboost::loss {

// A fixed-point sum of doubles that needs no scale beforehand. As in ExactSum, a value is cut into
// 32-bit digits at fixed places. Only the four places from the highest yet seen are kept, which is
// at least 85 bits, and nothing carries between them: so what is dropped depends on the set of
// values, not on their order. It takes up to 2^31 values, and merges up to 2^46 in all.
class WindowSum {
 public:
  LB_SHARED void add(double value) {
    if (!maths::is_finite(value)) {
      not_finite_ += static_cast<float>(value);
      return;
    }
    const auto bits = bits_as<uint64_t>(value);
    const auto exponent = static_cast<int>(bits >> 52 & 0x7FF);
    const uint64_t mantissa = (bits & ((1ULL << 52) - 1)) | (exponent == 0 ? 0 : 1ULL << 52);
    const int position = greater(exponent, 1) - 1;
    const int shift = position & 31;
    const int top = (position >> 5) + 2;
    raise(top);
    const int64_t sign = value < 0 ? -1 : 1;
    const uint64_t upper = mantissa >> (32 - shift);
    add_at(top, {sign * static_cast<int64_t>(upper >> 32),
                 sign * static_cast<int64_t>(upper & UINT32_MAX),
                 sign * static_cast<int64_t>(mantissa << shift & UINT32_MAX), 0});
  }

  // As add() for each, in a form that vectorises.
  LB_SHARED void add_all(const double* values, uint64_t count) {
    int64_t largest = 0;
    for (uint64_t i = 0; i < count; ++i) {
      largest = greater(largest, bits_as<int64_t>(values[i]) & INT64_MAX);
    }
    if (count == 1 || largest >> 52 == 0x7FF) {
      for (uint64_t i = 0; i < count; ++i) add(values[i]);
      return;
    }
    raise(((greater(static_cast<int>(largest >> 52), 1) - 1) >> 5) + 2);
    Digits<int64_t> sums = digits_;
    // Where the last digit's unit lies, as add() counts positions.
    const int64_t last_place = int64_t{top_ - 3} * 32;
    for (uint64_t i = 0; i < count; ++i) {
      const auto bits = bits_as<uint64_t>(values[i]);
      const auto exponent = static_cast<int64_t>(bits >> 52 & 0x7FF);
      const uint64_t mantissa = (bits & ((1ULL << 52) - 1)) | (exponent == 0 ? 0 : 1ULL << 52);
      const int64_t shift = greater<int64_t>(exponent, 1) - 1 - last_place;  // below 64
      const auto moved = [mantissa](int64_t left) {
        const uint64_t up = mantissa << (left & 63);
        const uint64_t down = mantissa >> lesser<int64_t>(greater<int64_t>(-left, 0), 63);
        return left >= 0 ? up : down;
      };
      const uint64_t low = moved(shift);
      const uint64_t high = moved(shift - 64);
      const int64_t sign = -static_cast<int64_t>(bits >> 63);
      const auto signed_digit = [sign](uint64_t digit) {
        return (static_cast<int64_t>(digit) ^ sign) - sign;
      };
      sums.first += signed_digit(high >> 32);
      sums.second += signed_digit(high & UINT32_MAX);
      sums.third += signed_digit(low >> 32);
      sums.fourth += signed_digit(low & UINT32_MAX);
    }
    digits_ = sums;
  }

  LB_SHARED void merge(const WindowSum& other) {
    not_finite_ += other.not_finite_;
    raise(other.top_);
    const Digits<int64_t> digits = other.digits_.lowered(top_ - other.top_);
    const Digits<int16_t> wraps = other.wraps_.lowered(top_ - other.top_);
    add_wrapping(digits_.first, wraps_.first, digits.first, wraps.first);
    add_wrapping(digits_.second, wraps_.second, digits.second, wraps.second);
    add_wrapping(digits_.third, wraps_.third, digits.third, wraps.third);
    add_wrapping(digits_.fourth, wraps_.fourth, digits.fourth, wraps.fourth);
  }

  [[nodiscard]] double value() const {
    if (not_finite_ != 0) return std::isnan(not_finite_) ? maths::kNaN : not_finite_;
    // Summed near 1 and scaled afterwards, so that only the result can overflow.
    ExactSum sum;
    const int64_t digits[] = {digits_.first, digits_.second, digits_.third, digits_.fourth};
    const int16_t wraps[] = {wraps_.first, wraps_.second, wraps_.third, wraps_.fourth};
    for (int i = 0; i < kPlaces; ++i) {
      sum.add(std::ldexp(static_cast<double>(wraps[i]), 64 - 32 * i));
      sum.add(std::ldexp(static_cast<double>(digits[i] >> 32), 32 - 32 * i));
      sum.add(std::ldexp(static_cast<double>(digits[i] & UINT32_MAX), -32 * i));
    }
    return std::ldexp(sum.value(), 32 * top_ - 1074);
  }

 private:
  static constexpr int kPlaces = 4;

  // Digit i counts units of 2^(32 (top - i) - 1074). They are named, since a GPU keeps an array
  // that is indexed by a variable in memory rather than in registers.
  template <class Digit>
  struct Digits {
    Digit first = 0;
    Digit second = 0;
    Digit third = 0;
    Digit fourth = 0;

    // The same number under a top so many places higher.
    [[nodiscard]] LB_SHARED Digits lowered(int places) const {
      if (places == 0) return *this;
      if (places == 1) return {0, first, second, third};
      if (places == 2) return {0, 0, first, second};
      return {0, 0, 0, places == 3 ? first : Digit{0}};
    }
  };

  LB_SHARED void raise(int top) {
    if (top <= top_) return;
    digits_ = digits_.lowered(top - top_);
    wraps_ = wraps_.lowered(top - top_);
    top_ = top;
  }

  LB_SHARED void add_at(int top, const Digits<int64_t>& digits) {
    const Digits<int64_t> added = digits.lowered(top_ - top);
    digits_ = {digits_.first + added.first, digits_.second + added.second,
               digits_.third + added.third, digits_.fourth + added.fourth};
  }

  LB_SHARED static void add_wrapping(int64_t& digit, int16_t& wraps, int64_t more, int more_wraps) {
    const auto sum =
        static_cast<int64_t>(static_cast<uint64_t>(digit) + static_cast<uint64_t>(more));
    const int wrapped = more > 0 && sum < digit ? 1 : more < 0 && sum > digit ? -1 : 0;
    wraps = static_cast<int16_t>(wraps + more_wraps + wrapped);
    digit = sum;
  }

  Digits<int64_t> digits_;
  Digits<int16_t> wraps_;  // each digit has so many times 2^64 more
  float not_finite_ = 0;
  int top_ = 0;
};

struct Mean {
  WindowSum total;
  WindowSum weight;

  LB_SHARED void add(double value, double by) {
    total.add(value * by);
    weight.add(by);
  }
  LB_SHARED void merge(const Mean& other) {
    total.merge(other.total);
    weight.merge(other.weight);
  }
  // NaN for the mean of nothing.
  [[nodiscard]] double value() const {
    const double all = weight.value();
    return all > 0 ? total.value() / all : maths::kNaN;
  }
};

// The largest of each of two quantities, and a count.
struct Largest {
  double first = -maths::kInfinity;
  double second = -maths::kInfinity;
  uint64_t count = 0;

  LB_SHARED void merge(const Largest& other) {
    first = greater(first, other.first);
    second = greater(second, other.second);
    count += other.count;
  }
};

struct WeightSummary {
  WindowSum total;
  double unit = 1;  // the weight that counts as one row: 1, or the least positive one if less

  LB_SHARED void merge(const WeightSummary& other) {
    total.merge(other.total);
    unit = lesser(unit, other.unit);
  }
};

struct SummariseWeights {
  using Result = WeightSummary;
  TargetView targets;

  LB_SHARED void operator()(uint64_t row, WeightSummary& summary) const {
    const double weight = targets.weight(row);
    summary.total.add(weight);
    if (weight > 0) summary.unit = lesser(summary.unit, weight);
  }
};

}  // namespace leanboost::loss
