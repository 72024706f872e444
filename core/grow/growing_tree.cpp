#include "grow/growing_tree.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "grow/tree_codes.hpp"
#include "objectives/declaration.hpp"

namespace leanboost {
namespace {

float narrowed(double value) { return static_cast<float>(lesser<double>(value, FLT_MAX)); }

}  // namespace

NodeRoom::NodeRoom(const Job& job, uint32_t set_size, uint64_t bytes, uint64_t most_bytes)
    : budget_(*job.budget),
      counted_(job.budget, Space::host, bytes),
      node_bytes_(node_bytes(set_size)),
      most_bytes_(most_bytes) {}

void NodeRoom::add(uint32_t nodes) {
  used_ += nodes * node_bytes_;
  if (used_ <= counted_.bytes()) return;
  const uint64_t room = counted_.bytes() + budget_.left(Space::host);
  if (used_ > room) {
    throw OutOfMemory(false, budget_.held().host - counted_.bytes() + std::max(most_bytes_, used_),
                      budget_.limit().host,
                      concat("A tree has outgrown the limit at ", used_ / node_bytes_,
                             " nodes; that figure is for the largest tree that the parameters "
                             "allow. Set max_depth or max_leaves, or raise memory_limit."));
  }
  counted_.resize(std::min(room, used_ + used_ / 16));
}

GrowingTree::GrowingTree(const Params& params, const Dataset& data, const Constraints& constraints,
                         NodeRoom& room, uint64_t key, uint32_t max_depth)
    : params_(params),
      data_(data),
      constraints_(constraints),
      room_(room),
      max_depth_(max_depth),
      gamma_(gamma_of(params)),
      sampler_(params, data, key) {}

void GrowingTree::start(uint32_t workspace, const TreeRoot& root, const SplitRules& rules,
                        Bounds bounds) {
  room_.add(1);
  scale_ = root.scale;
  rules_ = in_units_of(scale_, rules);
  nodes_.push_back({.workspace = workspace,
                    .total = root.total,
                    .bounds = bounds,
                    .rows = {0, root.rows, root.rows_elsewhere}});
}

bool GrowingTree::may_split_at(uint32_t depth) const {
  return (max_depth_ == 0 || depth < max_depth_) && params_.max_leaves != 1;
}

bool GrowingTree::may_split(const GrowingNode& node) const {
  return may_split_at(node.depth) && can_be_parent(node.total, rules_);
}

bool GrowingTree::children_may_split(const GrowingNode& node) const {
  return may_split_at(node.depth + 1) && goes_on(node.total, node.split.left, rules_);
}

std::vector<uint32_t> GrowingTree::features_for(const GrowingNode& node) {
  std::vector<uint32_t> mask = sampler_.node_mask(node.depth, node.path);
  if (constraints_.groups.empty()) return mask;
  std::vector<uint32_t> path;
  for (const GrowingNode* at = &node; at->depth > 0; at = &nodes_[at->parent]) {
    path.push_back(nodes_[at->parent].split.rule.feature);
  }
  constraints_.restrict_to_path(path, mask);
  return mask;
}

void GrowingTree::propose(GrowingNode& node, const Split& split,
                          std::vector<uint16_t> levels) const {
  node.split = {};
  if (split.score == kNoScore) return;
  node.split = decide(split, data_.layout.features[split.feature], levels.size(), node.total,
                      rules_, node.bounds, constraints_.monotone(split.feature), gamma_);
  if (!node.split.splits()) return;
  node.set = std::move(levels);
  std::sort(node.set.begin(), node.set.end());
}

void GrowingTree::adopt(GrowingNode& node, const GrowingNode& twin, Sum left) const {
  const double gain = gain_of({.score = 0, .left = left}, node.total, rules_, node.bounds, 0, 0);
  node.split = {std::max(0.0, gain), twin.split.rule, left};
  node.set = twin.set;
}

void GrowingTree::make_children(GrowingNode& node) {
  room_.add(2);
  const int monotone = constraints_.monotone(node.split.rule.feature);
  node.left = static_cast<uint32_t>(nodes_.size());
  for (uint32_t side = 0; side < 2; ++side) {
    const NewChild child =
        child_of(node.total, node.bounds, node.split.left, monotone, rules_, side == 0);
    nodes_.push_back({.workspace = node.workspace,
                      .index = node.left + side,
                      .parent = node.index,
                      .depth = node.depth + 1,
                      .path = child_path(node.path, side),
                      .total = child.total,
                      .bounds = child.bounds});
  }
}

void GrowingTree::close(FinishedTree& finished) {
  BinTree& tree = finished.tree;
  std::vector<uint32_t> node_of(nodes_.size());
  tree.nodes.reserve(nodes_.size());
  finished.segments.reserve(nodes_.size() / 2 + 1);
  order_.reserve(nodes_.size());
  order_ = {0};
  for (uint32_t at = 0; at < order_.size(); ++at) {
    const GrowingNode& node = nodes_[order_[at]];
    node_of[node.index] = at;
    BinNode& added = tree.nodes.emplace_back();
    if (!node.committed) continue;
    added = {node.split.rule, static_cast<uint32_t>(order_.size())};
    added.rule.set = static_cast<uint32_t>(tree.sets.size());
    tree.sets.insert(tree.sets.end(), node.set.begin(), node.set.end());
    order_.insert(order_.end(), {node.left, node.left + 1});
  }
  // The rows of a speculative split belong to the leaf above it.
  for (const GrowingNode& node : nodes_) {
    const GrowingNode& parent = nodes_[node.parent];
    if (node.depth > 0 && !parent.committed) node_of[node.index] = node_of[node.parent];
    if ((node.depth == 0 || parent.partitioned) && !node.partitioned) {
      finished.segments.push_back({node.rows, node_of[node.index]});
    }
  }
}

GrownTree GrowingTree::finish(FinishedTree& finished) const {
  GrownTree grown{in_values(finished.tree, data_), std::vector<double>(order_.size()),
                  finished.leaves};
  std::vector<Sum>& sums = finished.sums;
  for (size_t at = order_.size(); at-- > 0;) {
    Node& done = grown.tree.nodes[at];
    const GrowingNode& node = nodes_[order_[at]];
    if (!done.is_leaf()) {
      sums[at] = sums[done.left] + sums[done.left + 1];
      done.gain = narrowed(node.split.gain);
    }
    const double g = static_cast<double>(sums[at].g) * scale_.wide_g_unit();
    const double h = static_cast<double>(sums[at].h) * scale_.wide_h_unit();
    done.cover = narrowed(h);
    const bool too_light = order_.size() == 1 && h < rules_.min_child_weight;
    grown.weights[at] = too_light ? 0 : fit_weight(g, h, rules_, node.bounds).weight;
  }
  return grown;
}

}  // namespace leanboost
