// What vector code needs beside C++'s operators, for Lanes of any size on any processor.
// Shuffles are cheapest within blocks of 16 bytes.
#pragma once
#include <cstdint>
#include <utility>

#include "base/simd.hpp"

namespace leanboost {

template <class V>
constexpr int kLanesOf = sizeof(V) / sizeof(std::declval<V>()[0]);

template <class V>
LB_ALWAYS_INLINE V load_lanes(const void* from) {
  V lanes;
  LB_COPY_BYTES(&lanes, from, sizeof lanes);
  return lanes;
}

template <class V>
LB_ALWAYS_INLINE void store_lanes(void* to, V lanes) {
  LB_COPY_BYTES(to, &lanes, sizeof lanes);
}

template <class V, class Pick, int... kLane>
LB_ALWAYS_INLINE V shuffled(V a, V b, Pick /*pick*/, std::integer_sequence<int, kLane...>) {
  return LB_SHUFFLE(a, b, Pick{}(kLane)...);
}

// Lane i is lane pick(i) of `a` followed by `b`. `pick` captures nothing.
template <class V, class Pick>
LB_ALWAYS_INLINE V shuffled(V a, V b, Pick pick) {
  return shuffled(a, b, pick, std::make_integer_sequence<int, kLanesOf<V>>());
}

// The even lanes of `a` and then of `b`, or with kFirst = 1 the odd ones.
template <int kFirst, class V>
LB_ALWAYS_INLINE V alternate_lanes(V a, V b) {
  return shuffled(a, b, [](int i) { return 2 * i + kFirst; });
}

// The same, block by block.
template <int kFirst, class V>
LB_ALWAYS_INLINE V alternate_in_blocks(V a, V b) {
  static_assert(sizeof a[0] == 4);
  return shuffled(a, b,
                  [](int i) { return i / 2 % 2 * kLanesOf<V> + i / 4 * 4 + i % 2 * 2 + kFirst; });
}

// In each block, the first half of `a` and of `b`, or with kHalf = 1 the second, in turns of kRun.
template <int kRun, int kHalf, class V>
LB_ALWAYS_INLINE V interleaved(V a, V b) {
  return shuffled(a, b, [](int i) {
    constexpr int kBlock = 16 * kLanesOf<V> / static_cast<int>(sizeof(V));
    const int own = i % kBlock;
    return own / kRun % 2 * kLanesOf<V> + i - own + kHalf * kBlock / 2 + own / (2 * kRun) * kRun +
           own % kRun;
  });
}

// The first half of `a` and of `b`, or with kHalf = 1 the second.
template <int kHalf, class V>
LB_ALWAYS_INLINE V halves(V a, V b) {
  return shuffled(a, b,
                  [](int i) { return i + (i / (kLanesOf<V> / 2) + kHalf) * kLanesOf<V> / 2; });
}

template <class V>
LB_ALWAYS_INLINE V last_in_every_lane(V lanes) {
  return shuffled(lanes, lanes, [](int) { return kLanesOf<V> - 1; });
}

// The running sums of four or eight 32-bit lanes.
template <class V>
LB_ALWAYS_INLINE V running_lanes(V sums) {
  constexpr int kLanes = kLanesOf<V>;
  sums += shuffled(V{}, sums, [](int i) { return i % 4 < 1 ? i + 3 : kLanes + i - 1; });
  sums += shuffled(V{}, sums, [](int i) { return i % 4 < 2 ? i + 2 : kLanes + i - 2; });
  if constexpr (kLanes == 8)
    sums += halves<0>(V{}, shuffled(sums, sums, [](int i) { return i | 3; }));
  return sums;
}

// `chosen` is the result of a comparison.
template <class Mask, class V>
LB_ALWAYS_INLINE V where(Mask chosen, V yes, V no) {
  return reinterpret_cast<V>((chosen & reinterpret_cast<Mask>(yes)) |
                             (~chosen & reinterpret_cast<Mask>(no)));
}

template <class V>
LB_ALWAYS_INLINE V lane_numbers() {
  V numbers{};
  for (int i = 0; i < kLanesOf<V>; ++i) numbers[i] = i;
  return numbers;
}

template <class V>
LB_ALWAYS_INLINE V lesser_lanes(V a, V b) {
  return a < b ? a : b;
}

template <class V>
LB_ALWAYS_INLINE V greater_lanes(V a, V b) {
  return a > b ? a : b;
}

template <class V, int kApart = kLanesOf<V> / 2>
LB_ALWAYS_INLINE auto highest_lane(V lanes) {
  if constexpr (kApart == 0) {
    return lanes[0];
  } else {
    const V others = shuffled(lanes, lanes, [](int i) { return i ^ kApart; });
    return highest_lane<V, kApart / 2>(greater_lanes(lanes, others));
  }
}

}  // namespace leanboost
