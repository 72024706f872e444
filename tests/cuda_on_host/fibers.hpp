// Runs one kernel's threads.
#pragma once
#include <functional>

#include "intrinsics.hpp"

namespace cuda_on_host {

constexpr int kPoison = 0xCB;

// For mistakes that a GPU would punish with a hang, a fault or a wrong result.
[[noreturn]] void fail(const char* mistake);

// From a fixed seed. Like run_grid, only under the emulator's lock.
uint32_t random_below(uint32_t bound);

// Where the running thread is. Launches and blocks count from 1, through all launches.
struct Moment {
  uint32_t launch;
  uint32_t block;
  uint32_t barriers;
  uint32_t warp_syncs;
  uint32_t thread;
};

// False unless a kernel is running on the calling thread and `data` is outside its stack.
bool is_shared_with_threads(const void* data);
Moment moment();
// If set, it is told of memory that a block starts afresh with.
extern void (*on_fresh_shared)(const void* data, size_t bytes);

void run_grid(dim3 blocks, unsigned threads, size_t shared_bytes,
              const std::function<void()>& thread);

}  // namespace cuda_on_host
