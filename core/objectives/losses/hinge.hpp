// The hinge loss, with the labels as -1 and 1.
#pragma once
#include <array>

#include "objectives/intercept.hpp"
#include "objectives/round.hpp"

namespace leanboost::loss {

struct Hinge {
  static constexpr std::array kObjectives{Objective{.name = "binary:hinge",
                                                    .kind = ObjectiveKind::binary,
                                                    .link = Link::step,
                                                    .labels = kZeroOrOne,
                                                    .metric = "error"}};

  // A step is at most the learning rate. A row that one could bring back within the margin keeps
  // its hessian, or else a leaf would be thrown to and fro by its two classes in turn.
  double reach;

  [[nodiscard]] LB_SHARED Derivatives derivatives(double label, double margin) const {
    const double side = 2 * label - 1;
    return {margin * side < 1 ? -side : 0, margin * side < 1 + reach ? 1.0 : 0.0};
  }

  template <class Executor>
  static void gradients(const Round<Executor>& round) {
    round.pointwise([&](uint32_t /*output*/) { return Hinge{round.params.learning_rate}; });
  }

  static double intercept(InterceptEstimator& rows) {
    const double share = rows.mean([&](uint64_t row) { return Term{rows.label(row)}; });
    return 2 * share - 1 - rows.mean_offset();
  }
};

}  // namespace leanboost::loss
