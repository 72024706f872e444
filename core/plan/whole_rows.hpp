// On a cluster, what needs all rows in one order: Cox's risk sets, and the metrics that sort.
// Every worker gathers the labels, weights and margins, and works as one process would.
#pragma once
#include <memory>
#include <vector>

#include "plan/run_shape.hpp"

namespace leanboost {

// The arrays that WholeRows takes from the arena before its engine's.
struct WholeArrays {
  struct Set {
    std::byte* labels = nullptr;
    float* weights = nullptr;
  };

  WholeArrays(Arena& arena, const LossShape& whole);

  Set training;
  std::vector<Set> evaluated;
  double* margins = nullptr;
  Gradient* gradients = nullptr;
};

// A run's loss engines: that of its own rows, and that of all workers' if it needs one.
struct LossShapes {
  explicit LossShapes(const RunShape& shape);

  LossShape own;
  std::optional<LossShape> whole;
};

// The methods are collective, and are given this worker's rows, in the job's space.
class WholeRows {
 public:
  WholeRows(Job& job, Arena& arena, const LossShape& whole);

  [[nodiscard]] bool gives_gradients() const { return arrays_.gradients != nullptr; }
  void gradients(const RowShare& row_share, const TargetView& own, const double* margins,
                 Gradient* out);

  // The value of each of `metrics`, given those of the ones that the run's own engine scores.
  std::vector<double> evaluate(size_t evaluation, const RowShare& row_share, const TargetView& own,
                               const double* margins, const std::vector<Metric>& metrics,
                               const std::vector<double>& others);

 private:
  // Gathers the margins and, the first time, the targets.
  void gather(const RowShare& row_share, const TargetView& own, const double* margins,
              const TargetShape& shape, const WholeArrays::Set& arrays, TargetView& whole);

  Job& job_;
  Job alone_;  // without the cluster
  LossShape shape_;
  WholeArrays arrays_;
  std::unique_ptr<LossEngine> engine_;
  TargetView training_;
  std::vector<TargetView> evaluated_;
};

}  // namespace leanboost
