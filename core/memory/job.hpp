// What one call into the library may use. Made by open_job (runtime/runtime.hpp).
#pragma once
#include <algorithm>
#include <cstring>
#include <memory>
#include <string>

#include "base/interrupt.hpp"
#include "base/portable.hpp"
#include "base/simd.hpp"
#include "base/thread_pool.hpp"
#include "memory/budget.hpp"
#include "memory/device.hpp"

namespace leanboost {

struct Cluster;  // cluster/cluster.hpp

struct Job {
  int threads = 1;
  Simd simd = available_simd();
  std::shared_ptr<Budget> budget = std::make_shared<Budget>();
  std::shared_ptr<Device> device;  // null on the CPU
  std::string spill_dir;
  Interrupt interrupt;
  std::shared_ptr<Cluster> cluster;  // null in one process

  // Where this job's back end keeps its arrays.
  [[nodiscard]] Space space() const { return device ? Space::device : Space::host; }

  // Between the host and space(), either way, or within either.
  void copy(void* to, const void* from, size_t bytes) const {
    if (bytes == 0) return;
    if (device) return device->copy(to, from, bytes);
    std::memcpy(to, from, bytes);
  }

  // run_tasks on this job's threads, polling for interrupts between the caller's tasks.
  template <class Task>
  void parallel_for(size_t tasks, const Task& task) {
    run_tasks(threads, tasks, [&](size_t index, int worker) {
      if (worker == 0) interrupt.poll();
      task(index, worker);
    });
  }

  // Calls task(begin, end, worker) for each run of `block` items.
  template <class Task>
  void for_blocks(size_t items, size_t block, const Task& task) {
    parallel_for(divide_up(items, block), [&](size_t index, int worker) {
      task(index * block, std::min(items, (index + 1) * block), worker);
    });
  }
};

}  // namespace leanboost
