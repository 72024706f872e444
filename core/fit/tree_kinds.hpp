// The kinds of tree that automatic settings choose among.
#pragma once
#include <optional>
#include <vector>

#include "fit/data_facts.hpp"

namespace leanboost {

// Other kinds of tree that the trials may choose.
struct Rivals {
  // The target_statistics that leaves more columns to sets of levels, and the share of the gain
  // that it must win by.
  std::optional<uint32_t> for_sets;
  double lead_of_sets = 0;
  std::optional<uint32_t> for_large_sets;  // a higher one still
  std::optional<uint32_t> for_statistics;  // a lower one, under holdout_groups
  std::optional<Params> smooth;            // shallow, with random thresholds
  std::optional<Params> for_few_signals;   // among many columns
  std::vector<Params> for_little_noise;
  std::vector<Params> for_detail;  // where the smooth one loses clearly
  bool may_halve_depth = false;    // of one that has won
  bool may_smooth_less = false;    // some column has target statistics
};

struct TreeKinds {
  Params first;
  Rivals rivals;
};

// Each lies over the usual parameters and under the caller's. `vectors`: they have vector leaves.
TreeKinds tree_kinds(const Params& usual, const Params& given, const DataFacts& facts,
                     bool vectors);

}  // namespace leanboost
