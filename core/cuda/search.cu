// Finds splits. A block has one tile of one child. Its lanes take 32 features, which in a group
// lie side by side, and its warps take runs of their codes, so reads coalesce and a prefix sum
// costs one exchange.
#include "cuda/code_sums.cuh"
#include "cuda/tree_kernels.cuh"

namespace leanboost::cuda {
namespace {

constexpr uint32_t kMaxRuns = 16;

struct KeepBetter {
  __device__ Split operator()(const Split& a, const Split& b) const { return better(b, a) ? b : a; }
};

struct Node {
  Sum total;
  Bounds bounds;
  SplitRules rules;
  const uint32_t* mask;
  const int64_t* cells;

  __device__ Node(const SearchTask& task, const SplitRules& tree_rules)
      : total(task.total),
        bounds(task.bounds),
        rules(tree_rules),
        mask(task.mask),
        cells(task.subtracts() ? task.parent : task.build->cells) {
    rules.g_unit = task.g_unit;
    rules.h_unit = task.h_unit;
  }

  [[nodiscard]] __device__ bool allows(uint32_t feature) const {
    return mask == nullptr || (mask[feature / 32] >> feature % 32 & 1) != 0;
  }
};

__device__ inline int trend_of(const TreeTables& tables, uint32_t feature) {
  return tables.trends == nullptr ? 0 : tables.trends[feature];
}

__device__ inline bool has_many_levels(const FeatureBins& feature, const SplitRules& rules) {
  return feature.categorical && !is_one_hot(feature, rules);
}

// Turns the parent's cells into the larger child's, just before they are read from cache.
__device__ inline void subtract_if_needed(const TreeTables& tables, const SearchTask& task,
                                          const Tile& tile) {
  if (!task.subtracts()) return;
  int64_t* __restrict__ parent = task.parent + tile.first_cell;
  const int64_t* __restrict__ sibling = task.build->cells + tile.first_cell;
  const uint32_t cells = tile.cells;
  for (uint64_t plane = 0; plane < tables.planes * tables.plane_cells;
       plane += tables.plane_cells) {
    constexpr uint32_t kInFlight = 4;
    for (uint32_t first = threadIdx.x; first < cells; first += kInFlight * blockDim.x) {
      int64_t rest[kInFlight];
#pragma unroll
      for (uint32_t k = 0; k < kInFlight; ++k) {
        const uint32_t i = first + k * blockDim.x;
        rest[k] = i < cells ? parent[plane + i] - sibling[plane + i] : 0;
      }
#pragma unroll
      for (uint32_t k = 0; k < kInFlight; ++k) {
        const uint32_t i = first + k * blockDim.x;
        if (i < cells) parent[plane + i] = rest[k];
      }
    }
  }
  __syncthreads();
}

struct Position {
  uint32_t feature;
  uint32_t code;
  int trend;
  Sum left;  // of the present rows
  Sum missing;
  bool skipped;  // a lower position of this feature makes the same split, or this one is not drawn
};

// Calls visit(position) for the tile's numeric and one-hot features. A position always falls to the
// same thread.
template <class Visit>
__device__ inline void for_each_position(const TreeTables& tables, const Tile& tile,
                                         const Node& node, bool all_one_hot, const Visit& visit) {
  const uint32_t lane = threadIdx.x % kWarp;
  const uint32_t run = threadIdx.x / kWarp;
  const uint32_t runs = blockDim.x / kWarp;
  Sum* run_sums = dynamic_shared<Sum>();  // [run][lane]
  for (uint32_t member = lane; member - lane < tile.members; member += kWarp) {
    const uint32_t index = member < tile.members ? tables.members[tile.first_member + member] : 0;
    const FeatureBins& feature = tables.features[index];
    const bool wanted = member < tile.members && node.allows(index) &&
                        (all_one_hot || !has_many_levels(feature, node.rules));
    CodeSums sums = wanted ? CodeSums(tables, node.cells, feature) : CodeSums();
    const uint32_t length = divide_up(sums.codes(), runs);
    const uint32_t begin = lesser(sums.codes(), run * length);
    const uint32_t end = lesser(sums.codes(), begin + length);

    Sum own;
#pragma unroll 4
    for (uint32_t code = begin; code < end; ++code) own = own + sums.stored(code);
    run_sums[threadIdx.x] = own;
    __syncthreads();
    Sum below;
    Sum stored;
    for (uint32_t other = 0; other < runs && begin < end; ++other) {
      if (other == run) below = stored;
      stored = stored + run_sums[other * kWarp + lane];
    }
    __syncthreads();
    if (begin == end) continue;

    sums.complete(node.total - stored);
    const bool one_hot = feature.categorical;
    const uint32_t stop = one_hot ? end : lesser(end, sums.codes() - 1);
    const int trend = trend_of(tables, index);
    Sum left = sums.present_below(begin, below);
    const ThresholdLines lines(node.rules, index, feature, node.total);
    for (uint32_t code = begin; code < stop; ++code) {
      const Sum cell = sums.present(code);
      left = one_hot ? cell : left + cell;
      const bool repeats = !one_hot && code > 0 && cell.empty();
      visit(Position{index, code, trend, left, sums.missing(),
                     repeats || !lines.allow(code, left.h - cell.h, left.h)});
    }
  }
}

// A warp takes one end of one feature.
__device__ inline void try_many_levels(const TreeTables& tables, const Tile& tile, const Node& node,
                                       Split& best) {
  for (uint32_t item = threadIdx.x / kWarp; item < 2 * tile.members; item += blockDim.x / kWarp) {
    const uint32_t index = tables.members[tile.first_member + item / 2];
    const FeatureBins& feature = tables.features[index];
    if (!node.allows(index) || !has_many_levels(feature, node.rules)) continue;
    const uint32_t end = item % 2;
    LevelPicker picker({tables, node.cells, feature}, node.total, node.rules, end == 1);
    Sum left;
    for (uint32_t taken = 0;; ++taken) {
      if (taken % kWarp == threadIdx.x % kWarp) {
        try_split(best, index, 2 * taken + end, left, picker.sums().missing(), node.total,
                  node.rules, node.bounds, trend_of(tables, index));
      }
      const uint32_t code = taken < node.rules.max_cat_threshold ? picker.next() : picker.kNone;
      if (code == picker.kNone) break;
      left = left + picker.sums().present(code);
    }
  }
}

__global__ void __launch_bounds__(kMaxRuns* kWarp)
    search_kernel(TreeTables tables, SearchSettings settings, const SearchTask* tasks) {
  const SearchTask& task = tasks[blockIdx.x / tables.tile_count];
  const uint32_t tile_index = blockIdx.x % tables.tile_count;
  Split best;
  if (task.build->workspace.uses(tile_index)) {
    const Tile& tile = tables.tiles[tile_index];
    const Node node(task, settings.rules);
    subtract_if_needed(tables, task, tile);
    for_each_position(tables, tile, node, false, [&](const Position& at) {
      if (at.skipped) return;
      try_split(best, at.feature, at.code, at.left, at.missing, node.total, node.rules, node.bounds,
                at.trend);
    });
    if (settings.max_levels > 0) try_many_levels(tables, tile, node, best);
    best = block_reduce(best, KeepBetter{});
  }
  if (threadIdx.x == 0) settings.tile_bests[blockIdx.x] = best;
}

// One warp per task.
__global__ void __launch_bounds__(kWarp)
    choose_kernel(TreeTables tables, SearchSettings settings, SearchTask* tasks, uint16_t* levels) {
  SearchTask& task = tasks[blockIdx.x];
  const Split* tile_bests = settings.tile_bests + uint64_t{blockIdx.x} * tables.tile_count;
  Split best;
  for (uint32_t tile = threadIdx.x; tile < tables.tile_count; tile += kWarp) {
    best = KeepBetter{}(best, tile_bests[tile]);
  }
  best = warp_reduce(best, KeepBetter{});
  if (threadIdx.x == 0) task.best = best;
  if (levels == nullptr || best.score == kNoScore) return;
  const FeatureBins& feature = tables.features[best.feature];
  if (!has_many_levels(feature, settings.rules)) return;
  const Node node(task, settings.rules);
  LevelPicker picker({tables, node.cells, feature}, node.total, node.rules, best.position % 2 == 1);
  levels += uint64_t{blockIdx.x} * settings.max_levels;
  for (uint32_t taken = 0; taken < best.position / 2; ++taken) {
    const uint32_t code = picker.next();
    if (threadIdx.x == 0) levels[taken] = static_cast<uint16_t>(code);
  }
}

// Sums of doubles depend on their order, so a block takes its tile through the children in turn.
__global__ void __launch_bounds__(kMaxRuns* kWarp)
    vote_kernel(TreeTables tables, SplitRules rules, Tasks<SearchTask> tasks) {
  const Tile& tile = tables.tiles[blockIdx.x];
  for (const SearchTask* task = tasks.items; task < tasks.items + tasks.count; ++task) {
    if (!task->build->workspace.uses(blockIdx.x)) continue;
    const Node node(*task, rules);
    const double own_score = fit_weight(node.total, node.rules, node.bounds).score;
    subtract_if_needed(tables, *task, tile);
    for_each_position(tables, tile, node, true, [&](const Position& at) {
      const auto vote = [&](const Sum& left) {
        return vote_for(left, node.total, own_score, node.rules, node.bounds, at.trend);
      };
      double* entries = tables.votes + 2 * (tables.first_votes[at.feature] + at.code);
      const double missing_right = vote(at.left);
      entries[0] += missing_right;
      entries[1] += at.missing.empty() ? missing_right : vote(at.left + at.missing);
    });
  }
}

constexpr uint32_t kElectThreads = 256;

__global__ void __launch_bounds__(kElectThreads)
    elect_kernel(TreeTables tables, Split* tile_bests) {
  const Tile& tile = tables.tiles[blockIdx.x];
  Split best;
  for (uint32_t member = threadIdx.x / kWarp; member < tile.members; member += blockDim.x / kWarp) {
    const uint32_t index = tables.members[tile.first_member + member];
    double* entries = tables.votes + 2 * tables.first_votes[index];
    for (uint32_t i = threadIdx.x % kWarp; i < 2 * tables.features[index].codes; i += kWarp) {
      if (entries[i] > 0) best = KeepBetter{}(best, {entries[i], index, i / 2, i % 2 == 1});
      entries[i] = 0;
    }
  }
  best = block_reduce(best, KeepBetter{});
  if (threadIdx.x == 0) tile_bests[blockIdx.x] = best;
}

// Short runs keep a few blocks from waiting on long chains of divisions. Many blocks fill the
// device anyway, and then long runs exchange less.
Grid search_grid(const Gpu& gpu, const SearchSettings& settings, uint32_t blocks) {
  const uint32_t filling = std::clamp(kMaxRuns * gpu.processors() / blocks, 4U, kMaxRuns);
  const uint32_t threads = kWarp * std::min(filling, divide_up(settings.max_codes, 8U));
  return {blocks, threads, threads * sizeof(Sum)};
}

}  // namespace

void search_splits(Gpu& gpu, const TreeTables& tables, const SearchSettings& settings,
                   Tasks<SearchTask> searches, uint16_t* levels) {
  if (searches.count == 0 || tables.tile_count == 0) return;
  launch(gpu, search_kernel, search_grid(gpu, settings, searches.count * tables.tile_count), tables,
         settings, searches.items);
  launch(gpu, choose_kernel, {searches.count, kWarp}, tables, settings, searches.items, levels);
}

void add_votes(Gpu& gpu, const TreeTables& tables, const SearchSettings& settings,
               Tasks<SearchTask> searches) {
  if (searches.count == 0 || tables.tile_count == 0) return;
  launch(gpu, vote_kernel, search_grid(gpu, settings, tables.tile_count), tables, settings.rules,
         searches);
}

void elect_split(Gpu& gpu, const TreeTables& tables, const SearchSettings& settings,
                 SearchTask* result) {
  launch(gpu, elect_kernel, {tables.tile_count, kElectThreads}, tables, settings.tile_bests);
  launch(gpu, choose_kernel, {1, kWarp}, tables, settings, result, nullptr);
}

}  // namespace leanboost::cuda
