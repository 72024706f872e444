// Works out target statistics from the training rows' level codes and labels.
//
// The rows are dealt into folds, and a row trains on the statistics of the folds that are not its
// own or, under has_time, of those before it. A mean is kept as its distance from the mean of those
// same folds, so where a level says nothing, being constant or found in no other fold, it is zero
// in every fold and cannot tell a tree anything about the row's own fold.
#pragma once
#include <span>

#include "target_statistics/fold_table.hpp"
#include "target_statistics/signals.hpp"

namespace leanboost {

struct SumScratch {
  std::byte* sums = nullptr;  // sum_bytes() for each of...
  uint32_t columns = 1;       // ...this many columns, which are summed in one pass...
  uint64_t places = 0;        // ...over this many of their places
  uint64_t page_bytes = 0;    // of the bins, read at a time
};

uint64_t sum_bytes(const StatisticShape& shape, uint64_t places);

struct SumInputs {
  const Dataset& data;
  TargetView targets;  // with the weights that training uses
  const RowFold* folds;
  double smoothing;
  bool has_time = false;
  Offsets offsets{};
  const Statistics* kept = nullptr;  // the tables of a model to go on from
};

// Fills a table for each of the shape's columns, and returns for each whether some of its rows are
// to train as unknown (RowFold::hides).
std::vector<bool> fit_statistics(Job& job, const StatisticShape& shape, const SumInputs& inputs,
                                 const SumScratch& scratch,
                                 std::span<const FoldTable<float>> tables);

}  // namespace leanboost
