// All that the core takes from its compiler beyond C++20. GCC, Clang and clang-cl each have it;
// MSVC's own compiler has neither the vectors nor the 128-bit integers.
#pragma once
#include <cstddef>
#include <type_traits>

#if defined(_MSC_VER) && !defined(__clang__)
#error "On Windows, build leanboost with clang-cl or MinGW-w64."
#endif

#define LB_ALWAYS_INLINE inline __attribute__((always_inline))
#define LB_NOINLINE __attribute__((noinline))
#define LB_FLATTEN __attribute__((flatten))

#if defined(__x86_64__) && !defined(__CUDACC__)
#define LB_X86 1
#define LB_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define LB_AVX512 __attribute__((target("avx2,bmi,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl")))
#define LB_PROCESSOR_HAS(feature) __builtin_cpu_supports(feature)
#endif

#if defined(__aarch64__) && !defined(__CUDACC__)
#define LB_NEON 1
#endif

// For Lanes: each lane as another type of number, and the lanes of two at constant places.
#define LB_CONVERT_LANES __builtin_convertvector
#ifdef __clang__
#define LB_SHUFFLE __builtin_shufflevector
#else
#define LB_SHUFFLE(a, b, ...) __builtin_shuffle(a, b, decltype((a) < (b)){__VA_ARGS__})
#endif

// These three also serve in kernels, where the standard library's forms do not.
#define LB_COPY_BYTES __builtin_memcpy
#define LB_IS_NAN __builtin_isnan
#define LB_ASSUME __builtin_assume

namespace leanboost {

__extension__ using Int128 = __int128;

// Lanes take C++'s operators. A Vector is the same where it lies: at any address, over any items.
template <class Item, size_t kBytes>
struct VectorOf {
  // NOLINTBEGIN(modernize-use-using): an alias would drop the attributes
  typedef Item Value __attribute__((vector_size(kBytes)));
  typedef Item InPlace __attribute__((vector_size(kBytes), aligned(1), may_alias));
  // NOLINTEND(modernize-use-using)
};
template <class Item, size_t kBytes>
using Lanes = typename VectorOf<Item, kBytes>::Value;
template <class Item, size_t kBytes>
using Vector = typename VectorOf<Item, kBytes>::InPlace;

LB_ALWAYS_INLINE void prefetch(const void* address) { __builtin_prefetch(address); }
// As far as the second-level cache.
LB_ALWAYS_INLINE void prefetch_far(const void* address) { __builtin_prefetch(address, 0, 2); }

// Relaxed atomics on plain integers. Apple's library has no std::atomic_ref.
template <class T>
T atomic_add(T& number, std::type_identity_t<T> more) {
  return __atomic_fetch_add(&number, more, __ATOMIC_RELAXED);
}
template <class T>
T atomic_read(const T& number) {
  return __atomic_load_n(&number, __ATOMIC_RELAXED);
}
// Stores `wanted` if the number is still `seen`, and otherwise updates `seen`.
template <class T>
bool atomic_replace(T& number, T& seen, T wanted) {
  return __atomic_compare_exchange_n(&number, &seen, wanted, false, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED);
}

}  // namespace leanboost
