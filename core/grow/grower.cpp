#include "grow/grower.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "cluster/cluster.hpp"
#include "objectives/declaration.hpp"

namespace leanboost {
namespace {

// Each kind of tree in a mix errs in its own way, so together they do as an average of models does.
TreeStyle style_of(const Params& params, uint32_t round) {
  const uint32_t depth = params.max_depth;
  if (params.grow_policy != GrowPolicy::mixed) {
    return {params.grow_policy == GrowPolicy::symmetric, depth, params.random_thresholds};
  }
  if (round % 3 == 0) return {true, depth};
  if (round % 3 == 1)
    return {false, depth, params.random_thresholds > 0 ? params.random_thresholds : 2};
  return {false, depth - depth / 3};
}

}  // namespace

SplitRules split_rules(const Params& params) {
  return {.lambda = params.reg_lambda,
          .alpha = params.reg_alpha,
          .min_child_weight = params.min_child_weight,
          .min_rows = params.min_data_in_leaf > 1 ? params.min_data_in_leaf : 0,
          .max_cat_to_onehot = params.max_cat_to_onehot,
          .max_cat_threshold = params.max_cat_threshold,
          .seed = params.seed};
}

Grower::Grower(const Job& job, TreeEngine& engine, const Params& params, const Dataset& data,
               const Constraints& constraints, GrowerOptions options)
    : job_(job),
      engine_(engine),
      params_(params),
      data_(data),
      constraints_(constraints),
      options_(options),
      slots_(options.slots),
      room_(job, options.set_size, options.node_bytes, options.most_node_bytes),
      masks_(size_t{2} * options.batch) {}

std::vector<GrownTree> Grower::grow(uint32_t round, uint32_t first_tree,
                                    std::span<const Gradient* const> gradients, bool drawn) {
  const auto workspaces = static_cast<uint32_t>(gradients.size());
  slots_.clear();
  growing_.clear();
  room_.clear();
  const TreeStyle style = style_of(params_, round);
  std::vector<TreeStart> starts;
  for (uint32_t workspace = 0; workspace < workspaces; ++workspace) {
    const uint64_t key =
        hash_of(params_.seed, round, first_tree + (options_.joint ? 0 : workspace));
    GrowingTree& growing =
        growing_.emplace_back(params_, data_, constraints_, room_, key, style.max_depth);
    starts.push_back({gradients[workspace], static_cast<uint32_t>(hash_of(key, Draw::row_sample)),
                      static_cast<uint32_t>((drawn ? 1 : params_.subsample) * UINT32_MAX),
                      static_cast<uint32_t>(hash_of(key, Draw::rounding)),
                      growing.sampler().tree_mask(), style.symmetric, style.random_thresholds,
                      drawn});
  }
  std::vector<TreeRoot> roots(workspaces);
  LayerPlan top{.layers = layers_at_once(style, workspaces),
                .gamma = gamma_of(params_),
                .bounds = options_.bounds,
                .joint = options_.joint};
  if (top.layers > 0) {
    top.finishes = top.layers == style.max_depth && (style.symmetric || !leaves_bind());
    draw_masks(top, style.symmetric);
    engine_.begin_layers(starts, roots, top);
  } else {
    engine_.begin(starts, roots);
  }
  for (uint32_t workspace = 0; workspace < workspaces; ++workspace) {
    if (!roots[workspace].range.is_finite()) {
      throw InvalidArgument(concat("the gradients of round ", round + 1, " pass 3.4e38: scale the ",
                                   "labels or weights down, or lower learning_rate"));
    }
    growing_[workspace].start(workspace, roots[workspace], split_rules(params_), options_.bounds);
  }

  if (top.layers > 0) {
    read_layers(top, style.symmetric);
  } else if (style.symmetric) {
    grow_symmetric();
  } else {
    std::vector<Request> requests;
    for (GrowingTree& growing : leaders()) {
      if (growing.may_split(growing[0])) requests.push_back({&growing[0], false});
    }
    expand(requests);
  }
  if (!style.symmetric && !top.finishes) leaves_bind() ? grow_in_turn() : grow_every_split();

  std::vector<FinishedTree> finished(leaders().size());
  for (uint32_t workspace = 0; workspace < finished.size(); ++workspace)
    growing_[workspace].close(finished[workspace]);
  engine_.finish(finished);
  Reduction sums(job_, Combine::add);
  for (FinishedTree& tree : finished) sums.add(tree.sums.data(), kSumCells * tree.sums.size());
  sums.finish();
  std::vector<GrownTree> grown;
  for (uint32_t workspace = 0; workspace < finished.size(); ++workspace) {
    grown.push_back(growing_[workspace].finish(finished[workspace]));
  }
  growing_.clear();
  return grown;
}

bool Grower::leaves_bind() const {
  return params_.max_leaves > 0 && (params_.max_depth == 0 || params_.max_depth > 31 ||
                                    params_.max_leaves < 1U << params_.max_depth);
}

bool Grower::open_children(GrowingNode& node) {
  const bool searched = growing_[node.workspace].children_may_split(node);
  for (GrowingTree& growing : group_of(node.workspace)) {
    growing.make_children(growing[node.index]);
    if (!searched) release(growing[node.index]);
  }
  return searched;
}

void Grower::release(GrowingNode& node) {
  if (const uint32_t slot = slots_.claim(&node.slot); slot != kNoSlot) slots_.free(slot);
}

void Grower::probe(uint32_t workspace, std::span<Probe> probes) {
  for (size_t done = 0; done < probes.size(); done += options_.batch) {
    engine_.probe(workspace,
                  probes.subspan(done, std::min<size_t>(options_.batch, probes.size() - done)));
  }
  Reduction sums(job_, Combine::add);
  for (Probe& each : probes) sums.add(&each.left, kSumCells);
  sums.finish();
}

void Grower::expand(std::span<const Request> requests,
                    const std::vector<uint32_t>* layer_features) {
  options_.joint ? expand_jointly(requests) : expand_apart(requests, layer_features);
}

void Grower::expand_apart(std::span<const Request> requests,
                          const std::vector<uint32_t>* layer_features) {
  for (size_t done = 0; done < requests.size(); done += options_.batch) {
    expand_batch(requests.subspan(done, std::min<size_t>(options_.batch, requests.size() - done)),
                 layer_features);
  }
}

void Grower::expand_batch(std::span<const Request> requests,
                          const std::vector<uint32_t>* layer_features) {
  const auto node_of = [this](const Request& request, uint32_t side) -> GrowingNode& {
    return request.split ? growing_[request.node->workspace][request.node->left + side]
                         : *request.node;
  };
  expansions_.clear();
  size_t slots_wanted = 0;
  for (const Request& request : requests) {
    GrowingNode& node = *request.node;
    Expansion& expansion =
        expansions_.emplace_back(Expansion{node.workspace, node.rows, !request.split});
    expansion.slots[0] = slots_.claim(&node.slot);
    expansion.parent_held = request.split && expansion.slots[0] != kNoSlot;
    slots_wanted += (expansion.slots[0] == kNoSlot ? 1 : 0) + (request.split ? 1 : 0);
    if (request.split)
      std::tie(expansion.rule, expansion.set) = std::tie(node.split.rule, node.set);
    for (uint32_t side = 0; side < (request.split ? 2 : 1); ++side) {
      const GrowingNode& child = node_of(request, side);
      const bool search = growing_[node.workspace].may_split(child);
      std::vector<uint32_t>& mask = masks_[2 * (expansions_.size() - 1) + side];
      if (search && layer_features == nullptr) mask = growing_[node.workspace].features_for(child);
      expansion.children[side] = {child.total, child.bounds,
                                  layer_features == nullptr ? mask : *layer_features, search};
    }
  }
  slots_.make_room(slots_wanted);
  for (Expansion& expansion : expansions_) {
    if (expansion.slots[0] == kNoSlot) expansion.slots[0] = slots_.take();
    if (!expansion.is_root) expansion.slots[1] = slots_.take();
  }

  engine_.expand(expansions_);

  for (size_t index = 0; index < requests.size(); ++index) {
    const Request& request = requests[index];
    Expansion& expansion = expansions_[index];
    request.node->partitioned = request.split;
    for (uint32_t side = 0; side < (request.split ? 2 : 1); ++side) {
      GrowingNode& node = node_of(request, side);
      Child& child = expansion.children[side];
      node.rows = child.rows;
      if (!child.search) continue;
      if (layer_features == nullptr) {
        growing_[node.workspace].propose(node, child.best, std::move(child.levels));
        if (!node.split.splits()) continue;
      }
      slots_.park(child.slot, &node.slot, node.rows.all());
      std::replace(expansion.slots.begin(), expansion.slots.end(), child.slot, kNoSlot);
    }
    for (const uint32_t slot : expansion.slots) {
      if (slot != kNoSlot) slots_.free(slot);
    }
  }
}

}  // namespace leanboost
