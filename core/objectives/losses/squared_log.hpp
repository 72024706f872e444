// Half the squared gap between log(1 + margin) and log(1 + label).
#pragma once
#include <array>

#include "objectives/intercept.hpp"
#include "objectives/round.hpp"

namespace leanboost::loss {

struct SquaredLog {
  static constexpr std::array kObjectives{Objective{.name = "reg:squaredlogerror",
                                                    .labels = kAboveMinusOne,
                                                    .metric = "rmsle",
                                                    .averages_logs = true,
                                                    .is_robust = true,
                                                    .xgboost_section = "reg_loss_param"}};

  // The second derivative falls with the square of the labels' size. This makes a typical row's
  // about a quarter, so that min_child_weight and reg_lambda mean the same for any larger labels.
  double factor = 1;

  // The loss is concave far above the label, and has no value at -1 or below. Above the label, and
  // far below it, the hessian is therefore the one whose step lands on the label.
  [[nodiscard]] LB_SHARED Derivatives derivatives(double label, double margin) const {
    const double least = (1 + label) * 0x1p-10;
    const double shifted = greater(1 + margin, least);
    const double gap = maths::log1p(greater(margin, least - 1)) - maths::log1p(label);
    const double g = factor * greater(gap, -10 * maths::kLn2) / shifted;
    const bool lands = gap > 1e-6 || shifted == least;
    return {g, lands ? g / (margin - label) : factor * (1 - gap) / (shifted * shifted)};
  }

  LB_SHARED static void add_label(double label, float weight, Mean& mean) {
    mean.add(maths::log1p(label), weight);
  }

  template <class Executor>
  static void gradients(const Round<Executor>& round) {
    round.pointwise([&](uint32_t output) {
      const double hessian = maths::exp(-2 * round.template label_mean<SquaredLog>(output));
      return SquaredLog{greater(scale_below(hessian, -2, 200), 1.0)};
    });
  }

  static double intercept(InterceptEstimator& rows) {
    const double typical =
        maths::expm1(rows.mean([&](uint64_t row) { return Term{maths::log1p(rows.label(row))}; }));
    if (!rows.has_offsets) return typical;
    return rows.solve(
        [&](uint64_t row, double margin) {
          return SquaredLog{}.derivatives(rows.label(row), margin).g;
        },
        typical - rows.mean_offset(), (1 + typical) / 4);
  }
};

}  // namespace leanboost::loss
