// A tree while it grows: its nodes in the order they were made, speculative ones included.
#pragma once
#include <deque>
#include <vector>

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

  // Its split, if it has one worth making.
  bool splittable = false;
  double gain = 0;
  Rule rule;
  std::vector<uint16_t> set;
  Sum left_total;

  bool partitioned = false;
  bool committed = false;  // the split is part of the finished tree
};

struct GrownTree {
  Tree tree;                    // without its values
  std::vector<double> weights;  // per node, before the learning rate
  const uint32_t* leaves = nullptr;
};

class GrowingTree {
 public:
  GrowingTree(const Params& params, const Dataset& data, const Constraints& constraints,
              uint64_t key, uint32_t max_depth);

  void start(uint32_t workspace, const TreeRoot& root, const SplitRules& rules, Bounds bounds);
  GrowingNode& operator[](uint32_t index) { return nodes_[index]; }
  FeatureSampler& sampler() { return sampler_; }

  // Whether any split of this node could be allowed.
  [[nodiscard]] bool may_split(const GrowingNode& node) const;
  [[nodiscard]] std::vector<uint32_t> features_for(const GrowingNode& node);
  // Makes `split` the node's own, if it is allowed and gains enough. Where the node has no missing
  // values, they are pointed at the heavier child.
  void propose(GrowingNode& node, const Split& split, std::vector<uint16_t> levels) const;
  void make_children(GrowingNode& node);

  // Numbers the committed nodes breadth first, and describes them to the engine.
  void close(FinishedTree& finished);
  [[nodiscard]] GrownTree finish(const FinishedTree& finished) const;

 private:
  const Params& params_;
  const Dataset& data_;
  const Constraints& constraints_;
  uint32_t max_depth_;
  FeatureSampler sampler_;
  GradientScale scale_;
  SplitRules rules_;
  std::deque<GrowingNode> nodes_;  // references to them stay valid
  std::vector<uint32_t> order_;    // the source of each node of the finished tree
};

// The rule of a split's position, with `set` as its levels.
Rule rule_of(const Split& split, const FeatureBins& feature, const std::vector<uint16_t>& set);

}  // namespace leanboost
