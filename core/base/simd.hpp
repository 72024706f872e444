// Vector code chosen at run time. No file is built with instruction-set flags.
#pragma once
#include <cstddef>

#if defined(__x86_64__) && !defined(__CUDACC__)
#define LB_X86 1
#define LB_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define LB_AVX512 __attribute__((target("avx2,bmi,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl")))
#endif

namespace leanboost {

enum class Simd { baseline, avx2, avx512 };

// The widest level that the processor has, capped by LEANBOOST_SIMD (baseline, avx2 or avx512).
Simd available_simd();

// The data cache of one core; 32 KiB where the system does not say.
size_t first_level_cache_bytes();

#ifdef LB_X86
template <class Body>
LB_AVX2 __attribute__((flatten)) auto run_as_avx2(const Body& body) {
  return body();
}

template <class Body>
LB_AVX512 __attribute__((flatten)) auto run_as_avx512(const Body& body) {
  return body();
}
#endif

// Compiles `body`, with all that it calls inlined, once per level, and runs one. Keep it small.
template <class Body>
auto vectorised([[maybe_unused]] Simd level, const Body& body) {
#ifdef LB_X86
  if (level == Simd::avx512) return run_as_avx512(body);
  if (level == Simd::avx2) return run_as_avx2(body);
#endif
  return body();
}

}  // namespace leanboost
