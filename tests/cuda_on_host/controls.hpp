// What a test can make the emulated GPU do, and ask of it.
#pragma once
#include <cstdint>

namespace cuda_on_host {

struct Controls {
  int devices = 1;
  bool has_driver = true;
  int capability = 75;  // 10 * major + minor
  int processors = 2;
  uint64_t device_bytes = uint64_t{8} << 30;  // of each GPU
  // So many allocations, device or pinned, succeed; the next one fails. Negative: none does.
  int64_t allocations_until_failure = -1;
  // Likewise for launches, copies, fills, waits, and the making of streams and events.
  int64_t calls_until_failure = -1;
  // Host code that touches device memory allocated from now on crashes. Slow.
  bool protect_memory = false;
  int shared_bytes = 64 << 10;  // the most that a block may ask for
};

// Change them only while no other thread uses the GPU. Assign {} to restore the defaults.
Controls& controls();

struct Usage {
  uint64_t device_bytes = 0;  // live, on all GPUs
  uint64_t pinned_bytes = 0;
  uint64_t handles = 0;   // live streams and events
  uint64_t launches = 0;  // so far
  uint64_t waits = 0;     // by the host, so far
};

Usage usage();

}  // namespace cuda_on_host
