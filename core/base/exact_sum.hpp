#pragma once
#include <array>
#include <cstdint>

namespace leanboost {

// Adds finite doubles without rounding, so the result does not depend on their order.
class ExactSum {
 public:
  void add(double value);
  void add(const ExactSum& other);
  // Within two units in the last place, and a function of the exact sum alone.
  [[nodiscard]] double value() const;

 private:
  void carry();

  // Digit i counts units of 2^(32 i - 1074); carries wait in the upper half of each word.
  std::array<int64_t, 68> digits_{};
  uint32_t adds_since_carry_ = 0;
};

}  // namespace leanboost
