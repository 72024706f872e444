// The pseudo-Huber loss: quadratic within huber_slope of the label, and linear far from it.
//
// Where residuals are much larger than the slope, nearly every second derivative is nil. So each
// round measures the residuals, and takes its hessians from the same loss rounded off over a
// typical one.
#pragma once
#include <array>

#include "objectives/intercept.hpp"
#include "objectives/round.hpp"

namespace leanboost::loss {

// The mean of log(huber_root) over all rows, or over those in the linear part.
template <bool kLinearPart>
struct MeanLogRoot {
  using Result = Mean;
  TargetView targets;
  uint32_t column;
  const double* margins;
  double slope;

  // Products of floats are exact, so that a weight of 3 adds what three rows do.
  LB_SHARED void operator()(uint64_t row, Mean& mean) const {
    const double weight = targets.weight(row);
    if (weight == 0) return;
    const double root = lesser(huber_root(margins[row] - targets.label(row, column), slope), 1e60);
    const auto share = static_cast<float>(kLinearPart ? 1 - 1 / root : 1);
    mean.total.add(weight * (static_cast<float>(maths::log(root)) * share));
    mean.weight.add(weight * share);
  }
};

struct PseudoHuber {
  static constexpr std::array kObjectives{Objective{.name = "reg:pseudohubererror",
                                                    .metric = "mphe",
                                                    .parameters = "huber_slope",
                                                    .is_robust = true,
                                                    .xgboost_section = "pseudo_huber_param",
                                                    .xgboost_parameters = "huber_slope"}};

  double slope;
  double width;  // over which the loss is rounded off, in slopes: 1 or more
  // Makes the hessian of a row in the linear part about 1, so that min_child_weight and reg_lambda
  // mean the same in any unit.
  double factor;
  // A parabola of curvature 1 / root lies above the loss, and a step to its bottom, or up to twice
  // as far, cannot raise the loss. No hessian is below this share of that curvature.
  double least_share;

  [[nodiscard]] LB_SHARED Derivatives derivatives(double label, double margin) const {
    const double residual = margin - label;
    const double root = huber_root(residual, slope * width);
    return {factor * (residual / huber_root(residual, slope)),
            factor / (width * root) * greater(1 / (root * root), least_share)};
  }

  template <class Executor>
  static void gradients(const Round<Executor>& round) {
    const TargetView& targets = round.targets;
    const double slope = round.params.huber_slope;
    round.pointwise([&](uint32_t output) {
      const double* margins = round.margins + output * targets.rows;
      const auto typical_root = [&](const auto& functor) {
        const double mean = round.all.reduce(targets.rows, functor).value();
        return mean > 0 ? maths::exp(mean) : 1;
      };
      const double all = typical_root(MeanLogRoot<false>{targets, output, margins, slope});
      const double linear = typical_root(MeanLogRoot<true>{targets, output, margins, slope});
      return PseudoHuber{slope, greater(all - 1, 1.0), greater(linear / 2, 1.0),
                         maths::clamp(round.params.learning_rate, 0.5, 1.0)};
    });
  }

  // Reweighted least squares from the median. Unlike Newton's method, every step lowers the loss.
  static double intercept(InterceptEstimator& rows) {
    constexpr int kSteps = 8;
    double centre = rows.quantile(0.5);
    for (int step = 0; step < kSteps; ++step) {
      centre += rows.mean([&](uint64_t row) {
        const double residual = rows.label(row) - rows.offset(row) - centre;
        return Term{residual, 1 / huber_root(residual, rows.params.huber_slope)};
      });
    }
    return centre;
  }
};

}  // namespace leanboost::loss
