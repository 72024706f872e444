// What a test can make the emulated GPU do, and ask of it.
#pragma once
#include <array>
#include <cstdint>
#include <string_view>

namespace cuda_on_host {

struct Controls {
  int devices = 1;               // or CUDA_ON_HOST_DEVICES, until a test sets it
  uint32_t without_kernels = 0;  // a bit for each device that the build has no code for
  int driver_version = 13000;    // or CUDA_ON_HOST_DRIVER; 0 for none. The toolkit is 13.0.
  int capability = 75;           // 10 * major + minor
  int processors = 2;
  uint64_t device_bytes = uint64_t{8} << 30;  // of each GPU
  // So many allocations, device or pinned, succeed; the next one fails. Negative: none does.
  int64_t allocations_until_failure = -1;
  // Likewise for launches, copies, fills, waits, and the making of streams and events.
  int64_t calls_until_failure = -1;
  // Host code that touches device memory allocated from now on crashes. Slow.
  bool protect_memory = false;
  uint64_t bytes_lost_at_each_free = 0;  // from device_bytes
  bool runs_kernels = true;              // otherwise launches are only counted
  int shared_bytes = 64 << 10;           // the most that a block may ask for
  // Is told of each launch. `parameters` has the names of the types that the kernel takes.
  void (*on_launch)(std::string_view parameters, uint64_t threads) = nullptr;
};

// Change them only while no other thread uses the GPU. Assign {} to restore the defaults.
Controls& controls();

struct Usage {
  uint64_t device_bytes = 0;  // live, on all GPUs
  uint64_t pinned_bytes = 0;
  uint64_t handles = 0;  // live streams and events

  // So far.
  uint64_t launches = 0;
  uint64_t copies = 0;  // and fills
  uint64_t waits = 0;   // by the host
  uint64_t uploaded_bytes = 0;
  uint64_t device_atomics = 0;  // of threads, on other than shared memory
  uint64_t device_allocations = 0;
  uint64_t pinned_allocations = 0;
  uint64_t streams = 0;
  uint64_t events = 0;
  std::array<uint64_t, 8> calls_on{};  // by device, those that would make a context there
};

Usage usage();

// Makes a context other than the GPU's primary one current, as cuCtxCreate does, and returns it.
void* enter_own_context(int device);

}  // namespace cuda_on_host
