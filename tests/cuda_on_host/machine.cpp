// Devices, errors and test controls.
#include "machine.hpp"

#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>

#include "fibers.hpp"

namespace cuda_on_host {
namespace {

struct Context {
  int device;
};

std::array primary_contexts = std::to_array<Context>({{0}, {1}, {2}, {3}, {4}, {5}, {6}, {7}});
std::array own_contexts = primary_contexts;
thread_local Context* context_of_thread = nullptr;
thread_local cudaError_t last_error = cudaSuccess;
std::recursive_mutex mutex;

int get_context(void** context) {
  *context = context_of_thread;
  return 0;
}

int set_context(void* context) {
  context_of_thread = static_cast<Context*>(context);
  return 0;
}

int device_or_default() { return context_of_thread == nullptr ? 0 : context_of_thread->device; }

cudaError_t check_device(int device) {
  // A driver runs any toolkit of its own major version.
  if (controls().driver_version / 1000 < CUDART_VERSION / 1000)
    return refuse(cudaErrorInsufficientDriver);
  if (controls().devices == 0) return refuse(cudaErrorNoDevice);
  return device >= 0 && device < controls().devices ? cudaSuccess : refuse(cudaErrorInvalidDevice);
}

}  // namespace

Call::Call() : lock_(mutex) {}

bool Call::fails() const {
  int64_t& calls = controls().calls_until_failure;
  return calls >= 0 && calls-- == 0;
}

cudaError_t refuse(cudaError_t error) { return last_error = error; }

int current_device() {
  ++counters().calls_on.at(device_or_default());
  return device_or_default();
}

void require_current(int device) {
  if (current_device() != device) fail("a call was made with the wrong device current");
}

Controls& controls() {
  static Controls settings = [] {
    Controls given;
    const auto read = [](const char* name, int& value) {
      if (const char* text = std::getenv(name)) value = std::stoi(text);
    };
    read("CUDA_ON_HOST_DEVICES", given.devices);
    read("CUDA_ON_HOST_DRIVER", given.driver_version);
    return given;
  }();
  return settings;
}

Usage& counters() {
  static Usage counts;
  return counts;
}

Usage usage() {
  const Call call;
  return counters();
}

void* enter_own_context(int device) { return context_of_thread = &own_contexts.at(device); }

void* driver_function(std::string_view name) {
  if (name == "cuCtxGetCurrent") return reinterpret_cast<void*>(get_context);
  if (name == "cuCtxSetCurrent") return reinterpret_cast<void*>(set_context);
  return name == "cuPointerGetAttribute" ? reinterpret_cast<void*>(pointer_attribute) : nullptr;
}

}  // namespace cuda_on_host

using namespace cuda_on_host;

// For tests in Python, which find it with ctypes.
extern "C" __attribute__((visibility("default"))) int cuda_on_host_current_device() {
  return device_or_default();
}

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaErrorInvalidValue:
      return "invalid argument";
    case cudaErrorMemoryAllocation:
      return "out of memory";
    case cudaErrorInvalidConfiguration:
      return "invalid launch configuration";
    case cudaErrorInvalidResourceHandle:
      return "the stream or event belongs to another device";
    case cudaErrorLaunchFailure:
      return "injected failure";
    default:
      return "no usable device";
  }
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

cudaError_t cudaGetDeviceCount(int* count) {
  *count = controls().devices;
  return check_device(0);
}

cudaError_t cudaGetDevice(int* device) {
  *device = device_or_default();
  return check_device(0);
}

cudaError_t cudaSetDevice(int device) {
  const cudaError_t status = check_device(device);
  if (status != cudaSuccess) return status;
  const Call call;
  context_of_thread = &primary_contexts.at(device);
  current_device();  // since CUDA 12, this call makes the context
  return status;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  const int values[] = {controls().processors, controls().shared_bytes, controls().capability / 10,
                        controls().capability % 10};
  *value = values[attribute];
  return check_device(device);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = {"CUDA emulator", controls().device_bytes};
  return check_device(device);
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = controls().driver_version;
  return cudaSuccess;
}
