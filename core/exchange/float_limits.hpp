// XGBoost's format holds floats, and its readers round their input to floats.
#pragma once
#include <string_view>

#include "exchange/xgboost_objectives.hpp"
#include "model/model.hpp"

namespace leanboost {

// The margin that XGBoost starts from, given its base_score.
double starting_margin(BaseScore kind, float score);

// The base_score whose starting margin is the nearest to this one.
float base_score_for(BaseScore kind, double margin);

// Throws InvalidArgument if the model splits a column more finely than floats can.
void check_floats_suffice(const Model& model);

// Throws InvalidArgument.
[[noreturn]] void refuse_export(std::string_view reason);

}  // namespace leanboost
