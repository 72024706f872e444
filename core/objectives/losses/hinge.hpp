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

  [[nodiscard]] LB_SHARED static Derivatives derivatives(double label, double margin) {
    const double side = 2 * label - 1;
    return margin * side < 1 ? Derivatives{-side, 1} : Derivatives{0, 0};
  }

  template <class Executor>
  static void gradients(const Round<Executor>& round) {
    round.pointwise([](uint32_t /*output*/) { return Hinge{}; });
  }

  static double intercept(InterceptEstimator& rows) {
    const double share = rows.mean([&](uint64_t row) { return Term{rows.label(row)}; });
    return 2 * share - 1 - rows.mean_offset();
  }
};

}  // namespace leanboost::loss
