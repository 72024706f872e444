#include "base/simd.hpp"

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "base/error.hpp"

namespace leanboost {
namespace {

Simd supported() {
#ifdef LB_X86
  if (!LB_PROCESSOR_HAS("avx2") || !LB_PROCESSOR_HAS("bmi2")) return Simd::baseline;
  const bool wide = LB_PROCESSOR_HAS("avx512f") && LB_PROCESSOR_HAS("avx512bw") &&
                    LB_PROCESSOR_HAS("avx512dq") && LB_PROCESSOR_HAS("avx512vl");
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

}  // namespace leanboost
