#include "backend/node_rules.hpp"
#include "cuda/best_split.cuh"
#include "cuda/positions.cuh"
#include "cuda/tree_layers.cuh"

namespace leanboost::cuda {
namespace {

constexpr uint32_t kCloseThreads = 256;

__device__ inline const uint32_t* mask_of(const Layers& layers, uint32_t layer, uint32_t node) {
  if (layers.masks == nullptr) return nullptr;
  const uint32_t tree = node >> layer;
  const uint32_t index = layers.mask_per_node ? tree * place_of(layers.count, 0) +
                                                    place_of(layer, node - (tree << layer))
                                              : tree * layers.count + layer;
  return layers.masks + uint64_t{index} * layers.mask_words;
}

__device__ inline uint64_t slot_cells(const TreeTables& tables) {
  return tables.plane_cells * tables.planes;
}

__global__ void __launch_bounds__(kWarp)
    roots_kernel(TreeTables tables, Layers layers, StartTask* starts, double total_weight,
                 SplitRules rules, Bounds bounds) {
  for_each_item(layers.trees, [&](uint64_t tree) {
    StartTask& start = starts[tree];
    const TreeRoot root = start.root(total_weight, tables.counts_rows());
    const SplitRules own_rules = in_units_of(root.scale, rules);
    const TreeRoot lead = layers.joint ? starts[0].root(total_weight, tables.counts_rows()) : root;
    bool idle =
        !root.range.is_finite() || !can_be_parent(lead.total, in_units_of(lead.scale, rules));
    for (uint32_t other = 0; layers.joint && other < layers.trees; ++other) {
      idle = idle || !std::bit_cast<GradientRange>(starts[other].range).is_finite();
    }
    start.take_scale(root);
    layers.nodes[tree] = {
        .own = {start.order, start.order + layers.rows, 0, moved_to(start.sampled, kLeft)}};
    layers.builds[tree] = {.workspace = start.workspace,
                           .cells = layers.slots + tree * slot_cells(tables),
                           .node = &layers.nodes[tree],
                           .idle = idle};
    SearchTask& search = layers.searches[tree];
    search = {.mask = mask_of(layers, 0, static_cast<uint32_t>(tree)),
              .build = &layers.builds[tree],
              .idle = idle};
    search.describe(root.total, bounds, own_rules);
  });
}

struct Parting {
  Sum left;
  bool has_missing;
};

// What a rule does in a node, from the node's histogram. It takes the place of a probe.
__device__ inline Parting part_by(const TreeTables& tables, const SearchTask& task,
                                  const Rule& rule, const uint16_t* sets) {
  const FeatureBins& feature = tables.features[rule.feature];
  CodeSums sums(tables, cells_of(tables, task), feature);
  Sum stored;
  Sum left;
  for (uint32_t code = lane(); code < sums.codes(); code += kWarp) {
    const Sum cell = sums.stored(code);
    stored = stored + cell;
    if (goes_left(rule, feature, sets, code)) left = left + cell;
  }
  const Sum unstored = task.total() - warp_reduce(stored);
  sums.complete(unstored);
  left = warp_reduce(left);
  const bool common_left =
      sums.common_code() < sums.codes() && goes_left(rule, feature, sets, sums.common_code());
  return {common_left ? left + unstored : left, !sums.missing().empty()};
}

// Writes the levels that go left in ascending order, and returns how many there are.
__device__ inline uint32_t write_set(const FeatureBins& feature, const Split& split, bool one_hot,
                                     const uint16_t* found, uint16_t* set) {
  if (!feature.categorical) return 0;
  const uint32_t count = one_hot ? one_hot_levels(feature, split.position) : split.position / 2;
  __syncwarp();
  for (uint32_t at = lane(); at < count; at += kWarp) {
    uint32_t rank = 0;
    for (uint32_t other = 0; !one_hot && other < count; ++other) {
      rank += found[other] < found[at] ? 1 : 0;
    }
    set[rank] = one_hot ? static_cast<uint16_t>(split.position) : found[at];
  }
  __syncwarp();
  return count;
}

// What a node makes of its own best split or, in a symmetric tree, of the elected one.
__device__ inline Decision propose(const TreeTables& tables, const Layers& layers, uint32_t index,
                                   Split& best) {
  if (!is_found(best)) return {};
  const SearchTask& task = layers.searches[index];
  const FeatureBins& feature = tables.features[best.feature];
  const uint32_t first_level = index * layers.max_levels;
  if (!layers.symmetric) write_levels(tables, task, best, layers.levels + first_level);
  const uint32_t set_size =
      write_set(feature, best, layers.symmetric || is_one_hot(feature, task.rules),
                layers.levels + first_level, layers.sets + first_level);
  if (layers.symmetric) {
    const Parting parting =
        part_by(tables, task, rule_of(best, feature, set_size), layers.sets + first_level);
    best.left = parting.left;
    best.has_missing = parting.has_missing;
  }
  Decision decision = decide(best, feature, set_size, task.total(), task.rules, task.bounds,
                             monotone_of(tables, best.feature), layers.gamma);
  decision.rule.set = first_level;
  return decision;
}

// Gives each warp of a joint tree the winning split. Returns whether the leader's children go on.
__device__ inline bool agree(const TreeTables& tables, const Layers& layers, const SearchTask& task,
                             Decision& decision) {
  struct Proposals {
    Decision of[kMostJointWorkspaces];
    bool leader_goes_on;
  };
  Proposals& shared = block_shared<Proposals>();
  const uint32_t own = threadIdx.x / kWarp;
  if (lane() == 0) shared.of[own] = decision;
  __syncthreads();
  const uint32_t winner = winner_among(
      layers.trees, [&](uint32_t other) -> const Decision& { return shared.of[other]; });
  decision = shared.of[winner];
  if (decision.splits() && winner != own) {
    decision.left = part_by(tables, task, decision.rule, layers.sets).left;
  }
  if (threadIdx.x == 0) shared.leader_goes_on = goes_on(task.total(), decision.left, task.rules);
  __syncthreads();
  return shared.leader_goes_on;
}

// One warp per node, and a block has those of one place in a joint tree's workspaces. Lanes 0 and 1
// write the tasks of the two children.
__global__ void __launch_bounds__(kWarp* kMostJointWorkspaces, 1)
    split_kernel(TreeTables tables, Layers layers, uint32_t layer, const Split* bests,
                 uint32_t bests_each) {
  const uint32_t node = (threadIdx.x / kWarp << layer) + blockIdx.x;
  const uint32_t index = layers.first_node(layer) + node;
  const SearchTask& task = layers.searches[index];
  // A symmetric tree ends at a layer that splits no node.
  const bool live =
      !task.idle && (!layers.symmetric || layer == 0 || layers.any_split[layer - 1] != 0);

  Split best;
  if (live && can_be_parent(task.total(), task.rules)) {
    best = best_among(bests + (layers.symmetric ? 0 : uint64_t{node} * bests_each), bests_each);
  }
  Decision decision = propose(tables, layers, index, best);
  const bool searched = layers.joint ? agree(tables, layers, task, decision)
                                     : goes_on(task.total(), decision.left, task.rules);
  if (lane() >= 2) return;

  const NodeRows rows = task.build->node->rows_of(task.side);
  const bool is_split = decision.splits();
  const bool parts = is_split && searched;
  const bool sits_out = live && layers.symmetric && !is_split;
  const bool last = layer + 1 == layers.count;
  const uint32_t next = layers.first_build(layer + 1) + node;
  const bool is_left = lane() == 0;
  if (is_left) {
    const auto slot = static_cast<uint32_t>((task.cells() - layers.slots) /
                                            greater<uint64_t>(1, slot_cells(tables)));
    layers.answers[index] = {best, decision.left, rows.begin, rows.count, slot, is_split};
    FullRule& rule = layers.rules[index];
    if (is_split) {
      const FeatureBins& feature = tables.features[decision.rule.feature];
      rule = full_rule(decision.rule, feature,
                       is_dense(feature) ? tables.tiles[feature.group].group : Group{});
      if (layers.symmetric) atomicOr(layers.any_split + layer, 1U);
    }
    if (last) return;
    layers.nodes[next] = {.step = parts ? step_for(rule) : Step{},
                          .rule = parts ? rule : FullRule{},
                          .own = rows,
                          .first_tile = layers.first_tile(node >> layer, node, rows.begin),
                          .has_rule = parts};
    layers.builds[next] = {
        .workspace = task.build->workspace,
        .cells = sits_out ? task.cells() : layers.slots + next * slot_cells(tables),
        .node = &layers.nodes[next],
        .takes_smaller = parts,
        .idle = !parts};
  }
  if (last) return;

  const NewChild own =
      parts ? child_of(task.total(), task.bounds, decision.left,
                       monotone_of(tables, decision.rule.feature), task.rules, is_left)
            : NewChild{task.total(), task.bounds};
  // A joint tree's node may have to follow another workspace's split, which takes its histogram.
  const bool wanted = parts && (layers.joint || can_be_parent(own.total, task.rules));
  SearchTask& child = layers.searches[layers.first_node(layer + 1) + 2 * node + lane()];
  child = {.mask = mask_of(layers, layer + 1, 2 * node + lane()),
           .build = &layers.builds[next],
           .parent = parts ? task.cells() : nullptr,
           .side = sits_out && is_left ? kWhole
                   : is_left           ? kLeft
                                       : kRight,
           .idle = !(sits_out ? is_left : wanted)};
  if (!child.idle) child.describe(own.total, own.bounds, task.rules);
}

// A block takes its tree a depth at a time. A step holds its node's layer and number until its
// turn.
__global__ void __launch_bounds__(kCloseThreads)
    close_kernel(Layers layers, const StartTask* starts, Step* all_steps, int64_t* all_sums,
                 WalkTask* walks) {
  const uint32_t tree = blockIdx.x;
  Step* steps = all_steps + uint64_t{tree} * layers.max_nodes;
  int64_t* sums = all_sums + 2 * uint64_t{tree} * layers.max_nodes;
  if (threadIdx.x == 0) steps[0] = {.left = 0, .place = tree};
  uint32_t nodes = 1;
  for (uint32_t done = 0; done < nodes;) {
    __syncthreads();
    const uint32_t at = done + threadIdx.x;
    const bool own = at < nodes;
    uint32_t layer = own ? steps[at].left : layers.count;
    uint32_t node = own ? steps[at].place : 0;
    while (layer < layers.count && !layers.answers[layers.first_node(layer) + node].is_split) {
      layer = layers.symmetric ? layer + 1 : layers.count;
      node *= 2;
    }
    const bool is_split = layer < layers.count;
    const Scanned<uint32_t> children = block_scan(is_split ? 2U : 0U);
    if (own) sums[2 * at] = sums[2 * at + 1] = 0;
    if (own) steps[at] = {};
    if (is_split) {
      const uint32_t index = layers.first_node(layer) + node;
      const uint32_t left = nodes + children.before;
      steps[at] = step_for(layers.rules[index]);
      steps[at].left = left;
      if (!steps[at].holds_rule()) steps[at].place = index;
      steps[left] = {.left = layer + 1, .place = 2 * node};
      steps[left + 1] = {.left = layer + 1, .place = 2 * node + 1};
    }
    done = lesser(nodes, done + blockDim.x);
    nodes += children.total;
  }
  if (threadIdx.x != 0) return;
  walks[tree] = {starts[tree].workspace, steps, layers.rules, layers.sets,
                 starts[tree].order,     sums,  nodes};
}

}  // namespace

void open_roots(Gpu& gpu, const TreeTables& tables, const Layers& layers, StartTask* starts,
                double total_weight, const SplitRules& rules, Bounds bounds) {
  launch(gpu, roots_kernel, {1, kWarp}, tables, layers, starts, total_weight, rules, bounds);
}

void split_layer(Gpu& gpu, const TreeTables& tables, const Layers& layers, uint32_t layer,
                 const Split* block_bests, uint32_t bests_each) {
  const Grid grid{layers.leaders() << layer, kWarp * layers.trees / layers.leaders()};
  launch(gpu, split_kernel, grid, tables, layers, layer, block_bests, bests_each);
}

void close_trees(Gpu& gpu, const Layers& layers, const StartTask* starts, Step* steps,
                 int64_t* sums, WalkTask* walks) {
  const uint32_t threads = std::min(kCloseThreads, round_up(layers.max_nodes / 2 + 1, kWarp));
  launch(gpu, close_kernel, {layers.leaders(), threads}, layers, starts, steps, sums, walks);
}

}  // namespace leanboost::cuda
