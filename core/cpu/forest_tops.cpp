#include "cpu/forest_tops.hpp"

#include <array>
#include <span>

#include "base/intrinsics.hpp"

namespace leanboost::cpu {
namespace {

// Ranks are stored less 128, since AVX2 compares only signed bytes.
constexpr uint8_t kSignBit = 0x80;
constexpr uint8_t kTopRank = 0xFF ^ kSignBit;

#ifdef LB_X86
template <size_t kVectors, bool kMasked>
LB_AVX512 void exits_avx512(std::span<const TopSplit> splits, const uint8_t* const* columns,
                            size_t row, uint8_t* exits) {
  __m512i states[kVectors] = {};  // NOLINT(modernize-avoid-c-arrays)
  for (const TopSplit& split : splits) {
    const uint8_t* ranks = columns[split.column] + row;
    const __m512i rank = _mm512_set1_epi8(static_cast<char>(split.rank ^ kSignBit));
    const __m512i from = _mm512_set1_epi8(static_cast<char>(split.from));
    const __m512i skip = _mm512_set1_epi8(static_cast<char>(split.skip));
    for (size_t i = 0; i < kVectors; ++i) {
      __m512i own = _mm512_load_si512(ranks + 64 * i);
      if (kMasked) own &= _mm512_set1_epi8(static_cast<char>(split.mask));
      const __mmask64 right = _mm512_cmplt_epi8_mask(rank, own);
      const __mmask64 moving = _mm512_mask_cmpeq_epi8_mask(right, states[i], from);
      states[i] = _mm512_mask_add_epi8(states[i], moving, states[i], skip);
    }
  }
  for (size_t i = 0; i < kVectors; ++i) _mm512_storeu_si512(exits + row + 64 * i, states[i]);
}

#endif

// For so many vectors of rows from `row` on.
template <size_t kBytes, size_t kVectors, bool kMasked>
void exits_in_vectors(std::span<const TopSplit> splits, const uint8_t* const* columns, size_t row,
                      uint8_t* exits) {
  using Bytes = Vector<int8_t, kBytes>;
  Bytes states[kVectors] = {};  // NOLINT(modernize-avoid-c-arrays)
  for (const TopSplit& split : splits) {
    const auto* ranks = reinterpret_cast<const Bytes*>(columns[split.column] + row);
    const auto rank = static_cast<int8_t>(split.rank ^ kSignBit);
    const auto from = static_cast<int8_t>(split.from);
    const auto skip = static_cast<int8_t>(split.skip);
#pragma GCC unroll 8
    for (size_t i = 0; i < kVectors; ++i)
      states[i] ^= (states[i] == from) &
                   ((ranks[i] & static_cast<int8_t>(kMasked ? split.mask : 0xFF)) > rank) &
                   static_cast<int8_t>(from ^ (from + skip));
  }
  for (size_t i = 0; i < kVectors; ++i) reinterpret_cast<Bytes*>(exits + row)[i] = states[i];
}

size_t column_count(const TreeTops& tops) {
  return 2 * tops.ladders.size() + tops.side_tables.size();
}

}  // namespace

bool tops_pay(const TreeTops& tops, Simd simd, double part, double extra_steps) {
  const double layer_cost = simd == Simd::avx512 ? 0.07 : 0.25;  // in steps of a walk
  const double layers = tops.search_layers + static_cast<double>(tops.ladders.size());
  extra_steps += 0.1 * static_cast<double>(tops.side_tables.size());
  // Vectors of 16 bytes take twice as many instructions for each split.
  const double saved = tops.steps_saved * (simd == Simd::baseline ? 0.7 : 1);
  return layers * layer_cost + extra_steps < saved * part;
}

size_t TopRanks::scratch_bytes(const TreeTops& tops) {
  return column_count(tops) * (kTopRows + sizeof(uint8_t*));
}

TopRanks::TopRanks(const TreeTops& tops, Simd simd, size_t rows, std::byte* scratch)
    : tops(tops),
      simd_(simd),
      rows_(rows),
      ranks_(reinterpret_cast<uint8_t*>(scratch)),
      columns_(reinterpret_cast<const uint8_t**>(ranks_ + column_count(tops) * kTopRows)) {}

void TopRanks::rank(size_t ladder, const double* values) const {
  const Ladder& own = tops.ladders[ladder];
  uint8_t* low = ranks_ + ladder * kTopRows;  // missing values have the lowest rank here
  uint8_t* high = low + tops.ladders.size() * kTopRows;
  own.search.rank(simd_, &tops.rungs[own.first_rung], &tops.keys[own.first_rung], values, rows_,
                  kSignBit, low);
  columns_[2 * ladder] = low;
  columns_[2 * ladder + 1] = vectorised(simd_, [=, rows = rows_] {
    uint64_t missing = 0;
    for (size_t row = 0; row < rows; ++row) missing += values[row] != values[row];
    if (missing == 0) return low;
    const double* __restrict from = values;
    uint8_t* __restrict to = high;
    for (size_t row = 0; row < rows; ++row) {
      const uint8_t present = low[row];
      to[row] = from[row] != from[row] ? kTopRank : present;
    }
    return high;
  });
}

size_t TopRanks::look_up_sides(size_t table, const double* codes) const {
  const SideTable first = tops.side_tables[table];
  std::array<uint16_t, kTopRows> places;  // NOLINT(*-member-init)
  for (size_t row = 0; row < rows_; ++row) {
    const bool known = codes[row] >= 0 && codes[row] < first.levels;
    places[row] = static_cast<uint16_t>(known ? codes[row] : first.levels);
  }
  for (; table < tops.side_tables.size() && tops.side_tables[table].channel == first.channel;
       ++table) {
    const size_t column = 2 * tops.ladders.size() + table;
    const uint8_t* sides = &tops.sides[tops.side_tables[table].first];
    uint8_t* __restrict to = ranks_ + column * kTopRows;
#pragma GCC unroll 8
    for (size_t row = 0, rows = rows_; row < rows; ++row) to[row] = sides[places[row]];
    columns_[column] = to;
  }
  return table;
}

void TopRanks::find_exits(const TreeTop& top, uint8_t* exits) const {
  const std::span splits(&tops.splits[top.first_split], top.splits);
  const auto find = [&](auto masked) {
#ifdef LB_X86
    if (simd_ == Simd::avx512) {
      if (rows_ == kTopRows) return exits_avx512<kTopRows / 64, masked>(splits, columns_, 0, exits);
      for (size_t row = 0; row < rows_; row += kTopStep)
        exits_avx512<kTopStep / 64, masked>(splits, columns_, row, exits);
      return;
    }
#endif
    in_vectors(simd_, [&](auto bytes) {
      constexpr bool kMasked = decltype(masked)::value;
      size_t row = 0;
      for (; row + 8 * bytes <= rows_; row += 8 * bytes)
        exits_in_vectors<bytes, 8, kMasked>(splits, columns_, row, exits);
      if (row < rows_)
        exits_in_vectors<bytes, kTopStep / bytes, kMasked>(splits, columns_, row, exits);
    });
  };
  tops.side_tables.empty() ? find(std::false_type()) : find(std::true_type());
}

}  // namespace leanboost::cpu
