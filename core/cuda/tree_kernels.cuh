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

// Fills tables.columns from the whole training set.
void copy_columns(Gpu& gpu, const TreeTables& tables, const BinView& bins, uint32_t groups,
                  uint8_t* columns);

// Moves those of each node's rows that lie in the page. Left rows fill the other order from the
// front and right ones from the back. `tiles` is past the last node's last.
void partition(Gpu& gpu, const TreeTables& tables, Tasks<NodeTask> nodes, uint32_t tiles,
               const BinView& page, const uint16_t* sets);

// Adds to lefts[node] those of its rows that lie in the page and go left.
void probe_nodes(Gpu& gpu, const TreeTables& tables, const Workspace& workspace,
                 Tasks<NodeTask> nodes, uint32_t tiles, const BinView& page, const uint16_t* sets,
                 Sum* lefts);

// All but `builds` only tunes the launch, so it need not be exact.
struct BuildBatch {
  Tasks<BuildTask> builds;
  uint64_t rows = 0;        // in all
  double active_share = 1;  // of the tiles
  bool some_narrow = false;
  bool some_wide = false;
};

// Gives each build the rows that the last partition added, and on the first page clears the cells
// that will be added to.
void prepare_builds(Gpu& gpu, const TreeTables& tables, const BuildBatch& batch, bool first_page);

// `whole` says that the page holds all the rows.
void build_histograms(Gpu& gpu, const TreeTables& tables, const BinLayout& layout,
                      const BuildBatch& batch, const BinView& page, bool whole);

// As in TreeArrays.
struct SearchRoom {
  uint32_t max_codes = 0;  // of any feature
  uint32_t max_levels = 0;
  uint32_t voters = 0;
  uint64_t best_count = 0;
  Split* block_bests = nullptr;
};

// Subtracts where needed, then leaves in block_bests the splits among which each task's best is.
// Returns how many there are for each.
uint32_t search_splits(Gpu& gpu, const TreeTables& tables, const SearchRoom& room,
                       Tasks<SearchTask> searches);
// Sets each task's best split from those. Where that is on many levels, it writes them from
// levels[task * max_levels].
void choose_splits(Gpu& gpu, const TreeTables& tables, const SearchRoom& room, uint32_t bests_each,
                   Tasks<SearchTask> searches, uint16_t* levels);

void add_votes(Gpu& gpu, const TreeTables& tables, const SearchRoom& room,
               Tasks<SearchTask> searches);
// Leaves each tile's best entry in block_bests, and clears the votes.
void count_votes(Gpu& gpu, const TreeTables& tables, const SearchRoom& room);

// `most_nodes` is that of the largest tree with sums.
void walk_trees(Gpu& gpu, const TreeTables& tables, Tasks<WalkTask> walks, uint32_t most_nodes,
                const BinView& page);

// For kernels that give each task an equal part of the grid, and loop within it.
inline uint32_t blocks_per_task(const Gpu& gpu, uint32_t tasks, uint64_t rows) {
  return static_cast<uint32_t>(std::min<uint64_t>(divide_up<uint64_t>(rows, kTileRows),
                                                  divide_up(8 * gpu.processors(), tasks)));
}

// The first task for which `passed` holds, or the count if there is none.
template <class Task, class Passed>
__device__ uint32_t first_task(Tasks<Task> tasks, const Passed& passed) {
  uint32_t low = 0;
  for (uint32_t high = tasks.count; low < high;) {
    const uint32_t middle = (low + high) / 2;
    if (passed(tasks.items[middle])) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

constexpr uint32_t kNoRow = UINT32_MAX;  // in no page

__device__ inline bool in_page(const BinView& page, uint32_t row) {
  return row - static_cast<uint32_t>(page.first_row) < static_cast<uint32_t>(page.rows);
}

}  // namespace leanboost::cuda
