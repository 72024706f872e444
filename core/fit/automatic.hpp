// The settings of a call that gives no round count. The data's shape gives most, and trials on
// held-out training rows give the rest. The model is then trained like any other, so passing the
// choice explicitly gives the same one.
#pragma once
#include "fit/request.hpp"
#include "prepare/plan_run.hpp"

namespace leanboost {

// Returns the rounds, which under early stopping are a generous limit. Adds the chosen settings to
// a completed request, and replaces its data with the Datasets that the trials ran on. Only the
// labels of the rows that the request trains on or holds out play a part.
uint32_t choose_settings(FitRequest& request, ProgressLine& progress);

// The most that choosing, and then training, can need.
Plan plan_automatic(const FitRequest& request);
Plan plan_automatic(const Params& given, const DataShape& shape);

}  // namespace leanboost
