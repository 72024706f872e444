// The settings of a call that gives no round count. A few candidates are tried on held-out training
// rows; the best is then trained like any other call, so passing it explicitly gives the same
// model.
#pragma once
#include "train/plan.hpp"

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
