#include "cpu/scanner_search.hpp"

#include <algorithm>
#include <bit>

#include "cpu/register_table.hpp"

namespace leanboost::cpu {
namespace {

#ifdef LB_X86
// Takes every value one step down. Going level by level leaves the steps independent.
template <int Size>
LB_AVX512 void descend(const double* level, const double* values, uint64_t* nodes, size_t count) {
  for (size_t i = 0; i < count; i += 8) {
    const __m512i node = _mm512_load_si512(nodes + i);
    const __mmask8 right =
        _mm512_cmp_pd_mask(look_up<Size>(level, node), _mm512_loadu_pd(values + i), _CMP_LE_OQ);
    const __m512i left = _mm512_add_epi64(node, node);
    _mm512_store_si512(nodes + i, _mm512_mask_add_epi64(left, right, left, _mm512_set1_epi64(1)));
  }
}

LB_AVX512 void find_avx512(const double* tree, int depth, uint32_t first, const double* values,
                           size_t count, uint16_t* codes) {
  alignas(64) std::array<uint64_t, 256> nodes;
  for (size_t begin = 0; begin < count; begin += nodes.size()) {
    const size_t size = std::min(nodes.size(), count - begin);
    const double* own = values + begin;
    nodes.fill(1);
    for (int level = 0; level < std::min(depth, 4); ++level)
      descend<16>(tree, own, nodes.data(), size);
    if (depth > 4) descend<16>(tree + 16, own, nodes.data(), size);
    if (depth > 5) descend<32>(tree + 32, own, nodes.data(), size);
    if (depth > 6) descend<64>(tree + 64, own, nodes.data(), size);
    if (depth > 7) descend<128>(tree + 128, own, nodes.data(), size);
    const __m512i offset = _mm512_set1_epi64(int64_t{first} - (int64_t{1} << depth));
    for (size_t i = 0; i < size; i += 8) {
      const __m512d value = _mm512_loadu_pd(own + i);
      const __m128i code =
          _mm512_maskz_cvtepi64_epi16(_mm512_cmp_pd_mask(value, value, _CMP_ORD_Q),
                                      _mm512_add_epi64(_mm512_load_si512(&nodes[i]), offset));
      _mm_storeu_si128(reinterpret_cast<__m128i*>(codes + begin + i), code);
    }
  }
}
#endif

// Runs eight searches in lock step, so that their loads overlap. step(place, value, level) moves
// one of them on, and the bin is its last place less `offset`.
template <class Step>
void find_in_step(const double* values, size_t count, uint16_t* codes, int levels, size_t start,
                  size_t offset, const Step& step) {
  constexpr size_t kLanes = 8;
  for (size_t i = 0; i < count; i += kLanes) {
    std::array<size_t, kLanes> places;
    places.fill(start);
    for (int level = levels - 1; level >= 0; --level) {
      for (size_t k = 0; k < kLanes; ++k) places[k] = step(places[k], values[i + k], level);
    }
    for (size_t k = 0; k < kLanes; ++k) {
      codes[i + k] = static_cast<uint16_t>(is_missing(values[i + k]) ? 0 : places[k] - offset);
    }
  }
}

}  // namespace

void BinSearch::prepare(const SlotBins& slot, const double* all_cuts, Simd simd) {
  slot_ = &slot;
  all_cuts_ = all_cuts;
  simd_ = simd;
  depth_ = slot.cuts < tree_.size() ? static_cast<int>(std::bit_width(slot.cuts)) : 0;
  std::fill_n(tree_.begin(), 16, kMissing);
  for (int level = 0; level < depth_; ++level) {
    const uint32_t half_step = 1U << (depth_ - level - 1);
    for (uint32_t i = 0; i < 1U << level; ++i) {
      const uint32_t cut = (2 * i + 1) * half_step - 1;
      tree_[(1U << level) + i] = cut < slot.cuts ? all_cuts[slot.first_cut + cut] : kMissing;
    }
  }
}

void BinSearch::find(const double* values, size_t count, uint16_t* codes) const {
  const SlotBins slot = *slot_;
  const size_t first = slot.bins.has_missing ? 1 : 0;
  if (slot.cuts == 0) {
    for (size_t i = 0; i < count; ++i)
      codes[i] = static_cast<uint16_t>(slot.code(values[i], all_cuts_));
    return;
  }
  if (depth_ == 0) {
    // A place counts the cuts known to be at or below the value.
    const double* cuts = all_cuts_ + slot.first_cut;
    const size_t most = slot.cuts;
    return find_in_step(values, count, codes, static_cast<int>(std::bit_width(most)), 0, 0 - first,
                        [=](size_t place, double value, int level) {
                          const size_t next = std::min(place + (size_t{1} << level), most);
                          return place + ((next - place) & (0 - size_t{cuts[next - 1] <= value}));
                        });
  }
#ifdef LB_X86
  if (simd_ == Simd::avx512) {
    return find_avx512(tree_.data(), depth_, static_cast<uint32_t>(first), values, count, codes);
  }
#endif
  find_in_step(
      values, count, codes, depth_, 1, (size_t{1} << depth_) - first,
      [this](size_t node, double value, int) { return 2 * node + size_t{tree_[node] <= value}; });
}

}  // namespace leanboost::cpu
