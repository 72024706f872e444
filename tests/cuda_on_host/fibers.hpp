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

void run_grid(dim3 blocks, unsigned threads, size_t shared_bytes,
              const std::function<void()>& thread);

}  // namespace cuda_on_host
