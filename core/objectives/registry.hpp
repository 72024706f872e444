// The list of losses. To add an objective, write its file in losses/ and name its type here.
//
// A loss is a type with these static members; losses/hinge.hpp is a short example.
//
//   kObjectives            the declarations of the objectives that share it
//   gradients(round)       writes a round's gradients, on either back end (round.hpp)
//   intercept(estimator)   one output's best constant (intercept.hpp); if left out, 0
#pragma once
#include <algorithm>
#include <type_traits>

#include "objectives/losses/aft.hpp"
#include "objectives/losses/cox.hpp"
#include "objectives/losses/custom.hpp"
#include "objectives/losses/expectile.hpp"
#include "objectives/losses/hinge.hpp"
#include "objectives/losses/logistic.hpp"
#include "objectives/losses/normal.hpp"
#include "objectives/losses/pinball.hpp"
#include "objectives/losses/pseudo_huber.hpp"
#include "objectives/losses/ranking.hpp"
#include "objectives/losses/softmax.hpp"
#include "objectives/losses/squared.hpp"
#include "objectives/losses/squared_log.hpp"
#include "objectives/losses/tweedie.hpp"

namespace leanboost::loss {

template <class... Loss>
struct LossList {
  // Calls visit(std::type_identity<Loss>) for each loss.
  template <class Visit>
  static void for_each(const Visit& visit) {
    (visit(std::type_identity<Loss>{}), ...);
  }
};

using Losses = LossList<Squared, SquaredLog, Pinball, Expectile, Normal, PseudoHuber, Tweedie,
                        Logistic, Hinge, Softmax, Cox, Aft, Ranking, Custom>;

// Calls visit(std::type_identity<Loss>) for the loss that declares the objective.
template <class Visit>
void visit_loss(std::string_view objective, const Visit& visit) {
  Losses::for_each([&](auto type) {
    for (const Objective& declared : decltype(type)::type::kObjectives) {
      if (declared.name == objective) visit(type);
    }
  });
}

}  // namespace leanboost::loss
