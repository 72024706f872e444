// Comparison sorts spend their time on branches that cannot be foreseen. So the levels are first
// dealt into buckets of equal width, and only the buckets at the two ends are then sorted.
#include "cpu/level_order.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "backend/split.hpp"

namespace leanboost::cpu {
namespace {

// For a run that is nearly in order, unless some bucket is crowded.
void finish_sorting(Level* begin, Level* end, bool crowded) {
  const auto before = [](Level a, Level b) { return level_before(a.key, a.code, b.key, b.code); };
  if (crowded) return std::sort(begin, end, before);
  for (Level* at = begin; at < end; ++at) {
    const Level moved = *at;
    Level* to = at;
    for (; to > begin && moved.key < to[-1].key; --to) *to = to[-1];
    *to = moved;
  }
}

}  // namespace

std::span<const Level> order_ends(std::span<const Level> levels, size_t each, Level* room) {
  constexpr size_t kMostBuckets = 1024;
  constexpr uint32_t kCrowd = 48;
  if (levels.empty()) return {};
  double low = levels[0].key;
  double high = low;
  for (const Level& level : levels) {
    low = lesser(low, level.key);
    high = greater(high, level.key);
  }
  const size_t buckets = std::min(kMostBuckets, 2 * levels.size());
  const double width = high - low;
  const double scale =
      width > 1e-300 && width < 1e300 ? static_cast<double>(buckets - 1) / width : 0;
  const auto bucket_of = [=](const Level& level) {
    return scale == 0 ? 0 : static_cast<int32_t>((level.key - low) * scale);
  };
  std::array<uint32_t, kMostBuckets> ends;  // NOLINT(*-member-init)
  std::fill_n(ends.begin(), buckets, 0);
  for (const Level& level : levels) ++ends[bucket_of(level)];
  for (uint32_t bucket = 0, before = 0; bucket < buckets; ++bucket) {
    before += std::exchange(ends[bucket], before);
  }
  for (const Level& level : levels) room[ends[bucket_of(level)]++] = level;

  const auto sort_buckets = [&](size_t first, size_t last) {
    const uint32_t begin = first == 0 ? 0 : ends[first - 1];
    uint32_t fullest = ends[first] - begin;
    for (size_t at = first + 1; at <= last; ++at)
      fullest = greater(fullest, ends[at] - ends[at - 1]);
    finish_sorting(room + begin, room + ends[last], fullest > kCrowd);
  };
  const auto holding = [&](size_t place) {
    return static_cast<size_t>(std::upper_bound(ends.data(), ends.data() + buckets, place) -
                               ends.data());
  };
  each = std::min(each, levels.size());
  const size_t early = holding(each - 1);
  const size_t late = std::max(early + 1, holding(levels.size() - each));
  sort_buckets(0, early);
  if (late < buckets) sort_buckets(late, buckets - 1);
  return {room, levels.size()};
}

}  // namespace leanboost::cpu
