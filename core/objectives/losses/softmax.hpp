// Cross entropy over rival classes. Their constants are found together, by
// InterceptEstimator::class_margins.
#pragma once
#include <array>

#include "objectives/round.hpp"

namespace leanboost::loss {

// Rows are the inner loop, as a row's classes lie far apart. Taking each exponential twice costs
// less than storing it.
template <class Label, uint32_t kSpan>
struct SoftmaxGradients {
  const Label* labels;
  const double* margins;
  Gradient* out;
  uint64_t rows;
  uint32_t classes;
  float least_curvature;

  LB_SHARED static float odds(double margin, double top) {
    return maths::exp(greater(static_cast<float>(margin - top), -kLargestLogOdds));
  }

  LB_SHARED void operator()(uint64_t begin, uint64_t end) const {
    const uint64_t count = kSpan == 1 ? 1 : end - begin;
    double top[kSpan];
    float share[kSpan];
    float label[kSpan];
    for (uint64_t i = 0; i < count; ++i) {
      top[i] = margins[begin + i];
      share[i] = 0;
      label[i] = static_cast<float>(labels[begin + i]);
    }
    for (uint32_t k = 1; k < classes; ++k) {
      const double* margin = margins + k * rows + begin;
      for (uint64_t i = 0; i < count; ++i) top[i] = greater(top[i], margin[i]);
    }
    for (uint32_t k = 0; k < classes; ++k) {
      const double* margin = margins + k * rows + begin;
      for (uint64_t i = 0; i < count; ++i) share[i] += odds(margin[i], top[i]);
    }
    for (uint64_t i = 0; i < count; ++i) share[i] = 1 / share[i];
    for (uint32_t k = 0; k < classes; ++k) {
      const double* margin = margins + k * rows + begin;
      Gradient* gradient = out + k * rows + begin;
      const auto own = static_cast<float>(k);
      for (uint64_t i = 0; i < count; ++i) {
        const float p = odds(margin[i], top[i]) * share[i];
        const float g = p - (label[i] == own ? 1.0F : 0.0F);
        gradient[i].g = g;
        gradient[i].h =
            greater(2 * p * (1 - p), greater(maths::abs(g) * least_curvature, kLeastHessian));
      }
    }
  }
};

struct Softmax {
  static constexpr std::array kObjectives{Objective{.name = "multi:softprob",
                                                    .kind = ObjectiveKind::multiclass,
                                                    .link = Link::softmax,
                                                    .metric = "mlogloss",
                                                    .xgboost_section = "softmax_multiclass_param"},
                                          Objective{.name = "multi:softmax",
                                                    .kind = ObjectiveKind::multiclass,
                                                    .link = Link::softmax,
                                                    .metric = "mlogloss",
                                                    .predicts_class = true,
                                                    .xgboost_section = "softmax_multiclass_param"}};

  // All the classes move in one round, each as if the others stood still.
  static constexpr double kLargestStep = 2;

  template <class Executor>
  static void gradients(const Round<Executor>& round) {
    const uint64_t rows = round.targets.rows;
    const uint32_t classes = round.task.outputs;
    round.with_labels([&]<class Label>(const Label* labels) {
      const SoftmaxGradients<Label, Executor::kSpan> functor{
          labels, round.margins, round.out,
          rows,   classes,       least_curvature(round.params, kLargestStep)};
      round.executor.for_spans(rows, functor,
                               round_up<uint64_t>(2 * kGrain / classes, Executor::kSpan));
    });
  }
};

}  // namespace leanboost::loss
