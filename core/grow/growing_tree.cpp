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

Sapling::Sapling(const Params& params, const Dataset& data, const Constraints& constraints,
                 uint64_t key, uint32_t max_depth)
    : params_(params),
      data_(data),
      constraints_(constraints),
      max_depth_(max_depth),
      sampler_(params, data, key) {}

void Sapling::plant(uint32_t lane, const TreeRoot& root, const SplitRules& rules, Bounds bounds) {
  scale_ = root.scale;
  rules_ = rules;
  rules_.g_unit = scale_.g_unit();
  rules_.h_unit = scale_.h_unit();
  buds_.push_back({.lane = lane,
                   .total = root.total,
                   .bounds = bounds,
                   .rows = {0, root.rows, root.rows_elsewhere}});
}

bool Sapling::may_split(const Bud& bud) const {
  return (max_depth_ == 0 || bud.depth < max_depth_) && params_.max_leaves != 1 &&
         bud.total.h > 1 && bud.total.rows >= 2 * rules_.min_rows &&
         static_cast<double>(bud.total.h) * rules_.h_unit >= 2 * rules_.min_child_weight;
}

std::vector<uint32_t> Sapling::features_for(const Bud& bud) {
  std::vector<uint32_t> mask = sampler_.node_mask(bud.depth, bud.path);
  if (constraints_.groups.empty()) return mask;
  std::vector<uint32_t> path;
  for (const Bud* at = &bud; at->depth > 0; at = &buds_[at->parent]) {
    path.push_back(buds_[at->parent].rule.feature);
  }
  constraints_.restrict_to_path(path, mask);
  return mask;
}

void Sapling::propose(Bud& bud, const Split& split, std::vector<uint16_t> levels) const {
  bud.splittable = false;
  const Sum right = bud.total - split.left;
  const double score =
      split_score(split.left, right, rules_, bud.bounds, constraints_.trend(split.feature));
  if (split.score == kNoScore || score == kNoScore) return;
  bud.gain = score - fit_weight(bud.total, rules_, bud.bounds).score;
  if (bud.gain < params_.gamma || bud.gain <= kLeastRelativeGain * std::fabs(score)) return;
  bud.splittable = true;
  bud.left_total = split.left;
  bud.set = std::move(levels);
  std::sort(bud.set.begin(), bud.set.end());
  bud.rule = rule_of(split, data_.layout.features[split.feature], bud.set);
  if (!split.has_missing) bud.rule.missing_left = split.left.h >= right.h;
}

void Sapling::make_children(Bud& bud) {
  const std::array totals{bud.left_total, bud.total - bud.left_total};
  const auto weight = [&](int side) { return fit_weight(totals[side], rules_, bud.bounds).weight; };
  const int trend = constraints_.trend(bud.rule.feature);
  const std::array bounds = trend == 0 ? std::array{bud.bounds, bud.bounds}
                                       : split_bounds(bud.bounds, trend, weight(0), weight(1));
  bud.left = static_cast<uint32_t>(buds_.size());
  for (uint32_t side = 0; side < 2; ++side) {
    buds_.push_back({.lane = bud.lane,
                     .index = bud.left + side,
                     .parent = bud.index,
                     .depth = bud.depth + 1,
                     .path = hash_of(bud.path, side),
                     .total = totals[side],
                     .bounds = bounds[side]});
  }
}

void Sapling::close(FinishedTree& finished) {
  BinTree& tree = finished.tree;
  std::vector<uint32_t> node_of(buds_.size());
  order_ = {0};
  for (uint32_t node = 0; node < order_.size(); ++node) {
    const Bud& bud = buds_[order_[node]];
    node_of[bud.index] = node;
    BinNode& added = tree.nodes.emplace_back();
    if (!bud.committed) continue;
    added = {bud.rule, static_cast<uint32_t>(order_.size())};
    added.rule.set = static_cast<uint32_t>(tree.sets.size());
    tree.sets.insert(tree.sets.end(), bud.set.begin(), bud.set.end());
    order_.insert(order_.end(), {bud.left, bud.left + 1});
  }
  // The rows of a speculative split belong to the leaf above it.
  for (const Bud& bud : buds_) {
    const Bud& parent = buds_[bud.parent];
    if (bud.depth > 0 && !parent.committed) node_of[bud.index] = node_of[bud.parent];
    if ((bud.depth == 0 || parent.partitioned) && !bud.partitioned) {
      finished.segments.push_back({bud.rows, node_of[bud.index]});
    }
  }
}

GrownTree Sapling::harvest(const FinishedTree& finished) const {
  GrownTree grown{in_values(finished.tree, data_), std::vector<double>(order_.size()),
                  finished.leaves};
  std::vector<Sum> sums = finished.sums;
  for (size_t at = order_.size(); at-- > 0;) {
    Node& node = grown.tree.nodes[at];
    const Bud& bud = buds_[order_[at]];
    if (!node.is_leaf()) {
      sums[at] = sums[node.left] + sums[node.left + 1];
      node.gain = narrowed(bud.gain);
    }
    const double g = static_cast<double>(sums[at].g) * scale_.wide_g_unit();
    const double h = static_cast<double>(sums[at].h) * scale_.wide_h_unit();
    node.cover = narrowed(h);
    const bool too_light = order_.size() == 1 && h < rules_.min_child_weight;
    grown.weights[at] = too_light ? 0 : fit_weight(g, h, rules_, bud.bounds).weight;
  }
  return grown;
}

}  // namespace leanboost
