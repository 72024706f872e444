// Short fits on held-out training rows, which choose the kind of tree and the rounds of
// an automatic one.
#pragma once
#include "fit/auto_settings.hpp"
#include "fit/progress.hpp"
#include "prepare/inputs.hpp"

namespace leanboost {

// A hold-out for each trial. The caller's own, if there is one, since its labels must reach no
// tree.
std::vector<RowSplit> trial_splits(const AutoSettings& automatic, const RowSplit& given);

Verdict run_trials(const AutoSettings& automatic, const TrainingInputs& inputs,
                   ProgressLine& progress, const Interrupt& interrupt);

// The least held-out loss of the first kind of tree, summed over all the folds.
double trial_loss(const AutoSettings& automatic, const TrainingInputs& inputs,
                  ProgressLine& progress, const Interrupt& interrupt);

}  // namespace leanboost
