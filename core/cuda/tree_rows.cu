// Kernels over a workspace's rows: sampling, partitioning, probing and finding leaves.
#include <bit>

#include "cuda/tree_kernels.cuh"

namespace leanboost::cuda {
namespace {

constexpr uint32_t kThreads = 256;
constexpr uint32_t kEach = kTileRows / kThreads;

// A thread's rows within a tile. Each warp has a contiguous part, read in coalesced steps.
struct ThreadRows {
  uint32_t rows[kEach];
  uint32_t lefts = 0;  // a bit per row
  uint32_t rights = 0;

  __device__ static uint32_t position(uint32_t k) {
    return (threadIdx.x / kWarp * kEach + k) * kWarp + threadIdx.x % kWarp;
  }
};

// Integer sums do not depend on row order, so one pass will do, with tiles landing in any order.
// Within a tile the order is kept, so that later gathers share cache lines. `filled` is how many of
// the tile's positions hold a row, and `count` the length of `out`.
__device__ inline void scatter(const ThreadRows& mine, uint32_t filled, Moved* moved, uint32_t* out,
                               uint32_t count) {
  struct Claims {
    Moved warps[kThreads / kWarp];
    Moved earlier_tiles;
  };
  Claims& claims = block_shared<Claims>();
  const uint32_t lane = threadIdx.x % kWarp;
  uint32_t ranks[kEach] = {};
  Moved in_warp = 0;
#pragma unroll
  for (uint32_t k = 0; k < kEach; ++k) {
    if (ThreadRows::position(k) - lane >= filled) continue;
    const uint32_t side = mine.rights >> k & 1;
    const uint32_t lefts = __ballot_sync(kWholeWarp, mine.lefts >> k & 1);
    const uint32_t rights = __ballot_sync(kWholeWarp, side);
    ranks[k] = moved_to(in_warp, side) + __popc((side == 0 ? lefts : rights) & ((1U << lane) - 1));
    in_warp += static_cast<Moved>(__popc(rights)) << 32 | __popc(lefts);
  }
  if (lane == 0) claims.warps[threadIdx.x / kWarp] = in_warp;
  __syncthreads();
  Moved earlier_warps = 0;
  Moved in_tile = 0;
  for (uint32_t warp = 0; warp < kThreads / kWarp; ++warp) {
    if (warp == threadIdx.x / kWarp) earlier_warps = in_tile;
    in_tile += claims.warps[warp];
  }
  if (threadIdx.x == 0) claims.earlier_tiles = in_tile == 0 ? 0 : atomic_add(moved, in_tile);
  __syncthreads();
  const uint32_t left = moved_to(claims.earlier_tiles + earlier_warps, kLeft);
  const uint32_t right =
      count - moved_to(claims.earlier_tiles + in_tile, kRight) + moved_to(earlier_warps, kRight);
#pragma unroll
  for (uint32_t k = 0; k < kEach; ++k) {
    if ((mine.lefts >> k & 1) != 0) out[left + ranks[k]] = mine.rows[k];
    if ((mine.rights >> k & 1) != 0) out[right + ranks[k]] = mine.rows[k];
  }
}

// The bits of a GradientRange. As integers, infinity and NaN are the greatest.
struct RangeBits {
  uint32_t bits[4];

