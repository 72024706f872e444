#include "cpu/search_screen.hpp"

#include <algorithm>
#include <array>

#include "base/intrinsics.hpp"
#include "base/lanes.hpp"

namespace leanboost::cpu {
namespace {

using Terms = ScreenTerms;

template <class Integer>
float rating(const Terms& terms, Integer left_g, Integer left_h) {
  return terms.rating(left_g, left_h, [](Integer sum) { return static_cast<float>(sum); });
}

// Running sums are made a run at a time by scalar code, and rated by vector code.
float rate_portably(const Terms& terms, const Histogram& cells, uint32_t count, Sum start,
                    float* ratings) {
  constexpr uint32_t kRun = 256;
  // NOLINTBEGIN(*-member-init): written before they are read
  std::array<int64_t, kRun> g;
  std::array<int64_t, kRun> h;
  std::array<int64_t, kRun> rows;
  // NOLINTEND(*-member-init)
  const uint64_t step = cells.step();
  if (cells.h == nullptr) start.g = start.g * (int64_t{1} << 32) + start.h;
  for (uint32_t first = 0; first < count; first += kRun) {
    const uint32_t run = std::min(kRun, count - first);
    float* out = ratings + first;
    if (cells.h == nullptr) {
      for (uint32_t i = 0; i < run; ++i) g[i] = start.g += cells.g[first + i];
      for (uint32_t i = 0; i < run; ++i) {
        out[i] = rating(terms, static_cast<int32_t>(g[i] >> 32), static_cast<int32_t>(g[i]));
      }
    } else {
      for (uint32_t i = 0; i < run; ++i) {
        g[i] = start.g += cells.g[(first + i) * step];
        h[i] = start.h += cells.h[(first + i) * step];
      }
      for (uint32_t i = 0; i < run; ++i) out[i] = rating(terms, g[i], h[i]);
    }
    if (cells.rows == nullptr) continue;
    for (uint32_t i = 0; i < run; ++i) rows[i] = start.rows += cells.rows[first + i];
    for (uint32_t i = 0; i < run; ++i) {
      out[i] = lesser(rows[i], terms.total.rows - rows[i]) >= terms.least_rows ? out[i] : -1;
    }
  }
  int32_t highest = bits_as<int32_t>(-1.0F);  // as integers, the maximum vectorises
  for (uint32_t i = 0; i < count; ++i) highest = greater(highest, bits_as<int32_t>(ratings[i]));
  return bits_as<float>(highest);
}

#ifdef LB_X86
// The running sums of eight cells, after `carry`, which moves on past them.
LB_AVX512 inline __m512i running_sums(const int64_t* cells, __m512i& carry) {
  const __m512i zero = _mm512_setzero_si512();
  __m512i sums = _mm512_loadu_si512(cells);
  sums = _mm512_add_epi64(sums, _mm512_alignr_epi64(sums, zero, 7));
  sums = _mm512_add_epi64(sums, _mm512_alignr_epi64(sums, zero, 6));
  sums = _mm512_add_epi64(sums, _mm512_alignr_epi64(sums, zero, 4));
  const __m512i before = carry;
  carry = _mm512_add_epi64(carry, _mm512_permutexvar_epi64(_mm512_set1_epi64(7), sums));
  return _mm512_add_epi64(sums, before);
}

// rate_packed in half the time, through mask registers and shuffles of whole vectors.
LB_AVX512 float rate_packed_avx512(const Terms& terms, const int64_t* cells, uint32_t count,
                                   Sum start, float* ratings) {
  const __m512i even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
  const __m512i odd = _mm512_add_epi32(even, _mm512_set1_epi32(1));
  const __m512i total_g = _mm512_set1_epi32(static_cast<int32_t>(terms.total.g));
  const __m512i total_h = _mm512_set1_epi32(static_cast<int32_t>(terms.total.h));
  const __m512i least_h = _mm512_set1_epi32(static_cast<int32_t>(terms.least_h));
  const __m512 h_scale = _mm512_set1_ps(terms.h_scale);
  const __m512 lambda = _mm512_set1_ps(terms.lambda);
  const __m512 none = _mm512_set1_ps(-1);
  __m512i carry = _mm512_set1_epi64(start.g * (int64_t{1} << 32) + start.h);
  __m512 highest = none;
  for (uint32_t first = 0; first < count; first += 16) {
    const __m512i low = running_sums(cells + first, carry);
    const __m512i high = running_sums(cells + first + 8, carry);
    const __m512i left_g = _mm512_permutex2var_epi32(low, odd, high);
    const __m512i left_h = _mm512_permutex2var_epi32(low, even, high);
    const __m512i right_h = _mm512_sub_epi32(total_h, left_h);
    auto valid = static_cast<__mmask16>(_bzhi_u32(0xFFFF, lesser(count - first, 16U)));
    valid = _mm512_mask_cmpge_epi32_mask(valid, _mm512_min_epi32(left_h, right_h), least_h);
    const __m512 x = _mm512_cvtepi32_ps(left_g);
    const __m512 y = _mm512_cvtepi32_ps(_mm512_sub_epi32(total_g, left_g));
    const __m512 a = _mm512_fmadd_ps(_mm512_cvtepi32_ps(left_h), h_scale, lambda);
    const __m512 b = _mm512_fmadd_ps(_mm512_cvtepi32_ps(right_h), h_scale, lambda);
    const __m512 score =
        _mm512_mask_div_ps(none, valid, _mm512_fmadd_ps(x * x, b, y * y * a), a * b);
    _mm512_storeu_ps(ratings + first, score);
    highest = _mm512_max_ps(highest, score);
  }
  return _mm512_reduce_max_ps(highest);
}
#endif

// Rates a vector of splits at a time, and keeps the highest rating.
template <size_t kBytes>
struct Rater {
  using Ints = Lanes<int32_t, kBytes>;
  using Floats = Lanes<float, kBytes>;
  static constexpr uint32_t kLanes = kBytes / sizeof(float);

