// The splits of a tree with vector leaves. Each column of the gradients' sketch has a workspace, in
// which it grows the same tree over the same rows. Each proposes its best split of a node, and all
// take the one that gains most.
#include "grow/grower.hpp"

namespace leanboost {

void Grower::expand_jointly(std::span<const Request> requests) {
  std::vector<Request> all;
  std::vector<uint32_t> searched;
  for (const Request& request : requests) {
    const GrowingNode& node = *request.node;
    for (GrowingTree& growing : growing_) all.push_back({&growing[node.index], request.split});
    searched.push_back(request.split ? node.left : node.index);
    if (request.split) searched.push_back(node.left + 1);
  }
  expand_apart(all, nullptr);
  agree_on_splits(searched);
}

void Grower::agree_on_splits(std::span<const uint32_t> nodes) {
  std::vector<GrowingNode> winners;
  for (const uint32_t index : nodes) {
    const GrowingNode* best = nullptr;
    for (GrowingTree& growing : growing_) {
      const GrowingNode& own = growing[index];
      if (own.splittable && (best == nullptr || own.gain > best->gain)) best = &own;
    }
    if (best != nullptr) winners.push_back(*best);
  }
  for (uint32_t workspace = 0; workspace < growing_.size(); ++workspace) {
    std::vector<Probe> probes;
    for (const GrowingNode& winner : winners) {
      if (winner.workspace != workspace) probes.push_back({winner.rows, winner.rule, winner.set});
    }
    probe(workspace, probes);
    const Probe* next = probes.data();
    for (const GrowingNode& winner : winners) {
      GrowingNode& own = growing_[workspace][winner.index];
      if (winner.workspace != workspace) growing_[workspace].adopt(own, winner, (next++)->left);
      if (workspace > 0) growing_[0][winner.index].gain += own.gain;
    }
  }
}

}  // namespace leanboost
