#include "grow/growing_tree.hpp"

#include <algorithm>

#include "grow/tree_codes.hpp"

namespace leanboost {
namespace {

// A gain below this share of the scores is their rounding error.
constexpr double kLeastRelativeGain = 1e-12;

float narrowed(double value) { return static_cast<float>(lesser<double>(value, FLT_MAX)); }

}  // namespace

Rule rule_of(const Split& split, const FeatureBins& feature, const std::vector<uint16_t>& set) {
  return {split.feature,
          feature.categorical ? static_cast<uint32_t>(set.size()) : split.position + 1, 0,
          split.missing_left};
}

GrowingTree::GrowingTree(const Params& params, const Dataset& data, const Constraints& constraints,
                         uint64_t key, uint32_t max_depth)
    : params_(params),
      data_(data),
      constraints_(constraints),
      max_depth_(max_depth),
      sampler_(params, data, key) {}

void GrowingTree::start(uint32_t workspace, const TreeRoot& root, const SplitRules& rules,
                        Bounds bounds) {
  scale_ = root.scale;
  rules_ = rules;
  rules_.g_unit = scale_.g_unit();
  rules_.h_unit = scale_.h_unit();
  nodes_.push_back({.workspace = workspace,
                    .total = root.total,
                    .bounds = bounds,
                    .rows = {0, root.rows, root.rows_elsewhere}});
}

bool GrowingTree::may_split(const GrowingNode& node) const {
  return (max_depth_ == 0 || node.depth < max_depth_) && params_.max_leaves != 1 &&
         node.total.h > 1 && node.total.rows >= 2 * rules_.min_rows &&
         static_cast<double>(node.total.h) * rules_.h_unit >= 2 * rules_.min_child_weight;
}

std::vector<uint32_t> GrowingTree::features_for(const GrowingNode& node) {
  std::vector<uint32_t> mask = sampler_.node_mask(node.depth, node.path);
  if (constraints_.groups.empty()) return mask;
  std::vector<uint32_t> path;
  for (const GrowingNode* at = &node; at->depth > 0; at = &nodes_[at->parent]) {
    path.push_back(nodes_[at->parent].rule.feature);
  }
  constraints_.restrict_to_path(path, mask);
  return mask;
}

void GrowingTree::propose(GrowingNode& node, const Split& split,
                          std::vector<uint16_t> levels) const {
  node.splittable = false;
  const Sum right = node.total - split.left;
  const double score =
      split_score(split.left, right, rules_, node.bounds, constraints_.trend(split.feature));
  if (split.score == kNoScore || score == kNoScore) return;
  node.gain = score - fit_weight(node.total, rules_, node.bounds).score;
  if (node.gain < params_.gamma || node.gain <= kLeastRelativeGain * std::fabs(score)) return;
  node.splittable = true;
  node.left_total = split.left;
  node.set = std::move(levels);
  std::sort(node.set.begin(), node.set.end());
  node.rule = rule_of(split, data_.layout.features[split.feature], node.set);
  if (!split.has_missing) node.rule.missing_left = split.left.h >= right.h;
}

void GrowingTree::make_children(GrowingNode& node) {
  const std::array totals{node.left_total, node.total - node.left_total};
  const auto weight = [&](int side) {
    return fit_weight(totals[side], rules_, node.bounds).weight;
  };
  const int trend = constraints_.trend(node.rule.feature);
  const std::array bounds = trend == 0 ? std::array{node.bounds, node.bounds}
                                       : split_bounds(node.bounds, trend, weight(0), weight(1));
  node.left = static_cast<uint32_t>(nodes_.size());
  for (uint32_t side = 0; side < 2; ++side) {
    nodes_.push_back({.workspace = node.workspace,
                      .index = node.left + side,
                      .parent = node.index,
                      .depth = node.depth + 1,
                      .path = hash_of(node.path, side),
                      .total = totals[side],
                      .bounds = bounds[side]});
  }
}

void GrowingTree::close(FinishedTree& finished) {
  BinTree& tree = finished.tree;
  std::vector<uint32_t> node_of(nodes_.size());
  order_ = {0};
  for (uint32_t at = 0; at < order_.size(); ++at) {
    const GrowingNode& node = nodes_[order_[at]];
    node_of[node.index] = at;
    BinNode& added = tree.nodes.emplace_back();
    if (!node.committed) continue;
    added = {node.rule, static_cast<uint32_t>(order_.size())};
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

GrownTree GrowingTree::finish(const FinishedTree& finished) const {
  GrownTree grown{in_values(finished.tree, data_), std::vector<double>(order_.size()),
                  finished.leaves};
  std::vector<Sum> sums = finished.sums;
  for (size_t at = order_.size(); at-- > 0;) {
    Node& done = grown.tree.nodes[at];
    const GrowingNode& node = nodes_[order_[at]];
    if (!done.is_leaf()) {
      sums[at] = sums[done.left] + sums[done.left + 1];
      done.gain = narrowed(node.gain);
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
