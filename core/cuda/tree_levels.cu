#include "backend/node_rules.hpp"
#include "cuda/best_split.cuh"
#include "cuda/positions.cuh"
#include "cuda/tree_levels.cuh"

namespace leanboost::cuda {
namespace {

constexpr uint32_t kCloseThreads = 256;

__device__ inline const uint32_t* mask_of(const Levels& levels, uint32_t level, uint32_t node) {
  if (levels.masks == nullptr) return nullptr;
  const uint32_t tree = node >> level;
  const uint32_t index = levels.mask_per_node ? tree * place_of(levels.count, 0) +
                                                    place_of(level, node - (tree << level))
                                              : tree * levels.count + level;
  return levels.masks + uint64_t{index} * levels.mask_words;
}

__device__ inline uint64_t slot_cells(const TreeTables& tables) {
  return tables.plane_cells * tables.planes;
}

__global__ void __launch_bounds__(kWarp)
    roots_kernel(TreeTables tables, Levels levels, StartTask* starts, double total_weight,
                 SplitRules rules, Bounds bounds) {
  for_each_item(levels.trees, [&](uint64_t tree) {
    StartTask& start = starts[tree];
    const TreeRoot root = start.root(total_weight, tables.counts_rows());
    const SplitRules own_rules = in_units_of(root.scale, rules);
    const bool idle = !root.range.is_finite() || !can_be_parent(root.total, own_rules);
    start.workspace.scale = root.scale;
    levels.nodes[tree] = {
        .own = {start.order, start.order + levels.rows, 0, moved_to(start.sampled, kLeft)}};
    levels.builds[tree] = {start.workspace, levels.slots + tree * slot_cells(tables),
                           &levels.nodes[tree], kWhole, idle};
    SearchTask& search = levels.searches[tree];
    search = {.mask = mask_of(levels, 0, static_cast<uint32_t>(tree)),
              .build = &levels.builds[tree],
              .idle = idle};
    search.describe(root.total, bounds, own_rules);
  });
}

// The elected split as it falls in this node, from the node's histogram.
__device__ inline Split in_node(const TreeTables& tables, const SearchTask& task, Split split) {
  const FeatureBins& feature = tables.features[split.feature];
  CodeSums sums(tables, task.cells(), feature);
  Sum stored;
  Sum below;
  for (uint32_t code = threadIdx.x; code < sums.codes(); code += kWarp) {
    const Sum cell = sums.stored(code);
    stored = stored + cell;
    if (code <= split.position) below = below + cell;
  }
  sums.complete(task.total() - warp_reduce(stored));
  below = warp_reduce(below);
  const Sum present = feature.categorical ? sums.present(split.position)
                                          : sums.present_below(split.position + 1, below);
  split.has_missing = !sums.missing().empty();
  split.left = split.missing_left ? present + sums.missing() : present;
  return split;
}

// Writes the levels that go left in ascending order, and returns how many there are.
__device__ inline uint32_t write_set(const FeatureBins& feature, const Split& split, bool one_hot,
                                     const uint16_t* found, uint16_t* set) {
  if (!feature.categorical) return 0;
  if (one_hot) {
    if (threadIdx.x == 0) set[0] = static_cast<uint16_t>(split.position);
    return feature.has_missing && split.position == 0 ? 0 : 1;
  }
  const uint32_t count = split.position / 2;
  __syncwarp();
  for (uint32_t at = threadIdx.x; at < count; at += kWarp) {
    uint32_t rank = 0;
    for (uint32_t other = 0; other < count; ++other) rank += found[other] < found[at] ? 1 : 0;
    set[rank] = found[at];
  }
  return count;
}

// One warp per node. Lanes 0 and 1 write the tasks of its two children.
__global__ void __launch_bounds__(kWarp, 1)
    split_kernel(TreeTables tables, Levels levels, uint32_t level, const Split* bests,
                 uint32_t bests_each) {
  const uint32_t node = blockIdx.x;
  const uint32_t index = levels.first_node(level) + node;
  const SearchTask& task = levels.searches[index];
  const uint64_t first_level = uint64_t{index} * levels.max_levels;
  // A symmetric tree ends at a level that splits no node.
  const bool live =
      !task.idle && (!levels.symmetric || level == 0 || levels.any_split[level - 1] != 0);

  Split best;
  if (live && levels.symmetric) {
    best = best_among(bests, bests_each);
    if (is_found(best)) best = in_node(tables, task, best);
  } else if (live) {
    best = best_among(bests + uint64_t{node} * bests_each, bests_each);
    write_levels(tables, task, best, levels.levels + first_level);
  }
  const int trend = is_found(best) ? trend_of(tables, best.feature) : 0;
  const bool is_split = is_found(best) && gain_of(best, task.total(), task.rules, task.bounds,
                                                  trend, levels.gamma) != kNoScore;
  uint32_t set_size = 0;
  if (is_split) {
    const FeatureBins& feature = tables.features[best.feature];
    set_size = write_set(feature, best, levels.symmetric || is_one_hot(feature, task.rules),
                         levels.levels + first_level, levels.sets + first_level);
  }
  if (threadIdx.x >= 2) return;

  const NodeRows rows = task.build->node->rows_of(task.side);
  const Sum right = task.total() - best.left;
  const bool parts =
      is_split && (can_be_parent(best.left, task.rules) || can_be_parent(right, task.rules));
  const bool sits_out = live && levels.symmetric && !is_split;
  const bool last = level + 1 == levels.count;
  const uint32_t next = levels.first_build(level + 1) + node;
  if (threadIdx.x == 0) {
    const auto slot = static_cast<uint32_t>((task.cells() - levels.slots) /
                                            greater<uint64_t>(1, slot_cells(tables)));
    levels.answers[index] = {best, rows.begin, rows.count, slot, is_split};
    FullRule& rule = levels.rules[index];
    if (is_split) {
      const FeatureBins& feature = tables.features[best.feature];
      rule = full_rule(rule_of(best, feature, set_size), feature,
                       is_dense(feature) ? tables.tiles[feature.group].group : Group{});
      rule.rule.set = static_cast<uint32_t>(first_level);
      rule.rule.missing_left = sends_missing_left(best, task.total());
      if (levels.symmetric) atomicOr(levels.any_split + level, 1U);
    }
    if (last) return;
    levels.nodes[next] = {.step = parts ? step_for(rule) : Step{},
                          .rule = parts ? rule : FullRule{},
                          .own = rows,
                          .first_tile = levels.first_tile(node >> level, node, rows.begin),
                          .has_rule = parts};
    levels.builds[next] = {task.build->workspace,
                           sits_out ? task.cells() : levels.slots + next * slot_cells(tables),
                           &levels.nodes[next], sits_out ? kWhole : kSmaller, !parts};
  }
  if (last) return;

  const bool is_left = threadIdx.x == 0;
  const Sum total = sits_out ? task.total() : is_left ? best.left : right;
  SearchTask& child = levels.searches[levels.first_node(level + 1) + 2 * node + threadIdx.x];
  child = {.mask = mask_of(levels, level + 1, 2 * node + threadIdx.x),
           .build = &levels.builds[next],
           .parent = parts ? task.cells() : nullptr,
           .side = sits_out && is_left ? kWhole
                   : is_left           ? kLeft
                                       : kRight,
           .idle = !(sits_out ? is_left : parts && can_be_parent(total, task.rules))};
  if (child.idle) return;
  child.describe(total,
                 sits_out ? task.bounds
                          : child_bounds(task.bounds, trend, best.left, right, task.rules, is_left),
                 task.rules);
}

// A block takes its tree a depth at a time. A step holds its node's level and number until its
// turn.
__global__ void __launch_bounds__(kCloseThreads)
    close_kernel(Levels levels, const StartTask* starts, Step* all_steps, int64_t* all_sums,
                 WalkTask* walks) {
  const uint32_t tree = blockIdx.x;
  Step* steps = all_steps + uint64_t{tree} * levels.max_nodes;
  int64_t* sums = all_sums + 2 * uint64_t{tree} * levels.max_nodes;
  if (threadIdx.x == 0) steps[0] = {.left = 0, .place = tree};
  uint32_t nodes = 1;
  for (uint32_t done = 0; done < nodes;) {
    __syncthreads();
    const uint32_t at = done + threadIdx.x;
    const bool own = at < nodes;
    uint32_t level = own ? steps[at].left : levels.count;
    uint32_t node = own ? steps[at].place : 0;
    while (level < levels.count && !levels.answers[levels.first_node(level) + node].is_split) {
      level = levels.symmetric ? level + 1 : levels.count;
      node *= 2;
    }
    const bool is_split = level < levels.count;
    const Scanned<uint32_t> children = block_scan(is_split ? 2U : 0U);
    if (own) sums[2 * at] = sums[2 * at + 1] = 0;
    if (own) steps[at] = {};
    if (is_split) {
      const uint32_t index = levels.first_node(level) + node;
      const uint32_t left = nodes + children.before;
      steps[at] = step_for(levels.rules[index]);
      steps[at].left = left;
      if (!steps[at].holds_rule()) steps[at].place = index;
      steps[left] = {.left = level + 1, .place = 2 * node};
      steps[left + 1] = {.left = level + 1, .place = 2 * node + 1};
    }
    done = lesser(nodes, done + blockDim.x);
    nodes += children.total;
  }
  if (threadIdx.x != 0) return;
  walks[tree] = {starts[tree].workspace, steps, levels.rules, levels.sets,
                 starts[tree].order,     sums,  nodes};
}

}  // namespace

void open_roots(Gpu& gpu, const TreeTables& tables, const Levels& levels, StartTask* starts,
                double total_weight, const SplitRules& rules, Bounds bounds) {
  launch(gpu, roots_kernel, {1, kWarp}, tables, levels, starts, total_weight, rules, bounds);
}

void split_level(Gpu& gpu, const TreeTables& tables, const Levels& levels, uint32_t level,
                 const Split* block_bests, uint32_t bests_each) {
  launch(gpu, split_kernel, {levels.trees << level, kWarp}, tables, levels, level, block_bests,
         bests_each);
}

void close_trees(Gpu& gpu, const Levels& levels, const StartTask* starts, Step* steps,
                 int64_t* sums, WalkTask* walks) {
  const uint32_t threads = std::min(kCloseThreads, round_up(levels.max_nodes / 2 + 1, kWarp));
  launch(gpu, close_kernel, {levels.trees, threads}, levels, starts, steps, sums, walks);
}

}  // namespace leanboost::cuda
