// Predictions that say how sure the model is. They follow from its margins, on the host.
#pragma once
#include <span>

#include "predict/predict.hpp"

namespace leanboost {

enum class Uncertainty {
  interval,       // at one level: the lower and the upper end
  survival,       // at each time: the chance of no event by then
  survival_time,  // at each probability: the time by which an event has that chance, or NaN
};

// How many numbers each row gets. Throws InvalidArgument if the model cannot give them.
size_t uncertainty_columns(const Model& model, Uncertainty kind, std::span<const double> at);

// Writes them column by column. The options' output and layout play no part.
void predict_uncertainty(const Model& model, const Table& table, Uncertainty kind,
                         std::span<const double> at, PredictOptions options, const Params& params,
                         const Interrupt& interrupt, double* out);

}  // namespace leanboost
