// Splits and trees in terms of one Dataset's codes.
#pragma once
#include <cstdint>
#include <vector>

#include "binning/bins.hpp"

namespace leanboost {

// On a feature with missing values, code 0 follows `missing_left`. Any other code goes left if it
// is below `bound` or, for a categorical feature, among `bound` ascending codes from sets[set].
struct Rule {
  uint32_t feature = 0;
  uint32_t bound = 0;
  uint32_t set = 0;
  bool missing_left = false;
};

LB_SHARED bool goes_left(const Rule& rule, const FeatureBins& feature, const uint16_t* sets,
                         uint32_t code) {
  if (feature.has_missing && code == 0) return rule.missing_left;
  if (!feature.categorical) return code < rule.bound;
  const uint16_t* set = sets + rule.set;
  uint32_t low = 0;
  for (uint32_t high = rule.bound; low < high;) {
    const uint32_t middle = (low + high) / 2;
    if (set[middle] < code) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low < rule.bound && set[low] == code;
}

struct BinNode {
  Rule rule;
  uint32_t left = 0;  // 0 for a leaf; the right child is left + 1
};

// Numbered as the model's Tree is.
struct BinTree {
  std::vector<BinNode> nodes;
  std::vector<uint16_t> sets;
};

}  // namespace leanboost
