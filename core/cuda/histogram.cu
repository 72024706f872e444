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
constexpr uint32_t kBanks = 32;
// Each group of columns is a pass over a build's rows. From this many on, gathering and rounding
// the gradients once beforehand moves fewer bytes than doing it in each.
constexpr uint32_t kPassesWorthRounding = 3;

// The device picks a tree's width, so a launch takes builds of both. Shared memory holds a window
// of so many values of each column, or of so many sparse codes.
struct Windows {
  uint32_t narrow;
  uint32_t wide;
  uint32_t words;
  bool rounded;  // see for_each_warp_of_rows
};

// How a warp adds a group's cells to shared memory. Several threads share a row, a word each.
// Shared memory is laid out [value][bank], and the threads that hold the same columns of different
// rows take them in different orders, so every step touches 32 different banks. A group of few
// columns is spread over the banks as several copies.
//
// The loop has no branch: a missing row adds zeros, and whatever follows a row's last column lands
// in banks that are never read.
template <uint32_t kCellBytes>
class GroupReader {
 public:
  __device__ GroupReader(const Group& group, const BinView& page)
      : stride_(group.stride()), first_row_(static_cast<uint32_t>(page.first_row)) {
    const uint32_t row_bytes = group.row_bytes();
    while ((4U << part_bits_) < row_bytes) ++part_bits_;
    const uint32_t part = lesser(threadIdx.x & ((1U << part_bits_) - 1), (row_bytes - 1) / 4);
    first_word_ = reinterpret_cast<uintptr_t>(page.row_of(group, page.first_row)) + 4 * part;
  }

  // A bank holds column bank % copy_width().
  __device__ uint32_t copy_width() const { return kPerWord << part_bits_; }

  // Adds the cells from `first` to first + window, which is a power of two. With kAll there are no
  // others.
  template <bool kAll, class Value>
  __device__ void add(const SharedCells<Value>& shared, uint32_t first, uint32_t window,
                      const WarpRows<Value>& rows) const {
    const uint32_t lane = threadIdx.x % kWarp;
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
        const Value value = warp_read(rows.value, source + k * stride);
        const uint32_t count = rows.present >> (source + k * stride) & 1;
        const uint32_t word = __funnelshift_r(words[k].low, words[k].high, words[k].shift);
#pragma unroll
        for (uint32_t turn = 0; turn < kPerWord; ++turn) {
          const uint32_t within = (turn + lane * kPerWord / kBanks) % kPerWord;
          const uint32_t cell = word >> (within * kCellBits) & (kAll ? window - 1 : kCellMask);
          const uint32_t bank = lane * kPerWord % kBanks + within;
          if (kAll) {
            shared.add(cell * kBanks + bank, value, count);
          } else if (cell - first < window) {
            shared.add((cell - first) * kBanks + bank, value, count);
          }
        }
      }
    }
  }

 private:
  static constexpr uint32_t kPerWord = 4 / kCellBytes;
  static constexpr uint32_t kCellBits = 8 * kCellBytes;
  static constexpr uint32_t kCellMask = (1U << kCellBits) - 1;
  static constexpr uint32_t kInFlight = 4;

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
  uint32_t part_bits_ = 2;  // threads per row, and steps per warp of rows: kInFlight at least
};

// For a piece with few rows for its cells: a warp per row, and a thread per column.
template <class Value>
__device__ inline void add_directly(const TreeTables& tables, const BinView& page,
                                    const Group& group, const Piece& piece, int64_t* slot) {
  const uint32_t column = threadIdx.x % kWarp;
  if (column >= group.columns) return;
  for (uint32_t i = threadIdx.x / kWarp; i < piece.count; i += blockDim.x / kWarp) {
    const uint32_t row = piece.build.rows[piece.first + i];
    if (!in_page(page, row)) continue;
    const uint8_t* cell = page.row_of(group, row) + column * group.cell_bytes;
    const uint32_t value = group.cell_bytes == 1 ? cell[0] : cell[0] | uint32_t{cell[1]} << 8;
    add_to_slot(tables, slot + (value * group.columns + column),
                Value::of(piece.build.workspace, tables, row).sum());
  }
}

