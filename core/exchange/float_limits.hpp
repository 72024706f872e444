// XGBoost's format and ONNX hold floats, and their readers round their input to floats.
#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "exchange/xgboost_objectives.hpp"
#include "model/model.hpp"

namespace leanboost {

// The margin that XGBoost starts from, given its base_score.
double starting_margin(BaseScore kind, float score);

// The base_score whose starting margin is the nearest to this one.
float base_score_for(BaseScore kind, double margin);

// Names a column that the model splits more finely than floats can, if there is one.
std::optional<std::string> why_floats_fall_short(const Model& model);

// Throws InvalidArgument.
[[noreturn]] void refuse_export(std::string_view reason);

}  // namespace leanboost
