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
__device__ inline void add_directly(const TreeTables& tables, const Workspace& workspace,
                                    const BinView& page, const Group& group, const uint32_t* rows,
                                    uint32_t count, int64_t* slot) {
  const uint32_t column = threadIdx.x % kWarp;
  if (column >= group.columns) return;
  for (uint32_t i = threadIdx.x / kWarp; i < count; i += blockDim.x / kWarp) {
    const uint32_t row = rows[i];
    if (!in_page(page, row)) continue;
    const uint8_t* cell = page.row_of(group, row) + column * group.cell_bytes;
    const uint32_t value = group.cell_bytes == 1 ? cell[0] : cell[0] | uint32_t{cell[1]} << 8;
    add_to_slot(tables, slot + (value * group.columns + column),
                Value::of(workspace, tables, row).sum());
  }
}

// Shared memory holds `window` values of each column, and a group with more takes several passes.
// With kAll, none has more.
template <class Value, uint32_t kCellBytes, bool kAll>
__global__ void __launch_bounds__(kMaxThreads, 1)
    dense_kernel(TreeTables tables, Tasks<BuildTask> builds, BinView page, uint32_t first_group,
                 uint32_t shares, uint32_t window) {
  const uint32_t tile = first_group + blockIdx.x / shares;
  const Group& group = tables.tiles[tile].group;
  const GroupReader<kCellBytes> reader(group, page);
  SharedCells<Value> shared(tables, window * kBanks);

  const auto flush = [&](int64_t* slot, uint32_t first) {
    const uint32_t columns = group.columns;
    const uint32_t column = threadIdx.x % kWarp;
    const uint32_t values = column < columns ? lesser(window, group.cell_values - first) : 0;
    for (uint32_t value = threadIdx.x / kWarp; value < values; value += blockDim.x / kWarp) {
      Sum sum;
#pragma unroll 1
      for (uint32_t bank = column; bank < kBanks; bank += reader.copy_width()) {
        sum = sum + shared.take(value * kBanks + bank);
      }
      add_to_slot(tables, slot + ((first + value) * columns + column), sum);
    }
  };
  const auto build_piece = [&](const BuildTask& build, const uint32_t* rows, uint32_t count) {
    if (!build.workspace.uses(tile)) return;
    const auto slot = [&] { return build.cells + tables.tiles[tile].first_cell; };
    if (count < group.cell_values / 4 || group.cell_values > kMaxWindows * window) {
      return add_directly<Value>(tables, build.workspace, page, group, rows, count, slot());
    }
    for (uint32_t first = 0; first < (kAll ? 1 : group.cell_values); first += window) {
      shared.open();
      for_each_warp_of_rows<Value>(
          tables, build.workspace, page, rows, count,
          [&](const auto& warp) { reader.template add<kAll>(shared, first, window, warp); });
      __syncthreads();
      flush(slot(), first);
    }
  };
  for_each_piece<Value>(builds, blockIdx.x % shares, shares, build_piece);
}

// 2^part_bits threads share a row's entries. The first `window` codes are gathered in shared
// memory; where there are more, they are too thinly spread to contend.
template <class Value>
__global__ void __launch_bounds__(kMaxThreads, 1)
    sparse_kernel(TreeTables tables, Tasks<BuildTask> builds, BinView page, uint32_t part_bits,
                  uint32_t window) {
  SharedCells<Value> shared(tables, window);
  const uint32_t lane = threadIdx.x % kWarp;
  const uint32_t parts = 1U << part_bits;

  const auto build_piece = [&](const BuildTask& build, const uint32_t* rows, uint32_t count) {
    int64_t* slot = build.cells + tables.first_sparse_cell;
    const uint32_t near_codes = count < (window >> part_bits) / 4 ? 0 : window;
    if (near_codes > 0) shared.open();
    const auto add_rows = [&](const WarpRows<Value>& warp) {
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
    };
    for_each_warp_of_rows<Value>(tables, build.workspace, page, rows, count, add_rows);
    if (near_codes == 0) return;
    __syncthreads();
    for (uint32_t code = threadIdx.x; code < near_codes; code += blockDim.x) {
      add_to_slot(tables, slot + code, shared.take(code));
    }
  };
  for_each_piece<Value>(builds, blockIdx.x, gridDim.x, build_piece);
}

