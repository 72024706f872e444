// Half the squared residual.
#pragma once
#include <array>

#include "objectives/intercept.hpp"
#include "objectives/round.hpp"

namespace leanboost::loss {

// Labels, margins and gradients lie alike, so several outputs are one long column.
template <class Label>
struct SquaredGradients {
  const Label* labels;
  const double* margins;
  Gradient* out;

  LB_SHARED void operator()(uint64_t begin, uint64_t end) const {
    for (uint64_t at = begin; at < end; ++at) {
      out[at].g = narrow(margins[at] - labels[at]);
      out[at].h = 1;
    }
  }
};

struct Squared {
  static constexpr std::array kObjectives{
      Objective{.name = "reg:squarederror", .metric = "rmse", .xgboost_section = "reg_loss_param"}};

  template <class Executor>
  static void gradients(const Round<Executor>& round) {
    round.with_labels([&]<class Label>(const Label* labels) {
      round.executor.for_spans(round.targets.rows * round.task.outputs,
                               SquaredGradients<Label>{labels, round.margins, round.out},
                               kLightGrain);
    });
  }

  static double intercept(InterceptEstimator& rows) {
    return rows.mean([&](uint64_t row) { return Term{rows.label(row) - rows.offset(row)}; });
  }
};

}  // namespace leanboost::loss
