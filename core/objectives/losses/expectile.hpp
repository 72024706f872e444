// Squared error that weighs residuals above the prediction by alpha, and those below by the rest.
#pragma once
#include <array>

#include "objectives/intercept.hpp"
#include "objectives/round.hpp"

namespace leanboost::loss {

struct Expectile {
  static constexpr std::array kObjectives{Objective{.name = "reg:expectileerror",
                                                    .link = Link::sorted,
                                                    .metric = "expectile",
                                                    .parameters = "expectile_alpha",
                                                    .alphas = &Params::expectile_alpha,
                                                    .xgboost_section = "expectile_loss_param",
                                                    .xgboost_parameters = "expectile_alpha"}};

  double alpha;

  // A leaf whose rows are all on the light side would step to their mean, far past the expectile,
  // so no row's hessian is below the geometric mean of the two sides'.
  [[nodiscard]] LB_SHARED Derivatives derivatives(double label, double margin) const {
    const double side = 2 * (margin >= label ? 1 - alpha : alpha);
    return {side * (margin - label), greater(side, 2 * ::sqrt(alpha * (1 - alpha)))};
  }

  template <class Executor>
  static void gradients(const Round<Executor>& round) {
    round.pointwise(
        [&](uint32_t output) { return Expectile{round.params.expectile_alpha[output]}; });
  }

  static double intercept(InterceptEstimator& rows) {
    const auto residual = [&](uint64_t row) { return rows.label(row) - rows.offset(row); };
    const double mean = rows.mean([&](uint64_t row) { return Term{residual(row)}; });
    const double scale =
        rows.mean([&](uint64_t row) { return Term{maths::abs(residual(row) - mean)}; });
    if (scale == 0) return mean;
    const Expectile loss{rows.params.expectile_alpha[rows.output]};
    return rows.solve(
        [&](uint64_t row, double margin) { return loss.derivatives(rows.label(row), margin).g; },
        mean, scale);
  }
};

}  // namespace leanboost::loss
