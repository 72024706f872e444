#pragma once
#include <optional>
#include <vector>

#include "binning/dataset.hpp"

namespace leanboost {

// Row numbers from 0.
struct Fold {
  std::vector<uint32_t> test;
  std::vector<uint32_t> train;  // empty: all the others
};

struct FoldOptions {
  uint32_t count = 3;
  bool stratified = false;  // by label
  bool shuffle = true;
  uint64_t seed = 0;
  // Equal values share a fold. Without these, so do the Dataset's own hold-out groups, the rows of
  // a ranking group, and copies of a row.
  std::optional<Column> groups;
};

std::vector<Fold> make_folds(Job& job, const Dataset& dataset, const FoldOptions& options);

}  // namespace leanboost
