// The calls that -fsanitize=thread puts before each memory access. The kernels are compiled with it
// but linked to these, since ThreadSanitizer's own runtime tells only some hundreds of threads
// apart.
#include <cstdint>
#include <cstring>

#include "shadow.hpp"

using namespace cuda_on_host;

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses,readability-*)
#define NOTE(data, bytes, access) note_access(data, bytes, access, __builtin_return_address(0))

#define PLAIN_HOOKS(bytes)                                                     \
  void __tsan_read##bytes(void* at) { NOTE(at, bytes, kRead); }                \
  void __tsan_write##bytes(void* at) { NOTE(at, bytes, kWrite); }              \
  void __tsan_unaligned_read##bytes(void* at) { NOTE(at, bytes, kRead); }      \
  void __tsan_unaligned_write##bytes(void* at) { NOTE(at, bytes, kWrite); }    \
  void __tsan_volatile_read##bytes(void* at) { NOTE(at, bytes, kAtomicRead); } \
  void __tsan_volatile_write##bytes(void* at) { NOTE(at, bytes, kAtomicWrite); }

#define UPDATE_HOOK(bits, name, builtin)                                                       \
  uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t* at, uint##bits##_t value, int) { \
    NOTE(at, bits / 8, kAtomicWrite);                                                          \
    return builtin(at, value, __ATOMIC_SEQ_CST);                                               \
  }

#define SWAP_HOOK(bits, name)                                                        \
  bool __tsan_atomic##bits##_##name(uint##bits##_t* at, uint##bits##_t* expected,    \
                                    uint##bits##_t value, int, int) {                \
    NOTE(at, bits / 8, kAtomicWrite);                                                \
    return __atomic_compare_exchange_n(at, expected, value, false, __ATOMIC_SEQ_CST, \
                                       __ATOMIC_SEQ_CST);                            \
  }

#define ATOMIC_HOOKS(bits)                                                   \
  uint##bits##_t __tsan_atomic##bits##_load(const uint##bits##_t* at, int) { \
    NOTE(at, bits / 8, kAtomicRead);                                         \
    return __atomic_load_n(at, __ATOMIC_SEQ_CST);                            \
  }                                                                          \
  UPDATE_HOOK(bits, store, __atomic_exchange_n)                              \
  UPDATE_HOOK(bits, exchange, __atomic_exchange_n)                           \
  UPDATE_HOOK(bits, fetch_add, __atomic_fetch_add)                           \
  UPDATE_HOOK(bits, fetch_sub, __atomic_fetch_sub)                           \
  SWAP_HOOK(bits, compare_exchange_strong)                                   \
  SWAP_HOOK(bits, compare_exchange_weak)

extern "C" {
PLAIN_HOOKS(1)
PLAIN_HOOKS(2)
PLAIN_HOOKS(4)
PLAIN_HOOKS(8)
PLAIN_HOOKS(16)
ATOMIC_HOOKS(8)
ATOMIC_HOOKS(32)
ATOMIC_HOOKS(64)

void __tsan_read_range(void* at, size_t bytes) { NOTE(at, bytes, kRead); }
void __tsan_write_range(void* at, size_t bytes) { NOTE(at, bytes, kWrite); }
void __tsan_init() {}
void __tsan_vptr_update(void**, void*) {}
void __tsan_atomic_thread_fence(int) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
}
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses,readability-*)
