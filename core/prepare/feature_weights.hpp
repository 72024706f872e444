// Matches feature weights to columns.
#pragma once
#include "params/params.hpp"
#include "prepare/inputs.hpp"

namespace leanboost {

// Weights that go by place are those of the data's columns. Where the model to go on from has the
// same columns, which it may hold in another order, this gives them the data's names.
void name_weights(FeatureWeights& weights, const Outline& data, const Model* start);

// Puts named weights in the order of the model's columns. Throws InvalidArgument unless they name
// each of those once.
void order_weights(FeatureWeights& weights, const Outline& data, const Model* start);

}  // namespace leanboost
