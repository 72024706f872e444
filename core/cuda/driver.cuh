// Whether this process may call CUDA, and the few calls that must go to the driver itself: the
// runtime's would make a context on GPU 0, which takes memory there.
#pragma once
#include <cstdint>

namespace leanboost::cuda {

// False in a forked child and once the process is exiting, where CUDA must not be called.
bool runtime_usable() noexcept;
// Throws DeviceError there.
void require_usable();
// Once the runtime has started. From then on a forked child cannot use it.
void note_started();

// The calling thread's context, or null.
void* current_context();
void set_context(void* context) noexcept;

// The GPU that holds this memory, or -1.
int ordinal_holding(const void* data);

}  // namespace leanboost::cuda
