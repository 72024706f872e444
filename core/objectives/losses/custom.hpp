// The caller's own loss, whose gradients come with each round.
#pragma once
#include <array>

#include "base/error.hpp"
#include "objectives/round.hpp"

namespace leanboost::loss {

struct Custom {
  static constexpr std::array kObjectives{
      Objective{.name = "custom", .kind = ObjectiveKind::custom}};

  template <class Executor>
  static void gradients(const Round<Executor>& /*round*/) {
    throw InvalidArgument("a custom objective must supply the gradients of every round");
  }
};

}  // namespace leanboost::loss
