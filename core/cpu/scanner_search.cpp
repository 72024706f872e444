#include "cpu/scanner_search.hpp"

#include <algorithm>
#include <bit>

namespace leanboost::cpu {
namespace {

// For any number of cuts. Eight searches run in lock step, so that their loads overlap.
void find_among_many(std::span<const double> cuts, uint32_t first_code, const double* values,
                     size_t count, uint16_t* codes) {
  constexpr size_t kTogether = 8;
  for (size_t i = 0; i < count; i += kTogether) {
    std::array<size_t, kTogether> reached{};  // the cuts known to be at or below each value
    for (size_t step = std::bit_floor(cuts.size()); step > 0; step /= 2) {
      for (size_t k = 0; k < kTogether; ++k) {
        const size_t next = std::min(reached[k] + step, cuts.size());
        reached[k] += (next - reached[k]) & (0 - size_t{cuts[next - 1] <= values[i + k]});
      }
    }
    for (size_t k = 0; k < kTogether; ++k)
      codes[i + k] = static_cast<uint16_t>(is_missing(values[i + k]) ? 0 : reached[k] + first_code);
  }
}

}  // namespace

void BinSearch::prepare(const ChannelBins& channel, const double* all_cuts, Simd simd) {
  channel_ = &channel;
  all_cuts_ = all_cuts;
  simd_ = simd;
  if (channel.cuts <= RankSearch::kMostThresholds)
    search_ = RankSearch({all_cuts + channel.first_cut, channel.cuts}, tree_.data(), keys_.data());
}

void BinSearch::find(const double* values, size_t count, uint16_t* codes) const {
  const ChannelBins channel = *channel_;
  const uint16_t first_code = channel.bins.has_missing ? 1 : 0;
  if (channel.cuts == 0) {
    for (size_t i = 0; i < count; ++i)
      codes[i] = static_cast<uint16_t>(channel.code(values[i], all_cuts_));
    return;
  }
  if (channel.cuts > RankSearch::kMostThresholds)
    return find_among_many({all_cuts_ + channel.first_cut, channel.cuts}, first_code, values, count,
                           codes);
  std::array<uint8_t, kTileRows> ranks;  // NOLINT(*-member-init)
  search_.rank(simd_, tree_.data(), keys_.data(), values, count, 0, ranks.data());
  vectorised(simd_, [=, &ranks] {
    if (first_code == 0) {
      std::copy_n(ranks.begin(), count, codes);
    } else {
      for (size_t i = 0; i < count; ++i) codes[i] = ranks[i] + (is_missing(values[i]) ? 0 : 1);
    }
  });
}

}  // namespace leanboost::cpu
