#include "model/inspect.hpp"

#include <limits>

#include "base/error.hpp"
#include "base/float_rounding.hpp"
#include "objectives/link.hpp"
#include "params/params.hpp"

namespace leanboost {
namespace {

constexpr double kNone = std::numeric_limits<double>::quiet_NaN();

std::vector<std::string> levels_of(const Tree& tree, const Node& node, const Feature& feature) {
  std::vector<std::string> levels;
  const uint32_t* set = &tree.sets[node.set];
  for (uint32_t i = 0; i < set[1]; ++i) levels.push_back(feature.levels[set[2 + i]]);
  return levels;
}

void add_split(const Model& model, const Tree& tree, const Node& node, NodeTable& table) {
  const Feature& feature = model.schema->features[node.feature];
  const auto left = static_cast<int32_t>(node.left);
  table.feature.back() = static_cast<int32_t>(node.feature);
  table.left.back() = left;
  table.right.back() = left + 1;
  table.missing.back() = node.missing_left ? left : left + 1;
  table.gain.back() = node.gain;
  if (const ColumnStatistics* own = statistics_of(model.statistics.get(), node.feature)) {
    table.threshold.back() = node.threshold;
    table.statistic.back() = node.statistic == 0 ? "count"
                             : own->count() == 2 ? "mean"
                                                 : concat("mean ", int{node.statistic});
  } else if (node.set == kNoSet) {
    table.threshold.back() = shown_threshold(node.threshold) + static_cast<double>(feature.origin);
  } else {
    table.levels.back() = levels_of(tree, node, feature);
  }
}

}  // namespace

std::vector<double> importance(const Model& model, std::string_view kind) {
  const bool gain = kind == "gain" || kind == "total_gain";
  if (!gain && kind != "cover" && kind != "total_cover" && kind != "weight") {
    throw InvalidArgument(concat("importance must be \"weight\", \"gain\", \"cover\", ",
                                 "\"total_gain\" or \"total_cover\", not \"", kind, "\""));
  }
  std::vector<double> splits(model.schema->features.size());
  std::vector<double> totals(splits.size());
  for (size_t index = 0; index < model.tree_count(); ++index) {
    const Tree tree = model.tree(index);
    for (const Node& node : tree.nodes) {
      if (node.is_leaf()) continue;
      splits[node.feature] += 1;
      totals[node.feature] += gain ? node.gain : node.cover;
    }
  }
  if (kind == "weight") return splits;
  if (kind.starts_with("total_")) return totals;
  for (size_t feature = 0; feature < totals.size(); ++feature) {
    if (splits[feature] > 0) totals[feature] /= splits[feature];
  }
  return totals;
}

std::vector<std::string> output_names(const Model& model) {
  if (model.objective == "reg:normal") return {"mean", "sd"};
  std::vector<std::string> names;
  const Params params = model.params();
  for (const double alpha : params.quantile_alpha)
    names.push_back(concat("q", format_number(alpha)));
  for (const double alpha : params.expectile_alpha)
    names.push_back(concat("e", format_number(alpha)));
  return names;
}

std::vector<double> base_score_of(const Model& model) {
  std::vector<double> score = model.intercept;
  const Link link = link_of(model.objective);
  if (link == Link::sigmoid || link == Link::exponential || link == Link::mean_and_deviation) {
    apply_link(link, score.data(), model.outputs(), 1);
  }
  return score;
}

NodeTable node_table(const Model& model) {
  NodeTable table;
  for (size_t index = 0; index < model.tree_count(); ++index) {
    const Tree tree = model.tree(index);
    const size_t first = table.depth.size();
    const float* vector = tree.vectors.data();
    table.depth.resize(first + tree.nodes.size());
    for (size_t number = 0; number < tree.nodes.size(); ++number) {
      const Node& node = tree.nodes[number];
      table.tree.push_back(static_cast<int32_t>(index));
      table.node.push_back(static_cast<int32_t>(number));
      for (auto* column : {&table.feature, &table.left, &table.right, &table.missing}) {
        column->push_back(-1);
      }
      table.threshold.push_back(kNone);
      table.statistic.emplace_back();
      table.gain.push_back(0);
      table.cover.push_back(node.cover);
      table.value.push_back(tree.vectors.empty() ? model.tree_weight(index) * node.value : kNone);
      std::vector<double>& values = table.values.emplace_back();
      while (node.is_leaf() && values.size() < tree.width())
        values.push_back(model.tree_weight(index) * *vector++);
      table.levels.emplace_back();
      if (node.is_leaf()) continue;
      add_split(model, tree, node, table);
      table.depth[first + node.left] = table.depth[first + number] + 1;
      table.depth[first + node.left + 1] = table.depth[first + number] + 1;
    }
  }
  return table;
}

}  // namespace leanboost
