// Allocations, copies and fills.
#include <sys/mman.h>

#include <cstdlib>
#include <map>
#include <vector>

#include "fibers.hpp"
#include "machine.hpp"

namespace cuda_on_host {
namespace {

constexpr size_t kPage = 4096;

struct Allocation {
  size_t bytes;
  cudaMemoryType kind;
  int device;
  bool is_protected;
};

auto& allocations = *new std::map<const char*, Allocation>;

// The end of an allocation counts as inside it.
const std::pair<const char* const, Allocation>* holding(const void* data) {
  const auto* at = static_cast<const char*>(data);
  auto after = allocations.upper_bound(at);
  if (after == allocations.begin()) return nullptr;
  --after;
  return at <= after->first + after->second.bytes ? &*after : nullptr;
}

uint64_t free_device_bytes() {
  uint64_t used = 0;
  for (const auto& [data, allocation] : allocations) {
    if (allocation.kind == cudaMemoryTypeDevice && allocation.device == current_device()) {
      used += allocation.bytes;
    }
  }
  return controls().device_bytes - std::min(used, controls().device_bytes);
}

uint64_t& live_bytes(cudaMemoryType kind) {
  return kind == cudaMemoryTypeDevice ? counters().device_bytes : counters().pinned_bytes;
}

cudaError_t allocate(void** data, size_t bytes, cudaMemoryType kind) {
  const Call call;
  const bool on_device = kind == cudaMemoryTypeDevice;
  int64_t& countdown = controls().allocations_until_failure;
  if ((countdown >= 0 && countdown-- == 0) || (on_device && bytes > free_device_bytes())) {
    return refuse(cudaErrorMemoryAllocation);
  }
  const bool protect = on_device && controls().protect_memory;
  const size_t padded = protect ? (bytes / kPage + 1) * kPage : bytes;
  if (posix_memalign(data, protect ? kPage : 256, padded) != 0) {
    return refuse(cudaErrorMemoryAllocation);
  }
  std::memset(*data, kPoison, bytes);
  if (protect) mprotect(*data, bytes, PROT_NONE);
  allocations[static_cast<char*>(*data)] = {bytes, kind, current_device(), protect};
  live_bytes(kind) += bytes;
  return cudaSuccess;
}

cudaError_t release(void* data, cudaMemoryType kind) {
  const Call call;
  if (data == nullptr) return cudaSuccess;
  const auto found = allocations.find(static_cast<char*>(data));
  if (found == allocations.end() || found->second.kind != kind) fail("a bad pointer was freed");
  finish_all_streams();
  if (found->second.is_protected) mprotect(data, found->second.bytes, PROT_READ | PROT_WRITE);
  live_bytes(kind) -= found->second.bytes;
  allocations.erase(found);
  std::free(data);
  return cudaSuccess;
}

void copy_rows(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
               size_t height) {
  for (size_t row = 0; row < height; ++row) {
    std::memcpy(static_cast<char*>(to) + row * to_pitch,
                static_cast<const char*>(from) + row * from_pitch, width);
  }
}

}  // namespace

cudaMemoryType kind_of(const void* data, size_t bytes) {
  const auto* found = holding(data);
  if (found == nullptr) return cudaMemoryTypeUnregistered;
  if (static_cast<const char*>(data) + bytes > found->first + found->second.bytes) {
    fail("a copy or fill runs past the end of its allocation");
  }
  return found->second.kind;
}

void require_reachable(const void* pointer) {
  const Call call;
  if (pointer != nullptr && holding(pointer) == nullptr) fail("a kernel was given host memory");
}

void expose_memory(bool exposed) {
  for (const auto& [data, allocation] : allocations) {
    if (!allocation.is_protected) continue;
    mprotect(const_cast<char*>(data), allocation.bytes,
             exposed ? PROT_READ | PROT_WRITE : PROT_NONE);
  }
}

}  // namespace cuda_on_host

using namespace cuda_on_host;

cudaError_t cudaMalloc(void** data, size_t bytes) {
  return allocate(data, bytes, cudaMemoryTypeDevice);
}
cudaError_t cudaMallocHost(void** data, size_t bytes) {
  return allocate(data, bytes, cudaMemoryTypeHost);
}
cudaError_t cudaFree(void* data) { return release(data, cudaMemoryTypeDevice); }
cudaError_t cudaFreeHost(void* data) { return release(data, cudaMemoryTypeHost); }

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const Call call;
  *free = free_device_bytes();
  *total = controls().device_bytes;
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* data) {
  const Call call;
  const auto* found = holding(data);
  *attributes = {cudaMemoryTypeUnregistered, -2};
  if (found != nullptr) *attributes = {found->second.kind, found->second.device};
  return cudaSuccess;
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  const Call call;
  if (call.fails()) return refuse(cudaErrorLaunchFailure);
  if (width == 0 || height == 0) return cudaSuccess;
  const size_t pitch = std::max(to_pitch, from_pitch);
  if (width > std::min(to_pitch, from_pitch) || (height > 1 && pitch > INT32_MAX)) {
    return refuse(cudaErrorInvalidValue);
  }
  const cudaMemoryType target = kind_of(to, (height - 1) * to_pitch + width);
  const cudaMemoryType source = kind_of(from, (height - 1) * from_pitch + width);
  const int actual = (source == cudaMemoryTypeDevice ? 2 : 0) + (target == cudaMemoryTypeDevice);
  if (kind != cudaMemcpyDefault && kind != actual) return refuse(cudaErrorInvalidValue);

  // As on a GPU, pageable memory is done with when the call returns.
  if (source == cudaMemoryTypeUnregistered && target == cudaMemoryTypeDevice) {
    std::vector<char> staged(width * height);
    copy_rows(staged.data(), width, from, from_pitch, width, height);
    return queue(stream, [=, staged = std::move(staged)] {
      copy_rows(to, to_pitch, staged.data(), width, width, height);
    });
  }
  const cudaError_t status =
      queue(stream, [=] { copy_rows(to, to_pitch, from, from_pitch, width, height); });
  if (source == cudaMemoryTypeUnregistered || target == cudaMemoryTypeUnregistered) finish(stream);
  return status;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return cudaMemcpyAsync(to, from, bytes, kind, nullptr);
}

cudaError_t cudaMemsetAsync(void* data, int value, size_t bytes, cudaStream_t stream) {
  const Call call;
  if (call.fails()) return refuse(cudaErrorLaunchFailure);
  if (bytes == 0) return cudaSuccess;
  if (kind_of(data, bytes) == cudaMemoryTypeUnregistered) return refuse(cudaErrorInvalidValue);
  return queue(stream, [=] { std::memset(data, value, bytes); });
}
