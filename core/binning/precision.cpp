#include "binning/precision.hpp"

#include <algorithm>
#include <numeric>

#include "base/float_rounding.hpp"
#include "binning/summary.hpp"

namespace leanboost {
namespace {

constexpr double kRoundingError = 0x1p-48;  // relative, of a few operations on doubles
// Values that are this much nearer to each other than to any other are one value and its errors.
constexpr double kIsolation = 0x1p12;
// Unless they are so many, and most of the column's.
constexpr size_t kMostErrors = 256;
constexpr uint64_t kCrowdedShare = 16;  // one part in so many

float float_of(uint64_t key) { return static_cast<float>(key_value(key)); }

size_t end_of_run(std::span<const uint64_t> keys, size_t begin) {
  size_t end = begin + 1;
  while (end < keys.size() && float_of(keys[end]) == float_of(keys[begin])) ++end;
  return end;
}

uint64_t sum(std::span<const uint64_t> weights) {
  return std::accumulate(weights.begin(), weights.end(), uint64_t{0});
}

bool is_whole(uint64_t key) {
  const double value = key_value(key);
  return value == std::floor(value) && std::abs(value) <= 0x1p53;
}

// Whether the values of a run differ by more than errors of rounding.
bool is_spread(std::span<const uint64_t> keys, size_t begin, size_t end) {
  const double least = key_value(keys[begin]);
  const double greatest = key_value(keys[end - 1]);
  const double size = std::max(-least, greatest);
  if (std::isinf(size)) return true;
  if (greatest - least <= size * kRoundingError) return false;
  if (size >= kLeastSparseFloat || size < FLT_MIN || end - begin == keys.size()) return true;
  if (end - begin > std::max(kMostErrors, keys.size() / 2)) return true;
  const double below = begin > 0 ? least - key_value(keys[begin - 1]) : HUGE_VAL;
  const double above = end < keys.size() ? key_value(keys[end]) - greatest : HUGE_VAL;
  return (greatest - least) * kIsolation > std::min(below, above);
}

}  // namespace

bool any_share_a_float(const DistinctValues& values) {
  return std::ranges::adjacent_find(values.keys, {}, float_of) != values.keys.end();
}

bool needs_doubles(const DistinctValues& values, uint32_t bins) {
  const auto& [keys, weights] = values;
  const uint64_t total = sum(weights);
  const uint64_t fills_a_bin = keys.size() <= bins ? 0 : total / bins;
  uint64_t crowded = 0;
  for (size_t begin = 0, end = 0; begin < keys.size(); begin = end) {
    end = end_of_run(keys, begin);
    const uint64_t weight = sum(weights.subspan(begin, end - begin));
    if (end == begin + 1 || weight < fills_a_bin) continue;
    if (is_whole(keys[begin]) && is_whole(keys[end - 1])) return true;
    crowded += is_spread(keys, begin, end) ? weight : 0;
  }
  return crowded > total / kCrowdedShare;
}

void merge_by_float(DistinctValues& values) {
  auto& [keys, weights] = values;
  size_t kept = 0;
  for (size_t begin = 0, end = 0; begin < keys.size(); begin = end, ++kept) {
    end = end_of_run(keys, begin);
    keys[kept] = keys[begin];
    weights[kept] = sum(weights.subspan(begin, end - begin));
  }
  values = {keys.first(kept), weights.first(kept)};
}

}  // namespace leanboost
