// The system's memory, for the emulated device's.
#pragma once
#include <cstddef>
#include <cstdlib>

#ifdef _WIN32
#include <malloc.h>

#include "platform/windows.hpp"
#else
#include <sys/mman.h>
#endif

namespace cuda_on_host {

#ifdef _WIN32
inline void* allocate_aligned(size_t bytes, size_t alignment) {
  return _aligned_malloc(bytes, alignment);
}
inline void free_aligned(void* data) { _aligned_free(data); }
inline void allow_access(const void* data, size_t bytes, bool allowed) {
  DWORD before = 0;
  VirtualProtect(const_cast<void*>(data), bytes, allowed ? PAGE_READWRITE : PAGE_NOACCESS, &before);
}
#else
inline void* allocate_aligned(size_t bytes, size_t alignment) {
  void* data = nullptr;
  return posix_memalign(&data, alignment, bytes) == 0 ? data : nullptr;
}
inline void free_aligned(void* data) { std::free(data); }
inline void allow_access(const void* data, size_t bytes, bool allowed) {
  mprotect(const_cast<void*>(data), bytes, allowed ? PROT_READ | PROT_WRITE : PROT_NONE);
}
#endif

}  // namespace cuda_on_host
