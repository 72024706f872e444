// The operations on rows and histograms that the grower drives, a batch of nodes at a time.
// Spans and references are host memory; raw pointers are in the job's space.
#pragma once
#include <array>
#include <memory>
#include <span>
#include <vector>

#include "backend/node_rules.hpp"
#include "binning/bin_store.hpp"
#include "memory/arena.hpp"
#include "objectives/leaves.hpp"

namespace leanboost {

struct BinnedShape {
  const BinLayout* layout = nullptr;
  Placement placement = Placement::host;
};

// All that decides an engine's memory. Nothing but `sets` and the rules changes what it computes.
struct EngineShape {
  std::vector<BinnedShape> sets;  // the training set, then the evaluation sets
  int threads = 1;
  uint32_t workspaces = 1;         // trees grown at once
  uint32_t slots = 2;              // histograms held at once; at least 2
  uint32_t batch = 1;              // the most expansions or probes in one call; at most `slots`
  uint64_t max_nodes = 1;          // in one tree
  uint64_t max_set_codes = 0;      // in one tree's sets
  uint32_t max_cat_threshold = 0;  // 0 without categorical features
  bool counts_rows = false;        // SplitRules::min_rows is set
  bool feature_masks = false;      // some node may have one
  bool symmetric = false;          // some tree may be
  // 0: every set is resident where the back end reads it. Otherwise the sets that are not (spilled
  // ones and, for a GPU, any not placed on it) are read in pages of this size.
  uint64_t page_bytes = 0;
  // The bins are kept a second time, by column, which makes partitions and walks faster.
  bool column_copy = false;
  // A CPU grows a tree whose sample has at most this many rows on a compact copy of them.
  uint64_t compact_rows = 0;
};

struct EngineInput {
  std::vector<const BinStore*> sets;
  const float* weights = nullptr;  // of the training rows; null: all 1. Rows of weight 0 sit out.
  const uint32_t* keys = nullptr;  // each row's rank among rows of positive weight; null: its index
  double total_weight = 0;
  std::span<const int8_t> monotones;  // empty, or each feature's monotone constraint
  SplitRules rules;                   // without what each tree's start and scale give
};

// A bit per feature, set where it may be split on. Empty: all may.
using FeatureMask = std::span<const uint32_t>;

inline bool allows(FeatureMask mask, uint32_t feature) {
  return mask.empty() || (mask[feature / 32] >> feature % 32 & 1) != 0;
}

// The codes that go left at a one-hot position.
inline std::vector<uint16_t> one_hot_set(const FeatureBins& feature, uint32_t position) {
  std::vector<uint16_t> set(one_hot_levels(feature, position), static_cast<uint16_t>(position));
  return set;
}

struct TreeStart {
  const Gradient* gradients = nullptr;
  // A row is sampled if row_hash(sample_salt, key) <= sample_limit.
  uint32_t sample_salt = 0;
  uint32_t sample_limit = UINT32_MAX;
  uint32_t rounding_salt = 0;
  FeatureMask features;  // holds every node's mask; other features' histograms may be left out
  // These two are the same for all trees that begin together.
  bool symmetric = false;
  uint32_t random_thresholds = 0;
  bool drawn = false;  // rows whose gradients are is_undrawn() sit out
};

struct TreeRoot {
  GradientRange range;  // the grower throws if it is not finite
  GradientScale scale;
  Sum total;  // in the tree's own width
  uint32_t rows = 0;
  uint64_t rows_elsewhere = 0;  // on a cluster, where the other members cover all workers' rows

  [[nodiscard]] uint64_t all_rows() const { return rows + rows_elsewhere; }
};

// Part of a workspace's row order. The root is {0, TreeRoot::rows, TreeRoot::rows_elsewhere}.
struct Rows {
  uint32_t begin = 0;
  uint32_t count = 0;
  uint64_t elsewhere = 0;  // the node's rows on the other workers of a cluster

  [[nodiscard]] uint64_t all() const { return count + elsewhere; }
};

constexpr uint32_t kNoSlot = UINT32_MAX;

struct Child {
  Sum total;
  Bounds bounds;
  FeatureMask features;
  bool search = false;

