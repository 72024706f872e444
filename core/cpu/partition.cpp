#include "cpu/partition.hpp"

#include <algorithm>
#include <array>

#include "base/intrinsics.hpp"

namespace leanboost::cpu {
namespace {

// Scalar loads fetch a run of cells faster than a vector gather does; vector code then tests them.
uint32_t mark_by_test(Simd simd, const CellTest& test, std::span<const uint32_t> rows,
                      uint32_t* marked) {
  constexpr size_t kRun = 512;
  std::array<uint16_t, kRun> words;  // NOLINT(*-member-init)
  uint32_t rights = 0;
  for (size_t done = 0; done < rows.size(); done += kRun) {
    const size_t count = std::min(kRun, rows.size() - done);
    const uint32_t* index = rows.data() + done;
    const auto fetch = [&words, count, index](const CellTest fixed) {
#pragma GCC unroll 8
      for (size_t i = 0; i < count; ++i) words[i] = fixed.cell(index[i]);
    };
    CellTest adjacent = test;
    adjacent.stride = 1;
    test.stride == 1 ? fetch(adjacent) : fetch(test);
    rights += vectorised(simd, [test, count, index, out = marked + done, &words] {
      uint32_t found = 0;
      for (size_t i = 0; i < count; ++i) {
        const uint32_t right = test.goes_right(words[i]) ? 1 : 0;
        out[i] = index[i] | right << 31;
        found += right;
      }
      return found;
    });
  }
  return static_cast<uint32_t>(rows.size()) - rights;
}

template <class GoesLeft>
uint32_t mark_each(std::span<const uint32_t> rows, uint32_t* marked, const GoesLeft& goes_left) {
  uint32_t lefts = 0;
  for (const uint32_t row : rows) {
    const uint32_t left = goes_left(row) ? 1 : 0;
    *marked++ = row | (left ^ 1) << 31;
    lefts += left;
  }
  return lefts;
}

#ifdef LB_X86
// Compresses in registers, as compressing straight to memory is slow on some processors.
LB_AVX512 size_t scatter_vectors(std::span<const uint32_t> marked, uint32_t*& left,
                                 uint32_t*& right) {
  const __m512i row_bits = _mm512_set1_epi32(~kRight);
  uint32_t* next_left = left;
  uint32_t* next_right = right;
  size_t done = 0;
  for (; done + 16 <= marked.size(); done += 16) {
    const __m512i rows = _mm512_loadu_si512(marked.data() + done);
    const __mmask16 rights = _mm512_movepi32_mask(rows);
    const auto count = static_cast<uint32_t>(__builtin_popcount(rights));
    _mm512_mask_storeu_epi32(next_left, 0xFFFF >> count,
                             _mm512_mask_compress_epi32(rows, _knot_mask16(rights), rows));
    _mm512_mask_storeu_epi32(
        next_right, 0xFFFF >> (16 - count),
        _mm512_and_si512(_mm512_mask_compress_epi32(rows, rights, rows), row_bits));
    next_left += 16 - count;
    next_right += count;
  }
  left = next_left;
  right = next_right;
  return done;
}
#endif

}  // namespace

CellTest::CellTest(const CodeSource& source, const Rule& rule, bool by_column) {
  const FeatureBins& feature = source.layout->features[rule.feature];
  const Group& group = source.layout->groups[feature.group];
  if (by_column && source.by_column != nullptr && group.cell_bytes == 1) {
    cells = source.by_column + source.view.rows * (group.bytes_before + feature.column);
    stride = 1;
  } else {
    cells = source.view.row_of(group, 0) + size_t{feature.column} * group.cell_bytes;
    stride = group.row_bytes();
  }
  // Codes from `first` to below `end` go left.
  const uint32_t first = feature.has_missing && !rule.missing_left ? 1 : 0;
  const uint32_t end = std::max(rule.bound, feature.has_missing ? 1U : 0U);
  mask = (uint32_t{feature.mask} << feature.shift) & (group.cell_bytes == 1 ? 0xFF : 0xFFFF);
  lowest = first << feature.shift;
  span = (end - first) << feature.shift;
}

uint32_t mark(Simd simd, const CodeSource& source, const Rule& rule, const uint16_t* sets,
              std::span<const uint32_t> rows, uint32_t* marked) {
  const FeatureBins& feature = source.layout->features[rule.feature];
  if (CellTest::serves(feature)) return mark_by_test(simd, {source, rule, true}, rows, marked);
  if (feature.storage == Storage::sparse || feature.codes > rows.size() || feature.codes > 4096) {
    return mark_each(rows, marked, [&](uint32_t row) {
      const uint32_t code = source.view.code(feature, source.layout->groups.data(), row);
      return goes_left(rule, feature, sets, code);
    });
  }
  std::array<bool, 4096> left;  // NOLINT(*-member-init)
  std::fill_n(left.begin(), feature.codes, false);
  for (uint32_t i = 0; i < rule.bound; ++i) left[sets[rule.set + i]] = true;
  if (feature.has_missing) left[0] = rule.missing_left;
  const CellTest test(source, rule, true);
  return mark_each(rows, marked, [&left, test, shift = feature.shift](uint32_t row) {
    return left[(test.cell(row) & test.mask) >> shift];
  });
}

void scatter([[maybe_unused]] Simd simd, std::span<const uint32_t> marked, uint32_t* left,
             uint32_t* right) {
#ifdef LB_X86
  if (simd == Simd::avx512) marked = marked.subspan(scatter_vectors(marked, left, right));
#endif
  ptrdiff_t lefts = 0;
  ptrdiff_t rights = right - left;
  for (const uint32_t row : marked) {
    const ptrdiff_t side = row >> 31;
    left[lefts ^ ((lefts ^ rights) & -side)] = row & ~kRight;
    lefts += 1 - side;
    rights += side;
  }
}

void copy_by_column(const CodeSource& source, uint64_t begin, uint64_t end, uint8_t* by_column) {
  constexpr uint64_t kRun = 512;
  for (const Group& group : source.layout->groups) {
    if (group.cell_bytes != 1) continue;
    const size_t stride = group.columns;
    for (uint64_t first = begin; first < end; first += kRun) {
      const uint64_t count = std::min(kRun, end - first);
      for (size_t column = 0; column < stride; ++column) {
        const uint8_t* from = source.view.row_of(group, first) + column;
        uint8_t* to = by_column + source.view.rows * (group.bytes_before + column) + first;
#pragma GCC unroll 8
        for (uint64_t i = 0; i < count; ++i) to[i] = from[i * stride];
      }
    }
  }
}

}  // namespace leanboost::cpu
