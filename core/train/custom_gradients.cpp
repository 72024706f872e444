#include "train/custom_gradients.hpp"

#include <algorithm>
#include <vector>

#include "base/error.hpp"
#include "objectives/objective.hpp"

namespace leanboost {

CustomGradients::CustomGradients(std::span<const double> gradients,
                                 std::span<const double> hessians, bool weighted,
                                 const TargetView& targets, uint32_t outputs, int first_row)
    : gradients_(gradients), hessians_(hessians), weighted_(weighted), targets_(targets) {
  const auto check = [&](std::span<const double> values, const char* name) {
    if (values.size() != targets.rows * outputs) {
      throw InvalidArgument(concat("the objective gave ", values.size(), " values for the ", name,
                                   ", but there are ", targets.rows, " rows and ", outputs,
                                   outputs == 1 ? " output" : " outputs"));
    }
    for (uint64_t at = 0, row = 0; at < values.size(); ++at) {
      if (!(std::fabs(unweighted(values[at], row)) <= kMaxMagnitude)) {
        throw InvalidArgument(concat("the objective's ", name, " is ", values[at], " at row ",
                                     row + first_row, ": it must be finite, and below 1e30"));
      }
      row = row + 1 == targets.rows ? 0 : row + 1;
    }
  };
  check(gradients, "gradient");
  check(hessians, "hessian");
}

double CustomGradients::unweighted(double value, uint64_t row) const {
  const double weight = targets_.weight(row);
  return weight == 0 ? 0 : weighted_ ? value / weight : value;
}

void CustomGradients::in_runs(
    FunctionRef<void(uint64_t first, std::span<const Gradient>)> take) const {
  constexpr uint64_t kRun = 32768;
  std::vector<Gradient> run;
  for (uint64_t first = 0, row = 0; first < gradients_.size(); first += kRun) {
    run.clear();
    for (uint64_t at = first; at < std::min<uint64_t>(gradients_.size(), first + kRun); ++at) {
      run.push_back({static_cast<float>(unweighted(gradients_[at], row)),
                     static_cast<float>(std::max(0.0, unweighted(hessians_[at], row)))});
      row = row + 1 == targets_.rows ? 0 : row + 1;
    }
    take(first, run);
  }
}

}  // namespace leanboost
