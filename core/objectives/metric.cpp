#include "objectives/metric.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/maths.hpp"
#include "params/nearest.hpp"
#include "params/text.hpp"

namespace leanboost {
namespace {

struct Entry {
  std::string_view name;
  MetricKind kind;
  std::string_view parameters{};
};

constexpr std::array<Entry, 28> kMetrics{{
    {"rmse", MetricKind::rmse},
    {"geometric-rmse", MetricKind::rmse},
    {"rmsle", MetricKind::rmsle},
    {"mae", MetricKind::mae},
    {"mape", MetricKind::mape},
    {"mphe", MetricKind::mphe, "huber_slope"},
    {"logloss", MetricKind::logloss},
    {"weighted-logloss", MetricKind::logloss, "scale_pos_weight"},
    {"error", MetricKind::error},
    {"poisson-nloglik", MetricKind::poisson_nloglik},
    {"gamma-nloglik", MetricKind::gamma_nloglik},
    {"gamma-deviance", MetricKind::gamma_deviance},
    {"tweedie-nloglik", MetricKind::tweedie_nloglik},
    {"quantile", MetricKind::quantile, "quantile_alpha"},
    {"tail-ratio", MetricKind::tail_ratio},
    {"expectile", MetricKind::expectile},
    {"normal-nloglik", MetricKind::normal_nloglik},
    {"merror", MetricKind::merror},
    {"mlogloss", MetricKind::mlogloss},
    {"aft-nloglik", MetricKind::aft_nloglik, "aft_loss_distribution aft_loss_distribution_scale"},
    {"interval-regression-accuracy", MetricKind::interval_accuracy},
    {"cox-nloglik", MetricKind::cox_nloglik},
    {"concordance", MetricKind::concordance},
    {"auc", MetricKind::auc},
    {"aucpr", MetricKind::aucpr},
    {"pre", MetricKind::precision},
    {"ndcg", MetricKind::ndcg, "ndcg_exp_gain"},
    {"map", MetricKind::map},
}};

const Entry& find_entry(std::string_view stem, std::string_view name) {
  std::vector<std::string_view> known;
  for (const Entry& entry : kMetrics) {
    if (entry.name == stem) return entry;
    known.emplace_back(entry.name);
  }
  std::string hint = concat("; did you mean '", nearest_name(stem, known), "'?");
  if (nearest_name(stem, known).empty()) {
    hint = "; the metrics are";
    for (const std::string_view each : known) hint += concat(" ", each);
  }
  throw InvalidArgument(concat("unknown eval_metric ", quote(name), hint));
}

}  // namespace

Metric parse_metric(std::string_view name) {
  Metric metric{std::string(name)};
  const auto require = [&](bool holds, std::string_view otherwise) {
    if (!holds) throw InvalidArgument(concat("eval_metric ", quote(name), ' ', otherwise));
  };
  metric.minus = name.ends_with('-');
  const std::string_view body = name.substr(0, name.size() - (metric.minus ? 1 : 0));
  const size_t at = body.find('@');
  const bool has_number = at != std::string_view::npos;
  const double number =
      text::read_number(has_number ? body.substr(at + 1) : "").value_or(maths::kNaN);
  const Entry& entry = find_entry(body.substr(0, at), name);
  const MetricKind kind = metric.kind = entry.kind;
  metric.parameters = entry.parameters;
  metric.by_target = entry.name == "geometric-rmse";
  metric.maximize = is_area(kind) || is_ranking(kind) || kind == MetricKind::interval_accuracy ||
                    kind == MetricKind::concordance;
  require(!metric.minus || kind == MetricKind::ndcg || kind == MetricKind::map,
          "cannot end in '-': only ndcg and map can");

  if (kind == MetricKind::error) {
    metric.argument = has_number ? number : 0.5;
    require(maths::is_finite(metric.argument), "needs a threshold after '@', as in error@0.7");
  } else if (kind == MetricKind::tweedie_nloglik) {
    metric.argument = number;
    require(number >= 1 && number < 2,
            "needs a variance power from 1 to below 2, as in tweedie-nloglik@1.5");
  } else if (has_number) {
    require(is_ranking(kind), "takes no number after '@'");
    require(number >= 1 && number == std::floor(number),
            "needs a whole number of rows, 1 or more, after '@'");
    metric.top = static_cast<uint32_t>(std::min<double>(number, kMaxRows));
  }
  return metric;
}

}  // namespace leanboost
