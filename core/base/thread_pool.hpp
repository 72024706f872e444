// One pool for the process. It sleeps when idle, and a forked child starts its own.
#pragma once
#include <cstddef>

#include "base/function_ref.hpp"

namespace leanboost {

// The least of the affinity mask, the cgroup's quota and OMP_NUM_THREADS.
int default_thread_count();

// Runs task(index, worker) for each index below `tasks`, started in order, on up to `threads`
// threads. The caller is worker 0, and no two running tasks share a worker number. The first
// exception stops the remaining tasks and is rethrown here. Any thread may call this.
void run_tasks(int threads, size_t tasks, FunctionRef<void(size_t, int)> task);

}  // namespace leanboost
