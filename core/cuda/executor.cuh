// The executor of objectives/executor.hpp on a GPU. reduce() and fetch() wait for the stream.
#pragma once
#include "cuda/block.cuh"
#include "cuda/tally.cuh"
#include "objectives/executor.hpp"

namespace leanboost::cuda {

// Neighbouring threads take neighbouring items, so their reads of columns coalesce.
template <class F>
__global__ void for_each_kernel(uint64_t count, F f) {
  for_each_item(count, f);
}

template <class F>
struct OneItemSpans {
  F f;
  __device__ void operator()(uint64_t at) const { f(at, at + 1); }
};

template <class F>
struct OneItemReduction {
  using Result = typename F::Result;
  F f;
  __device__ void operator()(uint64_t at, Result& result) const { f(at, at + 1, result); }
};

template <class F>
struct OneItemTally {
  static constexpr loss::Merge kMerge = F::kMerge;
  F f;
  __device__ void operator()(uint64_t at, const BlockCells<kMerge>& cells) const {
    f(at, at + 1, cells);
  }
};

// Each thread keeps a result of its own, and a block writes one. Results are too wide for atomics,
// so a second launch, of one block, merges those of the first.
template <class F>
__global__ void reduce_kernel(uint64_t count, F f, typename F::Result* results) {
  using Result = typename F::Result;
  Result own{};
  for_each_item(count, [&](uint64_t at) { f(at, own); });
  own = block_reduce(own, [](Result a, const Result& b) {
    a.merge(b);
    return a;
  });
  if (threadIdx.x == 0) results[blockIdx.x] = own;
}

template <class T>
struct MergeResults {
  using Result = T;
  const T* results;
  __device__ void operator()(uint64_t at, T& total) const { total.merge(results[at]); }
};

class Executor {
 public:
  static constexpr uint32_t kSpan = 1;
  static constexpr uint64_t kNearCells = kTallyPlaces;

  Executor(Job& job, const loss::ExecutorScratch& scratch)
      : job_(job), gpu_(gpu_of(job)), scratch_(scratch) {}

  template <class F>
  void for_each(uint64_t count, const F& f, uint64_t /*grain*/ = 0) {
    launch(gpu_, for_each_kernel<F>, grid_over(gpu_, count, threads_for(count)), count, f);
  }

  template <class F>
  void for_spans(uint64_t count, const F& f, uint64_t /*grain*/) {
    for_each(count, OneItemSpans<F>{f});
  }

  template <class F>
  typename F::Result reduce(uint64_t count, const F& f, uint64_t /*grain*/ = 0) {
    using Result = typename F::Result;
    static_assert(sizeof(Result) <= loss::kResultWords * sizeof(uint64_t));
    Result total{};
    if (count == 0) return total;
    auto* results = reinterpret_cast<Result*>(scratch_.results);
    Grid grid = grid_over(gpu_, count, threads_for(count));
    const uint64_t blocks = std::min<uint64_t>(grid.blocks.x, loss::kReduceBlocks);
    grid.blocks.x = static_cast<uint32_t>(blocks);
    launch(gpu_, reduce_kernel<F>, grid, count, f, results);
    if (blocks > 1) {
      launch(gpu_, reduce_kernel<MergeResults<Result>>, Grid{1, threads_for(blocks)}, blocks,
             MergeResults<Result>{results}, results + blocks);
      results += blocks;
    }
    return *fetch(results, 1, &total);
  }

  template <class F>
  typename F::Result reduce_spans(uint64_t count, const F& f, uint64_t /*grain*/) {
    return reduce(count, OneItemReduction<F>{f});
  }

  template <class F>
  void tally(uint64_t count, const F& f, uint64_t* table, uint64_t entries) {
    gpu_.zero(table, entries * sizeof(uint64_t));
    queue_tally(gpu_, count, f, table, entries);
  }

  template <class F>
  void tally_spans(uint64_t count, const F& f, uint64_t* table, uint64_t entries) {
    tally(count, OneItemTally<F>{f}, table, entries);
  }

  void sort(loss::Pairs& pairs, loss::Pairs& spare, uint64_t count, int bits);

  template <class T>
  const T* stage(const T* host, uint64_t count, T* buffer) {
    gpu_.upload(buffer, host, count * sizeof(T));
    return buffer;
  }

  template <class T>
  const T* fetch(const T* items, uint64_t count, T* mirror) {
    job_.copy(mirror, items, count * sizeof(T));
    job_.interrupt.poll();
    return mirror;
  }

 private:
  // 256 threads fit a block even at the most registers that a thread can have.
  static uint32_t threads_for(uint64_t count) {
    return static_cast<uint32_t>(
        std::clamp<uint64_t>(round_up<uint64_t>(count, kWarp), kWarp, 256));
  }

  Job& job_;
  Gpu& gpu_;
  loss::ExecutorScratch scratch_;
};

}  // namespace leanboost::cuda
