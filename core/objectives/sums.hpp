// Results of reductions. Each merges to the same bits in any order.
#pragma once
#include <cmath>
#include <cstdint>

#include "base/exact_sum.hpp"
#include "base/maths.hpp"
#include "table/targets.hpp"

namespace leanboost::loss {

// A fixed-point sum of up to 2^31 doubles that needs no scale beforehand. As in ExactSum, a value
// is cut into 32-bit digits at fixed places. Only the four places from the highest yet seen are
// kept, which is at least 85 bits, and nothing carries between them: so what is dropped depends on
// the set of values, not on their order.
class WindowSum {
 public:
  LB_SHARED void add(double value) {
    if (!maths::is_finite(value)) {
      not_finite_ += value;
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

  LB_SHARED void merge(const WindowSum& other) {
    not_finite_ += other.not_finite_;
    raise(other.top_);
    add_at(other.top_, other.digits_);
  }

  [[nodiscard]] double value() const {
    if (not_finite_ != 0) return std::isnan(not_finite_) ? maths::kNaN : not_finite_;
    // Summed near 1 and scaled afterwards, so that only the result can overflow.
    ExactSum sum;
    const int64_t digits[] = {digits_.first, digits_.second, digits_.third, digits_.fourth};
    for (int i = 0; i < kPlaces; ++i) {
      sum.add(std::ldexp(static_cast<double>(digits[i] >> 32), 32 - 32 * i));
      sum.add(std::ldexp(static_cast<double>(digits[i] & UINT32_MAX), -32 * i));
    }
    return std::ldexp(sum.value(), 32 * top_ - 1074);
  }

 private:
  static constexpr int kPlaces = 4;

  // Digit i counts units of 2^(32 (top - i) - 1074). They are named, since a GPU keeps an array
  // that is indexed by a variable in memory rather than in registers.
  struct Digits {
    int64_t first = 0;
    int64_t second = 0;
    int64_t third = 0;
    int64_t fourth = 0;

    // The same number under a top so many places higher.
    [[nodiscard]] LB_SHARED Digits lowered(int places) const {
      if (places == 0) return *this;
      if (places == 1) return {0, first, second, third};
      if (places == 2) return {0, 0, first, second};
      return {0, 0, 0, places == 3 ? first : 0};
    }
  };

  LB_SHARED void raise(int top) {
    if (top <= top_) return;
    digits_ = digits_.lowered(top - top_);
    top_ = top;
  }

  LB_SHARED void add_at(int top, const Digits& digits) {
    const Digits added = digits.lowered(top_ - top);
    digits_ = {digits_.first + added.first, digits_.second + added.second,
               digits_.third + added.third, digits_.fourth + added.fourth};
  }

  Digits digits_;
  double not_finite_ = 0;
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
