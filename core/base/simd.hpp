// Vector code chosen at run time. No file is built with instruction-set flags.
#pragma once
#include <cstddef>
#include <type_traits>

#include "base/compiler.hpp"

namespace leanboost {

enum class Simd { baseline, avx2, avx512 };

// The widest vectors that the processor has, capped by LEANBOOST_SIMD (baseline, avx2 or avx512).
Simd available_simd();

#ifdef LB_X86
template <class Body>
LB_AVX2 LB_FLATTEN auto run_as_avx2(const Body& body) {
  return body();
}

template <class Body>
LB_AVX512 LB_FLATTEN auto run_as_avx512(const Body& body) {
  return body();
}
#endif

#ifdef LB_X86
template <class Body>
auto run_as_baseline(const Body& body) {
  return body();
}
#else
// The baseline has vectors too, such as Arm's NEON, and is the only width.
template <class Body>
LB_FLATTEN auto run_as_baseline(const Body& body) {
  return body();
}
#endif

// Compiles `body`, with all that it calls inlined, once per width, and runs one. Keep it small.
template <class Body>
auto vectorised([[maybe_unused]] Simd width, const Body& body) {
#ifdef LB_X86
  if (width == Simd::avx512) return run_as_avx512(body);
  if (width == Simd::avx2) return run_as_avx2(body);
#endif
  return run_as_baseline(body);
}

// The same for a body that is given the size of its Vectors as a constant. That is never 64, since
// GCC compares such vectors lane by lane in code that was not itself declared for AVX-512.
template <class Body>
auto in_vectors([[maybe_unused]] Simd width, const Body& body) {
#ifdef LB_X86
  if (width != Simd::baseline) {
    return run_as_avx2([&] { return body(std::integral_constant<size_t, 32>()); });
  }
#endif
  return body(std::integral_constant<size_t, 16>());
}

}  // namespace leanboost
