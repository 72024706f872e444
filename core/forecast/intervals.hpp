// Quantiles of a forecast's errors, step by step, pooled over series and earlier origins.
#pragma once
#include "forecast/recent_history.hpp"

namespace leanboost::forecast {

class Residuals {
 public:
  // With room for `most` errors at each of h steps.
  Residuals(const Job& job, uint32_t h, size_t most);

  // Leaves out an error that is not finite.
  void add(size_t step, double error);
  // Throws InvalidArgument if there is no error at all.
  [[nodiscard]] Intervals intervals(Job& job, const std::vector<double>& quantiles) const;

 private:
  size_t most_;
  std::vector<size_t> counts_;
  Array<float> errors_;  // [step][error]
};

}  // namespace leanboost::forecast
