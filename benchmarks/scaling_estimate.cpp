// Stands in for run_tasks() in the extension that scaling.py loads. The calling thread runs every
// task itself, times it, and hands it to whichever imagined worker would be free first.
#include <algorithm>
#include <chrono>
#include <vector>

#include "base/function_ref.hpp"

namespace {

constexpr double kJoinSeconds = 5e-6;  // to start and end a loop
constexpr double kTaskSeconds = 1e-7;  // to take a task

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

extern "C" {

// How much less all loops so far would have taken than they took.
[[gnu::visibility("default")]] double seconds_saved = 0;

void estimated_run_tasks(int threads, size_t tasks,
                         leanboost::FunctionRef<void(size_t, int)> task) {
  if (threads <= 1 || tasks <= 1) {
    for (size_t index = 0; index < tasks; ++index) task(index, 0);
    return;
  }
  const double start = now();
  std::vector<double> busy(std::min<size_t>(threads, tasks));
  for (size_t index = 0; index < tasks; ++index) {
    const auto worker = std::ranges::min_element(busy);
    const double before = now();
    task(index, static_cast<int>(worker - busy.begin()));
    *worker += now() - before + kTaskSeconds;
  }
  seconds_saved += now() - start - std::ranges::max(busy) - kJoinSeconds;
}
}
