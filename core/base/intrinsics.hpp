// The processor's intrinsics, for what Lanes cannot say. On x86 they are for functions marked
// LB_AVX2 or LB_AVX512.
#pragma once
#include "base/simd.hpp"

#ifdef LB_X86
#include <immintrin.h>
#elif defined(LB_NEON)
#include <arm_neon.h>
#endif
