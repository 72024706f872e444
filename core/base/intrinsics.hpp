// The x86 intrinsics, for functions marked LB_AVX2 or LB_AVX512.
#pragma once
#include "base/simd.hpp"

#ifdef LB_X86
// GCC 12 takes the intrinsics' own undefined vectors for uninitialised variables.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif
