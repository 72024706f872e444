// What an objective says of itself. Each file of losses/ declares its own, registry.hpp lists the
// files, and all other code asks the declaration.
#pragma once
#include <span>
#include <string_view>

#include "objectives/link.hpp"
#include "params/params.hpp"

namespace leanboost {

// No label and no gradient is larger, which leaves a float room for the row's weight.
constexpr double kMaxMagnitude = 1e30;

enum class ObjectiveKind : uint8_t {
  regression,
  probability,  // of yes, from labels that may lie between no and yes
  binary,
  multiclass,
  ranking,
  survival_cox,  // times, negative if censored
  survival_aft,  // lower and upper bounds
  custom,
};

struct LabelRule {
  double low = -kMaxMagnitude;
  double high = kMaxMagnitude;
  bool whole = false;
  std::string_view words = "labels from -1e30 to 1e30";
};

constexpr LabelRule kFromZero{0, kMaxMagnitude, false, "labels from 0 to 1e30"};
constexpr LabelRule kAboveZero{0x1p-1022, kMaxMagnitude, false, "labels above 0, up to 1e30"};
constexpr LabelRule kAboveMinusOne{-1 + 0x1p-53, kMaxMagnitude, false,
                                   "labels above -1, up to 1e30"};
constexpr LabelRule kProbabilities{0, 1, false, "labels from 0 to 1"};
constexpr LabelRule kZeroOrOne{0, 1, true, "labels that are 0 or 1"};

enum class LeafValue : uint8_t {
  newton,     // from the sums of gradients and hessians
  median,     // of the residuals
  quantiles,  // likewise, at each of the objective's alphas
};

// The metric whose change weights a ranking objective's pairs.
enum class PairMetric : uint8_t { none, ndcg, map };

struct Objective {
  std::string_view name;  // XGBoost's too
  ObjectiveKind kind = ObjectiveKind::regression;
  Link link = Link::identity;
  LabelRule labels{};                          // class numbers and bounds have rules of their own
  std::string_view metric{};                   // the default
  double Params::* metric_argument = nullptr;  // which follows '@' in its name
  std::string_view parameters{};  // those it reads that not all objectives do, separated by spaces
  double max_delta_step = 0;      // unless given
  double gamma = 0;               // likewise
  LeafValue leaves = LeafValue::newton;
  std::vector<double> Params::* alphas = nullptr;  // it has an output for each of these
  uint32_t outputs = 0;  // or this many. With neither, it has one for each class or label column.
  PairMetric pair_metric = PairMetric::none;
  bool predicts_class = false;  // rather than each class's probability
  bool averages_logs = false;   // target statistics are means of log(1 + label)
  bool is_robust = false;       // a far label pulls no harder than a near one
  bool in_xgboost = true;
  std::string_view xgboost_section{};     // of its JSON, which it needs even if that is empty
  std::string_view xgboost_parameters{};  // those that move with a model

  [[nodiscard]] bool classifies() const {
    return kind == ObjectiveKind::probability || kind == ObjectiveKind::binary ||
           kind == ObjectiveKind::multiclass;
  }
};

std::span<const Objective> objectives();

// Throws InvalidArgument for an unknown name.
const Objective& find_objective(std::string_view name);

// The parameter, or else the objective's own.
double gamma_of(const Params& params);

// Whether `name` is in a list that is separated by spaces.
bool lists(std::string_view names, std::string_view name);

}  // namespace leanboost
