// What XGBoost does where leanboost's own names do otherwise, for its names in both languages.
#pragma once
#include <string_view>

#include "binning/dataset.hpp"
#include "exchange/exchange.hpp"

namespace leanboost {

struct XgboostCall {
  const Dataset* training = nullptr;
  bool goes_on = false;  // from a model, which has its objective
  bool custom_objective = false;
  bool scores = false;  // some evaluation set
};

// The settings that make a call train as XGBoost's would, to be laid over those given.
Settings xgboost_defaults(const Params& given, const XgboostCall& call);

// How XGBoost's names save a model.
inline constexpr ExportOptions kXgboostSaving{
    .drops_missing = true, .keeps_classes = true, .keeps_best = true};

// "json" or "ubj" for a name that ends so, and "lbm", leanboost's own, for .lbm. Any other name
// gets UBJSON, as in XGBoost, unless that would lose part of the model.
std::string_view xgboost_file_format(const Model& model, std::string_view name);

}  // namespace leanboost
