#include "base/scaling_estimate.hpp"

#include <algorithm>
#include <chrono>
#include <vector>

namespace leanboost {
namespace {

thread_local ScalingEstimate* active = nullptr;

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

ScalingEstimate::ScalingEstimate(double join_seconds, double task_seconds)
    : join_seconds_(join_seconds), task_seconds_(task_seconds) {
  active = this;
}

ScalingEstimate::~ScalingEstimate() { active = nullptr; }

ScalingEstimate* ScalingEstimate::current() { return active; }

void ScalingEstimate::run_tasks(int threads, size_t tasks, FunctionRef<void(size_t, int)> task) {
  const double start = now();
  std::vector<double> busy(std::min<size_t>(threads, tasks));
  for (size_t index = 0; index < tasks; ++index) {
    const auto worker = std::ranges::min_element(busy);
    const double before = now();
    task(index, static_cast<int>(worker - busy.begin()));
    *worker += now() - before + task_seconds_;
  }
  measured_seconds += now() - start;
  estimated_seconds += std::ranges::max(busy) + join_seconds_;
  ++joins;
}

}  // namespace leanboost
