// The layers that the device grows by itself. Every place of every layer has its tasks, whether or
// not a node turns out to be there, so the host can queue all the kernels before any has run. A
// node's number within its layer is tree * 2^layer + position, and its children have twice that.
#pragma once
#include "cuda/tree_kernels.cuh"

namespace leanboost::cuda {

struct Layers {
  uint32_t trees = 0;
  uint32_t count = 0;
  uint32_t rows = 0;
  uint32_t max_levels = 0;  // as in TreeArrays
  uint32_t max_nodes = 0;   // of a tree that the device finishes
  bool symmetric = false;
  bool joint = false;  // as in LayerPlan
  bool mask_per_node = false;
  uint32_t mask_words = 0;
  double gamma = 0;
  const uint32_t* masks = nullptr;  // as in LayerPlan
  uint32_t* any_split = nullptr;    // by layer, at first 0
  int64_t* slots = nullptr;

  // From first_node(layer) on.
  SearchTask* searches = nullptr;
  LayerAnswer* answers = nullptr;
  FullRule* rules = nullptr;
  uint16_t* levels = nullptr;  // max_levels each, in the order that they were found
  uint16_t* sets = nullptr;    // the same, ascending

  // From first_build(layer) on: one for each root, or for each node of the layer above. A build has
  // the slot of its own number, and the larger child keeps its parent's.
  NodeTask* nodes = nullptr;
  BuildTask* builds = nullptr;

  // The trees that are finished.
  [[nodiscard]] LB_SHARED uint32_t leaders() const { return joint ? 1 : trees; }
  [[nodiscard]] LB_SHARED uint32_t first_node(uint32_t layer) const {
    return trees * place_of(layer, 0);
  }
  [[nodiscard]] LB_SHARED uint32_t first_build(uint32_t layer) const {
    return layer == 0 ? 0 : trees << (layer - 1);
  }
  [[nodiscard]] LB_SHARED uint32_t build_count(uint32_t layer) const {
    return layer == 0 ? trees : first_build(layer);
  }
  // Leaves room for the tiles of all the nodes before, whose rows come earlier in the order.
  [[nodiscard]] LB_SHARED uint32_t first_tile(uint32_t tree, uint32_t node, uint32_t begin) const {
    return tree * (rows / kTileRows + 1) + begin / kTileRows + node;
  }
};

// Chooses each tree's width, and writes the tasks of its root.
void open_roots(Gpu& gpu, const TreeTables& tables, const Layers& layers, StartTask* starts,
                double total_weight, const SplitRules& rules, Bounds bounds);

// Gives each node of a layer its split, from `bests_each` in block_bests: its own or, in a
// symmetric tree, those of the vote. Then it writes the tasks of the next layer.
void split_layer(Gpu& gpu, const TreeTables& tables, const Layers& layers, uint32_t layer,
                 const Split* block_bests, uint32_t bests_each);

// Numbers each tree's nodes as the model does, and writes its walk. Steps and sums, which it
// clears, have room for max_nodes a tree.
void close_trees(Gpu& gpu, const Layers& layers, const StartTask* starts, Step* steps,
                 int64_t* sums, WalkTask* walks);

}  // namespace leanboost::cuda
