#include "memory/buffer.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <utility>

#include "base/error.hpp"

namespace leanboost {
namespace {

// AddressSanitizer watches only what comes from malloc.
#ifdef __SANITIZE_ADDRESS__
constexpr size_t kMappedBytes = SIZE_MAX;
#else
constexpr size_t kMappedBytes = size_t{256} << 10;
#endif

void* allocate_on_host(size_t bytes) {
  void* data = nullptr;
  if (bytes < kMappedBytes) return posix_memalign(&data, 256, bytes) == 0 ? data : nullptr;
  data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) return nullptr;
#ifdef MADV_HUGEPAGE
  madvise(data, bytes, MADV_HUGEPAGE);  // rows are read at random, which strains the TLB
#endif
  return data;
}

}  // namespace

Buffer::Buffer(const Job& job, Space space, size_t bytes) : reservation_(job.budget, space, bytes) {
  if (bytes == 0) return;
  if (space != Space::host) device_ = job.device;
  data_ = device_ ? device_->allocate(space, bytes) : allocate_on_host(bytes);
  if (data_ != nullptr) return;
  const bool on_device = space == Space::device;
  throw OutOfMemory(on_device, bytes, on_device ? device_->free_bytes() : free_host_bytes(),
                    concat("The system refused the allocation. Set ", on_device ? "device_" : "",
                           "memory_limit to what it can give."));
}

Buffer::~Buffer() {
  if (data_ == nullptr) return;
  if (device_) {
    device_->release(space(), data_);
  } else if (bytes() < kMappedBytes) {
    std::free(data_);
  } else {
    munmap(data_, bytes());
  }
}

void Buffer::swap(Buffer& other) noexcept {
  std::swap(reservation_, other.reservation_);
  std::swap(device_, other.device_);
  std::swap(data_, other.data_);
}

}  // namespace leanboost
