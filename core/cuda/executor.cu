// A stable radix sort, least significant digit first. A block is one warp and owns one tile of the
// items, so that it can rank them in order without a barrier across warps.
#include <utility>

#include "cuda/executor.cuh"

namespace leanboost::cuda {
namespace {

using loss::kDeviceSortTile;
using loss::kDigits;

struct DigitTable {
  uint32_t of[kDigits];
};

__device__ inline uint32_t digit_of(uint64_t key, int shift) {
  return key >> shift & (kDigits - 1);
}

// Counts are stored [digit][tile], so that one scan turns them into places in the output.
__global__ void count_digits(const uint64_t* keys, uint64_t count, int shift, uint64_t* counts) {
  uint32_t* seen = block_shared<DigitTable>().of;
  for (uint32_t digit = threadIdx.x; digit < kDigits; digit += kWarp) seen[digit] = 0;
  __syncwarp();
  const uint64_t begin = blockIdx.x * kDeviceSortTile;
  const uint64_t end = lesser(count, begin + kDeviceSortTile);
  for (uint64_t at = begin + threadIdx.x; at < end; at += kWarp) {
    atomicAdd(&seen[digit_of(keys[at], shift)], 1U);
  }
  __syncwarp();
  for (uint32_t digit = threadIdx.x; digit < kDigits; digit += kWarp) {
    counts[uint64_t{digit} * gridDim.x + blockIdx.x] = seen[digit];
  }
}

// The warp takes 32 items at a time. A ballot per bit finds the lanes that share a digit; they take
// consecutive places in lane order, and the first of them moves the digit's next place on.
__global__ void scatter_digits(loss::Pairs from, loss::Pairs to, uint64_t count, int shift,
                               const uint64_t* ends) {
  uint32_t* next = block_shared<DigitTable>().of;
  for (uint32_t digit = threadIdx.x; digit < kDigits; digit += kWarp) {
    const uint64_t cell = uint64_t{digit} * gridDim.x + blockIdx.x;
    next[digit] = cell == 0 ? 0 : static_cast<uint32_t>(ends[cell - 1]);
  }
  const uint64_t begin = blockIdx.x * kDeviceSortTile;
  const uint64_t end = lesser(count, begin + kDeviceSortTile);
  for (uint64_t first = begin; first < end; first += kWarp) {
    __syncwarp();
    const uint64_t at = first + threadIdx.x;
    const bool present = at < end;
    const uint64_t key = present ? from.keys[at] : 0;
    const uint32_t digit = digit_of(key, shift);
    uint32_t peers = __ballot_sync(kWholeWarp, present);
    for (int bit = 0; bit < loss::kDigitBits; ++bit) {
      const bool set = (digit >> bit & 1) != 0;
      const uint32_t lanes = __ballot_sync(kWholeWarp, set);
      peers &= set ? lanes : ~lanes;
    }
    const uint32_t earlier = __popc(peers & ((1U << threadIdx.x) - 1));
    const uint32_t place = next[digit] + earlier;
    __syncwarp();
    if (!present) continue;
    if (earlier == 0) next[digit] += __popc(peers);
    to.keys[place] = key;
    to.rows[place] = from.rows[at];
  }
}

}  // namespace

void Executor::sort(loss::Pairs& pairs, loss::Pairs& spare, uint64_t count, int bits) {
  if (count < 2) return;
  const uint64_t tiles = divide_up(count, kDeviceSortTile);
  const Grid grid{static_cast<uint32_t>(tiles), kWarp};
  uint64_t* counts = scratch_.digit_counts;
  for (int shift = 0; shift < bits; shift += loss::kDigitBits) {
    launch(gpu_, count_digits, grid, pairs.keys, count, shift, counts);
    loss::scan(*this, counts, tiles * kDigits, counts + tiles * kDigits);
    launch(gpu_, scatter_digits, grid, pairs, spare, count, shift, counts);
    std::swap(pairs, spare);
  }
}

}  // namespace leanboost::cuda
