#include <atomic>
#include <cstdlib>
#include <new>

#include "base/error.hpp"
#include "cuda/cuda.hpp"
#include "cuda/runtime.cuh"
#include "platform/process.hpp"

namespace leanboost::cuda {
namespace {

constexpr int kOldestCapability = 75;  // Turing
constexpr int kNoContext = -1;
// Pinning and unpinning a block takes far longer than copying one of this size unpinned.
constexpr size_t kLeastPinnedBytes = size_t{256} << 10;
constexpr size_t kMostStagedBytes = size_t{128} << 10;
constexpr std::align_val_t kAlignment{256};

__global__ void empty_kernel() {}

std::atomic<int64_t> using_process{0};
std::atomic<bool> exiting{false};

bool forked() { return using_process != 0 && using_process != process_id(); }

// The runtime cannot tell "device 0" from "none yet", and going back to device 0 would take
// memory on a GPU that nobody asked for. The driver can.
struct Driver {
  int (*get_context)(void**) = nullptr;
  int (*set_context)(void*) = nullptr;
};

template <class Function>
void find_in_driver(const char* name, Function*& function) {
  void* found = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &found, 12000, cudaEnableDefault), name);
  if (found == nullptr) throw DeviceError(concat("The NVIDIA driver lacks ", name, "."));
  function = reinterpret_cast<Function*>(found);
}

const Driver& driver() {
  static const Driver functions = [] {
    Driver found;
    find_in_driver("cuCtxGetCurrent", found.get_context);
    find_in_driver("cuCtxSetCurrent", found.set_context);
    // Registered after CUDA's own handler, so it runs before that one.
    std::atexit([] { exiting = true; });
    return found;
  }();
  return functions;
}

void require_usable() {
  if (forked()) {
    throw DeviceError(
        "The GPU cannot be used in a process forked from one that had used CUDA. Start workers "
        "afresh (\"spawn\" in Python, a PSOCK cluster in R), or use device=\"cpu\".");
  }
  if (exiting) throw DeviceError("The GPU cannot be used while the process is exiting.");
}

// Throws DeviceError where there is none.
int count_gpus() {
  require_usable();
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  cudaGetLastError();
  if (status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary) {
    throw DeviceError(
        "No GPU can be used: the NVIDIA driver is missing, or older than the CUDA that leanboost "
        "was built with. Install a newer driver, or use device=\"cpu\".");
  }
  if (status == cudaErrorNoDevice) {
    throw DeviceError("No GPU is visible. Check CUDA_VISIBLE_DEVICES, or use device=\"cpu\".");
  }
  if (status == cudaErrorInitializationError) {
    throw DeviceError(
        "No GPU can be used: CUDA failed to start, as it does in a process forked from one that "
        "had used it.");
  }
  check(status, "cudaGetDeviceCount");
  using_process = process_id();
  return count;
}

int attribute(cudaDeviceAttr which, int ordinal) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, ordinal), "cudaDeviceGetAttribute");
  return value;
}

int capability(int ordinal) {
  return 10 * attribute(cudaDevAttrComputeCapabilityMajor, ordinal) +
         attribute(cudaDevAttrComputeCapabilityMinor, ordinal);
}

// A build holds machine code for some cards, and PTX that a driver can compile for later ones.
void require_kernels(int ordinal) {
  cudaFuncAttributes attributes{};
  const cudaError_t status =
      cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(empty_kernel));
  if (status != cudaErrorNoKernelImageForDevice && status != cudaErrorInvalidDeviceFunction &&
      status != cudaErrorUnsupportedPtxVersion) {
    return check(status, "cudaFuncGetAttributes");
  }
  cudaGetLastError();
  const int found = capability(ordinal);
  throw DeviceError(concat("This build of leanboost has no kernels that GPU ", ordinal,
                           " and its driver can run. Install it again with CUDAARCHS=", found,
                           " set, or use device=\"cpu\"."));
}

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

void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  throw DeviceError(concat(call, " failed: ", cudaGetErrorString(status), " (CUDA error ",
                           static_cast<int>(status), ")."));
}

bool runtime_usable() noexcept { return !forked() && !exiting; }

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
  require_kernels(ordinal);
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
  // cudaFree waits for the device by itself.
  if (space == Space::device) return clean_up(*this, [&] { cudaFree(data); });
  if (!runtime_usable()) return;
  drain();
  const std::lock_guard lock(unpinned_mutex_);
  if (std::erase(unpinned_, data) > 0) return ::operator delete(data, kAlignment);
  clean_up(*this, [&] { cudaFreeHost(data); });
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

int Gpu::enter() {
  require_usable();
  void* context = nullptr;
  int previous = kNoContext;
  driver().get_context(&context);
  if (context != nullptr) check(cudaGetDevice(&previous), "cudaGetDevice");
  if (previous != ordinal_) check(cudaSetDevice(ordinal_), "cudaSetDevice");
  return previous;
}

// NOLINTNEXTLINE(bugprone-exception-escape): enter() has already loaded the driver
void Gpu::leave(int previous) noexcept {
  if (previous == ordinal_ || !runtime_usable()) return;
  if (previous == kNoContext) {
    driver().set_context(nullptr);
  } else {
    cudaSetDevice(previous);
  }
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

bool is_built() { return true; }

std::shared_ptr<Device> open_device(int ordinal) {
  const int count = count_gpus();
  if (ordinal < 0 || ordinal >= count) {
    throw DeviceError(
        concat("There is no GPU ", ordinal, ": this process sees ", count, ", numbered from 0."));
  }
  const int found = capability(ordinal);
  if (found < kOldestCapability) {
    throw DeviceError(concat("GPU ", ordinal, " is too old: its compute capability is ", found / 10,
                             ".", found % 10, ", and leanboost needs 7.5 (Turing) or later."));
  }
  return std::make_shared<Gpu>(ordinal);
}

int device_count() {
  try {
    int usable = 0;
    for (int ordinal = count_gpus() - 1; ordinal >= 0; --ordinal) {
      usable += capability(ordinal) >= kOldestCapability ? 1 : 0;
    }
    return usable;
  } catch (const DeviceError&) {
    return 0;
  }
}

std::shared_ptr<Device> open_any_device() {
  const int count = device_count() == 0 ? 0 : count_gpus();
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    try {
      return open_device(ordinal);
    } catch (const DeviceError&) {
      continue;
    }
  }
  return nullptr;
}

DeviceDescription describe(Device& device) {
  const DeviceScope scope(&device);
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device.ordinal()), "cudaGetDeviceProperties");
  DeviceDescription found{properties.name, capability(device.ordinal()), properties.totalGlobalMem};
  check(cudaDriverGetVersion(&found.driver_version), "cudaDriverGetVersion");
  check(cudaRuntimeGetVersion(&found.runtime_version), "cudaRuntimeGetVersion");
  return found;
}

int device_holding(const void* data) {
  count_gpus();
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, data), "cudaPointerGetAttributes");
  if (attributes.type != cudaMemoryTypeDevice && attributes.type != cudaMemoryTypeManaged) {
    throw InvalidArgument("The input claims to be on a GPU, but no GPU holds its memory.");
  }
  return attributes.device;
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
