// How binned rows are stored. The layout affects speed and size, never the model.
//
// A feature's code is 0 for a missing value if `has_missing`, and then counts on through its value
// bins or level codes. Dense features live in the columns of groups, stored [group][row][column]
// with no padding. Features of up to 16 codes share a byte column as bit fields. Features that
// mostly hold one code are sparse: a row lists only its other codes.
//
// The rows of a window's groups overlap: each starts one cell after the one before, so a window of
// any width takes a byte a row. Such groups come last (binning/windows.hpp).
#pragma once
#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/portable.hpp"

namespace leanboost {

constexpr uint32_t kGroupColumns = 32;
// Readable bytes after the last group, so that vector loads need no tail case.
constexpr size_t kBinSlack = 64;

enum class Storage : uint8_t {
  constant,  // one code, 0, in every row: stored nowhere
  column,    // a whole column of a group
  packed,    // a bit field of a byte column
  sparse,
};

struct FeatureBins {
  uint32_t codes = 1;  // the missing values' code included
  uint32_t group = 0;
  uint32_t column = 0;       // within the group
  uint32_t first_entry = 0;  // sparse: code c is listed as first_entry + c, ascending by feature
  uint32_t common_code = 0;  // sparse: the code that is not listed
  uint32_t listed_rows = 0;  // sparse: the rows that have another
  uint16_t mask = 0;         // dense: the code is cell >> shift & mask
  uint8_t shift = 0;
  Storage storage = Storage::constant;
  bool has_missing = false;
  bool categorical = false;
};

struct Group {
  uint32_t bytes_before = 0;  // per row, in earlier groups
  uint32_t columns = 0;       // 1 to kGroupColumns
  uint32_t cell_bytes = 1;    // 1 or 2; groups of two-byte cells come first
  uint32_t cell_values = 0;   // every cell of the group is below this
  uint32_t offset = 0;        // of a window's group: its bytes further on, whatever the row count
  bool overlaps = false;

  [[nodiscard]] LB_SHARED uint32_t row_bytes() const { return columns * cell_bytes; }
  [[nodiscard]] LB_SHARED uint32_t stride() const { return overlaps ? cell_bytes : row_bytes(); }
};

struct BinLayout {
  uint64_t rows = 0;
  std::vector<FeatureBins> features;  // one per column of the schema
  std::vector<Group> groups;
  uint32_t dense_row_bytes = 0;  // what one more row adds
  uint32_t overlap_bytes = 0;    // what windows take beyond that
  uint32_t sparse_codes = 0;     // every entry is below this; 0: no feature is sparse
  uint64_t sparse_entries = 0;
  uint32_t longest_sparse_row = 0;  // an upper bound
  // On a cluster the features are laid out for all workers' rows, and FeatureBins::listed_rows
  // counts those. `rows`, `sparse_entries` and these counts are this worker's.
  uint64_t rows_elsewhere = 0;
  std::vector<uint32_t> own_listed;  // per feature; empty in one process
  uint64_t ordered_levels = 0;       // of all ordered features, whose codes are of bins

  [[nodiscard]] uint64_t dense_bytes(uint64_t count) const {
    return count * dense_row_bytes + overlap_bytes;
  }
  // Of the cells with their slack, the entries and the row offsets.
  [[nodiscard]] uint64_t bytes() const;
};

// Rows [first_row, first_row + rows) in one memory space: all of a Dataset, or a copied page.
struct BinView {
  uint64_t first_row = 0;
  uint64_t rows = 0;
  const uint8_t* cells = nullptr;
  // Row r lists entries[offsets[r - first_row] - first_offset] on, ascending. Null with no sparse
  // feature.
  const uint64_t* offsets = nullptr;
  const uint32_t* entries = nullptr;
  uint64_t first_offset = 0;

  [[nodiscard]] LB_SHARED const uint8_t* row_of(const Group& group, uint64_t row) const {
    return cells + rows * group.bytes_before + group.offset + (row - first_row) * group.stride();
  }

  [[nodiscard]] LB_SHARED uint32_t code(const FeatureBins& feature, const Group* groups,
                                        uint64_t row) const {
    if (feature.storage == Storage::constant) return 0;
    if (feature.storage == Storage::sparse) return sparse_code(feature, row);
    const Group& group = groups[feature.group];
    const uint8_t* cell = row_of(group, row) + size_t{feature.column} * group.cell_bytes;
    const uint32_t value = group.cell_bytes == 1 ? cell[0] : cell[0] | uint32_t{cell[1]} << 8;
    return value >> feature.shift & feature.mask;
  }

  [[nodiscard]] LB_SHARED uint32_t sparse_code(const FeatureBins& feature, uint64_t row) const {
    uint64_t low = offsets[row - first_row] - first_offset;
    const uint64_t end = offsets[row - first_row + 1] - first_offset;
    for (uint64_t high = end; low < high;) {
      const uint64_t middle = (low + high) / 2;
      if (entries[middle] < feature.first_entry) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    const bool listed = low < end && entries[low] - feature.first_entry < feature.codes;
    return listed ? entries[low] - feature.first_entry : feature.common_code;
  }
};

}  // namespace leanboost
