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

GrowingNode& Grower::winner_at(uint32_t index) {
  return growing_[winner_among(growing_.size(), [&](uint32_t workspace) -> const Decision& {
    return growing_[workspace][index].split;
  })][index];
}

// The leader's gain becomes the sum of them all.
void Grower::follow(const GrowingNode& winner, uint32_t workspace, Sum left) {
  GrowingNode& own = growing_[workspace][winner.index];
  if (winner.workspace != workspace) growing_[workspace].adopt(own, winner, left);
  if (workspace > 0) growing_[0][winner.index].split.gain += own.split.gain;
}

void Grower::agree_on_splits(std::span<const uint32_t> nodes) {
  std::vector<const GrowingNode*> winners;
  for (const uint32_t index : nodes) {
    if (const GrowingNode& best = winner_at(index); best.split.splits()) winners.push_back(&best);
  }
  for (uint32_t workspace = 0; workspace < growing_.size(); ++workspace) {
    std::vector<Probe> probes;
    for (const GrowingNode* winner : winners) {
      if (winner->workspace == workspace) continue;
      probes.push_back({winner->rows, winner->split.rule, winner->set});
    }
    probe(workspace, probes);
    const Probe* next = probes.data();
    for (const GrowingNode* winner : winners) {
      follow(*winner, workspace, winner->workspace == workspace ? Sum{} : (next++)->left);
    }
  }
}

}  // namespace leanboost
