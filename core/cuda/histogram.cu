// Builds histograms. All builds' rows are laid end to end and cut into equal shares, one per block
// and group, so the load is even however lopsided the nodes are.
#include <bit>

#include "cuda/partial_sums.cuh"

namespace leanboost::cuda {
namespace {

constexpr uint32_t kMaxThreads = 1024;  // what one multiprocessor has registers for
constexpr uint32_t kPrepareThreads = 256;
constexpr uint32_t kBuildCost = 256;  // what starting and flushing a build is worth, in rows
constexpr uint32_t kMaxWindows = 8;
constexpr uint32_t kMostUnsharedRows = 8192;
// Each group of columns is a pass over a build's rows. From this many on, gathering and rounding
// the gradients once beforehand moves fewer bytes than doing it in each.
constexpr uint32_t kPassesWorthRounding = 3;

// The device picks a tree's width, and so how its sums lie in shared memory.
struct Staging {
  uint32_t words;  // of shared memory
  bool rounded;    // see for_each_warp_of_rows
};

// How a warp adds a group's cells to shared memory. Several threads share a row, a word each.
// Shared memory is laid out [value][bank], and the threads that hold the same columns of different
// rows take them in different orders, so every step touches 32 different banks. A group of few
// columns is spread over the banks as several copies.
//
// The loop has no branch: a missing row adds zeros, and banks past the last column get what falls
// to them as value 0, which is thrown away.
template <uint32_t kCellBytes>
class GroupReader {
 public:
  // Of so many columns, from `first` on.
  __device__ GroupReader(const Group& group, const BinView& page, uint32_t first, uint32_t columns)
      : stride_(group.stride()),
        first_row_(static_cast<uint32_t>(page.first_row)),
        part_bits_(part_bits(columns)) {
    const uint32_t bytes = columns * kCellBytes;
    const uint32_t before = 4 * (threadIdx.x & ((1U << part_bits_) - 1));
    kept_ = before >= bytes ? 0 : UINT32_MAX >> (32 - 8 * lesser(bytes - before, 4U));
    first_word_ = reinterpret_cast<uintptr_t>(page.row_of(group, page.first_row)) +
                  (first * kCellBytes + (before < bytes ? before : 0));
  }

  // A bank holds column bank % copy_width().
  __device__ static uint32_t copy_width(uint32_t columns) { return kPerWord << part_bits(columns); }

  // Adds the cells from `first` to first + window. Unless they are folded, there are no others.
  template <class Value, bool kFolded>
  __device__ void add(const SharedCells<Value, kFolded>& shared, uint32_t first, uint32_t window,
                      const WarpRows<Value>& rows) const {
    // Wide or folded sums leave fewer registers for loads.
    constexpr uint32_t kInFlight = kFolded || Value::kWords > 1 ? 2 : 4;
    const uint32_t lane = threadIdx.x % kWarp;
    const uint32_t first_turn = lane * kPerWord / kBanks;
    const uint32_t own_row = rows.row == kNoRow ? 0 : rows.row - first_row_;
    const uint32_t stride = kWarp >> part_bits_;
    for (uint32_t source = lane >> part_bits_, step = 0; step < 1U << part_bits_;
         source += kInFlight * stride, step += kInFlight) {
      Word words[kInFlight];
#pragma unroll
      for (uint32_t k = 0; k < kInFlight; ++k) {
        words[k] = load(warp_read(own_row, source + k * stride));
      }
#pragma unroll
      for (uint32_t k = 0; k < kInFlight; ++k) {
        Sum sum = warp_read(rows.value, source + k * stride).sum();
        sum.rows = rows.present >> (source + k * stride) & 1;
        sum = shared.in_order(sum, lane * kPerWord % kBanks);
        const uint32_t word = __funnelshift_r(words[k].low, words[k].high, words[k].shift) & kept_;
        const uint32_t turned = __funnelshift_r(word, word, first_turn * kCellBits);
#pragma unroll
        for (uint32_t turn = 0; turn < kPerWord; ++turn) {
          const uint32_t within = (turn + first_turn) % kPerWord;
          const uint32_t cell = (turned >> (turn * kCellBits) & kCellMask) - (kFolded ? first : 0);
          const uint32_t bank = lane * kPerWord % kBanks + within;
          if (!kFolded || cell < window) shared.add(cell * kBanks + bank, sum);
        }
      }
    }
  }

 private:
  static constexpr uint32_t kPerWord = 4 / kCellBytes;
  static constexpr uint32_t kCellBits = 8 * kCellBytes;
  static constexpr uint32_t kCellMask = (1U << kCellBits) - 1;

