// How a block goes through the positions of some of a tile's features, in one node. Neighbouring
// threads take neighbouring features, which in a group lie side by side, and further threads take
// further runs of their codes. So reads coalesce, and a prefix sum costs one exchange.
#pragma once
#include "cuda/code_sums.cuh"
#include "cuda/tree_kernels.cuh"

namespace leanboost::cuda {

constexpr uint32_t kMaxSearchThreads = 512;

// The launch of a kernel whose blocks each take `strips` strips of one tile, for one task.
struct StripGrid {
  uint32_t strips = kStrips;
  Grid grid;

  // With few tasks and tiles, each is shared among several blocks, up to `most_blocks` in all.
  // Short runs keep those from waiting on long loops, and long ones exchange less.
  StripGrid(const Gpu& gpu, const TreeTables& tables, uint32_t max_codes, uint32_t tasks,
            uint64_t most_blocks) {
    uint32_t blocks = tasks * tables.tile_count;
    for (; strips > 1 && blocks < gpu.processors() && 2 * blocks <= most_blocks; blocks *= 2) {
      strips /= 2;
    }
    const uint32_t width = strips * kStripWidth;
    // A multiprocessor has registers for kMaxSearchThreads, and all the blocks should run at once.
    const uint32_t fitting = kMaxSearchThreads / divide_up(blocks, gpu.processors());
    const uint32_t filling =
        std::clamp(fitting / kWarp * kWarp, 128U, std::min(kMaxSearchThreads, 32 * width));
    const uint32_t wanted = std::min(filling, width * divide_up(max_codes, 8U));
    const uint32_t threads = round_up(wanted, kWarp);
    grid = {blocks, threads, threads * sizeof(Sum)};
  }

  [[nodiscard]] uint32_t blocks_each(const TreeTables& tables) const {
    return tables.tile_count * (kStrips / strips);
  }
};

// What one block of such a launch takes.
struct Strips {
  uint32_t task;
  uint32_t tile;
  uint32_t first;  // column, or sparse member
  uint32_t width;
  const uint32_t* members;
  uint32_t member_count;

  __device__ Strips(const TreeTables& tables, uint32_t strips) : width(strips * kStripWidth) {
    const uint32_t parts = kStrips / strips;
    const uint32_t strip = blockIdx.x % parts * strips;
    task = blockIdx.x / parts / tables.tile_count;
    tile = blockIdx.x / parts % tables.tile_count;
    first = strip * kStripWidth;
    const Tile& own = tables.tiles[tile];
    members = tables.members + own.first_member + own.members_before[strip];
    member_count = own.members_before[strip + strips] - own.members_before[strip];
  }

  [[nodiscard]] __device__ bool has_work(const SearchTask& search) const {
    return member_count > 0 && !search.idle && search.build->workspace.uses(tile);
  }
};

__device__ inline int monotone_of(const TreeTables& tables, uint32_t feature) {
  return tables.monotones == nullptr ? 0 : tables.monotones[feature];
}

// Turns the parent's cells into the larger child's, whatever form each of the three has.
__device__ inline void subtract_apart(const TreeTables& tables, const Strips& strips,
                                      SlotCells parent, SlotCells sibling, SlotCells own) {
  const Tile& tile = tables.tiles[strips.tile];
  // The block's cells are `columns` of every `step`, from `first` up to `end`.
  uint64_t first = tile.first_cell + strips.first;
  uint64_t end = tile.first_cell + tile.cells;
  uint32_t step = tile.group.columns;
  uint32_t columns = step - strips.first;
  if (step == 0) {
    const FeatureBins& last = tables.features[strips.members[strips.member_count - 1]];
    first = tables.first_sparse_cell + tables.features[strips.members[0]].first_entry;
    end = tables.first_sparse_cell + last.first_entry + last.codes;
    step = columns = strips.width;
  }
  const uint32_t column = threadIdx.x % strips.width;
  const uint32_t cells = column < columns ? static_cast<uint32_t>(end - first) : 0;
  const uint32_t stride = blockDim.x / strips.width * step;
  parent.first += first;
  sibling.first += first;
  own.first += first;
  for (uint32_t at = threadIdx.x / strips.width * step + column; at < cells; at += 2 * stride) {
    const bool two = at + stride < cells;
    const Sum rest = parent.read(at) - sibling.read(at);
    const Sum next = two ? parent.read(at + stride) - sibling.read(at + stride) : Sum{};
    own.write(at, rest);
    if (two) own.write(at + stride, next);
  }
  __syncthreads();
}

// The sum of `count` words, `stride` apart. Unless `sibling` is 0, the word that many further on is
// first taken from each, in place.
__device__ inline int64_t add_up(int64_t* word, uint32_t stride, uint32_t count,
                                 ptrdiff_t sibling) {
  constexpr uint32_t kInFlight = 8;
  int64_t sum = 0;
#pragma unroll 1
  for (uint32_t done = 0; done < count; done += kInFlight, word += kInFlight * stride) {
    int64_t rest[kInFlight];
#pragma unroll
    for (uint32_t k = 0; k < kInFlight; ++k) {
      const int64_t* at = word + k * stride;
      rest[k] = done + k >= count ? 0 : sibling == 0 ? *at : *at - at[sibling];
    }
#pragma unroll
    for (uint32_t k = 0; k < kInFlight; ++k) {
      if (sibling != 0 && done + k < count) word[k * stride] = rest[k];
      sum += rest[k];
    }
  }
  return sum;
}

// One thread's run of the positions of a numeric or one-hot feature. It may be empty.
struct PositionRun {
  uint32_t feature = 0;
  uint32_t begin = 0;
  uint32_t end = 0;
  bool one_hot = false;
  CodeSums sums;
  Sum below;  // the present rows with codes before `begin`

