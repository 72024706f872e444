// What the tree engine tells its kernels, and what they answer. Pointers are device memory.
#pragma once
#include "backend/tree_engine.hpp"

namespace leanboost::cuda {

// Rows that one block partitions at a time.
constexpr uint32_t kTileRows = 2048;
constexpr uint32_t kSparseTileFeatures = 32;

// A run of a histogram's cells and the features that lie there: a group, stored [value][column],
// or some sparse features, stored by entry. A slot has a plane of such cells for the gradient, one
// for the hessian and, if rows are counted, one for those.
struct Tile {
  uint64_t first_cell = 0;
  uint32_t cells = 0;
  uint32_t first_member = 0;
  uint32_t members = 0;
  Group group;  // no columns for sparse features
};

// What stays the same for all trees.
struct TreeTables {
  const float* weights = nullptr;
  const uint32_t* keys = nullptr;
  const FeatureBins* features = nullptr;
  const int8_t* trends = nullptr;  // null: none
  const Tile* tiles = nullptr;     // the groups first, in order
  const uint32_t* members = nullptr;
  uint32_t tile_count = 0;
  uint32_t planes = 2;
  uint64_t plane_cells = 0;
  uint64_t first_sparse_cell = 0;
  // Symmetric trees: two votes per code, from votes[2 * first_votes[feature]].
  const uint64_t* first_votes = nullptr;
  double* votes = nullptr;

  [[nodiscard]] LB_SHARED bool counts_rows() const { return planes == 3; }
  [[nodiscard]] LB_SHARED float weight(uint32_t row) const {
    return weights == nullptr ? 1.0F : weights[row];
  }
  [[nodiscard]] LB_SHARED uint32_t key(uint32_t row) const {
    return keys == nullptr ? row : keys[row];
  }
};

// One tree's gradients. They are rounded whenever they are read, which saves 4 to 16 bytes a row.
struct Workspace {
  const Gradient* gradients = nullptr;
  const uint8_t* active = nullptr;  // per tile, whether the tree may use it; null: all
  GradientScale scale;
  uint32_t sample_salt = 0;
  uint32_t sample_limit = 0;
  uint32_t rounding_salt = 0;

  [[nodiscard]] LB_SHARED bool uses(uint32_t tile) const {
    return active == nullptr || active[tile] != 0;
  }
  [[nodiscard]] LB_SHARED bool samples(const TreeTables& tables, uint32_t row) const {
    return tables.weight(row) > 0 && row_hash(sample_salt, tables.key(row)) <= sample_limit;
  }
  [[nodiscard]] LB_SHARED uint32_t packed(const TreeTables& tables, uint32_t row) const {
    return scale.pack(gradients[row], tables.weight(row), row_hash(rounding_salt, tables.key(row)));
  }
  [[nodiscard]] LB_SHARED Sum wide(const TreeTables& tables, uint32_t row) const {
    return scale.widen(gradients[row], tables.weight(row));
  }
};

// Rows sent left in the lower half and right in the upper, so that one atomic add claims both.
using Moved = uint64_t;
LB_SHARED uint32_t moved_to(Moved moved, uint32_t side) {
  return static_cast<uint32_t>(moved >> (32 * side));
}

struct StartTask {
  Workspace workspace;
  uint32_t* order = nullptr;

  std::array<uint32_t, 4> range{};  // the bits of a GradientRange
  Moved sampled = 0;
  uint64_t starved = 0;
  Sum narrow_total;
  Sum wide_total;
};

// Any rule, with all that reading its feature takes. The feature's group is number 0.
struct FullRule {
  Rule rule;
  FeatureBins feature;
  Group group;

  [[nodiscard]] LB_SHARED bool goes_left(const BinView& bins, const uint16_t* sets,
                                         uint64_t row) const {
    return leanboost::goes_left(rule, feature, sets, bins.code(feature, &group, row));
  }
};

// A node in one 16-byte load. It holds the usual rule, a range of codes in a byte cell, itself.
struct alignas(16) Step {
  uint32_t left = 0;   // as in BinNode
  uint32_t place = 0;  // Group::bytes_before, or else the number of the node's FullRule
  uint8_t stride = 0;
  uint8_t column = 0;  // with Group::offset
  uint8_t shift = 0;
  uint8_t mask = 0;
  uint16_t first_code = 0;
  uint16_t codes = 0;

  [[nodiscard]] LB_SHARED bool holds_rule() const { return stride != 0; }
  [[nodiscard]] LB_SHARED uint32_t cell(const BinView& bins, uint64_t row) const {
    return bins.cells[bins.rows * place + (row - bins.first_row) * stride + column];
  }
  [[nodiscard]] LB_SHARED bool goes_left(uint32_t cell) const {
    return (cell >> shift & mask) - first_code < codes;
  }
};

// The rows of a node to partition or to probe.
struct NodeTask {
  Step step;
  FullRule rule;
  const uint32_t* rows = nullptr;
  uint32_t* parted = nullptr;  // the same range of the workspace's other row order
  uint32_t count = 0;
  uint32_t tiles_through = 0;  // of kTileRows, in this node and those before it

  Moved moved = 0;
};

enum Side : uint32_t { kLeft, kRight, kSmaller, kWhole };

// A histogram to build. Its last four members describe the current page.
struct BuildTask {
  Workspace workspace;
  int64_t* cells = nullptr;
  const NodeTask* node = nullptr;
  Side side = kWhole;  // the device turns kSmaller into left or right

  uint32_t rows_done = 0;
  uint32_t count = 0;
  const uint32_t* rows = nullptr;
  uint64_t work_before = 0;
  uint64_t work_through = 0;
};

struct SearchTask {
  Sum total;
  Bounds bounds;
  double g_unit = 1;
  double h_unit = 1;
  const uint32_t* mask = nullptr;
  const BuildTask* build = nullptr;  // of this child or, given `parent`, perhaps of its sibling
  int64_t* parent = nullptr;
  Side side = kWhole;

  Split best;

  [[nodiscard]] LB_SHARED bool subtracts() const {
    return parent != nullptr && build->side != side;
  }
};

// A tree to send rows down.
struct WalkTask {
  Workspace workspace;
  const Step* steps = nullptr;
  const FullRule* rules = nullptr;
  const uint16_t* sets = nullptr;
  uint32_t* leaves = nullptr;
  int64_t* sums =
      nullptr;  // g and h per node; null: the rows are only located, and `workspace` unused
  uint32_t nodes = 0;
};

}  // namespace leanboost::cuda