// A group with more values than the window takes several passes. With kAll, it has no more.
template <class Value, uint32_t kCellBytes, bool kAll>
__device__ inline void add_dense(const TreeTables& tables, const BinView& page, const Tile& tile,
                                 const Piece& piece, uint32_t window, bool rounded) {
  const Group& group = tile.group;
  const auto slot = [&] { return piece.build.cells + tile.first_cell; };
  if (piece.count < group.cell_values / 4 || group.cell_values > kMaxWindows * window) {
    return add_directly<Value>(tables, page, group, piece, slot());
  }
  const GroupReader<kCellBytes> reader(group, page);
  const SharedCells<Value> shared(tables, window * kBanks);
  for (uint32_t first = 0; first < (kAll ? 1 : group.cell_values); first += window) {
    __syncthreads();
    for_each_warp_of_rows<Value>(tables, page, piece, rounded, [&](const auto& warp) {
      reader.template add<kAll>(shared, first, window, warp);
    });
    __syncthreads();
    const uint32_t columns = group.columns;
    const uint32_t column = threadIdx.x % kWarp;
    const uint32_t values = column < columns ? lesser(window, group.cell_values - first) : 0;
    for (uint32_t value = threadIdx.x / kWarp; value < values; value += blockDim.x / kWarp) {
      Sum sum;
#pragma unroll 1
      for (uint32_t bank = column; bank < kBanks; bank += reader.copy_width()) {
        sum = sum + shared.take(value * kBanks + bank);
      }
      add_to_slot(tables, slot() + ((first + value) * columns + column), sum);
    }
  }
}

// Neighbouring blocks take the same rows of different groups, so they share them in the cache.
template <uint32_t kCellBytes, bool kNarrowFits>
__global__ void __launch_bounds__(kMaxThreads, 1)
    dense_kernel(TreeTables tables, Tasks<BuildTask> builds, BinView page, uint32_t first_group,
                 uint32_t groups, Windows windows) {
  const uint32_t index = first_group + blockIdx.x % groups;
  clear_shared(windows.words);
  for_each_piece(builds, blockIdx.x / groups, gridDim.x / groups, [&](const Piece& piece) {
    if (!piece.build.workspace.uses(index)) return;
    const Tile& tile = tables.tiles[index];
    if (piece.build.workspace.scale.narrow) {
      add_dense<Narrow, kCellBytes, kNarrowFits>(tables, page, tile, piece, windows.narrow,
                                                 windows.rounded);
    } else {
      add_dense<Wide, kCellBytes, false>(tables, page, tile, piece, windows.wide, false);
    }
  });
}

// 2^part_bits threads share a row's entries. The first `window` codes are gathered in shared
// memory; where there are more, they are too thinly spread to contend.
template <class Value>
__device__ inline void add_sparse(const TreeTables& tables, const BinView& page, const Piece& piece,
                                  uint32_t part_bits, uint32_t window, bool rounded) {
  const SharedCells<Value> shared(tables, window);
  const uint32_t lane = threadIdx.x % kWarp;
  const uint32_t parts = 1U << part_bits;
  int64_t* slot = piece.build.cells + tables.first_sparse_cell;
  const uint32_t near_codes = piece.count < (window >> part_bits) / 4 ? 0 : window;
  if (near_codes > 0) __syncthreads();
  for_each_warp_of_rows<Value>(tables, page, piece, rounded, [&](const WarpRows<Value>& warp) {
    for (uint32_t step = 0; step < parts; ++step) {
      const uint32_t source = (step * kWarp + lane) >> part_bits;
      const uint32_t row = warp_read(warp.row, source);
      const Value value = warp_read(warp.value, source);
      if (row == kNoRow) continue;
      const uint64_t* offsets = page.offsets + (row - page.first_row);
      const uint64_t end = offsets[1];
      for (uint64_t at = offsets[0] + (lane & (parts - 1)); at < end; at += parts) {
        const uint32_t entry = page.entries[at - page.first_offset];
        entry < near_codes ? shared.add(entry, value, 1)
                           : add_to_slot(tables, slot + entry, value.sum());
      }
    }
  });
  if (near_codes == 0) return;
  __syncthreads();
  for (uint32_t code = threadIdx.x; code < near_codes; code += blockDim.x) {
    add_to_slot(tables, slot + code, shared.take(code));
  }
}

