// The settings of a call that gives no round count. The data's shape gives most, and trials on
// held-out training rows give the rounds. The model is then trained like any other, so passing the
// choice explicitly gives the same one.
#pragma once
#include "plan/plan.hpp"

namespace leanboost {

struct Choice {
  Settings settings;  // the caller's, and the chosen ones
  uint32_t rounds = 0;
};

// Nothing is chosen, and the rounds are 100, for a custom objective or a model to go on from. With
// early stopping on, the rounds are a generous limit. Holds nothing on return.
Choice choose_settings(const Settings& given, const TrainingInputs& inputs,
                       const ModelPtr& start = {}, const Interrupt& interrupt = {});

// The most that choosing, and then training, can need.
Plan plan_automatic(const Settings& given, const TrainingInputs& inputs, const ModelPtr& start = {},
                    const Interrupt& interrupt = {});
Plan plan_automatic(const Settings& given, const DataShape& shape);

}  // namespace leanboost
