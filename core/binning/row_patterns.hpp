// A row's pattern is its bins. These find the rows that share one.
#pragma once
#include <algorithm>
#include <map>
#include <vector>

#include "binning/dataset.hpp"

namespace leanboost {

constexpr size_t kMostLabels = 32;  // a pattern with more is no set of copies, and is not followed

// The columns that rows are compared by: all but those of some grains, which may be ids.
struct ComparedColumns {
  std::vector<Grain> left_out;
  bool measured = false;
  uint32_t varied = 0;  // with more than two values
  uint32_t fine = 0;
  double possible_patterns = 1;
  uint32_t longest_run =
      0;  // the most values of a column that has levels or even steps, as days do

  ComparedColumns(const Dataset& data, std::vector<Grain> ids);

  [[nodiscard]] bool leaves_out(Grain grain) const {
    return std::ranges::count(left_out, grain) > 0;
  }
};

// Leaves each row's pattern in `keys`: a hash of its codes, which the layout does not change.
void hash_codes(Job& job, const Dataset& data, const ComparedColumns& columns, uint32_t* keys);

uint32_t hash_labels(const TargetView& targets, uint64_t row);

// All the rows of some patterns, counted by pattern and label.
using PatternSample = std::map<uint32_t, std::map<uint32_t, uint64_t>>;

// Takes that share of the patterns. On a cluster it is collective.
PatternSample sample_patterns(const Job& job, const TargetView& targets, const uint32_t* keys,
                              double share);

}  // namespace leanboost
