#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

#include "platform/cgroup.hpp"
#include "platform/memory.hpp"

namespace leanboost {
namespace {

// AddressSanitizer watches only what comes from malloc.
#ifdef __SANITIZE_ADDRESS__
constexpr size_t kMappedBytes = SIZE_MAX;
#else
constexpr size_t kMappedBytes = size_t{256} << 10;
#endif

#ifdef __APPLE__
// Zero if there is no such entry.
uint64_t system_number(const char* name) {
  uint64_t number = 0;
  size_t bytes = sizeof number;
  return sysctlbyname(name, &number, &bytes, nullptr, 0) == 0 ? number : 0;
}
#endif

}  // namespace

void* allocate_block(size_t bytes) {
  void* data = nullptr;
  if (bytes < kMappedBytes) return posix_memalign(&data, 256, bytes) == 0 ? data : nullptr;
  data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) return nullptr;
#ifdef MADV_HUGEPAGE
  madvise(data, bytes, MADV_HUGEPAGE);  // rows are read at random, which strains the TLB
#endif
  return data;
}

void free_block(void* block, size_t bytes) {
  if (bytes < kMappedBytes) return std::free(block);
  munmap(block, bytes);
}

uint64_t available_memory() {
#ifdef __APPLE__
  // The percentage that `memory_pressure` prints, which counts what could be compressed or purged.
  const uint64_t bytes =
      system_number("hw.memsize") / 100 * system_number("kern.memorystatus_level");
  return bytes > 0 ? bytes : UINT64_MAX;
#else
  const uint64_t kibibytes = read_statistic("/proc/meminfo", "MemAvailable:", UINT64_MAX / 1024);
  return std::min(kibibytes * 1024, cgroup_free_bytes());
#endif
}

size_t first_level_cache_bytes() {
#if defined(__APPLE__)
  if (const uint64_t bytes = system_number("hw.l1dcachesize"); bytes > 0) return bytes;
#elif defined(_SC_LEVEL1_DCACHE_SIZE)
  if (const auto bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0) return bytes;
#endif
  return size_t{32} << 10;
}

}  // namespace leanboost