  // For the threads of a row, and the steps of a warp of rows: four at least.
  __device__ static uint32_t part_bits(uint32_t columns) {
    return columns * kCellBytes <= 16 ? 2 : kCellBytes == 1 || columns <= 16 ? 3 : 4;
  }

  struct Word {
    uint32_t low;
    uint32_t high;
    uint32_t shift;  // modulo 32
  };

  // Rows are not padded, so a word may straddle two aligned ones. kBinSlack covers the last.
  __device__ Word load(uint32_t row) const {
    const uintptr_t at = first_word_ + uint64_t{row} * stride_;
    const auto* aligned = reinterpret_cast<const uint32_t*>(at & ~uintptr_t{3});
    return {__ldg(aligned), at % 4 == 0 ? 0 : __ldg(aligned + 1), 8 * static_cast<uint32_t>(at)};
  }

  uintptr_t first_word_;
  uint32_t stride_;
  uint32_t first_row_;
  uint32_t part_bits_;
  uint32_t kept_;  // the bits of this thread's word that are cells
};

// For a piece with few rows for its cells: a warp per row, and a thread per column.
template <class Value>
__device__ inline void add_directly(const TreeTables& tables, const BinView& page, const Tile& tile,
                                    const Piece& piece) {
  const Group& group = tile.group;
  const SlotCells slot = piece.cells(tables, tile.first_cell);
  if (piece.build.unshared) {
    slot.clear(tile.cells);
    __syncthreads();
  }
  const uint32_t column = threadIdx.x % kWarp;
  if (column >= group.columns) return;
  for (uint32_t i = threadIdx.x / kWarp; i < piece.count; i += blockDim.x / kWarp) {
    const uint32_t row = piece.build.rows[piece.first + i];
    if (!in_page(page, row)) continue;
    const uint8_t* cell = page.row_of(group, row) + column * group.cell_bytes;
    const uint32_t value = group.cell_bytes == 1 ? cell[0] : cell[0] | uint32_t{cell[1]} << 8;
    slot.add(value * group.columns + column, Value::of(piece.build.workspace, tables, row).sum());
  }
}

// The cells that one pass over the rows adds to: so many values of so many columns.
struct Window {
  uint32_t first_column;
  uint32_t columns;
  uint32_t first_value;
  uint32_t values;
};

// A group whose cells do not fit in shared memory is folded. Each half of its columns then has all
// that room, and the two passes add no more than one would. If that is too little, they take more.
template <class Value, bool kFolded>
__device__ inline Window window_of(const TreeTables& tables, const Group& group, const Piece& piece,
                                   uint32_t words, uint32_t pass) {
  if constexpr (!kFolded) return {0, group.columns, 0, group.cell_values};
  const uint32_t room = SharedCells<Value, true>::room(tables, piece.build.workspace, words);
  const uint32_t column = pass % 2 * kBanks / 2;
  const uint32_t value = pass / 2 * room;
  return {column, lesser(group.columns - lesser(group.columns, column), kBanks / 2), value,
          lesser(group.cell_values - lesser(group.cell_values, value), room)};
}

// Moves a window's sums from shared memory to the slot.
template <class Value, uint32_t kCellBytes, bool kFolded>
__device__ inline void flush(const TreeTables& tables, const Tile& tile, const Piece& piece,
                             Window window) {
  const SharedCells<Value, kFolded> shared(tables, piece.build.workspace, window.values * kBanks);
  const SlotCells slot = piece.cells(tables, tile.first_cell);
  const bool stores = piece.build.unshared;
  const uint32_t equal_hessian = piece.build.workspace.equal_hessian;
  const uint32_t columns = tile.group.columns;
  const uint32_t width = GroupReader<kCellBytes>::copy_width(window.columns);
  const uint32_t column = threadIdx.x & (width - 1);
  const int bits = __ffs(static_cast<int>(width)) - 1;
#pragma unroll 1
  for (uint32_t value = threadIdx.x >> bits; value < window.values; value += blockDim.x >> bits) {
    Sum sum;
#pragma unroll 1
    for (uint32_t bank = column; bank < (kFolded ? kBanks / 2 : kBanks); bank += width) {
      sum = sum + shared.take(value * kBanks + bank, equal_hessian);
    }
    if (column >= window.columns) continue;
    const uint32_t cell = (window.first_value + value) * columns + window.first_column + column;
    stores ? slot.write(cell, sum) : slot.add(cell, sum);
  }
}

// The loop over rows needs all the registers, so the window is worked out again after it.
template <class Value, uint32_t kCellBytes, bool kFolded>
__device__ inline void add_windows(const TreeTables& tables, const BinView& page, uint32_t index,
                                   const Piece& piece, Staging staging) {
  for (uint32_t pass = 0; kFolded || pass == 0; ++pass) {
    const Group& group = read_late(tables.tiles[index]).group;
    const Window window = window_of<Value, kFolded>(tables, group, piece, staging.words, pass);
    if (window.values == 0) return;
    if (window.columns == 0) continue;
    const GroupReader<kCellBytes> reader(group, page, window.first_column, window.columns);
    const SharedCells<Value, kFolded> shared(tables, piece.build.workspace, window.values * kBanks);
    __syncthreads();
    for_each_warp_of_rows<Value>(tables, page, piece, staging.rounded, [&](const auto& warp) {
      reader.add(shared, window.first_value, window.values, warp);
    });
    __syncthreads();
    const Tile& tile = read_late(tables.tiles[index]);
    flush<Value, kCellBytes, kFolded>(
        tables, tile, piece,
        window_of<Value, kFolded>(tables, tile.group, piece, staging.words, pass));
  }
}

template <class Value, uint32_t kCellBytes>
__device__ inline void add_dense(const TreeTables& tables, const BinView& page, uint32_t index,
                                 const Piece& piece, Staging staging) {
  const Workspace& workspace = piece.build.workspace;
  const Tile& tile = read_late(tables.tiles[index]);
  const uint32_t values = tile.group.cell_values;
  if (piece.count < values / 4 ||
      values > kMaxWindows * SharedCells<Value, true>::room(tables, workspace, staging.words)) {
    add_directly<Value>(tables, page, tile, piece);
  } else if (values <= SharedCells<Value>::room(tables, workspace, staging.words)) {
    add_windows<Value, kCellBytes, false>(tables, page, index, piece, staging);
  } else {
    add_windows<Value, kCellBytes, true>(tables, page, index, piece, staging);
  }
}

// Neighbouring blocks take the same rows of different groups, so they share them in the cache.
template <uint32_t kCellBytes>
__global__ void __launch_bounds__(kMaxThreads, 1)
    dense_kernel(TreeTables tables, Tasks<BuildTask> builds, BinView page, uint32_t first_group,
                 uint32_t groups, Staging staging) {
  const uint32_t index = first_group + blockIdx.x % groups;
  clear_shared(staging.words);
  for_each_piece(builds, blockIdx.x / groups, gridDim.x / groups, [&](const Piece& piece) {
    if (!piece.build.workspace.uses(index)) return;
    if (piece.build.workspace.scale.narrow) {
      add_dense<Narrow, kCellBytes>(tables, page, index, piece, staging);
    } else {
      add_dense<Wide, kCellBytes>(tables, page, index, piece, staging);
    }
  });
}

// 2^part_bits threads share a row's entries. The first codes are gathered in shared memory; where
// there are more than it holds, they are too thinly spread to contend.
template <class Value>
__device__ inline void add_sparse(const TreeTables& tables, const BinView& page, const Piece& piece,
                                  uint32_t part_bits, uint32_t codes, Staging staging) {
  const Workspace& workspace = piece.build.workspace;
  const uint32_t window =
      lesser(codes, staging.words / SharedCells<Value>::planes(tables, workspace));
  const SharedCells<Value> shared(tables, workspace, window);
  const uint32_t lane = threadIdx.x % kWarp;
  const uint32_t parts = 1U << part_bits;
  const SlotCells slot = piece.cells(tables, tables.first_sparse_cell);
  const uint32_t near_codes = piece.count < (window >> part_bits) / 4 ? 0 : window;
  if (near_codes > 0) __syncthreads();
  for_each_warp_of_rows<Value>(tables, page, piece, staging.rounded, [&](const auto& warp) {
    for (uint32_t step = 0; step < parts; ++step) {
      const uint32_t source = (step * kWarp + lane) >> part_bits;
      const uint32_t row = warp_read(warp.row, source);
      const Value value = warp_read(warp.value, source);
      if (row == kNoRow) continue;
      const uint64_t* offsets = page.offsets + (row - page.first_row);
      const uint64_t end = offsets[1];
      for (uint64_t at = offsets[0] + (lane & (parts - 1)); at < end; at += parts) {
        const uint32_t entry = page.entries[at - page.first_offset];
        entry < near_codes ? shared.add(entry, value.sum()) : slot.add(entry, value.sum());
      }
    }
  });
  if (near_codes == 0) return;
  __syncthreads();
  for (uint32_t code = threadIdx.x; code < near_codes; code += blockDim.x) {
    slot.add(code, shared.take(code, workspace.equal_hessian));
  }
}

__global__ void __launch_bounds__(kMaxThreads, 1)
    sparse_kernel(TreeTables tables, Tasks<BuildTask> builds, BinView page, uint32_t part_bits,
                  uint32_t codes, Staging staging) {
  clear_shared(staging.words);
  for_each_piece(builds, blockIdx.x, gridDim.x, [&](const Piece& piece) {
    if (piece.build.workspace.scale.narrow) {
      add_sparse<Narrow>(tables, page, piece, part_bits, codes, staging);
    } else {
      add_sparse<Wide>(tables, page, piece, part_bits, codes, staging);
    }
  });
}

// A node's range of the order that does not hold its rows is free, so this takes no memory.
__global__ void __launch_bounds__(kPrepareThreads)
    round_kernel(TreeTables tables, Tasks<BuildTask> builds) {
  for_each_piece(builds, blockIdx.x, gridDim.x, [&](const Piece& piece) {
    const BuildTask& build = piece.build;
    const Workspace workspace = build.workspace;
    if (!workspace.scale.narrow) return;
    for (uint32_t i = piece.first + threadIdx.x; i < piece.first + piece.count; i += blockDim.x) {
      build.rounded[i] = workspace.packed(tables, __ldg(build.rows + i));
    }
  });
}

// How a build's cells are made, from what no thread of the launch writes.
struct BuildForm {
  bool paired;
  bool unshared;

