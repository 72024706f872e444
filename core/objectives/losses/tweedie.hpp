// Tweedie's deviance under a log link, from Poisson at a variance power of 1 to gamma at 2.
//
// A row's gradient is push - pull, and a leaf's best step is log(pull / push) of their sums. With
// their mean as the hessian the step is 2 tanh of half that: as good as Newton's near the optimum,
// and never past it.
#pragma once
#include <array>

#include "objectives/intercept.hpp"
#include "objectives/round.hpp"

namespace leanboost::loss {

struct Tweedie {
  static constexpr std::array kObjectives{
      Objective{.name = "reg:gamma",
                .link = Link::exponential,
                .labels = kAboveZero,
                .metric = "gamma-deviance",
                .xgboost_section = "reg_loss_param"},
      Objective{.name = "reg:tweedie",
                .link = Link::exponential,
                .labels = kFromZero,
                .metric = "tweedie-nloglik",
                .metric_argument = &Params::tweedie_variance_power,
                .parameters = "tweedie_variance_power",
                .xgboost_section = "tweedie_regression_param",
                .xgboost_parameters = "tweedie_variance_power"},
      Objective{.name = "count:poisson",
                .link = Link::exponential,
                .labels = kFromZero,
                .metric = "poisson-nloglik",
                .max_delta_step = 0.7,
                .xgboost_section = "poisson_regression_param",
                .xgboost_parameters = "max_delta_step"}};

  double power;
  // Lifts the hessians of labels far below 1, which min_child_weight would otherwise keep from
  // every split. It is 1 for counts.
  double factor;
  // Poisson with a max_delta_step, as in XGBoost: the hessian is the push times e to that step,
  // which together with the cap cannot overshoot either. Otherwise 0.
  double damping;

  static double power_of(const Task& task, const Params& params) {
    if (task.objective == "count:poisson") return 1;
    return task.objective == "reg:gamma" ? 2 : params.tweedie_variance_power;
  }

  // Never infinite, even times a label.
  LB_SHARED static double grow(double rate, double margin) {
    return maths::exp(rate == 0 ? 0 : lesser(rate * margin, 300.0));
  }

  [[nodiscard]] LB_SHARED Derivatives derivatives(double label, double margin) const {
    const double pull = factor * label * grow(1 - power, margin);
    const double push = factor * grow(2 - power, margin);
    return {push - pull, damping > 0 ? push * damping : (push + pull) / 2};
  }

  LB_SHARED static void add_label(double label, float weight, Mean& mean) {
    if (label > 0) mean.add(label, weight);
  }

  template <class Executor>
  static void gradients(const Round<Executor>& round) {
    const Task& task = round.task;
    const double power = power_of(task, round.params);
    const bool damped = task.declared->max_delta_step > 0 && task.max_delta_step > 0;
    round.pointwise([&](uint32_t output) {
      const double positive = round.template label_mean<Tweedie>(output);
      const double hessian = positive > 0 ? maths::pow(positive, 2 - power) : 1;
      return Tweedie{power, greater(scale_below(hessian, -1, 200), 1.0),
                     damped ? grow(1, task.max_delta_step) : 0};
    });
  }

  static double intercept(InterceptEstimator& rows) {
    const double power = power_of(rows.task, rows.params);
    const double centre = rows.mean_offset();
    const double ratio = rows.mean([&](uint64_t row) {
      if (!rows.has_offsets) return Term{rows.label(row)};
      const double margin = maths::clamp(rows.offset(row) - centre, -250.0, 250.0);
      return Term{rows.label(row) * maths::exp(-margin), grow(2 - power, margin)};
    });
    return maths::log(ratio > 0 ? ratio : kLeastShare) - centre;
  }
};

}  // namespace leanboost::loss
