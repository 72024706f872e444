#include "binning/quantiles.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "base/float_rounding.hpp"
#include "binning/precision.hpp"
#include "binning/summary.hpp"

namespace leanboost {
namespace {

void insertion_sort(KeyedWeights items, size_t count) {
  for (size_t i = 1; i < count; ++i) {
    for (size_t at = i; at > 0 && items.keys[at] < items.keys[at - 1]; --at) {
      std::swap(items.keys[at], items.keys[at - 1]);
      if (items.weights != nullptr) std::swap(items.weights[at], items.weights[at - 1]);
    }
  }
}

KeyedWeights from(KeyedWeights items, size_t first) {
  return {items.keys + first, items.weights == nullptr ? nullptr : items.weights + first};
}

// Sorts by the three leading digits that differ among the keys, which for values that were floats
// is every bit. Returns how many low bits it ignored. `items` ends as the array with the result.
int sort_leading_digits(KeyedWeights& items, KeyedWeights& spare, size_t count) {
  constexpr int kDigits = 3;
  constexpr int kWidest = 12;
  uint64_t differing = 0;
  for (size_t i = 0; i < count; ++i) differing |= items.keys[i] ^ items.keys[0];
  if (differing == 0) return 0;
  const int top = static_cast<int>(std::bit_width(differing));
  const int bottom = std::countr_zero(differing);
  const int width = std::min(count < 1024 ? 8 : kWidest, divide_up(top - bottom, kDigits));
  const int ignored = std::max(top - kDigits * width, 0);
  const uint64_t mask = (uint64_t{1} << width) - 1;

  std::array<std::array<uint32_t, 1 << kWidest>, kDigits> places;
  for (auto& digit : places) std::fill_n(digit.begin(), mask + 1, 0);
  for (size_t i = 0; i < count; ++i) {
    uint64_t digits = items.keys[i] >> ignored;
    for (auto& digit : places) ++digit[std::exchange(digits, digits >> width) & mask];
  }
  int shift = ignored;
  for (auto& digit : places) {
    std::exclusive_scan(digit.begin(), digit.begin() + mask + 1, digit.begin(), 0U);
    for (size_t i = 0; i < count; ++i) {
      const uint64_t key = items.keys[i];
      const uint32_t place = digit[key >> shift & mask]++;
      spare.keys[place] = key;
      if (items.weights != nullptr) spare.weights[place] = items.weights[i];
    }
    std::swap(items, spare);
    shift += width;
  }
  return ignored > bottom ? ignored : 0;
}

// Leaves the result in `items`, which may have traded places with `spare`.
void sort(KeyedWeights& items, KeyedWeights& spare, size_t count) {
  if (count <= 24) return insertion_sort(items, count);
  const int ignored = sort_leading_digits(items, spare, count);
  for (size_t begin = 0, end = 1; ignored != 0 && begin < count; begin = end++) {
    while (end < count && (items.keys[end] ^ items.keys[begin]) >> ignored == 0) ++end;
    if (end == begin + 1) continue;
    KeyedWeights run = from(items, begin);
    KeyedWeights other = from(spare, begin);
    sort(run, other, end - begin);
    if (run.keys == items.keys + begin) continue;
    std::copy_n(run.keys, end - begin, other.keys);
    if (run.weights != nullptr) std::copy_n(run.weights, end - begin, other.weights);
  }
}

// Above `lower`, and at most `upper`: near halfway, where values pass from rounding to one float to
// rounding to the next. A value then goes the same way as its float, here and in a library that
// rounds it. Two values that share a float have no such place between them.
double cut_between(double lower, double upper) {
  const auto parts = [&](double cut) { return cut > lower && cut <= upper; };
  const double halfway = lower / 2 + upper / 2;
  const double middle = parts(halfway) ? halfway + 0.0 : upper;
  if (std::abs(middle) > FLT_MAX) return middle;
  const auto nearest = static_cast<float>(middle);
  for (const float above : {nearest, std::nextafter(nearest, INFINITY)}) {
    if (const double cut = least_rounding_to(above); parts(cut)) return cut;
  }
  return middle;
}

// What is left to share out once each heavy value, one that would fill a bin, has its own.
struct Shares {
  uint64_t heavy_from = UINT64_MAX;
  uint64_t heavy_values = 0;
  uint64_t light_weight = 0;
};

Shares set_heavy_values_aside(std::span<const uint64_t> weights, uint32_t bins) {
  Shares shares{.light_weight = std::accumulate(weights.begin(), weights.end(), uint64_t{0})};
  for (;;) {
    // Strictly above the mean share, so that some bin is always left for the light values.
    const uint64_t mean = shares.light_weight / (bins - shares.heavy_values);
    Shares next{.heavy_from = std::min(shares.heavy_from, mean + 1)};
    for (const uint64_t weight : weights) {
      next.heavy_values += weight >= next.heavy_from ? 1 : 0;
      next.light_weight += weight >= next.heavy_from ? 0 : weight;
    }
    if (next.heavy_values == shares.heavy_values) return next;
    shares = next;
  }
}

// Calls cut_before(i) for the first value of each bin after the first. Each bin aims at an equal
// share of the light weight that is left.
template <class CutBefore>
void fill_bins(std::span<const uint64_t> weights, uint32_t bins, const CutBefore& cut_before) {
  Shares left = set_heavy_values_aside(weights, bins);
  const auto is_heavy = [&](size_t at) { return weights[at] >= left.heavy_from; };
  size_t at = 0;
  for (; bins > 1; --bins) {
    const size_t last = weights.size() - (bins - 1);  // leaves a value for each later bin
    const uint64_t light_bins = bins - std::min<uint64_t>(bins, left.heavy_values);
    if (!is_heavy(at)) {
      const double target =
          static_cast<double>(left.light_weight) / static_cast<double>(light_bins);
      uint64_t held = weights[at++];
      while (at < last && !is_heavy(at) &&
             (light_bins == 0 || static_cast<double>(2 * held + weights[at]) <= 2 * target)) {
        held += weights[at++];
      }
      left.light_weight -= held;
      // With no bin to spare, these light values join the heavy one after them.
      if (light_bins != 0 || at == last) {
        cut_before(at);
        continue;
      }
    }
    --left.heavy_values;
    cut_before(++at);
  }
}

// `keys` are the distinct ones among `count`.
Grain grain_of(std::span<const uint64_t> keys, size_t count) {
  constexpr size_t kFewValues = 16;
  if (keys.size() <= kFewValues) return Grain::discrete;
  const auto is_whole = [](uint64_t key) { return key_value(key) == std::floor(key_value(key)); };
  const bool repeats = 20 * keys.size() < 19 * count;
  if (!std::ranges::all_of(keys, is_whole)) return repeats ? Grain::measured : Grain::unique;
  return repeats ? Grain::discrete : Grain::serial;
}

}  // namespace

CutResult choose_cuts(KeyedWeights sample, KeyedWeights spare, size_t count,
                      const CutRequest& request, double* out) {
  sort(sample, spare, count);
  uint64_t* keys = sample.keys;
  uint64_t* weights = spare.keys;
  size_t values = 0;
  uint64_t sampled_weight = 0;
  uint64_t previous = 0;
  for (uint64_t i = 0, run_weight = 0; i < count; ++i) {
    const uint64_t weight = sample.weights == nullptr ? 1 : sample.weights[i];
    const bool repeated = keys[i] == previous;
    previous = keys[i];
    values += repeated ? 0 : 1;
    run_weight = (repeated ? run_weight : 0) + weight;
    keys[values - 1] = previous;
    weights[values - 1] = run_weight;
    sampled_weight += weight;
  }

  size_t zero = std::lower_bound(keys, keys + values, request.zero_key) - keys;
  if (request.zero_weight != 0) {
    std::copy_backward(keys + zero, keys + values, keys + values + 1);
    std::copy_backward(weights + zero, weights + values, weights + values + 1);
    ++values;
    keys[zero] = request.zero_key;
    weights[zero] = request.zero_weight;
    if (sampled_weight != request.other_weight) {
      const double rate =
          static_cast<double>(sampled_weight) / static_cast<double>(request.other_weight);
      weights[zero] = static_cast<uint64_t>(static_cast<double>(request.zero_weight) * rate) + 1;
    }
  }

  CutResult result{.grain = grain_of({keys, values}, count)};
  bool zero_is_merged = false;
  if (DistinctValues distinct{{keys, values}, {weights, values}}; any_share_a_float(distinct)) {
    result.needs_doubles = needs_doubles(distinct, request.exact_bins);
    if (!result.needs_doubles) {
      const auto zero_float = static_cast<float>(key_value(request.zero_key));
      const auto float_of = [](uint64_t key) { return static_cast<float>(key_value(key)); };
      zero_is_merged = std::ranges::count(distinct.keys, zero_float, float_of) > 1;
      merge_by_float(distinct);
      values = distinct.keys.size();
      zero = std::lower_bound(keys, keys + values, request.zero_key) - keys;
    }
  }
  bool cut_below_zero = zero == 0;
  bool cut_above_zero = zero + 1 == values;
  const auto cut_before = [&](size_t at) {
    out[result.cuts++] = cut_between(key_value(keys[at - 1]), key_value(keys[at]));
    cut_below_zero |= at == zero;
    cut_above_zero |= at == zero + 1;
  };
  if (values <= request.exact_bins) {
    for (size_t at = 1; at < values; ++at) cut_before(at);
  } else {
    fill_bins({weights, values}, request.quantile_bins, cut_before);
  }
  result.zero_alone =
      request.zero_weight != 0 && !zero_is_merged && cut_below_zero && cut_above_zero;
  return result;
}

}  // namespace leanboost
