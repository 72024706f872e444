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
                .parameters = "quantile_alpha deviation_factor",
                .leaves = LeafValue::quantiles,
                .alphas = &Params::quantile_alpha,
                .xgboost_section = "quantile_loss_param",
                .xgboost_parameters = "quantile_alpha"}};

  double pull_down;  // of a label below its margin
  double pull_up;
  double label_mean;

  // A label that is met pulls neither way, or it would look like those that are far off on its
  // side, and no split would part them. Margins only come ever nearer, so nearly met must do. That
  // is by the lesser of two scales, as a large offset spoils one and a wild label the other.
  [[nodiscard]] LB_SHARED Derivatives derivatives(double label, double margin) const {
    const double spread = maths::abs(label - label_mean);
    const double near = greater(1e-5 * lesser(maths::abs(label), spread), 1e-10 * spread);
    return {(margin - label > near ? pull_down : 0.0) - (label - margin > near ? pull_up : 0.0), 1};
  }

  LB_SHARED static void add_label(double label, float weight, Mean& mean) {
    mean.add(label, weight);
  }

  template <class Executor>
  static void gradients(const Round<Executor>& round) {
    round.pointwise([&](uint32_t output) {
      const double mean = round.template label_mean<Pinball>(output);
      if (round.task.declared->leaves == LeafValue::median) return Pinball{1, 1, mean};
      const double alpha = quantile_of(round.task, round.params, output);
      return Pinball{1 - alpha, alpha, mean};
    });
  }

  static double intercept(InterceptEstimator& rows) {
    return rows.quantile(quantile_of(rows.task, rows.params, rows.output));
  }
};

}  // namespace leanboost::loss
