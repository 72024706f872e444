#include "memory/buffer.hpp"

#include <utility>

#include "base/error.hpp"
#include "platform/memory.hpp"

namespace leanboost {

Buffer::Buffer(const Job& job, Space space, size_t bytes) : reservation_(job.budget, space, bytes) {
  if (bytes == 0) return;
  if (space != Space::host) device_ = job.device;
  data_ = device_ ? device_->allocate(space, bytes) : allocate_block(bytes);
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
  } else {
    free_block(data_, bytes());
  }
}

void Buffer::swap(Buffer& other) noexcept {
  std::swap(reservation_, other.reservation_);
  std::swap(device_, other.device_);
  std::swap(data_, other.data_);
}

}  // namespace leanboost
