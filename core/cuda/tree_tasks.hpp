// What the tree engine tells its kernels, and what they answer. Pointers are device memory.
#pragma once
#include <bit>

#include "backend/screen.hpp"
#include "backend/tree_engine.hpp"

namespace leanboost::cuda {

// Rows that one block partitions at a time.
constexpr uint32_t kTileRows = 2048;
constexpr uint32_t kSparseTileFeatures = 32;
// A tile can be searched by several blocks, each with some strips: runs of so many of a group's
// columns, whose cells of one value fill a sector, or of so many sparse features.
constexpr uint32_t kStripWidth = 4;
constexpr uint32_t kStrips = kGroupColumns / kStripWidth;
static_assert(kSparseTileFeatures == kGroupColumns);

// A run of a histogram's cells and the features that lie there: a group, stored [value][column],
// or some sparse features, stored by entry. A slot has a plane of such cells for the gradient, one
// for the hessian and, if rows are counted, one for those: see cuda/slot_cells.cuh.
struct Tile {
  uint64_t first_cell = 0;
  uint32_t cells = 0;
  uint32_t first_member = 0;
  uint32_t members = 0;
  Group group;                                         // no columns for sparse features
  std::array<uint16_t, kStrips + 1> members_before{};  // each strip; they are in order of column
  bool has_fields = false;                             // some features share a column
};

// What stays the same for all trees.
struct TreeTables {
  const float* weights = nullptr;
  const uint32_t* keys = nullptr;
  const FeatureBins* features = nullptr;
  const int8_t* monotones = nullptr;  // null: none
  const Tile* tiles = nullptr;        // the groups first, in order
  const uint32_t* members = nullptr;
  uint32_t tile_count = 0;
  uint32_t planes = 2;
  uint64_t plane_cells = 0;
  uint64_t first_sparse_cell = 0;
  // Null, or the dense cells again, stored [byte][row].
  const uint8_t* columns = nullptr;
  // One launch sees all of a node's rows, as they are neither in pages nor spread over a cluster.
  bool sees_all_rows = false;
  // Symmetric trees: two votes per code, from votes[2 * first_votes[feature]].
  const uint64_t* first_votes = nullptr;
  double* votes = nullptr;
  uint64_t vote_count = 0;

  [[nodiscard]] LB_SHARED bool counts_rows() const { return planes == 3; }
  [[nodiscard]] LB_SHARED float weight(uint32_t row) const {
    return weights == nullptr ? 1.0F : weights[row];
  }
  [[nodiscard]] LB_SHARED uint32_t key(uint32_t row) const {
    return keys == nullptr ? row : keys[row];
  }
};

// One tree's gradients. No rounded copy is kept, which saves 4 to 16 bytes a row.
struct Workspace {
  const Gradient* gradients = nullptr;
  const uint8_t* active = nullptr;  // per tile, whether the tree may use it; null: all
  GradientScale scale;
  uint32_t sample_salt = 0;
  uint32_t sample_limit = 0;
  uint32_t rounding_salt = 0;
  bool drawn = false;
  // If rows are counted and every one has this narrow hessian, a sum of hessians gives its count.
  uint32_t equal_hessian = 0;

