// Marks code that the host compiler and nvcc both build. Such code is compiled without
// contraction and calls no libm function whose rounding may differ, so it gives the same bits.
#pragma once
#include "base/compiler.hpp"

#ifdef __CUDACC__
#define LB_SHARED __host__ __device__ inline
#else
#define LB_SHARED inline
#endif

namespace leanboost {

template <class T>
LB_SHARED constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
LB_SHARED constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

template <class T>
LB_SHARED constexpr T divide_up(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
LB_SHARED constexpr T round_up(T value, T multiple) {
  return divide_up(value, multiple) * multiple;
}

// std::bit_cast for host and device.
template <class To, class From>
LB_SHARED To bits_as(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  LB_COPY_BYTES(&to, &from, sizeof to);
  return to;
}

}  // namespace leanboost
