#include "cpu/partition.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <optional>
#include <vector>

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
#pragma GCC unroll 4
  for (const uint32_t row : rows) {
    const auto left = static_cast<uint32_t>(goes_left(row));
    *marked++ = row | (left ^ 1) << 31;
    lefts += left;
  }
  return lefts;
}

// Most rows take the side of a sparse feature's common code. The others are flagged from their
// lists, for a window of row numbers at a time. Nothing, where searching the rows is quicker.
std::optional<uint32_t> mark_by_lists(const CodeSource& source, const Rule& rule,
                                      const uint16_t* sets, std::span<const uint32_t> rows,
                                      uint32_t* marked) {
  constexpr size_t kListCost = 32;
  constexpr uint32_t kWindow = 1U << 14;
  const FeatureBins& feature = source.layout->features[rule.feature];
  const SparseColumns& columns = source.sparse_columns;
  if (columns.starts == nullptr || rows.size() < 16 || feature.codes > rows.size()) return {};
  const uint64_t* starts = columns.starts + feature.first_entry;
  const bool common_left = goes_left(rule, feature, sets, feature.common_code);
  std::vector<std::span<const uint32_t>> lists;
  uint64_t listed = (rows.back() - rows.front()) / 64;  // for clearing the flags
  for (uint32_t code = 0; code < feature.codes; ++code) {
    if (goes_left(rule, feature, sets, code) == common_left) continue;
    const uint32_t* end = columns.rows + starts[code + 1];
    const uint32_t* first =
        std::lower_bound<const uint32_t*>(columns.rows + starts[code], end, rows.front());
    lists.emplace_back(first, std::upper_bound(first, end, rows.back()));
    listed += lists.back().size() + kListCost;
  }
  if (listed > 24 * rows.size()) return {};

  std::array<uint8_t, kWindow> flags;  // NOLINT(*-member-init)
  uint32_t lefts = 0;
  while (!rows.empty()) {
    const uint32_t first = rows.front();
    const uint32_t width = std::min(kWindow, rows.back() - first + 1);
    std::fill_n(flags.begin(), width, common_left);
    for (std::span<const uint32_t>& list : lists) {
      size_t used = 0;
      for (; used < list.size() && list[used] < first + width; ++used) {
        if (list[used] >= first) flags[list[used] - first] = !common_left;
      }
      list = list.subspan(used);
    }
    const size_t count = std::ranges::lower_bound(rows, first + width) - rows.begin();
    lefts += mark_each(rows.first(count), marked,
                       [flags = flags.data(), first](uint32_t row) { return flags[row - first]; });
    rows = rows.subspan(count);
    marked += count;
  }
  return lefts;
}

// For each set of eight sides, the lanes that go left, then the others, both in order. Lane i is
// written as the kParts numbers from i * kParts on.
template <size_t kParts>
constexpr auto kLeftsFirst = [] {
  std::array<std::array<uint8_t, 8 * kParts>, 256> orders{};
  for (uint32_t sides = 0; sides < orders.size(); ++sides) {
    uint32_t place = 0;
    for (const uint32_t side : {0U, 1U}) {
      for (size_t part = 0; part < 8 * kParts; ++part) {
        if ((sides >> part / kParts & 1) == side)
          orders[sides][place++] = static_cast<uint8_t>(part);
      }
    }
  }
  return orders;
}();

// deal_eight() writes eight rows to each side, of which that side's come first, and returns a bit
// for each row that goes right. Lanes have no portable shuffle in an order found at run time.
#ifdef LB_X86
#define LB_DEALS LB_AVX2
constexpr Simd kLeastToDeal = Simd::avx2;

LB_AVX2 inline void store_lefts_first(__m256i rows, uint32_t sides, uint32_t* to) {
  const __m128i order = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(&kLeftsFirst<1>[sides]));
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(to),
                      _mm256_permutevar8x32_epi32(rows, _mm256_cvtepu8_epi32(order)));
}

LB_AVX2 inline uint32_t deal_eight(const uint32_t* marked, uint32_t* left, uint32_t* right) {
  __m256i rows = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(marked));
  const auto sides = static_cast<uint32_t>(_mm256_movemask_ps(_mm256_castsi256_ps(rows)));
  rows = _mm256_and_si256(rows, _mm256_set1_epi32(~kRight));
  store_lefts_first(rows, sides, left);
  store_lefts_first(rows, sides ^ 255, right);
  return sides;
}
#elif defined(LB_NEON)
#define LB_DEALS
constexpr Simd kLeastToDeal = Simd::baseline;

