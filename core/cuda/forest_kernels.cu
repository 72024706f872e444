#include "cuda/block.cuh"
#include "cuda/forest_kernels.cuh"

namespace leanboost::cuda {
namespace {

constexpr uint32_t kDecodeRun = 16;  // slots for a thread
constexpr uint32_t kWalkThreads = 128;
constexpr size_t kMostStagedBytes = 48 << 10;
// Explanations have few rows for their work, and small blocks spread those over more processors.
constexpr uint32_t kExplainThreads = 32;

// A thread reads along its row, so the rest of each line that it loads is used from the cache.
__global__ void decode_kernel(ForestChunk chunk, MatrixCells cells, size_t first_row) {
  for_each_item(chunk.rows * divide_up(chunk.slots, kDecodeRun), [&](uint64_t item) {
    const size_t row = item % chunk.rows;
    const auto first = static_cast<uint32_t>(item / chunk.rows) * kDecodeRun;
    for (uint32_t slot = first; slot < lesser(first + kDecodeRun, chunk.slots); ++slot) {
      chunk.values[slot * chunk.rows + row] = cells.read(first_row + row, slot);
    }
  });
}

template <class Real>
__global__ void values_kernel(ForestChunk chunk, const Real* values) {
  for_each_item(chunk.rows * chunk.slots,
                [&](uint64_t item) { chunk.values[item] = values[item]; });
}

__global__ void absent_kernel(ForestChunk chunk, const double* absent) {
  for_each_item(chunk.rows * chunk.slots,
                [&](uint64_t item) { chunk.values[item] = absent[item / chunk.rows]; });
}

__global__ void place_kernel(double* values, const PlacedValue* placed, size_t count) {
  for_each_item(count, [&](uint64_t item) { values[placed[item].place] = placed[item].value; });
}

// Neighbouring threads take neighbouring rows of one statistic, so they share its table's lines.
__global__ void look_up_kernel(ForestChunk chunk, const LookUp* look_ups, const float* tables) {
  for_each_item(chunk.rows * chunk.look_ups, [&](uint64_t item) {
    const LookUp own = look_ups[item / chunk.rows];
    chunk.values[chunk.slots * chunk.rows + item] =
        own.value(tables, chunk.values[own.slot * chunk.rows + item % chunk.rows]);
  });
}

__global__ void start_kernel(ForestChunk chunk, const double* base, bool per_row) {
  for_each_item(chunk.rows * chunk.layout.outputs, [&](uint64_t item) {
    const auto output = static_cast<uint32_t>(item / chunk.rows);
    chunk.sums[chunk.layout.base_cell(output) * chunk.rows + item % chunk.rows] =
        base[per_row ? item : output];
  });
}

// goes_right() by the numbers' bits. Comparing doubles would cost most cards more than the loads.
struct ByBits {
  __device__ static int64_t ordered(double value) {
    const auto bits = bits_as<int64_t>(value);
    return bits < 0 ? -(bits & INT64_MAX) : bits;
  }

