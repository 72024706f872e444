// What a kernel sees: its place in the grid, barriers, shuffles, atomics and bit operations.
#pragma once
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <type_traits>

#pragma GCC diagnostic ignored "-Wunknown-pragmas"  // #pragma unroll

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __grid_constant__
#define __launch_bounds__(...)
#define __builtin_assume(fact) static_cast<void>(0)
#define __shared__ static  // holds what the last block left; block_shared() is poisoned

struct dim3 {
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  unsigned x, y, z;
};
struct alignas(8) uint2 {
  unsigned x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

// One kernel runs at a time in the whole process.
inline dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace cuda_on_host {

constexpr size_t kMaxExchangeBytes = 256;

void* dynamic_shared();

// Poisoned when each block first asks for it.
class StaticShared {
 public:
  explicit StaticShared(size_t bytes);
  void* get();

 private:
  size_t bytes_;
  std::unique_ptr<std::byte[]> data_;
  uint64_t block_ = 0;
};

// Waits for the block's threads that have not returned, and counts those that said yes.
unsigned block_barrier(bool yes);
// Likewise for the warp, giving a bit per lane. Only the whole warp's mask is supported.
unsigned warp_barrier(unsigned mask, bool yes);
// The only one of the warp's calls that orders its memory accesses.
void warp_sync(unsigned mask);
void warp_exchange(unsigned mask, void* value, size_t bytes, unsigned lane);

void count_atomic(const void* at);

// No other thread runs in between. The race detector knows these two for atomic.
template <class T, class Update>
T update(T* at, const Update& next) {
  count_atomic(at);
  T old;
  __atomic_load(at, &old, __ATOMIC_RELAXED);
  T changed = next(old);
  __atomic_store(at, &changed, __ATOMIC_RELAXED);
  return old;
}

// The types that CUDA's atomic functions take.
template <class T>
concept Word =
    std::is_same_v<T, int> || std::is_same_v<T, unsigned> || std::is_same_v<T, unsigned long long>;
template <class T>
concept Ordered = Word<T> || std::is_same_v<T, long long>;

}  // namespace cuda_on_host

inline void __syncthreads() { cuda_on_host::block_barrier(false); }
inline int __syncthreads_count(int yes) { return cuda_on_host::block_barrier(yes != 0); }
inline int __syncthreads_or(int yes) { return __syncthreads_count(yes) != 0; }
inline void __syncwarp(unsigned mask = ~0U) { cuda_on_host::warp_sync(mask); }
inline unsigned __ballot_sync(unsigned mask, int yes) {
  return cuda_on_host::warp_barrier(mask, yes != 0);
}
inline int __any_sync(unsigned mask, int yes) { return __ballot_sync(mask, yes) != 0; }

template <class T>
T __shfl_sync(unsigned mask, T value, unsigned lane) {
  static_assert(sizeof(T) <= cuda_on_host::kMaxExchangeBytes);
  cuda_on_host::warp_exchange(mask, &value, sizeof value, lane % 32);
  return value;
}

template <cuda_on_host::Word T>
T atomicAdd(T* at, std::type_identity_t<T> value) {
  using Unsigned = std::make_unsigned_t<T>;
  return cuda_on_host::update(at, [=](T old) { return T(Unsigned(old) + Unsigned(value)); });
}
inline double atomicAdd(double* at, double value) {
  return cuda_on_host::update(at, [=](double old) { return old + value; });
}
template <cuda_on_host::Ordered T>
T atomicMax(T* at, std::type_identity_t<T> value) {
  return cuda_on_host::update(at, [=](T old) { return old < value ? value : old; });
}
template <cuda_on_host::Ordered T>
T atomicMin(T* at, std::type_identity_t<T> value) {
  return cuda_on_host::update(at, [=](T old) { return value < old ? value : old; });
}
template <cuda_on_host::Word T>
T atomicOr(T* at, std::type_identity_t<T> value) {
  return cuda_on_host::update(at, [=](T old) { return old | value; });
}
template <cuda_on_host::Word T>
T atomicExch(T* at, std::type_identity_t<T> value) {
  return cuda_on_host::update(at, [=](T) { return value; });
}
template <cuda_on_host::Word T>
T atomicCAS(T* at, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  return cuda_on_host::update(at, [=](T old) { return old == expected ? value : old; });
}

template <class T>
T __ldg(const T* at) {
  return *at;
}

inline float __double2float_ru(double value) {
  const auto nearest = static_cast<float>(value);
  return nearest < value ? std::nextafter(nearest, INFINITY) : nearest;
}

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __clz(int bits) { return bits == 0 ? 32 : __builtin_clz(bits); }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((uint64_t{high} << 32 | low) >> (shift % 32));
}
