#pragma once
#include "target_statistics/folds.hpp"
#include "target_statistics/shape.hpp"

namespace leanboost {

// A level needs this many rows to be itself. One row alone is what an unseen level is like.
constexpr int kLeastRows = 2;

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

}  // namespace leanboost
