// A tree while it grows: its nodes in the order they were made, speculative ones included.
#pragma once
#include <deque>
#include <vector>

#include "backend/node_rules.hpp"
#include "backend/tree_engine.hpp"
#include "binning/dataset.hpp"
#include "grow/constraints.hpp"
#include "grow/feature_sampler.hpp"

namespace leanboost {

struct GrowingNode {
  uint32_t workspace = 0;
  uint32_t index = 0;
  uint32_t parent = 0;
  uint32_t left = 0;  // 0 until its children are made; the right child is left + 1
  uint32_t depth = 0;
  uint64_t path = 0;  // a hash of the turns from the root
  Sum total;
  Bounds bounds;
  Rows rows;  // known once its parent is partitioned
  uint32_t slot = kNoSlot;

  Decision split;
  std::vector<uint16_t> set;  // of its rule

  bool partitioned = false;
  bool committed = false;  // the split is part of the finished tree
};

inline uint64_t child_path(uint64_t path, uint32_t side) { return hash_of(path, side); }

// Counts the nodes of the trees being grown, with all that is kept for each until they are
// finished.
class NodeRoom {
 public:
  // For a tree whose splits send up to `set_size` levels left.
  static constexpr uint64_t node_bytes(uint32_t set_size) { return 320 + uint64_t{4} * set_size; }

  // Counts `bytes` at once, and more if the trees outgrow them. `most_bytes` would always do.
  NodeRoom(const Job& job, uint32_t set_size, uint64_t bytes, uint64_t most_bytes);

  void clear() { used_ = 0; }
  // Throws OutOfMemory past the job's limit.
  void add(uint32_t nodes);

 private:
  const Budget& budget_;
  Reservation counted_;
  uint64_t node_bytes_;
  uint64_t most_bytes_;
  uint64_t used_ = 0;
};

struct GrownTree {
  Tree tree;                    // without its values
  std::vector<double> weights;  // per node, before the learning rate
  const uint32_t* leaves = nullptr;
};

class GrowingTree {
 public:
  GrowingTree(const Params& params, const Dataset& data, const Constraints& constraints,
              NodeRoom& room, uint64_t key, uint32_t max_depth);

  void start(uint32_t workspace, const TreeRoot& root, const SplitRules& rules, Bounds bounds);
  GrowingNode& operator[](uint32_t index) { return nodes_[index]; }
  [[nodiscard]] size_t size() const { return nodes_.size(); }
  FeatureSampler& sampler() { return sampler_; }

  // Whether any split of this node could be allowed.
  [[nodiscard]] bool may_split(const GrowingNode& node) const;
  // Whether either child of its split could.
  [[nodiscard]] bool children_may_split(const GrowingNode& node) const;
  [[nodiscard]] std::vector<uint32_t> features_for(const GrowingNode& node);
  // Makes `split` the node's own, if it is allowed and gains enough.
  void propose(GrowingNode& node, const Split& split, std::vector<uint16_t> levels) const;
  // Gives the node the split of its twin in another workspace, whatever it gains here.
  void adopt(GrowingNode& node, const GrowingNode& twin, Sum left) const;
  void make_children(GrowingNode& node);

  // Numbers the committed nodes breadth first, and describes them to the engine.
  void close(FinishedTree& finished);
  [[nodiscard]] GrownTree finish(FinishedTree& finished) const;

 private:
  [[nodiscard]] bool may_split_at(uint32_t depth) const;

  const Params& params_;
  const Dataset& data_;
  const Constraints& constraints_;
  NodeRoom& room_;
  uint32_t max_depth_;
  double gamma_;
  FeatureSampler sampler_;
  GradientScale scale_;
  SplitRules rules_;
  std::deque<GrowingNode> nodes_;  // references to them stay valid
  std::vector<uint32_t> order_;    // the source of each node of the finished tree
};

}  // namespace leanboost