  __device__ bool operator()(const ForestNode& node, const uint32_t* sets, double x) const {
    if (node.categorical()) return goes_right(node, sets, x);
    const bool missing = (bits_as<int64_t>(x) & INT64_MAX) > INT64_C(0x7FF) << 52;
    // A leaf's NaN is positive, and so above every number.
    return missing ? node.missing_right() : ordered(x) >= ordered(node.threshold);
  }
};

// A thread takes one row through all the trees, since its margins must add up in their order. Below
// the root a warp's threads want different slots, which global memory would serve a line apiece,
// so rows that fit are first copied to shared memory. There each thread has its own banks and
// reads only what it wrote, so no barrier is needed.
template <bool kStaged>
__global__ void walk_kernel(ForestChunk chunk, TreeRun run, size_t first_cell) {
  for_each_item(chunk.rows, [&](uint64_t row) {
    Values values{chunk.values + row, chunk.rows};
    if constexpr (kStaged) {
      double* own = dynamic_shared<double>() + threadIdx.x;
      for (uint32_t slot = 0; slot < chunk.slots + chunk.look_ups; ++slot) {
        own[slot * kWalkThreads] = values.at(slot, 0);
      }
      values = {own, kWalkThreads};
    }
    walk_row<4>(run, chunk.layout.work, values,
                {chunk.sums + first_cell * chunk.rows + row, chunk.rows}, ByBits{});
  });
}

// Every thread makes the same tour, so a warp never diverges: it reads each node once, and its
// rows' stacks and sums in whole lines. Each step waits on the stack, so that is kept in shared
// memory unless the trees are too deep.
__global__ void explain_kernel(ForestChunk chunk, TreeRun run, PathRun paths) {
  for_each_item(chunk.rows, [&](uint64_t row) {
    const Sums stack = chunk.stack == nullptr
                           ? Sums{dynamic_shared<double>() + threadIdx.x, kExplainThreads}
                           : Sums{chunk.stack + row, chunk.rows};
    const ShapRows own{{chunk.values + row, chunk.rows}, {chunk.sums + row, chunk.rows}, stack, 1};
    for (uint32_t tree = 0; tree < run.count; ++tree) {
      ShapTour(run, paths, tree, chunk.layout, own).explain();
    }
  });
}

__global__ void finish_kernel(ForestChunk chunk, const uint32_t* features) {
  for_each_item(chunk.rows, [&](uint64_t row) {
    const Sums own{chunk.sums + row, chunk.rows};
    if (chunk.layout.work == Work::margins) return finish_margins(chunk.layout, own);
    finish_interactions(chunk.layout, features, chunk.slots, own, 1);
  });
}

// Threads follow the result's order, so that the writes are in whole lines.
__global__ void write_kernel(ForestChunk chunk, double* out, size_t row_step, size_t cell_step) {
  const size_t cells = chunk.layout.result_cells;
  for_each_item(chunk.rows * cells, [&](uint64_t item) {
    const size_t row = row_step == 1 ? item % chunk.rows : item / cells;
    const size_t cell = row_step == 1 ? item / chunk.rows : item % cells;
    out[row * row_step + cell * cell_step] = chunk.sums[cell * chunk.rows + row];
  });
}

size_t shared_stack_bytes(size_t cells) { return cells * kExplainThreads * sizeof(double); }

}  // namespace

bool stack_fits_shared(size_t cells) { return shared_stack_bytes(cells) <= kMostStagedBytes; }

void decode_matrix(Gpu& gpu, const ForestChunk& chunk, const MatrixCells& cells, size_t first_row) {
  launch(gpu, decode_kernel, grid_over(gpu, chunk.rows * divide_up(chunk.slots, kDecodeRun)), chunk,
         cells, first_row);
}

void copy_values(Gpu& gpu, const ForestChunk& chunk, const void* values, bool floats) {
  const Grid grid = grid_over(gpu, chunk.rows * chunk.slots);
  if (floats)
    return launch(gpu, values_kernel<float>, grid, chunk, static_cast<const float*>(values));
  launch(gpu, values_kernel<double>, grid, chunk, static_cast<const double*>(values));
}

void fill_absent(Gpu& gpu, const ForestChunk& chunk, const double* absent) {
  launch(gpu, absent_kernel, grid_over(gpu, chunk.rows * chunk.slots), chunk, absent);
}

void place_values(Gpu& gpu, const ForestChunk& chunk, const PlacedValue* placed, size_t count) {
  launch(gpu, place_kernel, grid_over(gpu, count), chunk.values, placed, count);
}

void look_up_statistics(Gpu& gpu, const ForestChunk& chunk, const LookUp* look_ups,
                        const float* tables) {
  if (chunk.look_ups == 0) return;
  launch(gpu, look_up_kernel, grid_over(gpu, chunk.rows * chunk.look_ups), chunk, look_ups, tables);
}

void start_sums(Gpu& gpu, const ForestChunk& chunk, const double* base, bool per_row) {
  if (chunk.layout.explains())
    gpu.zero(chunk.sums, chunk.rows * chunk.layout.cells * sizeof(double));
  launch(gpu, start_kernel, grid_over(gpu, chunk.rows * chunk.layout.outputs), chunk, base,
         per_row);
}

void walk_trees(Gpu& gpu, const ForestChunk& chunk, const TreeRun& run, size_t first_cell) {
  Grid grid = grid_over(gpu, chunk.rows, kWalkThreads);
  const size_t staged_bytes =
      (size_t{chunk.slots} + chunk.look_ups) * kWalkThreads * sizeof(double);
  const bool staged = staged_bytes > 0 && staged_bytes <= kMostStagedBytes;
  if (staged) grid.shared_bytes = staged_bytes;
  launch(gpu, staged ? walk_kernel<true> : walk_kernel<false>, grid, chunk, run, first_cell);
}

void explain_trees(Gpu& gpu, const ForestChunk& chunk, const TreeRun& run, const PathRun& paths) {
  Grid grid = grid_over(gpu, chunk.rows, kExplainThreads);
  if (chunk.stack == nullptr) grid.shared_bytes = shared_stack_bytes(chunk.stack_cells);
  launch(gpu, explain_kernel, grid, chunk, run, paths);
}

void write_results(Gpu& gpu, const ForestChunk& chunk, const uint32_t* features, double* out,
                   size_t row_step, size_t cell_step) {
  if (chunk.layout.work == Work::margins || chunk.layout.work == Work::interactions) {
    launch(gpu, finish_kernel, grid_over(gpu, chunk.rows, kWalkThreads), chunk, features);
  }
  launch(gpu, write_kernel, grid_over(gpu, chunk.rows * chunk.layout.result_cells), chunk, out,
         row_step, cell_step);
}

}  // namespace leanboost::cuda