  __device__ BuildForm(const TreeTables& tables, const BuildTask& build, uint32_t most_unshared) {
    const NodeTask& node = *build.node;
    const uint32_t rows = build.takes_smaller
                              ? lesser(moved_to(node.moved, kLeft), moved_to(node.moved, kRight))
                              : node.rows_of(build.side).count;
    paired = build.workspace.pairs(tables, rows);
    unshared = tables.sees_all_rows && rows > 0 && rows <= most_unshared;
  }
};

// With several pages the first one decides which child counts as the smaller. Either choice gives
// the same sums, and this way the pages cross the bus once per layer.
__device__ inline void take_new_rows(BuildTask& build, BuildForm form, bool first_page) {
  const NodeTask& node = *build.node;
  build.paired = form.paired;
  build.unshared = form.unshared;
  if (build.takes_smaller && first_page) {
    build.side = moved_to(node.moved, kLeft) <= moved_to(node.moved, kRight) ? kLeft : kRight;
  }
  if (build.side == kWhole) {
    build.rows = node.own.rows;
    build.rounded = node.own.other;
    build.count = node.own.count;
    return;
  }
  const uint32_t moved = moved_to(node.moved, build.side);
  const uint32_t first = build.side == kLeft ? build.rows_done : node.own.count - moved;
  build.rows = node.own.other + first;
  build.rounded = node.own.rows + first;
  build.count = moved - build.rows_done;
  build.rows_done = moved;
}

// Block 0 lays the builds end to end. Each other block clears one tile of one build.
__global__ void __launch_bounds__(kPrepareThreads)
    prepare_kernel(TreeTables tables, Tasks<BuildTask> builds, uint32_t most_unshared,
                   bool first_page) {
  if (blockIdx.x > 0) {
    const BuildTask& build = builds.items[(blockIdx.x - 1) / tables.tile_count];
    const uint32_t index = (blockIdx.x - 1) % tables.tile_count;
    if (build.idle || !build.workspace.uses(index)) return;
    const Tile& tile = tables.tiles[index];
    const BuildForm form(tables, build, most_unshared);
    if (form.unshared && tile.group.columns > 0) return;
    return SlotCells(tables, build.cells + tile.first_cell, form.paired).clear(tile.cells);
  }
  uint64_t done = 0;
  for (uint32_t i = threadIdx.x; i - threadIdx.x < builds.count; i += blockDim.x) {
    uint64_t work = 0;
    if (i < builds.count && !builds.items[i].idle) {
      BuildTask& build = builds.items[i];
      take_new_rows(build, BuildForm(tables, build, most_unshared), first_page);
      if (build.count > 0) work = uint64_t{build.count} + kBuildCost;
    }
    const Scanned<uint64_t> scanned = block_scan(work);
    if (i < builds.count) {
      builds.items[i].work_before = done + scanned.before;
      builds.items[i].work_through = done + scanned.before + work;
    }
    done += scanned.total;
  }
}

// One wave of blocks or, where each would still have many rows, a few, which evens out their ends.
Grid grid_for(const Gpu& gpu, const BuildBatch& batch, uint32_t groups, size_t shared_bytes) {
  const uint32_t threads = 2 * shared_bytes < gpu.shared_limit() ? kMaxThreads / 2 : kMaxThreads;
  const uint64_t resident = uint64_t{gpu.processors()} * (kMaxThreads / threads);
  const auto active = std::max<uint64_t>(1, static_cast<uint64_t>(groups * batch.active_share));
  const uint64_t work = batch.rows + uint64_t{kBuildCost} * batch.builds.count;
  const uint64_t waves = std::clamp<uint64_t>(work * active / (resident * 16384), 1, 8);
  const uint64_t shares =
      std::clamp<uint64_t>(waves * resident / active, 1, divide_up<uint64_t>(work, kLeastShare));
  return {static_cast<uint32_t>(shares * groups), threads, shared_bytes};
}

// Room for so many cells in the width that the trees are expected to have, within so many bytes.
// There is always room for the other width to go a value at a time.
uint32_t words_for(const TreeTables& tables, const BuildBatch& batch, uint64_t cells,
                   size_t most_bytes) {
  const uint32_t planes =
      2 * (batch.some_wide ? Wide::kWords : Narrow::kWords) + (tables.counts_rows() ? 1 : 0);
  return static_cast<uint32_t>(std::clamp<uint64_t>(
      cells * planes, uint64_t{kBanks} * (2 * Wide::kWords + 1), most_bytes / sizeof(uint32_t)));
}

}  // namespace

void prepare_builds(Gpu& gpu, const TreeTables& tables, const BuildBatch& batch, bool first_page) {
  const Tasks<BuildTask> builds = batch.builds;
  if (builds.count == 0) return;
  // About half of a block's share, so that no block runs far past the others.
  const double all_rows = static_cast<double>(batch.rows) * tables.tile_count * batch.active_share;
  const auto most_unshared = static_cast<uint32_t>(
      std::clamp<double>(all_rows / (4 * gpu.processors()), kLeastShare, kMostUnsharedRows));
  const uint32_t clearing = first_page ? builds.count * tables.tile_count : 0;
  launch(gpu, prepare_kernel, {1 + clearing, kPrepareThreads}, tables, builds, most_unshared,
         first_page);
}

void build_histograms(Gpu& gpu, const TreeTables& tables, const BinLayout& layout,
                      const BuildBatch& batch, const BinView& page, bool whole) {
  if (batch.builds.count == 0) return;
  const double passes = static_cast<double>(layout.groups.size()) * batch.active_share +
                        (layout.sparse_codes > 0 ? 1 : 0);
  // Later pages still need the order that a partition reads.
  const bool rounded = whole && batch.some_narrow && passes >= kPassesWorthRounding;
  if (rounded) {
    const uint64_t items = batch.rows / (kLeastShare / kPrepareThreads) + 1;
    launch(gpu, round_kernel, grid_over(gpu, items, kPrepareThreads), tables, batch.builds);
  }
  for (uint32_t first = 0, end = 0; first < layout.groups.size(); first = end) {
    const uint32_t width = layout.groups[first].cell_bytes;
    uint32_t values = 1;
    for (; end < layout.groups.size() && layout.groups[end].cell_bytes == width; ++end) {
      values = std::max(values, layout.groups[end].cell_values);
    }
    const uint32_t words = words_for(tables, batch, uint64_t{values} * kBanks, gpu.shared_limit());
    launch(gpu, width == 2 ? dense_kernel<2> : dense_kernel<1>,
           grid_for(gpu, batch, end - first, words * sizeof(uint32_t)), tables, batch.builds, page,
           first, end - first, Staging{words, rounded});
  }
  if (layout.sparse_codes == 0) return;
  uint32_t part_bits = 0;
  while (part_bits < 5 && (layout.rows << (part_bits + 1)) < layout.sparse_entries) ++part_bits;
  const uint32_t words = words_for(tables, batch, layout.sparse_codes, 48 << 10);
  launch(gpu, sparse_kernel, grid_for(gpu, batch, 1, words * sizeof(uint32_t)), tables,
         batch.builds, page, part_bits, layout.sparse_codes, Staging{words, rounded});
}

}  // namespace leanboost::cuda
