// What the threads of a warp or a block do together. Blocks are one-dimensional and whole warps,
// and every thread of the warp or block must make the call.
#pragma once
#include <cstdint>
#include <type_traits>

#include "cuda/runtime.cuh"

namespace leanboost::cuda {

constexpr uint32_t kWarp = 32;
constexpr uint32_t kWholeWarp = 0xFFFFFFFFU;

// Grid::shared_bytes of uninitialised memory, aligned to 16.
template <class T>
__device__ T* dynamic_shared() {
#ifdef LB_CUDA_ON_HOST
  return static_cast<T*>(cuda_on_host::dynamic_shared());
#else
  extern __shared__ uint4 dynamic_words[];
  return reinterpret_cast<T*>(dynamic_words);
#endif
}

// The block's one uninitialised T for this tag. Unlike a __shared__ variable, T may have default
// member values.
template <class T, class Tag = void>
__device__ T& block_shared() {
#ifdef LB_CUDA_ON_HOST
  static cuda_on_host::StaticShared storage(sizeof(T));
  return *static_cast<T*>(storage.get());
#else
  __shared__ __align__(16) unsigned char storage[sizeof(T)];
  return *reinterpret_cast<T*>(storage);
#endif
}

// The same object, which the compiler can then not read ahead of this point and keep in registers.
template <class T>
__device__ const T& read_late(const T& object) {
  const T* address = &object;
#ifdef __CUDA_ARCH__
  asm volatile("" : "+l"(address));
#endif
  return *address;
}

// Starts bringing device memory into this multiprocessor's cache.
__device__ inline void prefetch([[maybe_unused]] const void* at) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L1 [%0];" : : "l"(__cvta_generic_to_global(at)));
#endif
}

// Calls task(i) for each i below `items`, spread over the grid's x dimension.
template <class Task>
__device__ void for_each_item(uint64_t items, const Task& task) {
  const uint64_t step = uint64_t{gridDim.x} * blockDim.x;
  for (uint64_t i = uint64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < items; i += step) task(i);
}

// Adds to device memory, and returns the value that was there. Where that is not used the thread
// does not wait for it, but only if the compiler knows that the address is not in shared memory.
__device__ inline uint64_t atomic_add(uint64_t* at, uint64_t value) {
  LB_ASSUME(__isGlobal(at));
  return atomicAdd(reinterpret_cast<unsigned long long*>(at), value);
}

__device__ inline int64_t atomic_add(int64_t* at, int64_t value) {
  return static_cast<int64_t>(
      atomic_add(reinterpret_cast<uint64_t*>(at), static_cast<uint64_t>(value)));
}

// Shared memory has no native 64-bit add, so a sum there is two words and a carry.
__device__ inline void add_halves(uint32_t* low, uint32_t* high, int64_t value) {
  const auto part = static_cast<uint32_t>(value);
  const uint32_t carry = atomicAdd(low, part) + part < part ? 1 : 0;
  atomicAdd(high, static_cast<uint32_t>(value >> 32) + carry);
}

__device__ inline int64_t join_halves(uint32_t low, uint32_t high) {
  return static_cast<int64_t>(uint64_t{high} << 32 | low);
}

// The value that `lane` (modulo 32) holds.
template <class T>
__device__ T warp_read(const T& value, uint32_t lane) {
  static_assert(std::is_trivially_copyable_v<T>);
#ifdef LB_SHUFFLE_WHOLE  // the emulator's short cut, which its race test does not take
  return __shfl_sync(kWholeWarp, value, lane);
#else
  uint32_t words[divide_up(sizeof(T), sizeof(uint32_t))] = {};
  memcpy(words, &value, sizeof(T));
#pragma unroll
  for (uint32_t& word : words) word = __shfl_sync(kWholeWarp, word, lane);
  T result;
  memcpy(&result, words, sizeof(T));
  return result;
#endif
}

struct Greater {
  template <class T>
  __device__ T operator()(const T& a, const T& b) const {
    return greater(a, b);
  }
};

struct Plus {
  template <class T>
  __device__ T operator()(const T& a, const T& b) const {
    return a + b;
  }
};

// Every lane gets the result. `join` is associative and commutative.
template <class T, class Join = Plus>
__device__ T warp_reduce(T value, const Join& join = {}) {
  for (uint32_t distance = kWarp / 2; distance > 0; distance /= 2) {
    value = join(value, warp_read(value, threadIdx.x ^ distance));
  }
  return value;
}

// Over this lane and those before it. `join` is associative.
template <class T, class Join = Plus>
__device__ T warp_scan(T value, const Join& join = {}) {
  for (uint32_t distance = 1; distance < kWarp; distance *= 2) {
    const T earlier = warp_read(value, threadIdx.x - distance);
    if (threadIdx.x % kWarp >= distance) value = join(earlier, value);
  }
  return value;
}

template <class T>
struct PerWarp {
  T values[kWarp];
};

// Every thread gets the result. Acts as a barrier, and may be called again at once.
template <class T, class Join = Plus>
__device__ T block_reduce(T value, const Join& join = {}) {
  T* warps = block_shared<PerWarp<T>>().values;
  value = warp_reduce(value, join);
  if (threadIdx.x % kWarp == 0) warps[threadIdx.x / kWarp] = value;
  __syncthreads();
  value = warps[0];
  for (uint32_t warp = 1; warp < blockDim.x / kWarp; ++warp) value = join(value, warps[warp]);
  __syncthreads();
  return value;
}

template <class T>
struct Scanned {
  T before;  // over the threads before this one
  T total;
};

// T{} is the identity of `join`. Acts as a barrier, and may be called again at once.
template <class T, class Join = Plus>
__device__ Scanned<T> block_scan(const T& value, const Join& join = {}) {
  T* warps = block_shared<PerWarp<T>>().values;
  const T through = warp_scan(value, join);
  const T in_warp = warp_read(through, threadIdx.x - 1);
  if (threadIdx.x % kWarp == kWarp - 1) warps[threadIdx.x / kWarp] = through;
  __syncthreads();
  Scanned<T> result{};
  for (uint32_t warp = 0; warp < blockDim.x / kWarp; ++warp) {
    if (warp == threadIdx.x / kWarp) result.before = result.total;
    result.total = join(result.total, warps[warp]);
  }
  if (threadIdx.x % kWarp != 0) result.before = join(result.before, in_warp);
  __syncthreads();
  return result;
}

}  // namespace leanboost::cuda
