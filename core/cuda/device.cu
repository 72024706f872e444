// One job's use of one GPU: its memory, streams and events.
#include <new>

#include "base/error.hpp"
#include "cuda/cuda.hpp"
#include "cuda/driver.cuh"
#include "cuda/runtime.cuh"

namespace leanboost::cuda {
namespace {

// Pinning and unpinning a block takes far longer than copying one of this size unpinned.
constexpr size_t kLeastPinnedBytes = size_t{256} << 10;
constexpr size_t kMostStagedBytes = size_t{128} << 10;
constexpr std::align_val_t kAlignment{256};

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
  return stream;
}

// For clean-up, which has nobody to report to. A GPU that cannot be entered has lost its memory.
template <class Work>
void clean_up(Gpu& gpu, const Work& work) noexcept {
  if (!runtime_usable()) return;
  try {
    const DeviceScope scope(&gpu);
    work();
    cudaGetLastError();
  } catch (const std::exception&) {
    return;
  }
}

}  // namespace

std::string describe_failure(cudaError_t status, const char* call) {
  return concat(call, " failed: ", cudaGetErrorString(status), " (CUDA error ",
                static_cast<int>(status), ").");
}

void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  throw DeviceError(describe_failure(status, call));
}

int attribute(cudaDeviceAttr which, int ordinal) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, ordinal), "cudaDeviceGetAttribute");
  return value;
}

Event::~Event() {
  if (event_ != nullptr) clean_up(gpu_, [&] { cudaEventDestroy(event_); });
}

void Event::record(cudaStream_t stream) {
  if (event_ == nullptr) {
    cudaEvent_t made = nullptr;
    check(cudaEventCreateWithFlags(&made, cudaEventDisableTiming), "cudaEventCreateWithFlags");
    event_ = made;
  }
  check(cudaEventRecord(event_, stream), "cudaEventRecord");
}

void Event::hold(cudaStream_t stream) const {
  if (event_ != nullptr) check(cudaStreamWaitEvent(stream, event_), "cudaStreamWaitEvent");
}

void Event::wait() const {
  if (event_ != nullptr) check(cudaEventSynchronize(event_), "cudaEventSynchronize");
}

Gpu::Gpu(int ordinal)
    : ordinal_(ordinal),
      processors_(attribute(cudaDevAttrMultiProcessorCount, ordinal)),
      shared_limit_(attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, ordinal)) {
  const DeviceScope scope(this);
  stream_ = new_stream();
}

Gpu::~Gpu() {
  if (!staged_.empty()) drain();
  clean_up(*this, [&] {
    for (cudaStream_t stream : {stream_, copy_stream_}) {
      if (stream != nullptr) cudaStreamDestroy(stream);
    }
  });
}

cudaStream_t Gpu::copy_stream() {
  if (copy_stream_ == nullptr) copy_stream_ = new_stream();
  return copy_stream_;
}

void* Gpu::allocate(Space space, size_t bytes) {
  const bool on_device = space == Space::device;
  if (!on_device && bytes < kLeastPinnedBytes) {
    const std::lock_guard lock(unpinned_mutex_);
    void*& block = unpinned_.emplace_back();
    return block = ::operator new(bytes, kAlignment, std::nothrow);
  }
  const DeviceScope scope(this);
  void* data = nullptr;
  const cudaError_t status = on_device ? cudaMalloc(&data, bytes) : cudaMallocHost(&data, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return nullptr;
  }
  check(status, on_device ? "cudaMalloc" : "cudaMallocHost");
  return data;
}

void Gpu::release(Space space, void* data) noexcept {
  if (!runtime_usable()) return;
  drain();  // freeing may wait for queued work, but does not promise to
  if (space == Space::device) return clean_up(*this, [&] { cudaFree(data); });
  const std::lock_guard lock(unpinned_mutex_);
  if (std::erase(unpinned_, data) > 0) return ::operator delete(data, kAlignment);
  clean_up(*this, [&] { cudaFreeHost(data); });
}

void Gpu::release_shared(void* data) noexcept {
  clean_up(*this, [&] {
    cudaDeviceSynchronize();
    cudaFree(data);
  });
}

void Gpu::queue_copy(void* to, const void* from, size_t bytes) {
  if (bytes == 0) return;
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_), "cudaMemcpyAsync");
}

void Gpu::upload(void* to, const void* from, size_t bytes) {
  if (bytes == 0) return;
  if (staged_bytes_ + bytes > kMostStagedBytes) return copy(to, from, bytes);
  const auto* first = static_cast<const std::byte*>(from);
  staged_bytes_ += bytes;
  queue_copy(to, staged_.emplace_back(first, first + bytes).data(), bytes);
}

void Gpu::wait() {
  check(cudaStreamSynchronize(stream_), "cudaStreamSynchronize");
  staged_.clear();
  staged_bytes_ = 0;
}

void Gpu::drain() noexcept {
  clean_up(*this, [&] {
    if (copy_stream_ != nullptr) cudaStreamSynchronize(copy_stream_);
    cudaStreamSynchronize(stream_);
  });
}

void Gpu::copy(void* to, const void* from, size_t bytes) {
  const DeviceScope scope(this);
  queue_copy(to, from, bytes);
  wait();
}

void Gpu::zero(void* data, size_t bytes) {
  if (bytes > 0) check(cudaMemsetAsync(data, 0, bytes, stream_), "cudaMemsetAsync");
}

uint64_t Gpu::free_bytes() {
  const DeviceScope scope(this);
  size_t free = 0;
  size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  return free;
}

// The runtime cannot tell "GPU 0" from "none yet", nor a GPU's primary context from one that the
// caller made. So the context itself is kept, and put back.
void* Gpu::enter() {
  require_usable();
  void* previous = current_context();
  int current = -1;
  if (previous != nullptr) check(cudaGetDevice(&current), "cudaGetDevice");
  if (current != ordinal_) check(cudaSetDevice(ordinal_), "cudaSetDevice");
  return previous;
}

void Gpu::leave(void* previous) noexcept {
  if (runtime_usable()) set_context(previous);
}

void Gpu::allow_shared(const void* kernel) {
  if (std::find(allowed_.begin(), allowed_.end(), kernel) != allowed_.end()) return;
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel), "cudaFuncGetAttributes");
  const auto most = static_cast<int>(shared_limit_ - attributes.sharedSizeBytes);
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most),
        "cudaFuncSetAttribute");
  allowed_.push_back(kernel);
}

// The interface's numbers for the legacy and the per-thread stream, 1 and 2, are CUDA's handles.
void wait_for_producer(Device& device, const DevicePlace& place) {
  if (place.stream == 0) return;
  const DeviceScope scope(&device);
  Event produced(static_cast<Gpu&>(device));
  produced.record(reinterpret_cast<cudaStream_t>(place.stream));
  produced.hold(static_cast<Gpu&>(device).stream());
}

}  // namespace leanboost::cuda