  // Set by the engine.
  Rows rows;
  uint32_t slot =
      kNoSlot;  // which of the expansion's slots holds its histogram, if it was searched
  Split best;
  std::vector<uint16_t> levels;  // for a categorical `best`, the codes that go left, in any order
};

// A node to split, and its children to search. The engine partitions the rows, left ones first.
// If the parent's histogram is held, it builds the child with fewer rows into slots[1] and
// subtracts that from slots[0]; otherwise it builds each searched child into one of the two.
// On a cluster the histograms are summed over the workers between building and searching.
struct Expansion {
  uint32_t workspace = 0;
  Rows rows;
  bool is_root = false;  // no split: children[0] has all the rows, and only slots[0] is given
  Rule rule;             // its `set` is 0
  std::span<const uint16_t> set;
  std::array<uint32_t, 2> slots{kNoSlot, kNoSlot};
  bool parent_held = false;  // in slots[0]
  std::array<Child, 2> children;

  // Sets the children's rows, given how many go left on this worker and on all.
  void part(uint32_t lefts, uint64_t all_lefts) {
    children[0].rows = {rows.begin, lefts, all_lefts - lefts};
    children[1].rows = {rows.begin + lefts, rows.count - lefts,
                        rows.elsewhere - (all_lefts - lefts)};
  }
};

// Rows that were not partitioned further. All end in `leaf` or, if that node of the finished tree
// is a split, in its two children, which are leaves.
struct Segment {
  Rows rows;
  uint32_t leaf = 0;
};

struct FinishedTree {
  BinTree tree;
  std::vector<Segment> segments;  // they cover the sampled rows, unless begin_layers() was used

  // Set by the engine.
  std::vector<Sum> sums;  // per node: a leaf's wide g and h over its sampled rows
  const uint32_t* leaves =
      nullptr;  // see objectives/leaves.hpp; valid until the workspace is next used
};

struct Probe {
  Rows rows;
  Rule rule;  // its `set` is 0
  std::span<const uint16_t> set;
  Sum left;  // set by the engine
};

constexpr uint32_t kMostJointWorkspaces = 4;

// The top layers of trees, for an engine to grow without the grower. A node has a layer and a
// position there; its children have twice that position, and the next. A node that sits a layer of
// a symmetric tree out goes on in its left child's place.
struct LayerPlan {
  uint32_t layers = 0;    // whose nodes are searched
  bool finishes = false;  // the trees end with the children of the last of them
  double gamma = 0;
  Bounds bounds;  // of the roots
  // Empty, or each tree's feature masks end to end: one for each layer, or for each place_of().
  std::vector<uint32_t> masks;
  bool mask_per_node = false;
  bool joint = false;  // the workspaces grow one tree, as in grow/joint.cpp
};

// What expand() would have set for a node of those layers.
struct LayerNode {
  Child child;
  Sum left;  // what the split that it takes sends left, which in a joint tree may be another's
};

LB_SHARED constexpr uint32_t place_of(uint32_t layer, uint32_t position) {
  return (1U << layer) - 1 + position;
}

// On a cluster, begin() and expand() are collective. What finish() and probe() sum is one worker's.
class TreeEngine {
 public:
  virtual ~TreeEngine() = default;

  // Starts tree i in workspace i: samples its rows, then scales and rounds its gradients.
  virtual void begin(std::span<const TreeStart> starts, std::span<TreeRoot> roots) = 0;
  virtual void expand(std::span<Expansion> expansions) = 0;
  // Ends tree i in workspace i: finds every training row's leaf, sampled or not.
  virtual void finish(std::span<FinishedTree> trees) = 0;

  // An engine that pays for each call offers to grow this many layers of so many trees in one.
  [[nodiscard]] virtual uint32_t most_layers(uint32_t /*trees*/) const { return 0; }
  // As begin(), then grows the layers. It uses every slot, and is not for a cluster.
  virtual void begin_layers(std::span<const TreeStart> /*starts*/, std::span<TreeRoot> /*roots*/,
                            const LayerPlan& /*plan*/) {}
  // Valid until the next other call.
  [[nodiscard]] virtual LayerNode layer_answer(uint32_t /*workspace*/, uint32_t /*layer*/,
                                               uint32_t /*position*/) const {
    return {};
  }

  // Symmetric trees, which have one workspace. In place of searching a child, expand() adds
  // vote_for() to a table of doubles with an entry per feature, position and side for missing
  // values, child by child in the order given. Categorical positions are all one-hot. elect()
  // returns the best entry above zero, with the votes as its score, and clears the table.
  virtual Split elect() = 0;

  // Sums the rows of each probe that its rule sends left.
  virtual void probe(uint32_t workspace, std::span<Probe> probes) = 0;

  // The leaf of each row of a set, in a tree written in that set's codes. Valid until the next
  // call of locate() or begin(). For the training set it ends the use of workspace 0.
  virtual const uint32_t* locate(size_t set, const BinTree& tree) = 0;
};

}  // namespace leanboost
