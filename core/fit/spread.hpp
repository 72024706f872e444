// A small model of the log of the errors' mean size, by the gamma deviance.
#pragma once
#include <vector>

#include "prepare/inputs.hpp"

namespace leanboost {

struct HeldOutError {
  uint32_t row = 0;
  float weight = 0;
  double margin = 0;
  double error = 0;  // the label less the prediction
};
using Errors = std::vector<HeldOutError>;

Params spread_params(const Params& of_fit, double mean_weight);

// Both of these leave errors that have each been divided by the size that was predicted without it.
// `params` are the fit's, and `inputs` its bins.

// Each third of the rows is held out in turn, and the model then learns from all.
ModelPtr fit_spread_in_folds(Errors& errors, const Params& params, const TrainingInputs& inputs,
                             const Interrupt& interrupt);

// The model learns from half of the errors, on a copy of their bins, and only the other half are
// left. `room` is what the copy may take in memory under a limit.
ModelPtr fit_spread_on_half(Errors& errors, const Params& params, const TrainingInputs& inputs,
                            uint32_t most_rounds, uint64_t room, const Interrupt& interrupt);

}  // namespace leanboost
