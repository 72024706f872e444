// Sorting on the device, by CUB.
#ifdef LB_CUDA_ON_HOST
#include "cub_on_host.hpp"
#else
#define CCCL_DISABLE_NVTX
#include <cub/device/device_radix_sort.cuh>
#endif

#include <utility>

#include "base/error.hpp"
#include "cuda/executor.cuh"

namespace leanboost::cuda {

void Executor::sort(loss::Pairs& pairs, loss::Pairs& spare, uint64_t count, int bits) {
  if (count < 2 || bits == 0) return;
  cub::DoubleBuffer<uint64_t> keys(pairs.keys, spare.keys);
  cub::DoubleBuffer<uint32_t> rows(pairs.rows, spare.rows);
  size_t bytes = 0;
  const auto sort_with = [&](void* scratch) {
    check(cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, rows, static_cast<uint32_t>(count),
                                          0, bits, gpu_.stream()),
          "cub::DeviceRadixSort::SortPairs");
  };
  sort_with(nullptr);
  if (bytes > scratch_.device_sort_bytes) throw Error("internal: a sort's scratch was not planned");
  sort_with(scratch_.digit_counts);
  if (keys.Current() != pairs.keys) std::swap(pairs, spare);
}

}  // namespace leanboost::cuda