  __device__ static RangeBits join(RangeBits a, const RangeBits& b) {
    for (int i = 0; i < 4; ++i) a.bits[i] = greater(a.bits[i], b.bits[i] & 0x7FFFFFFFU);
    return a;
  }
};

__global__ void __launch_bounds__(kThreads, 4)
    sample_kernel(TreeTables tables, StartTask* starts, uint32_t blocks, uint32_t rows) {
  StartTask& start = starts[blockIdx.x / blocks];
  const Workspace workspace = start.workspace;
  RangeBits range{};
  for (uint32_t first = blockIdx.x % blocks * kTileRows; first < rows;
       first += blocks * kTileRows) {
    ThreadRows mine;
    Gradient gradients[kEach];
#pragma unroll
    for (uint32_t k = 0; k < kEach; ++k) {
      mine.rows[k] = first + ThreadRows::position(k);
      gradients[k] = workspace.gradients[lesser(mine.rows[k], rows - 1)];
    }
#pragma unroll
    for (uint32_t k = 0; k < kEach; ++k) {
      if (mine.rows[k] >= rows || !workspace.samples(tables, mine.rows[k])) continue;
      mine.lefts |= 1U << k;
      const auto [g, h] = gradients[k];
      const float weight = tables.weight(mine.rows[k]);
      range = RangeBits::join(
          range, std::bit_cast<RangeBits>(GradientRange{g, h, g * weight, h * weight}));
    }
    scatter(mine, rows - first, &start.sampled, start.order, rows);
  }
  range = block_reduce(range, [](RangeBits a, RangeBits b) { return RangeBits::join(a, b); });
  if (threadIdx.x != 0) return;
  for (int i = 0; i < 4; ++i) atomicMax(&start.range[i], range.bits[i]);
}

__device__ inline void add_to(Sum& total, const Sum& part) {
  atomic_add(&total.g, part.g);
  atomic_add(&total.h, part.h);
  atomic_add(&total.rows, part.rows);
}

struct Totals {
  Sum narrow;
  Sum wide;
  uint64_t starved = 0;

