// The x86 intrinsics, for functions marked LB_AVX2 or LB_AVX512.
#pragma once
#include "base/simd.hpp"

#ifdef LB_X86
#include <immintrin.h>
#endif
