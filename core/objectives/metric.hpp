// Metrics by name.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>

namespace leanboost {

enum class MetricKind : uint8_t {
  // Means over rows and outputs.
  rmse,
  rmsle,
  mae,
  mape,
  mphe,
  logloss,
  error,
  poisson_nloglik,
  gamma_nloglik,
  gamma_deviance,
  tweedie_nloglik,
  quantile,
  tail_ratio,
  expectile,
  // Means over rows.
  merror,
  mlogloss,
  normal_nloglik,
  aft_nloglik,
  interval_accuracy,
  // These sort the rows.
  cox_nloglik,
  concordance,
  auc,
  aucpr,
  precision,
  ndcg,
  map,
};

constexpr bool is_area(MetricKind kind) {
  return kind == MetricKind::auc || kind == MetricKind::aucpr;
}
constexpr bool is_ranking(MetricKind kind) { return kind >= MetricKind::precision; }

struct Metric {
  std::string name;  // as XGBoost prints it, such as "ndcg@5"
  bool maximize = false;
  MetricKind kind = MetricKind::rmse;
  double argument = 0;            // error's threshold, or Tweedie's variance power
  uint32_t top = UINT32_MAX;      // how many of a group's best rows count
  bool minus = false;             // a group with no relevant row scores 0, not 1
  std::string_view parameters{};  // as in Objective
  bool by_target = false;         // the geometric mean of each target's own
};

// Throws InvalidArgument for an unknown name, giving the nearest, or a bad number after "@".
Metric parse_metric(std::string_view name);

}  // namespace leanboost
