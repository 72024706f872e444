// Absolute error and the pinball loss. Their gradients only choose the splits: a leaf's value is a
// quantile of its residuals (objectives/quantile.hpp).
#pragma once
#include <array>

#include "objectives/intercept.hpp"
#include "objectives/round.hpp"

namespace leanboost::loss {

struct Pinball {
  static constexpr std::array kObjectives{
      Objective{.name = "reg:absoluteerror", .metric = "mae", .leaves = LeafValue::median},
      Objective{.name = "reg:quantileerror",
                .link = Link::sorted,
                .metric = "quantile",
                .parameters = "quantile_alpha",
                .leaves = LeafValue::quantiles,
                .alphas = &Params::quantile_alpha,
                .xgboost_section = "quantile_loss_param",
                .xgboost_parameters = "quantile_alpha"}};

  bool absolute;
  double alpha;

  [[nodiscard]] LB_SHARED Derivatives derivatives(double label, double margin) const {
    if (absolute) return {(margin > label ? 1.0 : 0.0) - (margin < label ? 1.0 : 0.0), 1};
    return {(margin >= label ? 1.0 : 0.0) - alpha, 1};
  }

  template <class Executor>
  static void gradients(const Round<Executor>& round) {
    round.pointwise([&](uint32_t output) {
      return Pinball{round.task.declared->leaves == LeafValue::median,
                     quantile_of(round.task, round.params, output)};
    });
  }

  static double intercept(InterceptEstimator& rows) {
    return rows.quantile(quantile_of(rows.task, rows.params, rows.output));
  }
};

}  // namespace leanboost::loss
