// `tree` is a complete search tree, breadth first from item 1. `keys` are the thresholds in order,
// as floats. NaN fills both out.
#include "base/rank_search.hpp"

#include <array>
#include <cfloat>
#include <cmath>
#include <limits>

#include "base/intrinsics.hpp"
#include "base/lanes.hpp"
#include "base/portable.hpp"

namespace leanboost {
namespace {

constexpr size_t kStep = RankSearch::kStep;

#ifdef LB_X86
// table[index % kItems] for each lane, by permuting registers, several times as fast as a gather.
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

template <int kItems>
LB_AVX512 inline void descend(const double* table, const double* values, __m512i* at) {
  for (size_t i = 0; i < kStep / 8; ++i) {
    const __mmask8 reached = _mm512_cmp_pd_mask(_mm512_loadu_pd(values + 8 * i),
                                                look_up<kItems>(table, at[i]), _CMP_GE_OQ);
    at[i] = _mm512_add_epi64(at[i], at[i]);
    at[i] = _mm512_mask_add_epi64(at[i], reached, at[i], _mm512_set1_epi64(1));
  }
}

LB_AVX512 void rank_avx512(const double* tree, uint32_t layers, const double* values, size_t count,
                           uint8_t offset, uint8_t* ranks) {
  const __m512i to_rank = _mm512_set1_epi64(offset - (1 << layers));
  for (size_t first = 0; first < count; first += kStep) {
    __m512i at[kStep / 8];  // NOLINT(modernize-avoid-c-arrays): std::array drops the alignment
    for (__m512i& item : at) item = _mm512_set1_epi64(1);
    for (uint32_t layer = 0; layer < lesser(layers, 4U); ++layer)
      descend<16>(tree, values + first, at);
    if (layers > 4) descend<16>(tree + 16, values + first, at);
    if (layers > 5) descend<32>(tree + 32, values + first, at);
    if (layers > 6) descend<64>(tree + 64, values + first, at);
    if (layers > 7) descend<128>(tree + 128, values + first, at);
    for (size_t i = 0; i < kStep / 8; ++i) {
      _mm_storel_epi64(reinterpret_cast<__m128i*>(ranks + first + 8 * i),
                       _mm512_maskz_cvtepi64_epi8(0xFF, _mm512_add_epi64(at[i], to_rank)));
    }
  }
}
#endif

// Eight searches run in lock step, so that their loads overlap.
void rank_in_tree(const double* tree, uint32_t layers, const double* values, uint8_t offset,
                  uint8_t* ranks) {
  constexpr size_t kTogether = 8;
  for (size_t first = 0; first < kStep; first += kTogether) {
    std::array<size_t, kTogether> at;
    at.fill(1);
    for (uint32_t layer = 0; layer < layers; ++layer) {
      for (size_t i = 0; i < kTogether; ++i) at[i] += at[i] + (values[first + i] >= tree[at[i]]);
    }
    for (size_t i = 0; i < kTogether; ++i)
      ranks[first + i] = static_cast<uint8_t>(at[i] - (size_t{1} << layers) + offset);
  }
}

// Lane i is minus the number of the 16 keys from places[i] on that values[i] reaches. Fewer values
// than lanes have their counts in parts, in neighbouring lanes.
template <size_t kBytes, int kValues>
LB_ALWAYS_INLINE Lanes<int32_t, kBytes> reached_in_runs(const float* keys, const int32_t* places,
                                                        const float* values) {
  if constexpr (kValues == 1) {
    Lanes<int32_t, kBytes> reached{};
#pragma GCC unroll 4
    for (size_t i = 0; i < 16; i += kBytes / sizeof(float))
      reached += load_lanes<Lanes<float, kBytes>>(keys + *places + i) <= *values;
    return reached;
  } else {
    constexpr int kHalf = kValues / 2;
    const auto early = reached_in_runs<kBytes, kHalf>(keys, places, values);
    const auto late = reached_in_runs<kBytes, kHalf>(keys, places + kHalf, values + kHalf);
    return alternate_lanes<0>(early, late) + alternate_lanes<1>(early, late);
  }
}

// Compares each value with every 16th key, and then with the run of 16 that it falls in.
template <size_t kBytes>
LB_ALWAYS_INLINE void rank_by_keys(const float* keys, uint32_t thresholds, const float* values,
                                   uint8_t offset, uint8_t* ranks) {
  using Ints = Lanes<int32_t, kBytes>;
  constexpr size_t kLanes = kLanesOf<Ints>;
  const uint32_t stride = thresholds < 16 ? 1 : 16;
  std::array<int32_t, kStep> places;  // NOLINT(*-member-init)
  for (size_t first = 0; first < kStep; first += 4 * kLanes) {
    std::array<Ints, 4> reached{};
    for (uint32_t key = stride - 1; key < thresholds; key += stride) {
#pragma GCC unroll 4
      for (size_t i = 0; i < 4; ++i)
        reached[i] -= load_lanes<Lanes<float, kBytes>>(values + first + i * kLanes) >= keys[key];
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i)
      store_lanes(&places[first + i * kLanes], stride == 1 ? reached[i] : reached[i] * 16);
  }
  for (size_t i = 0; stride > 1 && i < kStep; i += kLanes) {
    store_lanes(&places[i], load_lanes<Ints>(&places[i]) -
                                reached_in_runs<kBytes, kLanes>(keys, &places[i], values + i));
  }
  for (size_t i = 0; i < kStep; ++i) ranks[i] = static_cast<uint8_t>(places[i] + offset);
}

// Whether rounding changed no value.
LB_ALWAYS_INLINE bool are_same(const double* values, const float* rounded) {
  uint64_t changed = 0;
  for (size_t i = 0; i < kStep; ++i)
    changed |= bits_as<uint64_t>(values[i]) ^ bits_as<uint64_t>(double{rounded[i]});
  return changed == 0;
}

}  // namespace

RankSearch::RankSearch(std::span<const double> thresholds, double* tree, float* keys)
    : thresholds_(static_cast<uint32_t>(thresholds.size())) {
  std::fill_n(tree, items(thresholds_), std::numeric_limits<double>::quiet_NaN());
  std::fill_n(keys, items(thresholds_), std::numeric_limits<float>::quiet_NaN());
  const uint32_t leaves = 1U << layers();
  bool for_floats = true;
  bool for_doubles = true;
  for (uint32_t place = 1; place <= thresholds.size(); ++place) {
    const double threshold = thresholds[place - 1];
    tree[(place | leaves) >> (std::countr_zero(place) + 1)] = threshold;
    const float key = keys[place - 1] = static_cast<float>(threshold);
    // A process may be set to flush the floats under FLT_MIN to zero.
    for_floats &= (key >= threshold) & ((std::abs(key) > FLT_MIN) | (threshold == 0));
    // Training picks, where it can, the least double that rounds to a key.
    const auto before = bits_as<double>(bits_as<int64_t>(threshold) - (threshold > 0 ? 1 : -1));
    for_doubles &= static_cast<float>(before) < key;
  }
  keys_rank_floats_ = for_floats;
  keys_rank_doubles_ = for_floats && for_doubles;
}

void RankSearch::rank(Simd simd, const double* tree, const float* keys, const double* values,
                      size_t count, uint8_t offset, uint8_t* ranks) const {
#ifdef LB_X86
  if (simd == Simd::avx512) return rank_avx512(tree, layers(), values, count, offset, ranks);
#endif
  for (size_t first = 0; first < count; first += kStep) {
    const double* own = values + first;
    const bool ranked =
        keys_rank_floats_ && in_vectors(simd, [&](auto bytes) {
          std::array<float, kStep> rounded;  // NOLINT(*-member-init)
          for (size_t i = 0; i < kStep; ++i) rounded[i] = static_cast<float>(own[i]);
          if (!keys_rank_doubles_ && !are_same(own, rounded.data())) return false;
          rank_by_keys<bytes>(keys, thresholds_, rounded.data(), offset, ranks + first);
          return true;
        });
    if (!ranked) rank_in_tree(tree, layers(), own, offset, ranks + first);
  }
}

}  // namespace leanboost
