// A tally's cells on a GPU. Rows crowd into few of them, such as those of one large leaf, and
// atomics on one word of device memory take turns. So each block keeps cells in shared memory, and
// merges them into the table at its end. A table that fits is there whole. In a larger one, several
// cells share a place, which goes to the first that comes; that is likeliest to be the most
// crowded.
#pragma once
#include <bit>

#include "cuda/block.cuh"
#include "objectives/executor.hpp"

namespace leanboost::cuda {

constexpr uint32_t kTallyThreads = 512;
constexpr uint32_t kTallyPlaces = 4096;

template <loss::Merge kMerge>
class BlockCells {
 public:
  BlockCells(uint64_t* table, uint64_t entries)
      : table_(table), bits_(std::bit_width(std::clamp<uint64_t>(entries, 1, kTallyPlaces) - 1)) {}

  [[nodiscard]] size_t shared_bytes() const { return (3 * sizeof(uint32_t)) << bits_; }

  // These two are for the whole block.
  __device__ void open() const {
    for (uint32_t i = threadIdx.x; i < 3 * places(); i += blockDim.x) words()[i] = 0;
    __syncthreads();
  }
  __device__ void close() const {
    __syncthreads();
    for (uint32_t place = threadIdx.x; place < places(); place += blockDim.x) {
      if (owners()[place] == 0) continue;
      const uint32_t lap = owners()[place] - 1;
      const uint64_t at = uint64_t{lap} << bits_ | ((place - lap * kStagger) & (places() - 1));
      put_far(at, kMerge == loss::Merge::add
                      ? join_halves(words()[place], words()[places() + place])
                      : dynamic_shared<Word>()[place]);
    }
  }

  __device__ void put(uint64_t at, uint64_t value) const {
    if (value == 0) return;
    const auto lap = static_cast<uint32_t>(at >> bits_);
    const uint32_t place = (static_cast<uint32_t>(at) + lap * kStagger) & (places() - 1);
    uint32_t owner = *static_cast<volatile uint32_t*>(owners() + place);
    if (owner == 0) owner = atomicCAS(owners() + place, 0, lap + 1);
    if (owner != 0 && owner != lap + 1) return put_far(at, value);
    if constexpr (kMerge == loss::Merge::add) {
      add_halves(words() + place, words() + places() + place, static_cast<int64_t>(value));
    } else {
      keep_largest(dynamic_shared<Word>() + place, value);
    }
  }

  __device__ void put_pair(uint64_t at, const int64_t* values) const {
    put(at, static_cast<uint64_t>(values[0]));
    put(at + 1, static_cast<uint64_t>(values[1]));
  }

 private:
  using Word = unsigned long long;  // NOLINT(google-runtime-int): the type that CUDA's atomics take

  // The table is laid over the places in laps. Each starts further on, since the crowded cells of
  // different leaves often lie a power of two apart.
  static constexpr uint32_t kStagger = 1567;

  __device__ uint32_t places() const { return 1U << bits_; }
  __device__ static uint32_t* words() { return dynamic_shared<uint32_t>(); }
  // One more than the lap of the cell that has the place, or 0.
  __device__ uint32_t* owners() const { return words() + 2 * places(); }

  __device__ static void keep_largest(Word* cell, uint64_t value) {
    if (*static_cast<volatile Word*>(cell) < value) atomicMax(cell, value);
  }

  __device__ void put_far(uint64_t at, uint64_t value) const {
    if constexpr (kMerge == loss::Merge::add) {
      atomic_add(table_ + at, value);
    } else {
      keep_largest(reinterpret_cast<Word*>(table_ + at), value);
    }
  }

  uint64_t* table_;
  uint32_t bits_;
};

template <class F>
__global__ void __launch_bounds__(kTallyThreads)
    tally_kernel(uint64_t count, F f, BlockCells<F::kMerge> cells) {
  cells.open();
  for_each_item(count, [&](uint64_t at) { f(at, cells); });
  cells.close();
}

// Calls f(i, cells) for each i below `count`. The table starts as it is.
template <class F>
void queue_tally(Gpu& gpu, uint64_t count, const F& f, uint64_t* table, uint64_t entries) {
  const BlockCells<F::kMerge> cells(table, entries);
  // Every block merges all its cells, so there are no more of them than run at once.
  const auto blocks = static_cast<uint32_t>(std::min<uint64_t>(
      divide_up<uint64_t>(count, 4 * kTallyThreads), uint64_t{2} * gpu.processors()));
  const auto threads =
      static_cast<uint32_t>(std::min<uint64_t>(round_up<uint64_t>(count, kWarp), kTallyThreads));
  launch(gpu, tally_kernel<F>, {blocks, threads, cells.shared_bytes()}, count, f, cells);
}

}  // namespace leanboost::cuda