inline void store_lefts_first(uint8x16x2_t rows, uint32_t sides, uint32_t* to) {
  const uint8_t* order = kLeftsFirst<4>[sides].data();
  vst1q_u32(to, vreinterpretq_u32_u8(vqtbl2q_u8(rows, vld1q_u8(order))));
  vst1q_u32(to + 4, vreinterpretq_u32_u8(vqtbl2q_u8(rows, vld1q_u8(order + 16))));
}

inline uint32_t deal_eight(const uint32_t* marked, uint32_t* left, uint32_t* right) {
  const uint32x4_t early = vld1q_u32(marked);
  const uint32x4_t late = vld1q_u32(marked + 4);
  const uint32x4_t bits = (early >> 31) | (late >> 31 << 4);
  const uint32_t sides = vaddvq_u32(bits << uint32x4_t{0, 1, 2, 3});
  const uint8x16x2_t rows{
      {vreinterpretq_u8_u32(early & ~kRight), vreinterpretq_u8_u32(late & ~kRight)}};
  store_lefts_first(rows, sides, left);
  store_lefts_first(rows, sides ^ 255, right);
  return sides;
}
#endif

#ifdef LB_DEALS
// The next eight overwrite each side's surplus, so this stops short of either side's end. Returns
// how many rows went left and right.
LB_DEALS std::array<size_t, 2> deal_in_eights(std::span<const uint32_t> marked, size_t lefts,
                                              uint32_t* left, uint32_t* right) {
  const size_t rights = marked.size() - lefts;
  size_t done = 0;
  size_t done_right = 0;
  for (; done - done_right + 8 <= lefts && done_right + 8 <= rights; done += 8) {
    done_right +=
        std::popcount(deal_eight(&marked[done], left + done - done_right, right + done_right));
  }
  return {done - done_right, done_right};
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
    stride = group.stride();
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
  if (feature.storage == Storage::sparse) {
    if (const auto lefts = mark_by_lists(source, rule, sets, rows, marked)) return *lefts;
  }
  if (feature.storage == Storage::sparse || feature.codes > 64 * rows.size() ||
      feature.codes > 8192) {
    return mark_each(rows, marked, [&](uint32_t row) {
      const uint32_t code = source.view.code(feature, source.layout->groups.data(), row);
      return goes_left(rule, feature, sets, code);
    });
  }
  std::array<bool, 8192> left;  // NOLINT(*-member-init)
  std::fill_n(left.begin(), feature.codes, false);
  for (uint32_t i = 0; i < rule.bound; ++i) left[sets[rule.set + i]] = true;
  if (feature.has_missing) left[0] = rule.missing_left;
  const CellTest test(source, rule, true);
  return mark_each(rows, marked, [&left, test, shift = feature.shift](uint32_t row) {
    return left[(test.cell(row) & test.mask) >> shift];
  });
}

void scatter([[maybe_unused]] Simd simd, std::span<const uint32_t> marked,
             [[maybe_unused]] uint32_t lefts, uint32_t* left, uint32_t* right) {
  ptrdiff_t next_left = 0;
  ptrdiff_t next_right = right - left;
#ifdef LB_DEALS
  if (simd >= kLeastToDeal) {
    const auto [went_left, went_right] = deal_in_eights(marked, lefts, left, right);
    next_left += static_cast<ptrdiff_t>(went_left);
    next_right += static_cast<ptrdiff_t>(went_right);
    marked = marked.subspan(went_left + went_right);
  }
#endif
  for (const uint32_t row : marked) {
    const ptrdiff_t side = row >> 31;
    left[next_left ^ ((next_left ^ next_right) & -side)] = row & ~kRight;
    next_left += 1 - side;
    next_right += side;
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

void list_by_column(const CodeSource& source, const SparseColumns& columns) {
  const BinLayout& layout = *source.layout;
  const BinView& bins = source.view;
  uint64_t* ends = columns.starts + 1;
  std::fill_n(columns.starts, layout.sparse_codes + 1, 0);
  for (const uint32_t entry : std::span(bins.entries, layout.sparse_entries)) ++ends[entry];
  std::exclusive_scan(ends, ends + layout.sparse_codes, ends, uint64_t{0});
  for (uint32_t row = 0; row < layout.rows; ++row) {
    for (uint64_t at = bins.offsets[row]; at < bins.offsets[row + 1]; ++at) {
      columns.rows[ends[bins.entries[at]]++] = row;
    }
  }
}

}  // namespace leanboost::cpu
