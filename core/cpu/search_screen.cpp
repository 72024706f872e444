#include "cpu/search_screen.hpp"

#include <algorithm>
#include <array>

#include "base/intrinsics.hpp"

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

// The usual case: packed cells, no row counts and no L1 penalty.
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

// The running sums of eight 32-bit numbers, after `carry`, which moves on past them.
LB_AVX2 inline __m256i running_sums(__m256i sums, __m256i& carry) {
  sums = _mm256_add_epi32(sums, _mm256_slli_si256(sums, 4));
  sums = _mm256_add_epi32(sums, _mm256_slli_si256(sums, 8));
  const __m256i lasts = _mm256_shuffle_epi32(sums, 0xFF);
  sums = _mm256_add_epi32(sums, _mm256_permute2x128_si256(lasts, lasts, 0x08));
  const __m256i before = carry;
  carry = _mm256_add_epi32(carry, _mm256_permutevar8x32_epi32(sums, _mm256_set1_epi32(7)));
  return _mm256_add_epi32(sums, before);
}

LB_AVX2 inline float highest_lane(__m256 lanes) {
  __m128 half = _mm_max_ps(_mm256_castps256_ps128(lanes), _mm256_extractf128_ps(lanes, 1));
  half = _mm_max_ps(half, _mm_movehl_ps(half, half));
  return _mm_cvtss_f32(_mm_max_ss(half, _mm_movehdup_ps(half)));
}

