// The folds of cross-validation, and the checks on those that the caller lists.
#pragma once
#include <optional>
#include <vector>

#include "binning/dataset.hpp"
#include "prepare/row_split.hpp"

namespace leanboost {

struct FoldOptions {
  uint32_t count = 3;
  std::optional<bool> stratified;  // unset: if `has_classes`, and rows are dealt one by one
  bool has_classes = false;
  bool shuffle = true;
  uint64_t seed = 0;
  bool has_time = false;  // each fold then trains on all the rows before its own
  // Equal values share a fold. Without these, so do the Dataset's own hold-out groups, the rows of
  // a ranking group, and copies of a row.
  std::optional<Column> groups;
};

// Its scratch is counted in the job's budget, and the result is not.
std::vector<Fold> make_folds(Job& job, const Dataset& dataset, const FoldOptions& options);

// Throws InvalidArgument if a fold names no row or no such row, or breaks the order of time or a
// group. It reads `has_time` and `groups` of the options.
void check_folds(Job& job, const Targets& targets, std::span<const Fold> folds,
                 const FoldOptions& options);

// In order, unless the fold lists them. Without a fold, all rows.
void for_each_training_row(const Fold* fold, uint64_t rows, FunctionRef<void(uint64_t)> visit);

}  // namespace leanboost
