// What the survey learns about a feature, row by row. Everything is an integer, so the order in
// which threads or kernels add rows changes nothing.
#pragma once
#include <cstdint>

#include "base/hash.hpp"
#include "table/cells.hpp"

namespace leanboost {

constexpr uint64_t kSignBit = uint64_t{1} << 63;

// Ordered as the values are; 0 for a missing one. Trailing zero bits stay zero, which saves
// sorting passes.
LB_SHARED uint64_t value_key(double value) {
  const auto bits = bits_as<uint64_t>(value);
  // Without a comparison, which compilers would turn into a branch on the sign.
  const uint64_t size = bits & ~kSignBit;
  const uint64_t negative = 0 - (bits >> 63);
  const uint64_t is_number = ((0x7FF0000000000000U - size) >> 63) - 1;
  return (kSignBit + ((size ^ negative) - negative)) & is_number;
}

LB_SHARED double key_value(uint64_t key) {
  return bits_as<double>((key & kSignBit) != 0 ? key & ~kSignBit : 0 - key);
}

struct RowWeights {
  const float* weights = nullptr;   // null: all 1
  const uint32_t* ranks = nullptr;  // among rows of positive weight; null: the row's number
  double scale = 1;                 // a power of two that takes the largest weight below 2^31
  uint64_t rows = 0;
  uint64_t total = 0;  // of weight()
  double mean = 1;     // of weight() where it is positive; only for drawing samples

  [[nodiscard]] LB_SHARED uint32_t weight(uint64_t row) const {
    if (weights == nullptr) return 1;
    return weights[row] > 0 ? greater(1U, static_cast<uint32_t>(weights[row] * scale)) : 0;
  }
  // How many times likelier to be drawn a row of this weight is than an average one. Half of a
  // sample follows the weights, and half the rows, so that neither heavy nor light rows go unseen.
  [[nodiscard]] LB_SHARED double odds(uint32_t row_weight) const {
    return (1 + row_weight / mean) / 2;
  }
  // Decides whether the row is in a feature's sample.
  [[nodiscard]] LB_SHARED uint32_t draw(uint64_t row) const {
    constexpr auto kSalt = static_cast<uint32_t>(hash_of(Draw::cut_sample));
    const uint32_t hash =
        row_hash(kSalt, ranks != nullptr ? ranks[row] : static_cast<uint32_t>(row));
    if (weights == nullptr) return hash;
    return static_cast<uint32_t>(lesser<double>(hash / odds(weight(row)), UINT32_MAX));
  }
};

// The keys that count as a feature's zero: that of TableReader::absent, or all of its bin.
struct ZeroKeys {
  uint64_t absent = 0;
  uint64_t low = 0;
  uint64_t high = 0;
};

LB_SHARED uint64_t row_factor(uint64_t row) { return mix64(row + 1) | 1; }

// Zeros add nothing, so a sparse matrix may leave them out. Where zero itself reads as missing,
// that goes for missing cells too, and the survey counts those by subtraction.
struct Summary {
  uint64_t missing_rows = 0;
  uint64_t missing_weight = 0;
  uint64_t other_rows = 0;  // neither zero nor missing
  // Of those, the ones of positive weight.
  uint64_t count = 0;
  uint64_t weight = 0;
  uint64_t least = UINT64_MAX;
  uint64_t greatest = 0;
  uint64_t fingerprint = 0;  // any one changed cell changes it

  // Written with masks so that it vectorises. `factor` is the row's row_factor.
  LB_SHARED void add(uint64_t key, uint64_t row_weight, uint64_t factor, const ZeroKeys& zero) {
    const auto mask = [](bool set) { return 0 - static_cast<uint64_t>(set); };
    const uint64_t non_zero = mask(key - zero.low > zero.high - zero.low);
    const uint64_t missing = mask(key == 0) & non_zero;
    const uint64_t other = non_zero ^ missing;
    const uint64_t counted = mask(row_weight != 0) & other;
    missing_rows -= missing;
    missing_weight += row_weight & missing;
    other_rows -= other;
    count -= counted;
    weight += row_weight & other;
    least = lesser(least, key | ~counted);
    greatest = greater(greatest, key & counted);
    const uint64_t change = key ^ zero.absent;
    fingerprint += (change ^ change >> 32) * factor;
  }

  void add(const Summary& more) {
    missing_rows += more.missing_rows;
    missing_weight += more.missing_weight;
    other_rows += more.other_rows;
    count += more.count;
    weight += more.weight;
    least = lesser(least, more.least);
    greatest = greater(greatest, more.greatest);
    fingerprint += more.fingerprint;
  }
};

// Collects one feature's values, other than zero and missing, from rows of positive weight.
struct Sampler {
  uint64_t zero = 0;  // the key of TableReader::absent
  // The rows whose draw is at most `limit` go to the sample, from place `first` on, in any order.
  uint64_t first = 0;
  uint32_t capacity = 0;
  uint32_t limit = 0;
  // Every row's key goes to a hash set of `set_size` places, which follows the sample's
  // `capacity`, until the set has more than `most_distinct`. No set if set_size is 0.
  uint32_t set_size = 0;  // a power of two
  uint32_t most_distinct = 0;

  // Results.
  uint32_t count = 0;  // if above `capacity`, some were left out
  uint32_t distinct = 0;

  // Without the results, which other threads may be writing.
  [[nodiscard]] LB_SHARED Sampler settings() const {
    return {zero, first, capacity, limit, set_size, most_distinct};
  }
  [[nodiscard]] LB_SHARED bool takes(uint64_t key) const { return key != 0 && key != zero; }
  [[nodiscard]] LB_SHARED uint64_t places() const { return uint64_t{capacity} + set_size; }

  [[nodiscard]] LB_SHARED uint64_t place_in_set(uint64_t key, uint32_t probe) const {
    const uint64_t hash = (key ^ key >> 32) * 0x9E3779B97F4A7C15U >> 40;
    return first + capacity + ((hash + probe) & (set_size - 1));
  }

  // Returns whether the key is new. claim(place) stores the key there if the place holds 0, and
  // returns what it held.
  template <class Claim>
  LB_SHARED bool insert(uint64_t* keys, uint64_t key, const Claim& claim) const {
    for (uint32_t probe = 0; probe < set_size; ++probe) {
      const uint64_t held = claim(keys + place_in_set(key, probe));
      if (held == 0 || held == key) return held == 0;
    }
    return false;
  }
};

// Where Samplers write. The sets' places start as 0.
struct Samples {
  uint64_t* keys = nullptr;
  uint32_t* weights = nullptr;  // beside the keys; null without row weights
  uint64_t places = 0;
};

}  // namespace leanboost
