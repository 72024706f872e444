// Where each feature's cells lie in a CPU histogram.
#pragma once
#include <cstdint>
#include <vector>

#include "binning/bins.hpp"

namespace leanboost::cpu {

// Cells per byte column. The 8 spare cells keep the same code of each column in other cache sets.
constexpr uint32_t kShortColumn = 64 + 8;
constexpr uint32_t kLongColumn = 256 + 8;
// Vector loads may run this many cells past a feature's last.
constexpr uint32_t kCellSlack = 16;

// A node of up to this many rows may be searched by their ranks (cpu/ranked_rows.hpp).
constexpr uint32_t kMostRankedRows = 128;

struct BlockColumn {
  uint32_t first_feature = 0;  // of the block's
  uint32_t cells = 0;          // that a code can reach
};

// The cells that one task builds and searches: a dense group, or a run of sparse features.
struct Block {
  uint64_t first_cell = 0;
  uint64_t cells = 0;
  uint32_t column_cells = 0;  // 0 for sparse features
  // By column; within a column of bit fields, from the highest field down.
  std::vector<uint32_t> features;
  std::vector<BlockColumn> columns;  // of a dense group, and one more to end its features
  uint32_t rankable = 0;             // a bit for each byte column that is one numeric feature
  uint32_t mean_cells = 0;           // over the columns
};

struct HistogramSize {
  explicit HistogramSize(const BinLayout& layout);

  uint64_t dense_cells = 0;
  uint64_t cells = 0;         // with the sparse ones and the slack
  uint64_t largest_part = 0;  // of the groups, and the sparse cells as one
  uint32_t most_codes = 0;    // of any feature
};

struct HistogramLayout : HistogramSize {
  explicit HistogramLayout(const BinLayout& layout);

  // Where the feature's column starts.
  [[nodiscard]] uint64_t first_cell(const FeatureBins& feature) const {
    if (feature.storage == Storage::sparse) return dense_cells + feature.first_entry;
    const Block& block = blocks[feature.group];
    return block.first_cell + uint64_t{feature.column} * block.column_cells;
  }

  std::vector<Block> blocks;  // the groups in order, then the sparse runs
};

}  // namespace leanboost::cpu