  // Whether a node of so many rows keeps each cell's two sums in one word.
  [[nodiscard]] LB_SHARED bool pairs(const TreeTables& tables, uint32_t rows) const {
    return tables.sees_all_rows && scale.narrow && rows <= kNarrowRows;
  }
  [[nodiscard]] LB_SHARED bool uses(uint32_t tile) const {
    return active == nullptr || active[tile] != 0;
  }
  [[nodiscard]] LB_SHARED bool samples(const TreeTables& tables, uint32_t row) const {
    if (drawn && is_undrawn(gradients[row])) return false;
    return tables.weight(row) > 0 && row_hash(sample_salt, tables.key(row)) <= sample_limit;
  }
  [[nodiscard]] LB_SHARED uint32_t packed(const TreeTables& tables, uint32_t row) const {
    return scale.pack(gradients[row], tables.weight(row), row_hash(rounding_salt, tables.key(row)));
  }
  [[nodiscard]] LB_SHARED Sum wide(const TreeTables& tables, uint32_t row) const {
    return Widener(scale)(gradients[row], tables.weight(row));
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

  // Once its sums cover all workers' rows. It leaves out the counts of rows.
  [[nodiscard]] LB_SHARED TreeRoot root(double total_weight, bool counts_rows) const {
    TreeRoot found{std::bit_cast<GradientRange>(range)};
    found.scale = GradientScale(found.range, total_weight);
    found.scale.choose_width({sampled, starved});
    found.total = found.scale.narrow ? narrow_total : wide_total;
    if (!counts_rows) found.total.rows = 0;
    return found;
  }

  // Completes the workspace. No hessian is rounded to more than the largest is rounded up to, so
  // their sum tells whether all are that.
  LB_SHARED void take_scale(const TreeRoot& found) {
    workspace.scale = found.scale;
    if (!found.scale.narrow || !found.range.is_finite()) return;
    const auto most = static_cast<uint32_t>(::ceilf(found.range.weighted_h * found.scale.narrow_h));
    workspace.equal_hessian = found.total.h == found.total.rows * most ? most : 0;
  }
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

LB_SHARED bool is_dense(const FeatureBins& feature) {
  return feature.storage == Storage::column || feature.storage == Storage::packed;
}

// `group` is the feature's, if it is dense.
LB_SHARED FullRule full_rule(const Rule& rule, FeatureBins feature, const Group& group) {
  feature.group = 0;
  return {rule, feature, group};
}

LB_SHARED bool fits_step(const FeatureBins& feature, const Group& group) {
  return is_dense(feature) && !feature.categorical && group.cell_bytes == 1 &&
         group.offset + feature.column <= UINT8_MAX;
}

// Without `left`, and without the rule where that does not fit.
LB_SHARED Step step_for(const FullRule& rule) {
  const FeatureBins& feature = rule.feature;
  if (!fits_step(feature, rule.group)) return {};
  const uint32_t first = feature.has_missing && !rule.rule.missing_left ? 1 : 0;
  const uint32_t end = greater(lesser(rule.rule.bound, 256U), feature.has_missing ? 1U : 0U);
  return {.place = rule.group.bytes_before,
          .stride = static_cast<uint8_t>(rule.group.stride()),
          .column = static_cast<uint8_t>(rule.group.offset + feature.column),
          .shift = feature.shift,
          .mask = static_cast<uint8_t>(feature.mask),
          .first_code = static_cast<uint16_t>(first),
          .codes = static_cast<uint16_t>(end - first)};
}

enum Side : uint32_t { kLeft, kRight, kWhole };

// Part of a workspace's row order.
struct NodeRows {
  uint32_t* rows = nullptr;
  uint32_t* other = nullptr;  // the same range of the workspace's other order, which is free
  uint32_t begin = 0;
  uint32_t count = 0;
};

// The rows of a node, to partition or to probe.
struct NodeTask {
  Step step;
  FullRule rule;
  NodeRows own;
  // Block first_tile + i of a launch takes the node's tile i. The nodes' ranges must not overlap.
  uint32_t first_tile = 0;
  bool has_rule = false;

  Moved moved = 0;

  // Once all pages are partitioned. If the node is not split, its children are empty
  // and lie at its two ends.
  [[nodiscard]] LB_SHARED NodeRows rows_of(Side side) const {
    if (side == kWhole) return own;
    const uint32_t before = side == kRight ? own.count - moved_to(moved, kRight) : 0;
    return {own.other + before, own.rows + before, own.begin + before, moved_to(moved, side)};
  }
};

// A histogram to build. The device sets the members from `paired` on, for each page.
struct BuildTask {
  Workspace workspace;
  int64_t* cells = nullptr;
  const NodeTask* node = nullptr;
  Side side = kWhole;
  bool takes_smaller = false;  // the device sets `side` to the child with fewer rows
  bool idle = false;           // the cells are to stay as they are

  bool paired = false;    // see Workspace::pairs
  bool unshared = false;  // one block takes all its rows of a group, and stores the cells
  uint32_t rows_done = 0;
  uint32_t count = 0;
  const uint32_t* rows = nullptr;
  uint32_t* rounded = nullptr;  // room for their packed gradients, in the other order
  uint64_t work_before = 0;
  uint64_t work_through = 0;
};

struct SearchTask {
  ScreenTerms screen;  // with the node's total
  Bounds bounds;
  SplitRules rules;
  const uint32_t* mask = nullptr;
  const BuildTask* build = nullptr;  // of this child or, given `parent`, perhaps of its sibling
  int64_t* parent = nullptr;
  Side side = kWhole;
  bool idle = false;  // there is nothing to search

  Split best;

  LB_SHARED void describe(Sum node_total, Bounds node_bounds, const SplitRules& tree_rules) {
    screen = ScreenTerms(tree_rules, node_total, ScreenTerms::kWideScale);
    bounds = node_bounds;
    rules = tree_rules;
  }
  [[nodiscard]] LB_SHARED const Sum& total() const { return screen.total; }
  [[nodiscard]] LB_SHARED bool subtracts() const {
    return parent != nullptr && build->side != side;
  }
  [[nodiscard]] LB_SHARED int64_t* cells() const { return subtracts() ? parent : build->cells; }
  [[nodiscard]] LB_SHARED bool allows(uint32_t feature) const {
    return mask == nullptr || (mask[feature / 32] >> feature % 32 & 1) != 0;
  }
};

// What the device found for a node of the layers that it grows by itself.
struct LayerAnswer {
  Split best;
  Sum left;  // as in LayerNode
  uint32_t begin;
  uint32_t count;
  uint32_t slot;
  bool is_split;
};

// A tree to send rows down.
struct WalkTask {
  Workspace workspace;
  const Step* steps = nullptr;
  const FullRule* rules = nullptr;
  const uint16_t* sets = nullptr;
  uint32_t* leaves = nullptr;
  // g and h per node. If it is null the rows are only located, and `workspace` is not used.
  int64_t* sums = nullptr;
  uint32_t nodes = 0;
};

}  // namespace leanboost::cuda
