#include <atomic>
#include <cstdlib>

#include "base/error.hpp"
#include "cuda/driver.cuh"
#include "cuda/runtime.cuh"
#include "platform/library.hpp"
#include "platform/process.hpp"

namespace leanboost::cuda {
namespace {

// The numbers that cuda.h gives them.
constexpr int kMemoryTypeAttribute = 2;
constexpr int kOrdinalAttribute = 9;
constexpr unsigned kDeviceMemory = 2;  // managed memory too

std::atomic<int64_t> using_process{0};
std::atomic<bool> exiting{false};

bool forked() { return using_process != 0 && using_process != process_id(); }

// Each returns 0 for success.
struct Driver {
  int (*get_context)(void**) = nullptr;
  int (*set_context)(void*) = nullptr;
  int (*pointer_attribute)(void*, int, uint64_t) = nullptr;
};

// The runtime's own look-up differs between toolkits, and does not promise to make no context.
template <class Function>
void find_in_driver(const char* name, Function*& function) {
#if defined(LB_CUDA_ON_HOST)
  void* found = cuda_on_host::driver_function(name);
#elif defined(_WIN32)
  void* found = function_in_library("nvcuda.dll", name);
#else
  void* found = function_in_library("libcuda.so.1", name);
#endif
  if (found == nullptr) throw DeviceError(concat("The NVIDIA driver lacks ", name, "."));
  function = reinterpret_cast<Function*>(found);
}

const Driver& driver() {
  static const Driver functions = [] {
    Driver found;
    find_in_driver("cuCtxGetCurrent", found.get_context);
    find_in_driver("cuCtxSetCurrent", found.set_context);
    find_in_driver("cuPointerGetAttribute", found.pointer_attribute);
    // Registered after CUDA's own handler, so it runs before that one.
    std::atexit([] { exiting = true; });
    return found;
  }();
  return functions;
}

}  // namespace

bool runtime_usable() noexcept { return !forked() && !exiting; }

void require_usable() {
  if (forked()) {
    throw DeviceError(
        "The GPU cannot be used in a process forked from one that had used CUDA. Start workers "
        "afresh (\"spawn\" in Python, a PSOCK cluster in R), or use device=\"cpu\".");
  }
  if (exiting) throw DeviceError("The GPU cannot be used while the process is exiting.");
}

void note_started() { using_process = process_id(); }

void* current_context() {
  void* context = nullptr;
  driver().get_context(&context);
  return context;
}

// NOLINTNEXTLINE(bugprone-exception-escape): current_context() has already loaded the driver
void set_context(void* context) noexcept { driver().set_context(context); }

int ordinal_holding(const void* data) {
  const auto address = reinterpret_cast<uintptr_t>(data);
  unsigned type = 0;
  int ordinal = -1;
  const bool held = driver().pointer_attribute(&type, kMemoryTypeAttribute, address) == 0 &&
                    type == kDeviceMemory &&
                    driver().pointer_attribute(&ordinal, kOrdinalAttribute, address) == 0;
  return held ? ordinal : -1;
}

}  // namespace leanboost::cuda
