#include "cuda/block.cuh"
#include "cuda/forest_kernels.cuh"

namespace leanboost::cuda {
namespace {

constexpr uint32_t kDecodeRun = 16;  // channels for a thread
constexpr uint32_t kWalkThreads = 128;
// Their stacks limit the threads of explanations, and small blocks waste the least of that room.
constexpr uint32_t kExplainThreads = 32;
// With a larger stack, shared memory would hold only one warp at a time.
constexpr size_t kMostStackBytes = 48 << 10;

// A thread reads along its row, so the rest of each line that it loads is used from the cache.
__global__ void decode_kernel(ForestChunk chunk, MatrixCells cells, size_t first_row) {
  for_each_item(chunk.rows * divide_up(chunk.channels, kDecodeRun), [&](uint64_t item) {
    const size_t row = item % chunk.rows;
    const auto first = static_cast<uint32_t>(item / chunk.rows) * kDecodeRun;
    for (uint32_t channel = first; channel < lesser(first + kDecodeRun, chunk.channels);
         ++channel) {
      chunk.values[channel * chunk.stride + row] = cells.read(first_row + row, channel);
    }
  });
}

// Items go through the rows of each channel in turn.
__device__ inline double& value_at(const ForestChunk& chunk, uint64_t item) {
  return chunk.values[item / chunk.rows * chunk.stride + item % chunk.rows];
}

template <class Real>
__global__ void values_kernel(ForestChunk chunk, const Real* values) {
  for_each_item(chunk.rows * chunk.channels,
                [&](uint64_t item) { value_at(chunk, item) = values[item]; });
}

__global__ void absent_kernel(ForestChunk chunk, const double* absent) {
  for_each_item(chunk.rows * chunk.channels,
                [&](uint64_t item) { value_at(chunk, item) = absent[item / chunk.rows]; });
}

__global__ void place_kernel(double* values, const PlacedValue* placed, size_t count) {
  for_each_item(count, [&](uint64_t item) { values[placed[item].place] = placed[item].value; });
}

// Neighbouring threads take neighbouring rows of one statistic, so they share its table's lines.
__global__ void look_up_kernel(ForestChunk chunk, const LookUp* look_ups, const float* tables) {
  for_each_item(chunk.rows * chunk.look_ups, [&](uint64_t item) {
    const LookUp own = look_ups[item / chunk.rows];
    value_at(chunk, chunk.channels * chunk.rows + item) =
        own.value(tables, chunk.values[own.channel * chunk.stride + item % chunk.rows]);
  });
}

__global__ void start_kernel(ForestChunk chunk, const double* base, bool per_row) {
  for_each_item(chunk.rows * chunk.layout.outputs, [&](uint64_t item) {
    const auto output = static_cast<uint32_t>(item / chunk.rows);
    chunk.sums[chunk.layout.base_cell(output) * chunk.stride + item % chunk.rows] =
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

// The upper half of a narrowed threshold is the float that parts floats as the double did. That of
// a leaf is a NaN already.
__global__ void narrow_kernel(TreeRun run, ForestNode* storage) {
  const TreeHead& head = run.heads[blockIdx.x];
  ForestNode* nodes = storage + (head.offset - run.heads[0].offset);
  for (uint32_t at = threadIdx.x; at < head.nodes; at += blockDim.x) {
    ForestNode& node = nodes[at];
    if (node.left == at || node.categorical()) continue;
    const auto bits = bits_as<uint32_t>(__double2float_ru(node.threshold));
    node.threshold = bits_as<double>(uint64_t{bits} << 32);
  }
}

struct ByFloats {
  __device__ bool operator()(const ForestNode& node, const uint32_t* sets, float x) const {
    if (node.categorical()) return goes_right(node, sets, x);
    const auto bits = static_cast<uint32_t>(bits_as<uint64_t>(node.threshold) >> 32);
    return LB_IS_NAN(x) ? node.missing_right() : x >= bits_as<float>(bits);
  }
};

// One thread's row in shared memory.
template <class Real>
struct StagedRow {
  const Real* own;

  [[nodiscard]] __device__ Real at(uint32_t channel, size_t /*row*/) const {
    return own[channel * kWalkThreads];
  }
};

// A thread takes one row through all the trees, since its margins must add up in their order. Below
// the root a warp's threads want different channels, which global memory would serve a line apiece,
// so rows that fit are first copied to shared memory, as `Real`. There each thread has its own
// banks and reads only what it wrote, so no barrier is needed.
template <class Real, bool kStaged>
__global__ void walk_kernel(ForestChunk chunk, TreeRun run, size_t first_cell) {
  const size_t row = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (row >= chunk.rows) return;
  const Values values{chunk.values + row, chunk.stride};
  const Sums sums{chunk.sums + first_cell * chunk.stride + row, chunk.stride};
  if constexpr (kStaged) {
    Real* own = dynamic_shared<Real>() + threadIdx.x;
    for (uint32_t channel = 0; channel < chunk.channels + chunk.look_ups; ++channel) {
      own[channel * kWalkThreads] = static_cast<Real>(values.at(channel, 0));
    }
    using Test = std::conditional_t<std::is_same_v<Real, float>, ByFloats, ByBits>;
    walk_row<4>(run, chunk.layout.work, StagedRow<Real>{own}, sums, Test{});
  } else {
    walk_row<4>(run, chunk.layout.work, values, sums, ByBits{});
  }
}

// A block to a tree. The edges' terms go to its first threads, and the outputs to its last.
__global__ void tabulate_kernel(TreeRun run, PathRun paths, ShapTables tables) {
  const TreeHead& head = run.heads[blockIdx.x];
  const uint64_t first_node = head.first_node - run.heads[0].first_node;
  const Edge* edges = paths.edges + first_node;
  const TreePaths own = paths.trees[blockIdx.x];
  const uint32_t points = own.passes * kPassPoints;
  for (uint64_t item = threadIdx.x; item < uint64_t{head.nodes} * points; item += blockDim.x) {
    const uint64_t node = item / points;
    const uint32_t point = item % points;
    tables.terms[(first_node + node) * tables.passes * kPassPoints + point] =
        edge_terms(edges[node], paths.passes[own.first_pass + point / kPassPoints],
                   static_cast<int>(point % kPassPoints));
  }
  for (uint32_t turn = blockDim.x - 1 - threadIdx.x; turn < head.width; turn += blockDim.x) {
    TreeView view = run.view(blockIdx.x);
    view.vectors += turn;
    tables.expected[size_t{blockIdx.x} * head.width + turn] =
        expected_of_output(view, edges, head.nodes);
  }
}

// PlainGuide for one row, from one tree's part of the tables, and with no arithmetic on doubles.
template <bool kInteractions>
struct TableGuide {
  static constexpr bool interactions = kInteractions;
  ShapTables tables;

  __device__ void pass_over(const TreeHead& tree) {
    tables.terms += uint64_t{tree.nodes} * tables.passes * kPassPoints;
    tables.expected += tree.width;
  }
  [[nodiscard]] __device__ const EdgeTerms* terms_of(uint32_t node, uint32_t pass) const {
    return tables.terms + (uint64_t{node} * tables.passes + pass) * kPassPoints;
  }
  __device__ PassTerms terms(uint32_t node, uint32_t pass, const Edge& /*edge*/,
                             const Pass& /*points*/) const {
    PassTerms all;
    for (int q = 0; q < kPassPoints; ++q) all.at[q] = terms_of(node, pass)[q];
    return all;
  }
  // Their stacks leave room for few warps, which cannot hide each other's waits. So the lanes share
  // out what the children will read.
  __device__ void foresee(const ForestNode& split, uint32_t pass, const ForestNode* nodes,
                          const Edge* edges, Values values) const {
    const uint32_t child = split.left + threadIdx.x % 2;
    const uint32_t part = threadIdx.x / 2 % (2 * kPassPoints);
    const void* at = terms_of(child, pass) + part % kPassPoints;
    if (part == kPassPoints) at = nodes + child;
    if (part == kPassPoints + 1) at = &edges[child].share;
    if (part == kPassPoints + 2) at = &edges[child].earlier;
    prefetch(at);
    prefetch(values.data + split.channel() * values.stride);
  }
  // The row is this thread's alone. An atomic gives the same sum, and does not wait for it.
  __device__ static void add(double* to, double amount) {
    LB_ASSUME(__isGlobal(to));
    atomicAdd(to, amount);
  }
  __device__ double expected(uint32_t turn, const TreeView& /*tree*/, const Edge* /*edges*/,
                             uint32_t /*nodes*/) const {
    return tables.expected[turn];
  }
  __device__ static void follow(const ForestNode& split, const uint32_t* sets, bool right,
                                const double* x, const double* before, double* after,
                                size_t /*rows*/) {
    *after = ByBits{}(split, sets, *x) == right ? *before : 0;
  }
  __device__ static bool followed(double flag) { return bits_as<uint64_t>(flag) >> 32 != 0; }
};

// Every thread makes the same tour, so a warp never diverges: it reads each node and its terms
// once, and its rows' stacks and sums in whole lines. Each step waits on the stack, so that is kept
// in shared memory unless the trees are too deep.
template <class Guide, bool kSharedStack>
__global__ void __launch_bounds__(kExplainThreads, 1)
    explain_kernel(ForestChunk chunk, TreeRun run, PathRun paths, Guide guide) {
  const size_t row = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (row >= chunk.rows) return;
  const Sums stack = kSharedStack ? Sums{dynamic_shared<double>() + threadIdx.x, kExplainThreads}
                                  : Sums{chunk.stack + row, chunk.stride};
  const ShapRows own{
      {chunk.values + row, chunk.stride}, {chunk.sums + row, chunk.stride}, stack, 1};
  for (uint32_t tree = 0; tree < run.count; ++tree) {
    ShapTour(run, paths, tree, chunk.layout, own, guide).explain();
    if constexpr (!std::is_same_v<Guide, PlainGuide>) guide.pass_over(run.heads[tree]);
  }
}

__global__ void finish_kernel(ForestChunk chunk, const uint32_t* features) {
  for_each_item(chunk.rows, [&](uint64_t row) {
    const Sums own{chunk.sums + row, chunk.stride};
    if (chunk.layout.work == Work::margins) return finish_margins(chunk.layout, own);
    finish_interactions(chunk.layout, features, chunk.channels, own, 1);
  });
}

// Threads follow the result's order, so that the writes are in whole lines.
__global__ void write_kernel(ForestChunk chunk, double* out, size_t row_step, size_t cell_step) {
  const size_t cells = chunk.layout.result_cells;
  for_each_item(chunk.rows * cells, [&](uint64_t item) {
    const size_t row = row_step == 1 ? item % chunk.rows : item / cells;
    const size_t cell = row_step == 1 ? item / chunk.rows : item % cells;
    out[row * row_step + cell * cell_step] = chunk.sums[cell * chunk.stride + row];
  });
}

size_t shared_stack_bytes(size_t cells) { return cells * kExplainThreads * sizeof(double); }

template <class Real>
size_t staged_bytes(const ForestChunk& chunk) {
  return (size_t{chunk.channels} + chunk.look_ups) * kWalkThreads * sizeof(Real);
}

Grid thread_for_each_row(const ForestChunk& chunk, uint32_t threads, size_t shared_bytes) {
  return {static_cast<uint32_t>(divide_up<size_t>(chunk.rows, threads)), threads, shared_bytes};
}

}  // namespace

bool stack_fits_shared(size_t cells) { return shared_stack_bytes(cells) <= kMostStackBytes; }

bool can_stage_floats(const Gpu& gpu, const ForestChunk& chunk) {
  const size_t bytes = staged_bytes<float>(chunk);
  return !chunk.layout.explains() && bytes > 0 && bytes <= gpu.shared_limit();
}

void decode_matrix(Gpu& gpu, const ForestChunk& chunk, const MatrixCells& cells, size_t first_row) {
  launch(gpu, decode_kernel, grid_over(gpu, chunk.rows * divide_up(chunk.channels, kDecodeRun)),
         chunk, cells, first_row);
}

void copy_values(Gpu& gpu, const ForestChunk& chunk, const void* values, bool floats) {
  const Grid grid = grid_over(gpu, chunk.rows * chunk.channels);
  if (floats)
    return launch(gpu, values_kernel<float>, grid, chunk, static_cast<const float*>(values));
  launch(gpu, values_kernel<double>, grid, chunk, static_cast<const double*>(values));
}

void fill_absent(Gpu& gpu, const ForestChunk& chunk, const double* absent) {
  launch(gpu, absent_kernel, grid_over(gpu, chunk.rows * chunk.channels), chunk, absent);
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
  launch(gpu, start_kernel, grid_over(gpu, chunk.rows * chunk.layout.outputs), chunk, base,
         per_row);
}

void narrow_thresholds(Gpu& gpu, const TreeRun& run, ForestNode* storage) {
  launch(gpu, narrow_kernel, {run.count, kWalkThreads}, run, storage);
}

void walk_trees(Gpu& gpu, const ForestChunk& chunk, const TreeRun& run, size_t first_cell,
                bool floats) {
  const size_t bytes = floats ? staged_bytes<float>(chunk) : staged_bytes<double>(chunk);
  const bool staged = bytes > 0 && bytes <= gpu.shared_limit();
  const auto kernel = floats   ? walk_kernel<float, true>
                      : staged ? walk_kernel<double, true>
                               : walk_kernel<double, false>;
  launch(gpu, kernel, thread_for_each_row(chunk, kWalkThreads, staged ? bytes : 0), chunk, run,
         first_cell);
}

void explain_trees(Gpu& gpu, const ForestChunk& chunk, const TreeRun& run, const PathRun& paths,
                   const ShapTables& tables) {
  const auto explain = [&]<class Guide>(const Guide& guide) {
    const bool shared = chunk.stack == nullptr;
    const size_t bytes = shared ? shared_stack_bytes(chunk.stack_cells) : 0;
    launch(gpu, shared ? explain_kernel<Guide, true> : explain_kernel<Guide, false>,
           thread_for_each_row(chunk, kExplainThreads, bytes), chunk, run, paths, guide);
  };
  const bool interactions = chunk.layout.work == Work::interactions;
  if (tables.terms == nullptr) return explain(PlainGuide{interactions});
  launch(gpu, tabulate_kernel, {run.count, 256}, run, paths, tables);
  interactions ? explain(TableGuide<true>{tables}) : explain(TableGuide<false>{tables});
}

void finish_sums(Gpu& gpu, const ForestChunk& chunk, const uint32_t* features) {
  if (chunk.layout.work != Work::margins && chunk.layout.work != Work::interactions) return;
  launch(gpu, finish_kernel, grid_over(gpu, chunk.rows, kWalkThreads), chunk, features);
}

void write_results(Gpu& gpu, const ForestChunk& chunk, double* out, size_t row_step,
                   size_t cell_step) {
  launch(gpu, write_kernel, grid_over(gpu, chunk.rows * chunk.layout.result_cells), chunk, out,
         row_step, cell_step);
}

}  // namespace leanboost::cuda
