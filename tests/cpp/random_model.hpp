// Seeded random models, rows for them, and the plainest reading of what a model means.
#pragma once
#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "base/error.hpp"
#include "model/model.hpp"

namespace leanboost::test {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kInf = std::numeric_limits<double>::infinity();

struct ModelRecipe {
  uint64_t seed = 1;
  uint32_t columns = 6;
  uint32_t categorical = 0;  // the last columns, whose labels are "0", "1", ...
  uint32_t levels = 40;
  uint32_t outputs = 1;
  uint32_t rounds = 5;
  uint32_t trees_per_output = 1;
  uint32_t depth = 4;
  double stop = 0.15;     // the chance that a node above that depth is a leaf
  bool chain = false;     // only one child of each node splits
  int grid = 8;           // thresholds and values are multiples of 1 / grid, so they tie
  double zero_cover = 0;  // the chance that a child has no cover
  bool linear = false;
  std::string objective = "reg:squarederror";
};

class RandomModel {
 public:
  explicit RandomModel(ModelRecipe recipe) : recipe_(std::move(recipe)), random_(recipe_.seed) {}

  ModelParts parts() {
    auto schema = std::make_shared<Schema>();
    schema->named = true;
    for (uint32_t column = 0; column < recipe_.columns; ++column) {
      Feature& feature = schema->features.emplace_back(Feature{concat("x", column)});
      if (!is_categorical(column)) continue;
      feature.kind = FeatureKind::categorical;
      for (uint32_t code = 0; code < recipe_.levels; ++code) feature.levels.push_back(concat(code));
    }
    ModelParts parts{{schema, {}, {{"objective", recipe_.objective}}, recipe_.objective}};
    parts.trees_per_output = recipe_.trees_per_output;
    for (uint32_t k = 0; k < recipe_.outputs; ++k) parts.intercept.push_back(unit() - 0.5);
    while (parts.trees.size() < recipe_.rounds * parts.trees_per_round()) {
      parts.trees.push_back(std::make_shared<Tree>(tree()));
      parts.tree_weights.push_back(unit() < 0.5 ? 1 : unit());
    }
    return parts;
  }

  ModelPtr model() { return std::make_shared<Model>(parts()); }

  // Row by row. Some levels are unknown to the model.
  std::vector<double> rows(size_t count, double missing = 0.1, double zeros = 0) {
    std::vector<double> cells;
    for (size_t cell = 0; cell < count * recipe_.columns; ++cell) {
      const double value =
          is_categorical(cell % recipe_.columns) ? below(recipe_.levels + 2) : number();
      cells.push_back(unit() < zeros ? 0 : unit() < missing ? kNaN : value);
    }
    return cells;
  }

 private:
  double unit() { return static_cast<double>(random_() >> 11) * 0x1p-53; }
  uint32_t below(uint32_t end) { return static_cast<uint32_t>(random_() % end); }
  [[nodiscard]] bool is_categorical(size_t column) const {
    return column + recipe_.categorical >= recipe_.columns;
  }
  double number() {
    if (unit() < 0.03) return unit() < 0.5 ? -kInf : kInf;
    return std::round((4 * unit() - 2) * recipe_.grid) / recipe_.grid;
  }

  void add_set(Tree& tree, Node& node) {
    node.set = static_cast<uint32_t>(tree.sets.size());
    const uint32_t known = recipe_.levels - below(3);
    const double density = unit() < 0.5 ? 0.5 : 3.0 / known;
    tree.sets.insert(tree.sets.end(), {known, 0});
    for (uint32_t code = 0; code < known; ++code) {
      if (unit() >= density) continue;
      tree.sets.push_back(code);
      ++tree.sets[node.set + 1];
    }
  }

  void add_terms(Tree& tree) {
    for (const Node& node : tree.nodes) {
      tree.term_begin.push_back(static_cast<uint32_t>(tree.terms.size()));
      for (uint32_t left = node.is_leaf() ? below(3) : 0; left > 0; --left) {
        tree.terms.push_back({below(recipe_.columns - recipe_.categorical), unit(), unit() - 0.5});
      }
    }
    tree.term_begin.push_back(static_cast<uint32_t>(tree.terms.size()));
  }

  Tree tree() {
    Tree tree{{Node{.cover = 1e30F}}};
    std::vector<uint32_t> room{recipe_.depth};
    for (size_t number = 0; number < tree.nodes.size(); ++number) {
      Node& node = tree.nodes[number];
      node.value = static_cast<float>(unit() - 0.5);
      if (room[number] == 0 || unit() < recipe_.stop * (number == 0 ? 0.3 : 1)) continue;
      node.feature = below(recipe_.columns);
      node.left = static_cast<uint32_t>(tree.nodes.size());
      node.gain = static_cast<float>(unit());
      node.missing_left = unit() < 0.5;
      if (is_categorical(node.feature)) {
        add_set(tree, node);
      } else {
        node.threshold = number_for_split();
      }
      const bool deep_side = recipe_.chain ? node.threshold < 0 : unit() < 0.5;
      const double deep_share = recipe_.chain ? 1 - unit() / 200 : unit();
      const double cover = node.cover;
      for (const bool side : {false, true}) {
        const double share = side == deep_side ? deep_share : 1 - deep_share;
        tree.nodes.push_back(
            {.cover = unit() < recipe_.zero_cover ? 0 : static_cast<float>(cover * share)});
        room.push_back(recipe_.chain && side != deep_side ? 0 : room[number] - 1);
      }
    }
    if (recipe_.linear) add_terms(tree);
    return tree;
  }

  // A chain splits near the ends of the range, so that rows get far along it.
  double number_for_split() { return recipe_.chain ? (unit() < 0.5 ? -1.99 : 1.99) : number(); }

  ModelRecipe recipe_;
  std::mt19937_64 random_;
};

inline bool naive_goes_left(const Tree& tree, const Node& node, const double* row) {
  const double x = row[node.feature];
  if (std::isnan(x)) return node.missing_left;
  if (node.set == kNoSet) return x < node.threshold;
  const uint32_t* set = &tree.sets[node.set];
  if (x >= set[0]) return node.missing_left;
  return std::binary_search(set + 2, set + 2 + set[1], static_cast<uint32_t>(x));
}

inline uint32_t naive_leaf(const Tree& tree, const double* row) {
  uint32_t at = 0;
  while (!tree.nodes[at].is_leaf()) {
    at = tree.nodes[at].left + (naive_goes_left(tree, tree.nodes[at], row) ? 0 : 1);
  }
  return at;
}

inline std::vector<double> naive_margins(const Model& packed, const std::vector<double>& cells) {
  const ModelParts model = packed.parts();
  std::vector<double> all;
  for (size_t first = 0; first < cells.size(); first += model.schema->features.size()) {
    std::vector<double> margins = model.intercept;
    for (size_t index = 0; index < model.trees.size(); ++index) {
      const Tree& tree = *model.trees[index];
      const uint32_t leaf = naive_leaf(tree, &cells[first]);
      double value = tree.nodes[leaf].value;
      const bool linear = !tree.term_begin.empty();
      for (size_t i = linear ? tree.term_begin[leaf] : 0; linear && i < tree.term_begin[leaf + 1];
           ++i) {
        const double x = cells[first + tree.terms[i].feature];
        if (std::isfinite(x)) value += tree.terms[i].slope * (x - tree.terms[i].centre);
      }
      margins[model.output_of(index)] += model.tree_weights[index] * value;
    }
    all.insert(all.end(), margins.begin(), margins.end());
  }
  return all;
}

}  // namespace leanboost::test
