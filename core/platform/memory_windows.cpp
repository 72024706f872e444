#include <malloc.h>

#include "platform/memory.hpp"
#include "platform/windows.hpp"

namespace leanboost {
namespace {

constexpr size_t kMappedBytes = size_t{256} << 10;

}  // namespace

void* allocate_block(size_t bytes) {
  if (bytes < kMappedBytes) return _aligned_malloc(bytes, 256);
  return VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void free_block(void* block, size_t bytes) {
  if (bytes < kMappedBytes) return _aligned_free(block);
  VirtualFree(block, 0, MEM_RELEASE);
}

uint64_t available_memory() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  return GlobalMemoryStatusEx(&status) != 0 ? status.ullAvailPhys : UINT64_MAX;
}

size_t first_level_cache_bytes() { return size_t{32} << 10; }

}  // namespace leanboost
