// Finds data races between a launch's threads, whatever order they happened to run in.
//
// Two accesses to a byte race if one writes, one is not atomic, and nothing orders them: they are
// by different threads, with no __syncthreads between them in one block, and no __syncwarp in one
// warp. Launches are ordered. A volatile access counts as atomic.
#pragma once
#include <cstddef>

namespace cuda_on_host {

enum Access { kRead, kWrite, kAtomicRead, kAtomicWrite };

// Ends the test if this access by a kernel's thread races with an earlier one. `code` is where.
void note_access(const volatile void* data, size_t bytes, Access access, const void* code);

}  // namespace cuda_on_host
