// Stands in for CUB's radix sort: the same result, asked for in the same two calls.
#pragma once
#include <array>

#include "cuda_on_host.hpp"

namespace cub {

template <class T>
struct DoubleBuffer {
  DoubleBuffer(T* current, T* alternate) : buffers{current, alternate} {}
  [[nodiscard]] T* Current() const { return buffers[selector]; }
  [[nodiscard]] T* Alternate() const { return buffers[selector ^ 1]; }

  std::array<T*, 2> buffers;
  int selector = 0;
};

struct DeviceRadixSort {
  // Without `scratch`, it only sets `bytes`.
  static cudaError_t SortPairs(void* scratch, size_t& bytes, DoubleBuffer<uint64_t>& keys,
                               DoubleBuffer<uint32_t>& values, uint32_t count, int begin_bit,
                               int end_bit, cudaStream_t stream);
};

}  // namespace cub
