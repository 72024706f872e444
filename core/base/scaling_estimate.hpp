// Estimates how long work would take on more cores than there are. While one exists, its thread
// runs every task itself, times it, and hands it to whichever imagined worker would be free first.
// It sees serial work, joins and uneven tasks. It does not see cores vying for memory or locks.
#pragma once
#include <cstddef>
#include <cstdint>

#include "base/function_ref.hpp"

namespace leanboost {

class ScalingEstimate {
 public:
  // A loop takes `join_seconds` to start and end, and a task `task_seconds` to be taken.
  ScalingEstimate(double join_seconds, double task_seconds);
  ScalingEstimate(const ScalingEstimate&) = delete;
  ScalingEstimate& operator=(const ScalingEstimate&) = delete;
  ~ScalingEstimate();

  static ScalingEstimate* current();
  void run_tasks(int threads, size_t tasks, FunctionRef<void(size_t, int)> task);

  double measured_seconds = 0;   // that the loops took here
  double estimated_seconds = 0;  // that they would take
  uint64_t joins = 0;

 private:
  double join_seconds_;
  double task_seconds_;
};

}  // namespace leanboost
