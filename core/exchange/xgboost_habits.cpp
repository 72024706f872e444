#include "exchange/xgboost_habits.hpp"

#include "base/error.hpp"

namespace leanboost {

Settings xgboost_defaults(const Params& given, const XgboostCall& call) {
  Settings changes;
  const bool drops = given.rate_drop > 0 || given.one_drop || given.skip_drop > 0;
  if (drops && given.booster != BoosterKind::dart) changes.emplace_back("booster", "dart");
  if (!given.objective.empty()) return changes;
  if (!call.goes_on && !call.custom_objective && call.training != nullptr &&
      call.training->targets.shape.bounds) {
    throw InvalidArgument(
        "the matrix has bounds, which XGBoost's default objective ignores; give "
        "objective=\"survival:aft\"");
  }
  if (!call.goes_on && given.num_class > 1) {
    changes.emplace_back("objective", "multi:softmax");
    // A custom objective's gradients need not suit the classes' shares.
    if (call.custom_objective && given.base_score.empty()) changes.emplace_back("base_score", "0");
  } else if (call.custom_objective) {
    const bool decided = given.is_given(&Params::eval_metric) ||
                         given.is_given(&Params::num_class) ||
                         given.is_given(&Params::disable_default_eval_metric);
    if (call.scores && !decided) changes.emplace_back("eval_metric", "rmse");
  } else if (!call.goes_on && call.training != nullptr && call.training->targets.shape.groups > 0 &&
             call.training->targets.classes.labels.empty()) {
    changes.emplace_back("objective", "reg:squarederror");
  }
  return changes;
}

std::string_view xgboost_file_format(const Model& model, std::string_view name) {
  for (const std::string_view ending : {".json", ".ubj", ".lbm"}) {
    if (name.ends_with(ending)) return ending.substr(1);
  }
  if (model.calibration) return "lbm";
  try {
    to_xgboost(model, kXgboostSaving);
  } catch (const InvalidArgument&) {
    return "lbm";
  }
  return "ubj";
}

}  // namespace leanboost
