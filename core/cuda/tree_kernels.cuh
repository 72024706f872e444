// Queues the tree engine's kernels. Tasks and pages are device memory.
#pragma once
#include "cuda/block.cuh"
#include "cuda/tree_tasks.hpp"

namespace leanboost::cuda {

template <class Task>
struct Tasks {
  Task* items = nullptr;
  uint32_t count = 0;
};

// Lists each workspace's sampled rows, and finds their range.
void sample_rows(Gpu& gpu, const TreeTables& tables, Tasks<StartTask> starts, uint32_t rows);
// Finds their census and totals, given the range.
void take_census(Gpu& gpu, const TreeTables& tables, Tasks<StartTask> starts, uint32_t rows,
                 double total_weight);

// Moves those of each node's rows that lie in the page. Left rows fill `parted` from the front and
// right ones from the back. `tiles` is the last node's tiles_through.
void partition(Gpu& gpu, Tasks<NodeTask> nodes, uint32_t tiles, const BinView& page,
               const uint16_t* sets);

// Adds to lefts[node] those of its rows that lie in the page and go left.
void probe_nodes(Gpu& gpu, const TreeTables& tables, const Workspace& workspace,
                 Tasks<NodeTask> nodes, uint32_t tiles, const BinView& page, const uint16_t* sets,
                 Sum* lefts);

// Gives each build the rows that the last partition added, and on the first page clears its cells.
void prepare_builds(Gpu& gpu, const TreeTables& tables, Tasks<BuildTask> builds, bool first_page);

// Builds of one width.
struct BuildBatch {
  Tasks<BuildTask> builds;
  bool narrow = false;
  uint64_t rows = 0;        // about how many in all
  double active_share = 1;  // of the tiles, about
};

void build_histograms(Gpu& gpu, const TreeTables& tables, const BinLayout& layout,
                      const BuildBatch& batch, const BinView& page);

struct SearchSettings {
  SplitRules rules;
  uint32_t max_codes = 0;   // of any feature
  uint32_t max_levels = 0;  // as in TreeArrays
  Split* tile_bests = nullptr;
};

// Subtracts where needed, then sets each task's best split. Where that is on many levels, writes
// them from levels[task * max_levels].
void search_splits(Gpu& gpu, const TreeTables& tables, const SearchSettings& settings,
                   Tasks<SearchTask> searches, uint16_t* levels);
void add_votes(Gpu& gpu, const TreeTables& tables, const SearchSettings& settings,
               Tasks<SearchTask> searches);
void elect_split(Gpu& gpu, const TreeTables& tables, const SearchSettings& settings,
                 SearchTask* result);

// `most_nodes` is that of the largest tree with sums.
void walk_trees(Gpu& gpu, const TreeTables& tables, Tasks<WalkTask> walks, uint32_t most_nodes,
                const BinView& page);

// For kernels that give each task an equal part of the grid, and loop within it.
inline uint32_t blocks_per_task(const Gpu& gpu, uint32_t tasks, uint64_t rows) {
  return static_cast<uint32_t>(std::min<uint64_t>(divide_up<uint64_t>(rows, kTileRows),
                                                  divide_up(8 * gpu.processors(), tasks)));
}

// The first task that ends after `item`.
template <class Task, class End>
__device__ uint32_t task_holding(Tasks<Task> tasks, uint64_t item, const End& end) {
  uint32_t low = 0;
  for (uint32_t high = tasks.count - 1; low < high;) {
    const uint32_t middle = (low + high) / 2;
    if (end(tasks.items[middle]) <= item) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

constexpr uint32_t kNoRow = UINT32_MAX;  // in no page

__device__ inline bool in_page(const BinView& page, uint32_t row) {
  return row - static_cast<uint32_t>(page.first_row) < static_cast<uint32_t>(page.rows);
}

// Shared memory has no native 64-bit add, so a sum there is two words and a carry.
__device__ inline void add_halves(uint32_t* low, uint32_t* high, int64_t value) {
  const auto part = static_cast<uint32_t>(value);
  const uint32_t carry = atomicAdd(low, part) + part < part ? 1 : 0;
  atomicAdd(high, static_cast<uint32_t>(value >> 32) + carry);
}

__device__ inline int64_t join_halves(uint32_t low, uint32_t high) {
  return static_cast<int64_t>(uint64_t{high} << 32 | low);
}

}  // namespace leanboost::cuda
