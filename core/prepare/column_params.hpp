// Parameters that speak of columns, by name or by position. Positions count the model's columns.
#pragma once
#include "params/params.hpp"
#include "prepare/inputs.hpp"

namespace leanboost {

// By position. Throws InvalidArgument if the weights have names, and not that of each column once.
FeatureWeights by_position(FeatureWeights weights, const Outline& data, const Model* start);

// Throws InvalidArgument if positions in `params` could as well count the data's columns, which lie
// in another order. Those that the model has itself are its own.
void check_positions(const Params& params, const Outline& data, const Model& start);

}  // namespace leanboost
