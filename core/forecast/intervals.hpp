// Quantiles of a forecast's errors, step by step, pooled over series and earlier origins.
#pragma once
#include "forecast/recent_history.hpp"

namespace leanboost::forecast {

class Residuals {
 public:
  // For `windows` fits to so many series.
  Residuals(const Job& job, const Design& design, size_t series, uint32_t windows);

  // From how many steps in a row each fit is to forecast. Few series need more for enough errors.
  [[nodiscard]] uint32_t starts() const { return starts_; }

  // Leaves out an error that is not finite.
  void add(size_t step, double error);
  // Throws InvalidArgument if there is no error at all.
  [[nodiscard]] Intervals intervals(Job& job, const std::vector<double>& quantiles) const;

 private:
  uint32_t starts_;
  size_t most_;
  std::vector<double> growth_;
  std::vector<size_t> counts_;
  Array<float> errors_;  // [step][error]
};

}  // namespace leanboost::forecast
