// Enough of CUDA to run the real kernels without a GPU. It proves logic, never speed.
//
// Blocks run one at a time and their threads on fibers, both in shuffled order, so a missing
// barrier changes the result. Queued work runs only when something waits for it, so a missing wait
// does too. Fresh memory is poisoned. Limits are Turing's, the oldest GPU supported. A call made
// with the wrong device current ends the test, as does a change to the source of a copy that the
// host has not waited for, or freeing memory that such work was given. races/ finds what a
// different order of threads would change.
#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <vector>

#include "controls.hpp"
#include "intrinsics.hpp"

#define CUDART_VERSION 13000
#define __CUDA_ARCH_LIST__ 750

enum cudaError_t {
  cudaSuccess = 0,
  cudaErrorInvalidValue = 1,
  cudaErrorMemoryAllocation = 2,
  cudaErrorInitializationError = 3,
  cudaErrorInvalidConfiguration = 9,
  cudaErrorStubLibrary = 34,
  cudaErrorInsufficientDriver = 35,
  cudaErrorInvalidDeviceFunction = 98,
  cudaErrorNoDevice = 100,
  cudaErrorInvalidDevice = 101,
  cudaErrorNoKernelImageForDevice = 209,
  cudaErrorUnsupportedPtxVersion = 222,
  cudaErrorInvalidResourceHandle = 400,
  cudaErrorLaunchFailure = 719,
};
enum cudaMemcpyKind {
  cudaMemcpyHostToHost,
  cudaMemcpyHostToDevice,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice,
  cudaMemcpyDefault,
};
enum cudaDeviceAttr {
  cudaDevAttrMultiProcessorCount,
  cudaDevAttrMaxSharedMemoryPerBlockOptin,
  cudaDevAttrComputeCapabilityMajor,
  cudaDevAttrComputeCapabilityMinor,
};
enum cudaMemoryType {
  cudaMemoryTypeUnregistered,
  cudaMemoryTypeHost,
  cudaMemoryTypeDevice,
  cudaMemoryTypeManaged,
};
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };
constexpr unsigned cudaStreamNonBlocking = 1;
constexpr unsigned cudaEventDisableTiming = 2;

using cudaStream_t = struct CUstream_st*;
using cudaEvent_t = struct CUevent_st*;

struct cudaPointerAttributes {
  cudaMemoryType type;
  int device;
};
struct cudaDeviceProp {
  const char* name;
  size_t totalGlobalMem;
};
struct cudaFuncAttributes {
  size_t sharedSizeBytes;
};
struct cudaLaunchConfig_t {
  dim3 gridDim;
  dim3 blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
};

const char* cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetLastError();
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDevice(int* device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
cudaError_t cudaDriverGetVersion(int* version);
cudaError_t cudaDeviceSynchronize();

cudaError_t cudaMalloc(void** data, size_t bytes);
cudaError_t cudaMallocHost(void** data, size_t bytes);
cudaError_t cudaFree(void* data);
cudaError_t cudaFreeHost(void* data);
cudaError_t cudaMemGetInfo(size_t* free, size_t* total);
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* data);
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaMemsetAsync(void* data, int value, size_t bytes, cudaStream_t stream);

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags = 0);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventSynchronize(cudaEvent_t event);

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel);
cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value);

namespace cuda_on_host {

// What dlsym would find in the driver's library.
void* driver_function(std::string_view name);

// `words` are those of the kernel's arguments, among which are all the pointers that it is given.
cudaError_t queue_kernel(const cudaLaunchConfig_t& config, const void* kernel,
                         const std::vector<const void*>& words, std::function<void()> thread);

template <class T>
void append_words(std::vector<const void*>& words, const T& argument) {
  if constexpr (alignof(T) >= alignof(void*)) {
    constexpr size_t kBytes = sizeof(T);
    std::array<const void*, kBytes / sizeof(uintptr_t)> own{};
    std::memcpy(static_cast<void*>(own.data()), static_cast<const void*>(&argument), kBytes);
    words.insert(words.end(), own.begin(), own.end());
  }
}

// Ends the test unless a GPU could follow the pointer.
void require_reachable(const void* pointer);

template <class T>
void require_reachable_if_pointer(const T& argument) {
  if constexpr (std::is_pointer_v<T>) require_reachable(argument);
}

}  // namespace cuda_on_host

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Arguments&&... arguments) {
  static_assert((sizeof(Parameters) + ... + 0) <= 4096, "too many bytes of parameters");
  static_assert((std::is_trivially_copyable_v<Parameters> && ...));
  return [&](Parameters... copies) {
    (cuda_on_host::require_reachable_if_pointer(copies), ...);
    if (const auto tell = cuda_on_host::controls().on_launch) {
      tell(typeid(kernel).name(), uint64_t{config->gridDim.x} * config->blockDim.x);
    }
    std::vector<const void*> words;
    (cuda_on_host::append_words(words, copies), ...);
    return cuda_on_host::queue_kernel(*config, reinterpret_cast<const void*>(kernel), words,
                                      [=] { kernel(copies...); });
  }(arguments...);
}
