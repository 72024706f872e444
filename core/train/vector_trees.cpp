// Growing a tree with vector leaves, in the manner of SketchBoost (Iosipoi and Vakhrushev, 2022).
#include <algorithm>
#include <cmath>

#include "objectives/vector_leaves.hpp"
#include "train/training_cache.hpp"

namespace leanboost {
namespace {

using loss::kSketchColumns;
static_assert(kSketchColumns <= kMostJointWorkspaces);

// Unit vectors, as FillSketch takes them. With few outputs each has its own. Otherwise they are
// random, and all but one are mixtures of the latest trees' leaves, which show the ways in which
// the outputs vary together, without the rows' own noise.
std::vector<float> sketch_directions(const ModelParts& model, uint64_t key) {
  constexpr size_t kRecentTrees = 3;
  const size_t outputs = model.outputs();
  std::vector<float> directions(outputs * kSketchColumns);
  for (uint32_t column = 0; column < std::min<size_t>(outputs, kSketchColumns); ++column) {
    uint64_t draws = 0;
    const auto sign = [&] { return (hash_of(key, column, draws++) & 1) == 0 ? 1.0 : -1.0; };
    std::vector<double> direction(outputs);
    const size_t recent =
        column == 0 || outputs <= kSketchColumns ? 0 : std::min(kRecentTrees, model.trees.size());
    for (const auto& tree : std::span(model.trees).last(recent)) {
      const float* vector = tree->vectors.data();
      for (const Node& node : tree->nodes) {
        if (!node.is_leaf()) continue;
        const double part = sign() * std::sqrt(double{node.cover});
        for (double& item : direction) item += part * *vector++;
      }
    }
    if (outputs <= kSketchColumns) direction[column] = 1;
    if (std::ranges::all_of(direction, [](double item) { return item == 0; })) {
      std::ranges::generate(direction, sign);
    }
    double squares = 0;
    for (const double item : direction) squares += item * item;
    for (size_t output = 0; output < outputs; ++output) {
      directions[output * kSketchColumns + column] =
          static_cast<float>(direction[output] / std::sqrt(squares));
    }
  }
  return directions;
}

}  // namespace

std::shared_ptr<const Tree> TrainingCache::grow_vector_tree(const ModelParts& model,
                                                            uint32_t number) {
  const TargetView& targets = targets_[0];
  const uint64_t key = hash_of(data_.params.seed, Draw::sketch, model.rounds(), number);
  const GradientRange range = loss_->sketch(
      targets, arrays_->gradients, sketch_directions(model, key), workspaces_, arrays_->sketch);
  std::vector<const Gradient*> columns;
  while (columns.size() < workspaces_)
    columns.push_back(arrays_->sketch + columns.size() * targets.rows);
  GrownTree grown = std::move(grower_->grow(model.rounds(), number, columns).front());
  // A worker with no rows has no array of leaves, and null would mean that there is no tree.
  static constexpr uint32_t kNeverRead = 0;
  const uint32_t* leaves = grown.leaves != nullptr ? grown.leaves : &kNeverRead;

  Tree& tree = grown.tree;
  const size_t outputs = model.outputs();
  std::vector<size_t> places;
  for (size_t node = 0, earlier = 0; node < tree.nodes.size(); ++node) {
    places.push_back(tree.nodes[node].is_leaf() ? earlier++ * outputs : SIZE_MAX);
  }
  tree.vectors.resize(tree.leaves() * outputs);
  const auto set = [&](uint32_t output, size_t node, double weight) {
    if (places[node] == SIZE_MAX) return;
    tree.vectors[places[node] + output] =
        static_cast<float>(std::clamp<double>(rate_of(output) * weight, -FLT_MAX, FLT_MAX)) + 0.0F;
  };
  for (uint32_t output = 0; task().refits_leaves && output < outputs; ++output) {
    std::ranges::fill(grown.weights, 0);
    loss_->refit(targets, output, margins_->leaf_rows(0, output, leaves), grown.weights);
    for (size_t node = 0; node < places.size(); ++node)
      set(output, node, bounds_.clamp(grown.weights[node]));
  }
  if (!task().refits_leaves) {
    const GradientScale scale(range, data_.roles->total_weight);
    SplitRules rules = split_rules(data_.params);
    rules.g_unit = scale.wide_g_unit();
    rules.h_unit = scale.wide_h_unit();
    loss_->sum_leaves(targets, arrays_->gradients, scale, leaves, places.size(),
                      [&](uint32_t output, size_t node, Sum sum) {
                        set(output, node, fit_weight(sum, rules, bounds_).weight);
                      });
  }
  margins_->note_tree(tree, 0, leaves);
  return std::make_shared<const Tree>(std::move(tree));
}

}  // namespace leanboost