// With several pages the first one decides which child counts as the smaller. Either choice gives
// the same sums, and this way the pages cross the bus once per level.
__device__ inline void take_new_rows(BuildTask& build) {
  const NodeTask& node = *build.node;
  if (build.side == kWhole) {
    build.rows = node.rows;
    build.count = node.count;
    return;
  }
  if (build.side == kSmaller) {
    build.side = moved_to(node.moved, kLeft) <= moved_to(node.moved, kRight) ? kLeft : kRight;
  }
  const uint32_t moved = moved_to(node.moved, build.side);
  build.rows = node.parted + (build.side == kLeft ? build.rows_done : node.count - moved);
  build.count = moved - build.rows_done;
  build.rows_done = moved;
}

// Block 0 lays the builds end to end. Each other block clears one tile of one build.
__global__ void __launch_bounds__(kPrepareThreads)
    prepare_kernel(TreeTables tables, Tasks<BuildTask> builds) {
  if (blockIdx.x > 0) {
    const BuildTask& build = builds.items[(blockIdx.x - 1) / tables.tile_count];
    const uint32_t tile = (blockIdx.x - 1) % tables.tile_count;
    const uint32_t cells = build.workspace.uses(tile) ? tables.tiles[tile].cells : 0;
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

template <class Value>
void build_in_width(Gpu& gpu, const TreeTables& tables, const BinLayout& layout,
                    const BuildBatch& batch, const BinView& page) {
  const size_t cell_bytes = sizeof(uint32_t) * (Value::kPlanes + (tables.counts_rows() ? 1 : 0));
  for (uint32_t first = 0, end = 0; first < layout.groups.size(); first = end) {
    const uint32_t width = layout.groups[first].cell_bytes;
    uint32_t values = 1;
    for (; end < layout.groups.size() && layout.groups[end].cell_bytes == width; ++end) {
      values = std::max(values, layout.groups[end].cell_values);
    }
    const auto room = static_cast<uint32_t>(gpu.shared_limit() / (kBanks * cell_bytes));
    const uint32_t window = std::min(std::bit_ceil(values), std::bit_floor(room));
    const auto kernel = width == 2        ? dense_kernel<Value, 2, false>
                        : values > window ? dense_kernel<Value, 1, false>
                                          : dense_kernel<Value, 1, true>;
    const Grid grid = grid_for(gpu, batch, end - first, window * kBanks * cell_bytes);
    launch(gpu, kernel, grid, tables, batch.builds, page, first, grid.blocks.x / (end - first),
           window);
  }
  if (layout.sparse_codes == 0) return;
  uint32_t part_bits = 0;
  while (part_bits < 5 && (layout.rows << (part_bits + 1)) < layout.sparse_entries) ++part_bits;
  const auto window = std::min<uint32_t>(layout.sparse_codes, (48 << 10) / cell_bytes);
  launch(gpu, sparse_kernel<Value>, grid_for(gpu, batch, 1, window * cell_bytes), tables,
         batch.builds, page, part_bits, window);
}

}  // namespace

void prepare_builds(Gpu& gpu, const TreeTables& tables, Tasks<BuildTask> builds, bool first_page) {
  if (builds.count == 0) return;
  const uint32_t clearing = first_page ? builds.count * tables.tile_count : 0;
  launch(gpu, prepare_kernel, {1 + clearing, kPrepareThreads}, tables, builds);
}

void build_histograms(Gpu& gpu, const TreeTables& tables, const BinLayout& layout,
                      const BuildBatch& batch, const BinView& page) {
  if (batch.builds.count == 0) return;
  batch.narrow ? build_in_width<Narrow>(gpu, tables, layout, batch, page)
               : build_in_width<Wide>(gpu, tables, layout, batch, page);
}

}  // namespace leanboost::cuda
