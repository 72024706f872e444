// All randomness is a hash of what it is for, so it cannot depend on who computes it, or when.
#pragma once
#include <cstdint>

#include "base/portable.hpp"

namespace leanboost {

LB_SHARED constexpr uint32_t mix32(uint32_t z) {
  z = (z ^ (z >> 16)) * 0x7FEB352DU;
  z = (z ^ (z >> 15)) * 0x846CA68BU;
  return z ^ (z >> 16);
}

LB_SHARED constexpr uint64_t mix64(uint64_t z) {
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL;
  return z ^ (z >> 31);
}

// Keeps draws for different ends apart. The values are part of what a seed means.
enum class Draw : uint64_t {
  cut_sample = 1,
  row_sample,
  rounding,
  tree_features,
  layer_features,
  node_features,
  dropout,
  folds,
  ranking_pairs,
  statistic_folds,
  sketch,
};

template <class... Parts>
LB_SHARED constexpr uint64_t hash_of(Parts... parts) {
  uint64_t hash = 0;
  ((hash = mix64(hash + 0x9E3779B97F4A7C15ULL + static_cast<uint64_t>(parts))), ...);
  return hash;
}

// 32 random bits for one row, cheap enough for vector code. `salt` comes from hash_of.
LB_SHARED constexpr uint32_t row_hash(uint32_t salt, uint32_t row_key) {
  return mix32(row_key * 0x9E3779B9U + salt);
}

// In [0, 1).
LB_SHARED constexpr double uniform(uint64_t hash) {
  return static_cast<double>(hash >> 11) * 0x1p-53;
}

}  // namespace leanboost