__global__ void __launch_bounds__(kMaxThreads, 1)
    sparse_kernel(TreeTables tables, Tasks<BuildTask> builds, BinView page, uint32_t part_bits,
                  Windows windows) {
  clear_shared(windows.words);
  for_each_piece(builds, blockIdx.x, gridDim.x, [&](const Piece& piece) {
    if (piece.build.workspace.scale.narrow) {
      add_sparse<Narrow>(tables, page, piece, part_bits, windows.narrow, windows.rounded);
    } else {
      add_sparse<Wide>(tables, page, piece, part_bits, windows.wide, false);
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

// With several pages the first one decides which child counts as the smaller. Either choice gives
// the same sums, and this way the pages cross the bus once per level.
__device__ inline void take_new_rows(BuildTask& build) {
  if (build.idle) return;
  const NodeTask& node = *build.node;
  if (build.side == kWhole) {
    build.rows = node.own.rows;
    build.rounded = node.own.other;
    build.count = node.own.count;
    return;
  }
  if (build.side == kSmaller) {
    build.side = moved_to(node.moved, kLeft) <= moved_to(node.moved, kRight) ? kLeft : kRight;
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
    prepare_kernel(TreeTables tables, Tasks<BuildTask> builds) {
  if (blockIdx.x > 0) {
    const BuildTask& build = builds.items[(blockIdx.x - 1) / tables.tile_count];
    const uint32_t tile = (blockIdx.x - 1) % tables.tile_count;
    const uint32_t cells = !build.idle && build.workspace.uses(tile) ? tables.tiles[tile].cells : 0;
    int64_t* slot = build.cells + tables.tiles[tile].first_cell;
    for (uint32_t plane = 0; plane < tables.planes; ++plane, slot += tables.plane_cells) {
      for (uint32_t i = threadIdx.x; i < cells; i += blockDim.x) slot[i] = 0;
    }
    return;
  }
  uint64_t done = 0;
  for (uint32_t i = threadIdx.x; i - threadIdx.x < builds.count; i += blockDim.x) {
    uint64_t work = 0;
    if (i < builds.count) {
      take_new_rows(builds.items[i]);
      if (builds.items[i].count > 0) work = uint64_t{builds.items[i].count} + kBuildCost;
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

// The windows for `values` values of `cells` cells each, within so many bytes. A dense window is a
// power of two.
Windows windows_for(const TreeTables& tables, const BuildBatch& batch, uint32_t values,
                    uint32_t cells, size_t most_bytes, bool rounded) {
  const uint32_t counts = tables.counts_rows() ? 1 : 0;
  const uint32_t narrow_words = cells * (Narrow::kPlanes + counts);
  const uint32_t wide_words = cells * (Wide::kPlanes + counts);
  const auto within = [&](size_t words, uint32_t words_each) {
    const auto room = static_cast<uint32_t>(words / words_each);
    return cells == 1 ? std::min(values, room)
                      : std::min(std::bit_ceil(values), std::bit_floor(room));
  };
  const uint32_t expected_words = batch.some_wide ? wide_words : narrow_words;
  const size_t most_words = most_bytes / sizeof(uint32_t);
  const uint32_t words = std::max({wide_words, within(most_words, narrow_words) * narrow_words,
                                   within(most_words, expected_words) * expected_words});
  return {within(words, narrow_words), within(words, wide_words), words, rounded};
}

}  // namespace

void prepare_builds(Gpu& gpu, const TreeTables& tables, Tasks<BuildTask> builds, bool first_page) {
  if (builds.count == 0) return;
  const uint32_t clearing = first_page ? builds.count * tables.tile_count : 0;
  launch(gpu, prepare_kernel, {1 + clearing, kPrepareThreads}, tables, builds);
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
    const Windows windows = windows_for(tables, batch, values, kBanks, gpu.shared_limit(), rounded);
    const auto kernel = width == 2                ? dense_kernel<2, false>
                        : values > windows.narrow ? dense_kernel<1, false>
                                                  : dense_kernel<1, true>;
    launch(gpu, kernel, grid_for(gpu, batch, end - first, windows.words * sizeof(uint32_t)), tables,
           batch.builds, page, first, end - first, windows);
  }
  if (layout.sparse_codes == 0) return;
  uint32_t part_bits = 0;
  while (part_bits < 5 && (layout.rows << (part_bits + 1)) < layout.sparse_entries) ++part_bits;
  const Windows windows = windows_for(tables, batch, layout.sparse_codes, 1, 48 << 10, rounded);
  launch(gpu, sparse_kernel, grid_for(gpu, batch, 1, windows.words * sizeof(uint32_t)), tables,
         batch.builds, page, part_bits, windows);
}

}  // namespace leanboost::cuda
