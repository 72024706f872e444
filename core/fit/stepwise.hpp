// Training and scoring a round at a time, on whichever Datasets each call names.
#pragma once
#include "fit/custom.hpp"

namespace leanboost {

struct StepwiseCall {
  Settings defaults;  // that come with the training set, and lie under the Booster's own
  Interrupt interrupt;
};

// Makes the Booster train on the first of `sets`, and able to score each, unless it already does.
// With no sets it keeps those that it has.
void use_datasets(Booster& booster, std::vector<DatasetPtr> sets, bool custom_objective,
                  const StepwiseCall& call);

// The same for a training set, which may be null, beside the Booster's other sets.
void use_training_set(Booster& booster, const DatasetPtr& training, bool custom_objective,
                      const StepwiseCall& call);

// Each set's scores. A Booster that is training stepwise keeps the sets' margins, so that a later
// call costs only the rounds since. Any other is left as it is.
std::vector<std::vector<Score>> score_datasets(Booster& booster,
                                               const std::vector<DatasetPtr>& sets,
                                               const CustomFunctions& custom,
                                               const StepwiseCall& call);

}  // namespace leanboost