  __device__ Totals operator+(const Totals& other) const {
    return {narrow + other.narrow, wide + other.wide, starved + other.starved};
  }
};

// Adds up both widths, so that the host can choose one without a second wait.
__global__ void __launch_bounds__(kThreads)
    census_kernel(TreeTables tables, StartTask* starts, uint32_t blocks, uint32_t rows,
                  double total_weight) {
  StartTask& start = starts[blockIdx.x / blocks];
  const auto range = std::bit_cast<GradientRange>(start.range);
  if (!range.is_finite()) return;
  Workspace workspace = start.workspace;
  workspace.scale = GradientScale(range, total_weight);
  Totals totals;
  for (uint32_t row = blockIdx.x % blocks * kThreads + threadIdx.x; row < rows;
       row += blocks * kThreads) {
    if (!workspace.samples(tables, row)) continue;
    const bool starves = workspace.scale.starves(workspace.gradients[row], tables.weight(row));
    totals = totals +
             Totals{unpack(workspace.packed(tables, row)), workspace.wide(tables, row), starves};
  }
  totals = block_reduce(totals);
  if (threadIdx.x != 0) return;
  add_to(start.narrow_total, totals.narrow);
  add_to(start.wide_total, totals.wide);
  atomic_add(&start.starved, totals.starved);
}

struct NodeTile {
  uint32_t node;
  uint64_t first;  // within the node, and perhaps past its rows
};

__device__ inline NodeTile tile_of_block(Tasks<NodeTask> nodes) {
  const uint32_t node =
      first_task(nodes, [](const NodeTask& task) { return task.first_tile > blockIdx.x; }) - 1;
  return {node, uint64_t{blockIdx.x - nodes.items[node].first_tile} * kTileRows};
}

// Each round of loads is issued whole before any of it is used.
__device__ inline ThreadRows decide(const TreeTables& tables, const NodeTask& node, uint32_t first,
                                    const BinView& page, const uint16_t* sets) {
  ThreadRows mine;
#pragma unroll
  for (uint32_t k = 0; k < kEach; ++k) {
    const uint32_t position = first + ThreadRows::position(k);
    mine.rows[k] = position < node.own.count ? node.own.rows[position] : kNoRow;
  }
  const Step step = node.step;
  const uint32_t byte = step.place + step.column;
  const bool by_column = tables.columns != nullptr;
  const uint8_t* first_cell = by_column ? tables.columns + byte * page.rows
                                        : page.cells + page.rows * step.place + step.column;
  const uint32_t stride = by_column ? 1 : step.stride;
  uint32_t cells[kEach];
#pragma unroll
  for (uint32_t k = 0; k < kEach; ++k) {
    const bool read = step.holds_rule() && in_page(page, mine.rows[k]);
    cells[k] = read ? __ldg(first_cell + (mine.rows[k] - page.first_row) * stride) : 0;
  }
#pragma unroll
  for (uint32_t k = 0; k < kEach; ++k) {
    if (!in_page(page, mine.rows[k])) continue;
    const bool left = step.holds_rule() ? step.goes_left(cells[k])
                                        : node.rule.goes_left(page, sets, mine.rows[k]);
    mine.lefts |= (left ? 1U : 0U) << k;
    mine.rights |= (left ? 0U : 1U) << k;
  }
  return mine;
}

__global__ void __launch_bounds__(kThreads)
    partition_kernel(TreeTables tables, Tasks<NodeTask> nodes, BinView page, const uint16_t* sets) {
  const NodeTile tile = tile_of_block(nodes);
  NodeTask& node = nodes.items[tile.node];
  if (!node.has_rule || tile.first >= node.own.count) return;
  const auto first = static_cast<uint32_t>(tile.first);
  scatter(decide(tables, node, first, page, sets), node.own.count - first, &node.moved,
          node.own.other, node.own.count);
}

// A thread reads along its row, from the cache, and a warp writes along each column.
__global__ void __launch_bounds__(kThreads)
    columns_kernel(TreeTables tables, BinView bins, uint32_t groups, uint8_t* columns) {
  for_each_item(bins.rows * groups, [&](uint64_t item) {
    const uint64_t row = item % bins.rows;
    const Group& group = tables.tiles[item / bins.rows].group;
    const uint8_t* cells = bins.row_of(group, row);
    for (uint32_t at = 0; at < group.row_bytes(); ++at) {
      columns[(group.bytes_before + at) * bins.rows + row] = cells[at];
    }
  });
}

__global__ void __launch_bounds__(kThreads)
    probe_kernel(TreeTables tables, Workspace workspace, Tasks<NodeTask> nodes, BinView page,
                 const uint16_t* sets, Sum* lefts) {
  const NodeTile tile = tile_of_block(nodes);
  const ThreadRows mine =
      decide(tables, nodes.items[tile.node], static_cast<uint32_t>(tile.first), page, sets);
  Sum sum;
#pragma unroll
  for (uint32_t k = 0; k < kEach; ++k) {
    if ((mine.lefts >> k & 1) == 0) continue;
    const uint32_t row = mine.rows[k];
    sum = sum + (workspace.scale.narrow ? unpack(workspace.packed(tables, row))
                                        : workspace.wide(tables, row));
  }
  if (!tables.counts_rows()) sum.rows = 0;
  sum = block_reduce(sum);
  if (threadIdx.x == 0) add_to(lefts[tile.node], sum);
}

__device__ inline uint32_t leaf_of(const WalkTask& walk, const BinView& page, uint32_t row) {
  for (uint32_t at = 0;;) {
    const Step step = walk.steps[at];
    if (step.left == 0) return at;
    const bool left = step.holds_rule() ? step.goes_left(step.cell(page, row))
                                        : walk.rules[step.place].goes_left(page, walk.sets, row);
    at = step.left + (left ? 0 : 1);
  }
}

// Rows are taken in storage order, so bins, gradients and leaves all stream. The sums of the first
// nodes, which hold most rows, are gathered in shared memory. A small tree has several copies of
// them there, so that the rows of a warp seldom add to the same word.
__global__ void __launch_bounds__(kThreads)
    walk_kernel(TreeTables tables, const WalkTask* walks, uint32_t blocks, uint32_t shared_nodes,
                uint32_t copies, BinView page) {
  const WalkTask walk = walks[blockIdx.x / blocks];
  const uint32_t near_sums = walk.sums == nullptr ? 0 : 2 * lesser(walk.nodes, shared_nodes);
  uint32_t* lows = dynamic_shared<uint32_t>();
  uint32_t* highs = lows + near_sums * copies;
  for (uint32_t i = threadIdx.x; i < 2 * near_sums * copies; i += kThreads) lows[i] = 0;
  __syncthreads();
  const auto add = [&](uint32_t at, int64_t value) {
    const uint32_t own = at * copies + (threadIdx.x & (copies - 1));
    if (at < near_sums) return add_halves(lows + own, highs + own, value);
    atomic_add(walk.sums + at, value);
  };
  for (uint32_t i = blockIdx.x % blocks * kThreads + threadIdx.x; i < page.rows;
       i += blocks * kThreads) {
    const auto row = static_cast<uint32_t>(page.first_row + i);
    const uint32_t leaf = leaf_of(walk, page, row);
    const bool sat_out = walk.sums != nullptr && !walk.workspace.samples(tables, row);
    walk.leaves[row] = sat_out ? leaf | kSatOut : leaf;
    if (walk.sums == nullptr || sat_out) continue;
    const Sum sum = walk.workspace.wide(tables, row);
    add(2 * leaf, sum.g);
    add(2 * leaf + 1, sum.h);
  }
  __syncthreads();
  for (uint32_t i = threadIdx.x; i < near_sums; i += kThreads) {
    int64_t sum = 0;
    for (uint32_t at = i * copies; at < (i + 1) * copies; ++at) {
      sum += join_halves(lows[at], highs[at]);
    }
    if (sum != 0) atomic_add(walk.sums + i, sum);
  }
}

}  // namespace

void sample_rows(Gpu& gpu, const TreeTables& tables, Tasks<StartTask> starts, uint32_t rows) {
  const uint32_t blocks = blocks_per_task(gpu, starts.count, rows);
  launch(gpu, sample_kernel, {blocks * starts.count, kThreads}, tables, starts.items, blocks, rows);
}

void take_census(Gpu& gpu, const TreeTables& tables, Tasks<StartTask> starts, uint32_t rows,
                 double total_weight) {
  const uint32_t blocks = blocks_per_task(gpu, starts.count, rows);
  const Grid grid{blocks * starts.count, kThreads};
  launch(gpu, census_kernel, grid, tables, starts.items, blocks, rows, total_weight);
}

void copy_columns(Gpu& gpu, const TreeTables& tables, const BinView& bins, uint32_t groups,
                  uint8_t* columns) {
  launch(gpu, columns_kernel, grid_over(gpu, bins.rows * groups, kThreads), tables, bins, groups,
         columns);
}

void partition(Gpu& gpu, const TreeTables& tables, Tasks<NodeTask> nodes, uint32_t tiles,
               const BinView& page, const uint16_t* sets) {
  launch(gpu, partition_kernel, {tiles, kThreads}, tables, nodes, page, sets);
}

void probe_nodes(Gpu& gpu, const TreeTables& tables, const Workspace& workspace,
                 Tasks<NodeTask> nodes, uint32_t tiles, const BinView& page, const uint16_t* sets,
                 Sum* lefts) {
  launch(gpu, probe_kernel, {tiles, kThreads}, tables, workspace, nodes, page, sets, lefts);
}

void walk_trees(Gpu& gpu, const TreeTables& tables, Tasks<WalkTask> walks, uint32_t most_nodes,
                const BinView& page) {
  constexpr uint32_t kSharedNodes = 1024;
  // The leaves of a full tree of depth 10 are all in its second 1,024 nodes.
  const uint32_t shared_nodes = std::min(most_nodes, 2 * kSharedNodes);
  const uint32_t copies = std::bit_floor(std::clamp(kSharedNodes / (shared_nodes + 1), 1U, kWarp));
  const uint32_t blocks = blocks_per_task(gpu, walks.count, page.rows);
  const Grid grid{blocks * walks.count, kThreads,
                  size_t{shared_nodes} * copies * 2 * sizeof(int64_t)};
  launch(gpu, walk_kernel, grid, tables, walks.items, blocks, shared_nodes, copies, page);
}

}  // namespace leanboost::cuda