LB_AVX2 float rate_packed_avx2(const Terms& terms, const int64_t* cells, uint32_t count, Sum start,
                               float* ratings) {
  const __m256i total_g = _mm256_set1_epi32(static_cast<int32_t>(terms.total.g));
  const __m256i total_h = _mm256_set1_epi32(static_cast<int32_t>(terms.total.h));
  const __m256i too_light = _mm256_set1_epi32(static_cast<int32_t>(terms.least_h - 1));
  const __m256 h_scale = _mm256_set1_ps(terms.h_scale);
  const __m256 lambda = _mm256_set1_ps(terms.lambda);
  const __m256 none = _mm256_set1_ps(-1);
  __m256i carry_g = _mm256_set1_epi32(static_cast<int32_t>(start.g));
  __m256i carry_h = _mm256_set1_epi32(static_cast<int32_t>(start.h));
  __m256i cells_left = _mm256_sub_epi32(_mm256_set1_epi32(static_cast<int32_t>(count)),
                                        _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
  __m256 highest = none;
  for (uint32_t first = 0; first < count; first += 8) {
    const auto* halves = reinterpret_cast<const float*>(cells + first);
    const __m256 low = _mm256_loadu2_m128(halves + 8, halves);
    const __m256 high = _mm256_loadu2_m128(halves + 12, halves + 4);
    const __m256i left_g =
        running_sums(_mm256_castps_si256(_mm256_shuffle_ps(low, high, 0xDD)), carry_g);
    const __m256i left_h =
        running_sums(_mm256_castps_si256(_mm256_shuffle_ps(low, high, 0x88)), carry_h);
    const __m256i right_h = _mm256_sub_epi32(total_h, left_h);
    const __m256i valid =
        _mm256_and_si256(_mm256_cmpgt_epi32(_mm256_min_epi32(left_h, right_h), too_light),
                         _mm256_cmpgt_epi32(cells_left, _mm256_setzero_si256()));
    cells_left = _mm256_sub_epi32(cells_left, _mm256_set1_epi32(8));
    const __m256 x = _mm256_cvtepi32_ps(left_g);
    const __m256 y = _mm256_cvtepi32_ps(_mm256_sub_epi32(total_g, left_g));
    const __m256 a = _mm256_cvtepi32_ps(left_h) * h_scale + lambda;
    const __m256 b = _mm256_cvtepi32_ps(right_h) * h_scale + lambda;
    const __m256 score =
        _mm256_blendv_ps(none, (x * x * b + y * y * a) / (a * b), _mm256_castsi256_ps(valid));
    _mm256_storeu_ps(ratings + first, score);
    highest = _mm256_max_ps(highest, score);
  }
  return highest_lane(highest);
}

struct FloatSums {
  __m256 g;
  __m256 h;
};

// A number's two halves are converted apart. It was stored with 2^31 added, so that its low half
// is signed, and the halves never cancel.
LB_AVX2 inline __m256 join_halves(__m256i low, __m256i high) {
  return _mm256_cvtepi32_ps(high) * _mm256_set1_ps(0x1p32F) +
         _mm256_cvtepi32_ps(_mm256_xor_si256(low, _mm256_set1_epi32(INT32_MIN)));
}

// Eight pairs, of which vector i has numbers i and i + 4.
LB_AVX2 inline FloatSums as_floats(__m256i first, __m256i second, __m256i third, __m256i fourth) {
  const __m256i g_early = _mm256_unpacklo_epi32(first, second);
  const __m256i g_late = _mm256_unpacklo_epi32(third, fourth);
  const __m256i h_early = _mm256_unpackhi_epi32(first, second);
  const __m256i h_late = _mm256_unpackhi_epi32(third, fourth);
  return {
      join_halves(_mm256_unpacklo_epi64(g_early, g_late), _mm256_unpackhi_epi64(g_early, g_late)),
      join_halves(_mm256_unpacklo_epi64(h_early, h_late), _mm256_unpackhi_epi64(h_early, h_late))};
}

// Paired cells, with no row counts and no L1 penalty.
LB_AVX2 float rate_paired_avx2(const Terms& terms, const int64_t* cells, uint32_t count, Sum start,
                               float* ratings) {
  constexpr int64_t kBias = int64_t{1} << 31;
  const __m256i total = _mm256_broadcastsi128_si256(
      _mm_set_epi64x(terms.total.h + 2 * kBias, terms.total.g + 2 * kBias));
  const __m256 least_h =
      _mm256_set1_ps(static_cast<float>(static_cast<double>(terms.least_h) * Terms::kLeeway));
  const __m256 g_scale = _mm256_set1_ps(terms.g_scale);
  const __m256 h_scale = _mm256_set1_ps(terms.h_scale);
  const __m256 lambda = _mm256_set1_ps(terms.lambda);
  const __m256 none = _mm256_set1_ps(-1);
  __m128i sum = _mm_set_epi64x(start.h + kBias, start.g + kBias);
  __m256i cells_left = _mm256_sub_epi32(_mm256_set1_epi32(static_cast<int32_t>(count)),
                                        _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
  __m256 highest = none;
  for (uint32_t first = 0; first < count; first += 8) {
    __m128i sums[8];  // NOLINT(modernize-avoid-c-arrays): std::array drops the alignment
    for (size_t i = 0; i < 8; ++i) {
      sums[i] = sum =
          _mm_add_epi64(sum, _mm_loadu_si128(reinterpret_cast<const __m128i*>(cells) + first + i));
    }
    __m256i both[4];  // NOLINT(modernize-avoid-c-arrays)
    for (size_t i = 0; i < 4; ++i) both[i] = _mm256_set_m128i(sums[i + 4], sums[i]);
    const FloatSums left = as_floats(both[0], both[1], both[2], both[3]);
    for (__m256i& each : both) each = _mm256_sub_epi64(total, each);
    const FloatSums right = as_floats(both[0], both[1], both[2], both[3]);
    const __m256 valid =
        _mm256_and_ps(_mm256_cmp_ps(_mm256_min_ps(left.h, right.h), least_h, _CMP_GE_OQ),
                      _mm256_castsi256_ps(_mm256_cmpgt_epi32(cells_left, _mm256_setzero_si256())));
    cells_left = _mm256_sub_epi32(cells_left, _mm256_set1_epi32(8));
    const __m256 x = left.g * g_scale;
    const __m256 y = right.g * g_scale;
    const __m256 a = left.h * h_scale + lambda;
    const __m256 b = right.h * h_scale + lambda;
    const __m256 score = _mm256_blendv_ps(none, (x * x * b + y * y * a) / (a * b), valid);
    _mm256_storeu_ps(ratings + first, score);
    highest = _mm256_max_ps(highest, score);
  }
  return highest_lane(highest);
}
#endif

}  // namespace

Screen::Screen(Simd simd, const SplitRules& rules, Sum total, const Histogram& cells)
    : simd_(simd),
      terms_(rules, total, cells.h == nullptr ? 1 : Terms::kWideScale,
             cells.row_shift < 0 ? 0 : static_cast<double>(rules.min_rows << cells.row_shift)) {}

float Screen::rate(const Histogram& cells, uint32_t count, Sum start, float* ratings) const {
#ifdef LB_X86
  if (simd_ != Simd::baseline && cells.rows == nullptr && terms_.alpha == 0) {
    if (cells.is_paired()) return rate_paired_avx2(terms_, cells.g, count, start, ratings);
    const auto rate_packed = simd_ == Simd::avx512 ? rate_packed_avx512 : rate_packed_avx2;
    if (cells.h == nullptr) return rate_packed(terms_, cells.g, count, start, ratings);
  }
#endif
  return vectorised(
      simd_, [=, terms = terms_] { return rate_portably(terms, cells, count, start, ratings); });
}

}  // namespace leanboost::cpu
