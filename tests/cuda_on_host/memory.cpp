// Allocations, copies and fills.
#include <map>
#include <memory>
#include <vector>

#include "fibers.hpp"
#include "machine.hpp"
#include "pages.hpp"

namespace cuda_on_host {
namespace {

constexpr size_t kPage = 4096;

struct Allocation {
  size_t bytes;
  cudaMemoryType kind;
  int device;
  bool is_protected;
  std::shared_ptr<int> users = std::make_shared<int>();  // one owner for each, and this one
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
  const int device = current_device();
  uint64_t used = 0;
  for (const auto& [data, allocation] : allocations) {
    if (allocation.kind == cudaMemoryTypeDevice && allocation.device == device) {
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
  *data = allocate_aligned(padded, protect ? kPage : 256);
  if (*data == nullptr) return refuse(cudaErrorMemoryAllocation);
  std::memset(*data, kPoison, bytes);
  if (protect) allow_access(*data, bytes, false);
  allocations[static_cast<char*>(*data)] = {bytes, kind, current_device(), protect};
  live_bytes(kind) += bytes;
  ++(on_device ? counters().device_allocations : counters().pinned_allocations);
  return cudaSuccess;
}

cudaError_t release(void* data, cudaMemoryType kind) {
  const Call call;
  if (data == nullptr) return cudaSuccess;
  const auto found = allocations.find(static_cast<char*>(data));
  if (found == allocations.end() || found->second.kind != kind) fail("a bad pointer was freed");
  require_current(found->second.device);
  // CUDA may wait here, but does not promise to.
  if (found->second.users.use_count() > 1) fail("memory was freed while queued work may use it");
  if (found->second.is_protected) allow_access(data, found->second.bytes, true);
  live_bytes(kind) -= found->second.bytes;
  controls().device_bytes -= controls().bytes_lost_at_each_free;
  allocations.erase(found);
  free_aligned(data);
  return cudaSuccess;
}

// CUDA may read pageable memory at any time from the call until the host has waited for the copy.
struct PageableSource {
  const char* data;
  std::vector<char> as_given;
  bool copied = false;

  void check() const {
    if (std::memcmp(data, as_given.data(), as_given.size()) != 0) {
      fail("a copy's pageable source changed before the copy was known to be done");
    }
  }
};

auto& sources = *new std::vector<std::shared_ptr<PageableSource>>;

// A later copy of the same stream may overwrite a source.
void release_sources_within(const char* data, size_t bytes) {
  std::erase_if(sources, [&](const auto& source) {
    const bool overlaps =
        source->data < data + bytes && data < source->data + source->as_given.size();
    if (overlaps && source->copied) source->check();
    return overlaps && source->copied;
  });
}

void queue_from_pageable(void* to, const char* from, size_t bytes, cudaStream_t stream) {
  const auto source = std::make_shared<PageableSource>(PageableSource{from, {from, from + bytes}});
  sources.push_back(source);
  queue(stream, [=] {
    source->check();
    std::memcpy(to, from, bytes);
    source->copied = true;
  });
  once_known_done(stream, [source] {
    if (std::erase(sources, source) > 0) source->check();
  });
}

}  // namespace

cudaMemoryType kind_of(const void* data, size_t bytes) {
  const auto* found = holding(data);
  if (found == nullptr) return cudaMemoryTypeUnregistered;
  if (static_cast<const char*>(data) + bytes > found->first + found->second.bytes) {
    fail("a copy or fill runs past the end of its allocation");
  }
  if (found->second.kind == cudaMemoryTypeDevice) require_current(found->second.device);
  return found->second.kind;
}

void note_use(cudaStream_t stream, const void* data) {
  if (const auto* found = holding(data)) once_known_done(stream, [user = found->second.users] {});
}

int pointer_attribute(void* value, int attribute, uint64_t address) {
  const Call call;
  const auto* found = holding(reinterpret_cast<const void*>(address));  // NOLINT(*-int-to-ptr)
  if (found == nullptr) return cudaErrorInvalidValue;
  constexpr int kMemoryType = 2;
  constexpr int kOrdinal = 9;
  if (attribute != kMemoryType && attribute != kOrdinal) fail("an unknown attribute was asked for");
  *static_cast<int*>(value) = attribute == kOrdinal ? found->second.device : found->second.kind;
  return cudaSuccess;
}

void require_reachable(const void* pointer) {
  const Call call;
  if (pointer != nullptr && kind_of(pointer, 0) == cudaMemoryTypeUnregistered) {
    fail("a kernel was given host memory");
  }
}

void expose_memory(bool exposed) {
  for (const auto& [data, allocation] : allocations) {
    if (allocation.is_protected) allow_access(data, allocation.bytes, exposed);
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
  current_device();  // it makes a context
  *attributes = {cudaMemoryTypeUnregistered, -2};
  if (found != nullptr) *attributes = {found->second.kind, found->second.device};
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const Call call;
  if (call.fails()) return refuse(cudaErrorLaunchFailure);
  if (bytes == 0) return cudaSuccess;
  const cudaMemoryType target = kind_of(to, bytes);
  const cudaMemoryType source = kind_of(from, bytes);
  const int actual = (source == cudaMemoryTypeDevice ? 2 : 0) + (target == cudaMemoryTypeDevice);
  if (kind != cudaMemcpyDefault && kind != actual) return refuse(cudaErrorInvalidValue);
  ++counters().copies;
  if (actual == cudaMemcpyHostToDevice) counters().uploaded_bytes += bytes;
  if (source == cudaMemoryTypeUnregistered) {
    queue_from_pageable(to, static_cast<const char*>(from), bytes, stream);
  } else {
    queue(stream, [=] {
      release_sources_within(static_cast<const char*>(to), bytes);
      std::memcpy(to, from, bytes);
    });
  }
  note_use(stream, to);
  note_use(stream, from);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* data, int value, size_t bytes, cudaStream_t stream) {
  const Call call;
  if (call.fails()) return refuse(cudaErrorLaunchFailure);
  if (bytes == 0) return cudaSuccess;
  if (kind_of(data, bytes) == cudaMemoryTypeUnregistered) return refuse(cudaErrorInvalidValue);
  ++counters().copies;
  queue(stream, [=] { std::memset(data, value, bytes); });
  note_use(stream, data);
  return cudaSuccess;
}
