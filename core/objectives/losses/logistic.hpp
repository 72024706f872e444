// Cross entropy, with the margin as the log odds.
#pragma once
#include <array>

#include "objectives/intercept.hpp"
#include "objectives/round.hpp"

namespace leanboost::loss {

template <class Label>
struct LogisticGradients {
  const Label* labels;
  const double* margins;
  Gradient* out;
  float positive_weight;
  float least_curvature;

  LB_SHARED void operator()(uint64_t begin, uint64_t end) const {
    for (uint64_t at = begin; at < end; ++at) {
      const auto margin = static_cast<float>(margins[at]);
      const auto label = static_cast<float>(labels[at]);
      const float odds = maths::exp(-lesser(maths::abs(margin), kLargestLogOdds));
      const float likelier = 1 / (1 + odds);
      const float rarer = odds * likelier;
      const float factor = label == 1 ? positive_weight : 1;
      const float g = margin < 0 ? rarer - label : (1 - label) - rarer;
      const float least = greater(maths::abs(g) * least_curvature, kLeastHessian);
      out[at].g = g * factor;
      out[at].h = greater(rarer * likelier, least) * factor;
    }
  }
};

constexpr Objective logistic_objective(std::string_view name, ObjectiveKind kind, Link link,
                                       std::string_view metric) {
  return {.name = name,
          .kind = kind,
          .link = link,
          .labels = kProbabilities,
          .metric = metric,
          .parameters = "scale_pos_weight",
          .xgboost_section = "reg_loss_param",
          .xgboost_parameters = "scale_pos_weight"};
}

struct Logistic {
  static constexpr std::array kObjectives{
      logistic_objective("reg:logistic", ObjectiveKind::probability, Link::sigmoid, "rmse"),
      logistic_objective("binary:logistic", ObjectiveKind::binary, Link::sigmoid, "logloss"),
      logistic_objective("binary:logitraw", ObjectiveKind::binary, Link::identity, "logloss")};

  template <class Executor>
  static void gradients(const Round<Executor>& round) {
    round.with_labels([&]<class Label>(const Label* labels) {
      const LogisticGradients<Label> functor{labels, round.margins, round.out,
                                             narrow(round.params.scale_pos_weight),
                                             least_curvature(round.params)};
      round.executor.for_spans(round.targets.rows * round.task.outputs, functor, 2 * kGrain);
    });
  }

  static double intercept(InterceptEstimator& rows) {
    const auto factor = [&](double label) { return label == 1 ? rows.params.scale_pos_weight : 1; };
    const double share =
        rows.mean([&](uint64_t row) { return Term{rows.label(row), factor(rows.label(row))}; });
    const double start = maths::log(share > 0 ? share : kLeastShare) -
                         maths::log(share < 1 ? 1 - share : kLeastShare) - rows.mean_offset();
    if (!rows.has_offsets || share <= 0 || share >= 1) return start;
    return rows.solve(
        [&](uint64_t row, double margin) {
          return factor(rows.label(row)) * (maths::sigmoid(margin) - rows.label(row));
        },
        start, 1);
  }
};

}  // namespace leanboost::loss
