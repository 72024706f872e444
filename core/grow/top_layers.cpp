// Has the engine grow the top layers of the trees in one call, then makes their nodes from its
// answers. Both decide by backend/node_rules.hpp, so they agree on which nodes there are.
#include <bit>
#include <utility>

#include "grow/grower.hpp"

namespace leanboost {

uint32_t Grower::layers_at_once(const TreeStyle& style, uint32_t trees) const {
  // These features depend on the splits above, and a cluster sums every layer over its workers.
  if (!constraints_.groups.empty() || job_.cluster || params_.max_leaves == 1) return 0;
  uint32_t layers = engine_.most_layers(trees);
  if (style.max_depth > 0) layers = std::min(layers, style.max_depth);
  if (style.symmetric) return layers == style.max_depth ? layers : 0;
  // Deeper than this, too many of the splits would be dropped again.
  return leaves_bind() ? std::min<uint32_t>(layers, std::bit_width(params_.max_leaves) - 1)
                       : layers;
}

void Grower::draw_masks(LayerPlan& plan, bool symmetric) {
  if (growing_[0].sampler().tree_mask().empty()) return;
  plan.mask_per_node = !symmetric && params_.colsample_bynode < 1;
  std::vector<uint64_t> paths(plan.mask_per_node ? place_of(plan.layers, 0) : 0);
  for (size_t place = 1; place < paths.size(); ++place) {
    paths[place] = child_path(paths[(place - 1) / 2], (place - 1) % 2);
  }
  for (GrowingTree& growing : growing_) {
    for (uint32_t layer = 0; layer < plan.layers; ++layer) {
      for (uint32_t at = 0; at < (plan.mask_per_node ? 1U << layer : 1); ++at) {
        const std::vector<uint32_t> mask = growing.sampler().node_mask(
            layer, plan.mask_per_node ? paths[place_of(layer, at)] : layer);
        plan.masks.insert(plan.masks.end(), mask.begin(), mask.end());
      }
    }
  }
}

void Grower::read_node(GrowingNode& node, uint32_t layer, uint32_t position) {
  std::array<Sum, kMostJointWorkspaces> lefts;
  for (GrowingTree& growing : group_of(node.workspace)) {
    GrowingNode& own = growing[node.index];
    auto [found, left] = engine_.layer_answer(own.workspace, layer, position);
    if (growing.may_split(own)) growing.propose(own, found.best, std::move(found.levels));
    own.rows = found.rows;
    own.slot = found.slot;
    lefts[own.workspace - node.workspace] = left;
  }
  if (!options_.joint) return;
  const GrowingNode& winner = winner_at(node.index);
  for (uint32_t workspace = 0; winner.split.splits() && workspace < growing_.size(); ++workspace) {
    follow(winner, workspace, lefts[workspace]);
  }
}

void Grower::read_layers(const LayerPlan& plan, bool symmetric) {
  struct Placed {
    GrowingNode* node;
    uint32_t position;
  };
  std::vector<Placed> layer_nodes;
  std::vector<Placed> next;
  std::vector<GrowingNode*> holders(options_.slots);
  for (GrowingTree& leader : leaders()) {
    layer_nodes = {{&leader[0], 0}};
    for (uint32_t layer = 0; layer < plan.layers; ++layer, layer_nodes.swap(next), next.clear()) {
      const bool hands_over = layer + 1 == plan.layers && !plan.finishes;
      for (const auto& [node, position] : layer_nodes) {
        read_node(*node, layer, position);
        const bool splits = node->split.splits();
        for (GrowingTree& growing : group_of(node->workspace)) {
          GrowingNode& own = growing[node->index];
          const uint32_t slot = std::exchange(own.slot, kNoSlot);
          if (splits && hands_over) holders[slot] = &own;
          if (splits && !hands_over) growing.make_children(own);
        }
        if (!splits && symmetric) next.push_back({node, 2 * position});
        if (!splits || hands_over) continue;
        node->committed = !leaves_bind() || symmetric;
        next.push_back({&leader[node->left], 2 * position});
        next.push_back({&leader[node->left + 1], 2 * position + 1});
      }
    }
  }
  for (uint32_t slot = 0; slot < options_.slots; ++slot) slots_.take();
  for (uint32_t slot = options_.slots; slot-- > 0;) {
    GrowingNode* node = holders[slot];
    node == nullptr ? slots_.free(slot) : slots_.park(slot, &node->slot, node->rows.all());
  }
}

}  // namespace leanboost
