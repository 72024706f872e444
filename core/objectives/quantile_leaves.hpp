// The values of a tree's leaves under the losses whose best constant is a quantile.
#pragma once
#include <span>
#include <vector>

#include "base/function_ref.hpp"
#include "objectives/quantile.hpp"

namespace leanboost::loss {

// For one set of training rows.
class QuantileLeaves {
 public:
  // select_quantiles, with its values brought to the host. They last until the next call.
  using Select = FunctionRef<const double*(const Residuals&, size_t leaves, Rank, double penalty)>;

  // Sets each leaf that has rows to its quantile. In a small leaf that may be a wild label, so a
  // step far longer than the range of most labels goes only as far as several of its rows lie.
  void fit(Select select, const Residuals& residuals, const WeightSummary& weights, double alpha,
           double penalty, std::span<double> values);

 private:
  double reach(Select select, const Residuals& residuals, const WeightSummary& weights);

  std::vector<double> reaches_;  // by column of labels; 0 until it is known
};

}  // namespace leanboost::loss