  float h_scale;
  float lambda;
  Ints cells_left;
  Floats highest = Floats{} - 1;

  LB_ALWAYS_INLINE Rater(const Terms& terms, uint32_t count)
      : h_scale(terms.h_scale),
        lambda(terms.lambda),
        cells_left(static_cast<int32_t>(count) - lane_numbers<Ints>()) {}

  LB_ALWAYS_INLINE void rate(Floats x, Floats y, Floats left_h, Floats right_h, Ints valid,
                             float* ratings) {
    const Floats a = left_h * h_scale + lambda;
    const Floats b = right_h * h_scale + lambda;
    const Floats score = (x * x * b + y * y * a) / (a * b);
    const Floats rating = where(valid & (cells_left > 0), score, Floats{} - 1);
    store_lanes(ratings, rating);
    highest = greater_lanes(highest, rating);
    cells_left -= kLanes;
  }
};

// Packed cells, with no row counts and no L1 penalty.
template <size_t kBytes>
LB_ALWAYS_INLINE float rate_packed(const Terms& terms, const int64_t* cells, uint32_t count,
                                   Sum start, float* ratings) {
  using Ints = Lanes<int32_t, kBytes>;
  using Floats = Lanes<float, kBytes>;
  const auto total_g = static_cast<int32_t>(terms.total.g);
  const auto total_h = static_cast<int32_t>(terms.total.h);
  const auto too_light = static_cast<int32_t>(terms.least_h - 1);
  auto carry_g = Ints{} + static_cast<int32_t>(start.g);
  auto carry_h = Ints{} + static_cast<int32_t>(start.h);
  constexpr uint32_t kLanes = Rater<kBytes>::kLanes;
  Rater<kBytes> rater(terms, count);
  for (uint32_t first = 0; first < count; first += kLanes) {
    // As floats, for which alone x86 has this shuffle.
    const auto early = load_lanes<Floats>(cells + first);
    const auto late = load_lanes<Floats>(cells + first + kLanes / 2);
    const Floats low = kBytes == 16 ? early : halves<0>(early, late);
    const Floats high = kBytes == 16 ? late : halves<1>(early, late);
    const Ints own_g = running_lanes(reinterpret_cast<Ints>(alternate_in_blocks<1>(low, high)));
    const Ints own_h = running_lanes(reinterpret_cast<Ints>(alternate_in_blocks<0>(low, high)));
    const Ints left_g = own_g + carry_g;
    const Ints left_h = own_h + carry_h;
    carry_g += last_in_every_lane(own_g);
    carry_h += last_in_every_lane(own_h);
    const Ints right_h = total_h - left_h;
    rater.rate(LB_CONVERT_LANES(left_g, Floats), LB_CONVERT_LANES(total_g - left_g, Floats),
               LB_CONVERT_LANES(left_h, Floats), LB_CONVERT_LANES(right_h, Floats),
               lesser_lanes(left_h, right_h) > too_light, ratings + first);
  }
  return highest_lane(rater.highest);
}

// The g of each pair, or with kPart = 1 its h. Vector i has pair i, and pair i + 4 if it has room.
// A number's halves are converted apart. It has 2^31 added, so that its low half is signed, and the
// halves never cancel.
template <int kPart, size_t kBytes, class Longs>
LB_ALWAYS_INLINE auto as_floats(const std::array<Longs, 4>& pairs) {
  using Ints = Lanes<int32_t, kBytes>;
  using Floats = Lanes<float, kBytes>;
  const Ints early =
      interleaved<1, kPart>(load_lanes<Ints>(&pairs[0]), load_lanes<Ints>(&pairs[1]));
  const Ints late = interleaved<1, kPart>(load_lanes<Ints>(&pairs[2]), load_lanes<Ints>(&pairs[3]));
  const Ints low = interleaved<2, 0>(early, late) ^ INT32_MIN;
  const Ints high = interleaved<2, 1>(early, late);
  return LB_CONVERT_LANES(high, Floats) * 0x1p32F + LB_CONVERT_LANES(low, Floats);
}

// Paired cells, with no row counts and no L1 penalty.
template <size_t kBytes>
LB_ALWAYS_INLINE float rate_paired(const Terms& terms, const int64_t* cells, uint32_t count,
                                   Sum start, float* ratings) {
  using Pair = Lanes<int64_t, 16>;
  using Longs = Lanes<int64_t, kBytes>;
  constexpr int64_t kBias = int64_t{1} << 31;
  const auto least_h = static_cast<float>(static_cast<double>(terms.least_h) * Terms::kLeeway);
  const float g_scale = terms.g_scale;
  const Pair total = Pair{terms.total.g, terms.total.h} + 2 * kBias;
  Pair sum = Pair{start.g, start.h} + kBias;
  constexpr uint32_t kLanes = Rater<kBytes>::kLanes;
  Rater<kBytes> rater(terms, count);
  for (uint32_t first = 0; first < count; first += kLanes) {
    std::array<Pair, kLanes> sums{};
    std::array<Longs, 4> left{};
    std::array<Longs, 4> right{};
#pragma GCC unroll 8
    for (size_t i = 0; i < kLanes; ++i) sums[i] = sum += load_lanes<Pair>(cells + 2 * (first + i));
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) {
      if constexpr (kBytes == 16) {
        left[i] = sums[i];
        right[i] = total - left[i];
      } else {
        left[i] = Longs{sums[i][0], sums[i][1], sums[i + 4][0], sums[i + 4][1]};
        right[i] = Longs{total[0], total[1], total[0], total[1]} - left[i];
      }
    }
    const auto left_h = as_floats<1, kBytes>(left);
    const auto right_h = as_floats<1, kBytes>(right);
    rater.rate(as_floats<0, kBytes>(left) * g_scale, as_floats<0, kBytes>(right) * g_scale, left_h,
               right_h, lesser_lanes(left_h, right_h) >= least_h, ratings + first);
  }
  return highest_lane(rater.highest);
}

}  // namespace

Screen::Screen(Simd simd, const SplitRules& rules, Sum total, const Histogram& cells)
    : simd_(simd),
      terms_(rules, total, cells.h == nullptr ? 1 : Terms::kWideScale,
             cells.row_shift < 0 ? 0 : static_cast<double>(rules.min_rows << cells.row_shift)) {}

float Screen::rate(const Histogram& cells, uint32_t count, Sum start, float* ratings) const {
  if (cells.rows == nullptr && terms_.alpha == 0) {
    if (cells.is_paired()) {
      return in_vectors(simd_, [&](auto bytes) {
        return rate_paired<bytes>(terms_, cells.g, count, start, ratings);
      });
    }
#ifdef LB_X86
    if (cells.h == nullptr && simd_ == Simd::avx512)
      return rate_packed_avx512(terms_, cells.g, count, start, ratings);
#endif
    if (cells.h == nullptr) {
      return in_vectors(simd_, [&](auto bytes) {
        return rate_packed<bytes>(terms_, cells.g, count, start, ratings);
      });
    }
  }
  return vectorised(
      simd_, [=, terms = terms_] { return rate_portably(terms, cells, count, start, ratings); });
}

}  // namespace leanboost::cpu
