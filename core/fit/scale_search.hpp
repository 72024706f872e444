// The scale of an objective's noise, which the training rows would put too low.
#pragma once
#include "base/function_ref.hpp"
#include "objectives/objective.hpp"

namespace leanboost {

// If the objective has such a parameter and it is not given, sets it where the held-out loss is
// least.
Params with_fitted_scale(Params given, const Task& task,
                         FunctionRef<double(const Params&)> loss_of);

}  // namespace leanboost
