// The one driver of tree growth. It owns the policy, the constraints and the histogram slots, and
// never touches a row. How it batches nodes depends on the back end and the plan; the tree does
// not.
#pragma once
#include <ranges>
#include <span>
#include <vector>

#include "grow/growing_tree.hpp"
#include "grow/slot_pool.hpp"

namespace leanboost {

// The part of the split rules that the parameters give.
SplitRules split_rules(const Params& params);

// Under max_leaves, a tree has at most this many times its nodes while it grows.
constexpr uint64_t kSpeculation = 4;

struct TreeStyle {
  bool symmetric = false;
  uint32_t max_depth = 0;
  uint32_t random_thresholds = 0;
};

struct GrowerOptions {
  uint32_t slots = 2;
  uint32_t batch = 1;  // at most slots / 2
  // Under max_leaves, expand more nodes than are sure to be kept, for the sake of fewer batches.
  bool speculate = false;
  Bounds bounds;  // of the root
  // NodeRoom's arguments.
  uint32_t set_size = 0;
  uint64_t node_bytes = 0;
  uint64_t most_node_bytes = 0;
  bool joint = false;  // all the arrays of gradients grow one tree: see joint.cpp
};

class Grower {
 public:
  // All five must outlive the grower.
  Grower(const Job& job, TreeEngine& engine, const Params& params, const Dataset& data,
         const Constraints& constraints, GrowerOptions options);

  // Grows a tree from each array of gradients, one to a workspace. They are the round's trees from
  // `first_tree` on. Throws InvalidArgument if a gradient is not finite. With `drawn`, the
  // gradients say which rows are sampled.
  std::vector<GrownTree> grow(uint32_t round, uint32_t first_tree,
                              std::span<const Gradient* const> gradients, bool drawn = false);

 private:
  // A node to search as it is, or else to split, with its children to search.
  struct Request {
    GrowingNode* node;
    bool split;
  };

  // Whether max_leaves can end a tree before max_depth does.
  [[nodiscard]] bool leaves_bind() const;

  // In top_layers.cpp.
  [[nodiscard]] uint32_t layers_at_once(const TreeStyle& style, uint32_t trees) const;
  void draw_masks(LayerPlan& plan, bool symmetric);
  void read_layers(const LayerPlan& plan, bool symmetric);
  // Gives the node, in each workspace of its group, the rows, slot and split that the engine found.
  void read_node(GrowingNode& node, uint32_t layer, uint32_t position);

  // In policies.cpp.
  void grow_every_split();
  void grow_in_turn();
  void grow_symmetric();

  // In joint.cpp.
  void expand_jointly(std::span<const Request> requests);
  void agree_on_splits(std::span<const uint32_t> nodes);
  // The node of this number whose split all the workspaces take, if it has one.
  GrowingNode& winner_at(uint32_t index);
  // For each workspace in turn. `left` is what the winner's rule sends left there.
  void follow(const GrowingNode& winner, uint32_t workspace, Sum left);

  // The trees that a policy drives. Others follow the first.
  auto leaders() {
    return std::ranges::subrange(growing_.begin(),
                                 options_.joint ? growing_.begin() + 1 : growing_.end());
  }
  // The workspaces that grow a leader's tree, itself first.
  auto group_of(uint32_t leader) {
    const auto first = growing_.begin() + leader;
    return std::ranges::subrange(first, options_.joint ? growing_.end() : first + 1);
  }
  // Over all workers' rows.
  void probe(uint32_t workspace, std::span<Probe> probes);
  void expand_apart(std::span<const Request> requests, const std::vector<uint32_t>* layer_features);
  // Makes the node's children, and says whether either is worth searching.
  bool open_children(GrowingNode& node);
  // Runs the requests through the engine, a batch at a time. In a symmetric tree the nodes vote,
  // among `layer_features`; otherwise each gets its best split.
  void expand(std::span<const Request> requests, const std::vector<uint32_t>* layer_features = {});
  void expand_batch(std::span<const Request> requests, const std::vector<uint32_t>* layer_features);
  void release(GrowingNode& node);

  const Job& job_;
  TreeEngine& engine_;
  const Params& params_;
  const Dataset& data_;
  const Constraints& constraints_;
  GrowerOptions options_;
  SlotPool slots_;
  NodeRoom room_;
  std::deque<GrowingTree> growing_;  // by workspace
  std::vector<Expansion> expansions_;
  std::vector<std::vector<uint32_t>> masks_;  // by expansion and child
};

}  // namespace leanboost
