// Devices, errors and test controls.
#include "machine.hpp"

#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>

#include "fibers.hpp"

namespace cuda_on_host {
namespace {

constexpr int kNoContext = -1;
thread_local int device_of_thread = kNoContext;
thread_local cudaError_t last_error = cudaSuccess;
std::recursive_mutex mutex;

int get_context(void** context) {
  *context = device_of_thread == kNoContext ? nullptr : &device_of_thread;
  return 0;
}

int set_context(void* context) {
  if (context == nullptr) device_of_thread = kNoContext;
  return 0;
}

int device_or_default() { return device_of_thread == kNoContext ? 0 : device_of_thread; }

cudaError_t check_device(int device) {
  if (!controls().has_driver) return refuse(cudaErrorInsufficientDriver);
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
    const char* devices = std::getenv("CUDA_ON_HOST_DEVICES");
    return devices == nullptr ? Controls{} : Controls{.devices = std::stoi(devices)};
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
  if (status == cudaSuccess) device_of_thread = device;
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
  *version = 13000;
  return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int* version) { return cudaDriverGetVersion(version); }

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function,
                                             unsigned /*version*/, unsigned long long /*flags*/) {
  *function = nullptr;
  if (name == std::string_view("cuCtxGetCurrent")) *function = reinterpret_cast<void*>(get_context);
  if (name == std::string_view("cuCtxSetCurrent")) *function = reinterpret_cast<void*>(set_context);
  return check_device(0);
}
