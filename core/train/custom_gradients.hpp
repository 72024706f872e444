// The gradients and hessians of a caller's own objective.
#pragma once
#include <span>

#include "base/function_ref.hpp"
#include "objectives/gradient.hpp"
#include "table/targets.hpp"

namespace leanboost {

class CustomGradients {
 public:
  // Throws InvalidArgument for a wrong length, or a value of a row that trains that is not finite.
  // `weighted` says that the rows' weights are already in the values.
  CustomGradients(std::span<const double> gradients, std::span<const double> hessians,
                  bool weighted, const TargetView& targets, uint32_t outputs, int first_row);

  // Hands them over a run at a time, without weights. A negative hessian counts as zero.
  void in_runs(FunctionRef<void(uint64_t first, std::span<const Gradient>)> take) const;

 private:
  [[nodiscard]] double unweighted(double value, uint64_t row) const;

  std::span<const double> gradients_;
  std::span<const double> hessians_;
  bool weighted_;
  TargetView targets_;
};

}  // namespace leanboost
