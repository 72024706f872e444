#include "grow/tree_codes.hpp"

#include <algorithm>
#include <limits>

namespace leanboost {
namespace {

// No value is below it, so a split on it parts missing values from all others.
constexpr double kBelowAll = -std::numeric_limits<double>::infinity();

uint32_t first_value_code(const FeatureBins& feature) { return feature.has_missing ? 1 : 0; }

// The feature of a column's statistic 1.
uint32_t first_mean(const Survey& data, uint32_t column) {
  const std::vector<uint32_t>& extra = data.extra_columns;
  return data.schema->features.size() + (std::ranges::lower_bound(extra, column) - extra.begin());
}

// Where a column's feature is numeric though the column is not, it is statistic 0.
uint8_t statistic_of(const Survey& data, uint32_t feature) {
  const uint32_t column = data.column_of(feature);
  if (column != feature) return static_cast<uint8_t>(1 + feature - first_mean(data, column));
  const bool levels = data.schema->features[column].kind == FeatureKind::categorical;
  return levels && !data.layout.features[feature].categorical ? 0 : kNoStatistic;
}

uint32_t feature_of(const Survey& data, const Node& node) {
  if (node.statistic == kNoStatistic || node.statistic == 0) return node.feature;
  return first_mean(data, node.feature) + node.statistic - 1;
}

}  // namespace

Tree in_values(const BinTree& tree, const Survey& data) {
  Tree result;
  result.nodes.reserve(tree.nodes.size());
  for (const auto& [rule, left] : tree.nodes) {
    Node& node = result.nodes.emplace_back();
    if (left == 0) continue;
    node.left = left;
    node.feature = data.column_of(rule.feature);
    node.statistic = statistic_of(data, rule.feature);
    node.missing_left = rule.missing_left;
    const FeatureBins& feature = data.layout.features[rule.feature];
    const uint32_t first = first_value_code(feature);
    if (!feature.categorical) {
      const uint32_t bins = rule.bound - first;
      node.threshold = bins == 0 ? kBelowAll : data.cuts->of(rule.feature)[bins - 1];
      continue;
    }
    node.set = static_cast<uint32_t>(result.sets.size());
    result.sets.push_back(static_cast<uint32_t>(data.schema->features[rule.feature].levels.size()));
    result.sets.push_back(rule.bound);
    for (uint32_t i = 0; i < rule.bound; ++i)
      result.sets.push_back(tree.sets[rule.set + i] - first);
  }
  return result;
}

std::optional<BinTree> in_codes(const Tree& tree, const Survey& data) {
  BinTree result;
  result.nodes.reserve(tree.nodes.size());
  for (const Node& node : tree.nodes) {
    BinNode& added = result.nodes.emplace_back();
    if (node.is_leaf()) continue;
    const uint32_t feature = feature_of(data, node);
    const uint32_t first = first_value_code(data.layout.features[feature]);
    added = {{feature, first, static_cast<uint32_t>(result.sets.size()), node.missing_left},
             node.left};
    if (node.set == kNoSet) {
      if (node.threshold == kBelowAll) continue;
      const std::span<const double> cuts = data.cuts->of(feature);
      const auto cut = std::lower_bound(cuts.begin(), cuts.end(), node.threshold);
      if (cut == cuts.end() || *cut != node.threshold) return std::nullopt;
      added.rule.bound += static_cast<uint32_t>(cut - cuts.begin()) + 1;
      continue;
    }
    const auto add = [&](size_t level) {
      result.sets.push_back(static_cast<uint16_t>(level + first));
    };
    const uint32_t* set = &tree.sets[node.set];
    std::for_each(set + 2, set + 2 + set[1], add);
    // Levels that came after this tree go the way of missing values.
    const size_t levels = data.schema->features[node.feature].levels.size();
    for (size_t level = set[0]; node.missing_left && level < levels; ++level) add(level);
    added.rule.bound = static_cast<uint32_t>(result.sets.size()) - added.rule.set;
  }
  return result;
}

}  // namespace leanboost