  // What its cells hold. `sibling` is as for add_up(), and 0 for a bit field.
  [[nodiscard]] __device__ Sum stored(ptrdiff_t sibling) const {
    if (!sums.is_field()) {
      return sums.cells().add_up([&](int64_t* first) {
        return add_up(first + uint64_t{begin} * sums.stride(), sums.stride(), end - begin, sibling);
      });
    }
    Sum sum;
    for (uint32_t code = begin; code < end; ++code) sum = sum + sums.stored(code);
    return sum;
  }

  // Calls visit(code, left, cell), where `left` has the present rows that go left and `cell` those
  // of that code.
  template <class Visit>
  __device__ void for_each(const Visit& visit) const {
    Sum left = below;
    for (uint32_t code = begin; code < end; ++code) {
      const Sum cell = sums.present(code);
      left = one_hot ? cell : left + cell;
      visit(code, left, cell);
    }
  }
};

// Has the whole block call visit(run), as often as the features need. A position always falls to
// the same thread. A larger child's cells are made from its parent's as they are first read, unless
// features share cells or the three nodes' forms differ.
template <class Visit>
__device__ inline void for_each_run(const TreeTables& tables, const SearchTask& task,
                                    const Strips& strips, bool all_one_hot, const Visit& visit) {
  const SlotCells cells = cells_of(tables, task);
  ptrdiff_t sibling = 0;
  if (task.subtracts()) {
    const BuildTask& build = *task.build;
    const bool parent_paired = build.workspace.pairs(tables, build.node->own.count);
    if (parent_paired == build.paired && parent_paired == cells.paired &&
        !tables.tiles[strips.tile].has_fields) {
      sibling = build.cells - task.parent;
    } else {
      subtract_apart(tables, strips, {tables, task.parent, parent_paired},
                     {tables, build.cells, build.paired}, cells);
    }
  }
  const uint32_t column = threadIdx.x % strips.width;
  const uint32_t own_run = threadIdx.x / strips.width;
  const uint32_t runs = blockDim.x / strips.width;
  Sum* run_sums = dynamic_shared<Sum>();  // [run][column]
  for (uint32_t member = column; member - column < strips.member_count; member += strips.width) {
    PositionRun run{strips.members[lesser(member, strips.member_count - 1)]};
    const FeatureBins& feature = tables.features[run.feature];
    const bool wanted =
        task.allows(run.feature) && (all_one_hot || !has_many_levels(feature, task.rules));
    if (member < strips.member_count && (wanted || sibling != 0)) {
      run.sums = CodeSums(tables, cells, feature);
    }
    const uint32_t codes = run.sums.codes();
    const uint32_t length = divide_up(codes, runs);
    run.begin = lesser(codes, own_run * length);
    run.end = lesser(codes, run.begin + length);
    run.one_hot = feature.categorical;

    run_sums[threadIdx.x] = run.stored(sibling);
    if (!wanted) run.end = run.begin;
    __syncthreads();
    if (own_run == 0) {
      Sum through;
#pragma unroll 4
      for (uint32_t at = column; at < blockDim.x; at += strips.width) {
        run_sums[at] = through = through + run_sums[at];
      }
    }
    __syncthreads();
    if (run.begin < run.end) {
      run.sums.complete(task.total() - run_sums[blockDim.x - strips.width + column]);
      if (own_run > 0) {
        run.below = run.sums.present_below(run.begin, run_sums[threadIdx.x - strips.width]);
      }
      if (!run.one_hot) run.end = lesser(run.end, codes - 1);
    }
    __syncthreads();
    visit(run);
  }
}

}  // namespace leanboost::cuda
