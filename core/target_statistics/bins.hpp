// Copies a set's bins, with the codes of statistics in place of those of levels.
#pragma once
#include "target_statistics/fold_table.hpp"

namespace leanboost {

struct CopyScratch {
  uint64_t page_bytes = 0;  // of the source, read at a time
  uint64_t rows = 0;        // written at a time
  uint8_t* cells = nullptr;
  uint64_t* offsets = nullptr;  // rows + 1
  uint32_t* entries = nullptr;  // as many as a page of the source can have
};

struct StatisticCodes {
  const StatisticShape& shape;
  std::span<const FoldTable<uint8_t>> tables;  // by column
  const RowFold* folds;                        // by row; null: all are kNoFold
  const Statistics& statistics;
  const std::vector<bool>& hides;  // by column: whether some rows train as unknown
};

// Fills `derived.bins`, which are laid out as derive_layout() says. The source is on the host.
void copy_with_statistics(Job& job, const Dataset& source, const StatisticCodes& codes,
                          const CopyScratch& scratch, Dataset& derived);

}  // namespace leanboost
