// Works out target statistics from the training rows' level codes and labels.
//
// The rows are dealt into folds, and a row trains on the statistics of the folds that are not its
// own. A mean is kept as its distance from the mean of those same folds, so where a level says
// nothing, being constant or found in no other fold, it is zero in every fold and cannot tell a
// tree anything about the row's own fold.
#pragma once
#include <span>

#include "target_statistics/shape.hpp"

namespace leanboost {

constexpr uint32_t kFolds = 5;
// In place of a fold, for rows whose labels no statistic has seen.
constexpr uint8_t kNoFold = kFolds;

// Writes each row's fold. A ranking group's rows share one. `keys` is as in RoleView.
void deal_folds(Job& job, const TargetView& training, const uint32_t* keys, uint64_t seed,
                uint8_t* folds);

// One column's statistics as rows see them: [place][fold or kNoFold][statistic].
template <class T>
struct FoldTable {
  T* items;
  uint32_t statistics;

  static uint64_t size(const StatisticColumn& column, uint32_t statistics) {
    return column.places() * (kFolds + 1) * statistics;
  }
  [[nodiscard]] T* of(uint64_t place, uint32_t fold) const {
    return items + (place * (kFolds + 1) + fold) * statistics;
  }
};

// The place in a column's tables that a code of its feature has.
inline uint32_t place_of_code(uint32_t code, const FeatureBins& bins, uint32_t levels) {
  const uint32_t place = bins.has_missing ? code : code + 1;
  return place <= levels ? place : 0;
}

struct SumScratch {
  std::byte* sums = nullptr;  // sum_bytes() for each of...
  uint32_t columns = 1;       // ...this many columns, which are summed in one pass
  uint64_t page_bytes = 0;    // of the bins, read at a time
};

uint64_t sum_bytes(const StatisticShape& shape);

struct SumInputs {
  const Dataset& data;
  TargetView targets;  // with the weights that training uses
  const uint8_t* folds;
  double smoothing;
};

// Fills a table for each of the shape's columns.
void fit_statistics(Job& job, const StatisticShape& shape, const SumInputs& inputs,
                    const SumScratch& scratch, std::span<const FoldTable<float>> tables);

}  // namespace leanboost
