#include "base/simd.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "base/error.hpp"

namespace leanboost {
namespace {

Simd supported() {
#ifdef LB_X86
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")) return Simd::baseline;
  const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                    __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return wide ? Simd::avx512 : Simd::avx2;
#else
  return Simd::baseline;
#endif
}

}  // namespace

Simd available_simd() {
  const char* variable = std::getenv("LEANBOOST_SIMD");
  const std::string_view cap = variable == nullptr ? "" : variable;
  if (cap.empty() || cap == "avx512") return supported();
  if (cap == "avx2") return std::min(supported(), Simd::avx2);
  if (cap == "baseline") return Simd::baseline;
  throw InvalidArgument(
      concat("LEANBOOST_SIMD must be baseline, avx2 or avx512, not \"", cap, "\""));
}

size_t first_level_cache_bytes() {
#ifdef _SC_LEVEL1_DCACHE_SIZE
  if (const auto bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0) return bytes;
#endif
  return size_t{32} << 10;
}

}  // namespace leanboost
