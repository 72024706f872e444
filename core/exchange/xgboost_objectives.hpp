// How XGBoost's JSON holds each objective.
#pragma once
#include <cstdint>
#include <string_view>
#include <vector>

#include "objectives/declaration.hpp"
#include "params/table.hpp"

namespace leanboost {

// The attribute that lets an exported model come back with the very same predictions.
constexpr std::string_view kExactIntercept = "leanboost_intercept";
// The attribute that has the classes' LabelKind. With "_0" and so on after it, each one's label.
constexpr std::string_view kClassNotes = "leanboost_classes";
// The columns that have Feature::takes_only_categories, with a space on each side of each.
constexpr std::string_view kOnlyCategories = "leanboost_only_categories";

// The usual number of pairs is 0 here, and kUsualPairs in XGBoost.
constexpr std::string_view kPairCount = "lambdarank_num_pair_per_sample";
constexpr std::string_view kUsualPairs = "4294967295";

// What base_score is in terms of the starting margin.
enum class BaseScore : uint8_t { margin, probability, exponential };

struct XgboostObjective {
  std::string_view name;
  BaseScore base_score = BaseScore::margin;
  std::string_view section;  // that holds its parameters; XGBoost needs it even if it is empty
  std::vector<std::string_view> parameters;  // those that move with a model
};

// Null for one that the libraries do not share.
inline const XgboostObjective* find_xgboost_objective(std::string_view name) {
  static const std::vector<XgboostObjective> kObjectives = [] {
    std::vector<XgboostObjective> shared;
    for (const Objective& own : objectives()) {
      if (own.kind == ObjectiveKind::custom || !own.in_xgboost) continue;
      const BaseScore score = own.link == Link::sigmoid       ? BaseScore::probability
                              : own.link == Link::exponential ? BaseScore::exponential
                                                              : BaseScore::margin;
      shared.push_back(
          {own.name, score, own.xgboost_section, parameters::words(own.xgboost_parameters)});
    }
    return shared;
  }();
  for (const XgboostObjective& objective : kObjectives) {
    if (objective.name == name) return &objective;
  }
  return nullptr;
}

}  // namespace leanboost
