// How XGBoost's JSON holds each objective.
#pragma once
#include <array>
#include <cstdint>
#include <string_view>

namespace leanboost {

// What base_score is in terms of the starting margin.
enum class BaseScore : uint8_t { margin, probability, exponential };

struct XgboostObjective {
  std::string_view name;
  BaseScore base_score = BaseScore::margin;
  std::string_view section;  // that holds its parameters; XGBoost needs it even if it is empty
  std::array<std::string_view, 2> parameters;  // those that move with a model
};

// Null for one that the libraries do not share.
inline const XgboostObjective* find_xgboost_objective(std::string_view name) {
  using enum BaseScore;
  static constexpr std::array<XgboostObjective, 19> kObjectives{{
      {"reg:squarederror", margin, "reg_loss_param"},
      {"reg:squaredlogerror", margin, "reg_loss_param"},
      {"reg:absoluteerror", margin},
      {"reg:pseudohubererror", margin, "pseudo_huber_param", {"huber_slope"}},
      {"reg:quantileerror", margin, "quantile_loss_param", {"quantile_alpha"}},
      {"reg:logistic", probability, "reg_loss_param"},
      {"binary:logistic", probability, "reg_loss_param"},
      {"binary:logitraw", margin, "reg_loss_param"},
      {"binary:hinge", margin},
      {"multi:softprob", margin, "softmax_multiclass_param"},
      {"multi:softmax", margin, "softmax_multiclass_param"},
      {"count:poisson", exponential, "poisson_regression_param"},
      {"reg:gamma", exponential, "reg_loss_param"},
      {"reg:tweedie", exponential, "tweedie_regression_param", {"tweedie_variance_power"}},
      {"survival:cox", exponential},
      {"survival:aft",
       exponential,
       "aft_loss_param",
       {"aft_loss_distribution", "aft_loss_distribution_scale"}},
      {"rank:pairwise", margin, "lambdarank_param"},
      {"rank:ndcg", margin, "lambdarank_param"},
      {"rank:map", margin, "lambdarank_param"},
  }};
  for (const XgboostObjective& objective : kObjectives) {
    if (objective.name == name) return &objective;
  }
  return nullptr;
}

}  // namespace leanboost
