// Looks doubles up in a small table by permuting registers, several times as fast as a gather.
#pragma once

#include "base/intrinsics.hpp"

namespace leanboost::cpu {

#ifdef LB_X86
// table[index % kItems] for each lane.
template <int kItems>
LB_AVX512 inline __m512d look_up(const double* table, __m512i index) {
  if constexpr (kItems == 16) {
    return _mm512_permutex2var_pd(_mm512_loadu_pd(table), index, _mm512_loadu_pd(table + 8));
  } else {
    return _mm512_mask_blend_pd(_mm512_test_epi64_mask(index, _mm512_set1_epi64(kItems / 2)),
                                look_up<kItems / 2>(table, index),
                                look_up<kItems / 2>(table + kItems / 2, index));
  }
}
#endif

}  // namespace leanboost::cpu
