#include "forecast/options.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "objectives/declaration.hpp"
#include "params/nearest.hpp"
#include "params/roles.hpp"

namespace leanboost::forecast {
namespace {

void check_columns(const Options& options) {
  std::set<std::string> names;
  for (const auto& list : {std::vector{options.id, options.time, options.target}, options.statics,
                           options.past, options.future}) {
    for (const std::string& name : list) {
      if (names.insert(name).second) continue;
      throw InvalidArgument(concat("column ", quote(name), " is named twice"));
    }
  }
  for (const std::string& name : {options.id, options.time, options.target}) {
    if (name != "forecast" && name != "cutoff") continue;
    throw InvalidArgument(concat("column ", quote(name), " has the name of a result; rename it"));
  }
  if ((1 + options.past.size()) * options.input_size.value_or(1) + names.size() > kMaxColumns / 2) {
    throw InvalidArgument(concat("the windows have more than ", kMaxColumns / 2, " features"));
  }
}

void check_params(const Params& params) {
  const auto refuse_if = [](bool given, std::string_view name, std::string_view why) {
    if (given) throw InvalidArgument(concat(name, " cannot be used for forecasting: ", why));
  };
  check_use(params, Use::forecast);
  check_columns_are_drawn(params);
  refuse_if(params.is_given(&Params::target_statistics) && params.target_statistics != 0,
            "target_statistics", "it needs a copy of every window");
  refuse_if(params.max_bin > 256, params.exact ? "tree_method='exact'" : "max_bin above 256",
            "a lag is stored in one byte");
  refuse_if(params.objective == "custom", "a custom objective", "name a regression objective");
  if (params.objective.empty()) return;
  const ObjectiveKind kind = find_objective(params.objective).kind;
  refuse_if(kind == ObjectiveKind::survival_cox || kind == ObjectiveKind::ranking, params.objective,
            "it does not predict the target's values");
}

std::optional<Scaling> scaling_for(const std::optional<std::string>& given, const Params& params) {
  const LabelRule& labels = find_objective(params.objective).labels;
  const bool bounded_below = labels.low > -kMaxMagnitude;
  if (!given) {
    if (!params.base_score.empty() || labels.high < kMaxMagnitude) return Scaling::none;
    return bounded_below ? std::optional(Scaling::nonzero) : std::nullopt;
  }
  constexpr std::array<std::string_view, 4> kScalings{"standard", "mean", "none", "nonzero"};
  const auto scaling = static_cast<Scaling>(choose("scaling", *given, kScalings));
  if (!params.base_score.empty() && scaling != Scaling::none) {
    throw InvalidArgument("base_score is in the series' own units only with scaling=\"none\"");
  }
  if (bounded_below && scaling == Scaling::standard) {
    throw InvalidArgument(concat("scaling=\"standard\" makes values negative, and ",
                                 params.objective, " needs ", labels.words, ". Leave scaling out"));
  }
  return scaling;
}

}  // namespace

void check_steps(std::string_view name, uint32_t count) {
  if (count >= 1 && count <= kMaxSteps) return;
  throw InvalidArgument(concat(name, " must be from 1 to ", kMaxSteps, ", not ", count));
}

size_t choose(std::string_view name, std::string_view choice,
              std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, choice);
  if (found != choices.end()) return found - choices.begin();
  std::string all;
  for (const std::string_view each : choices) all += concat(all.empty() ? "" : ", ", each);
  throw InvalidArgument(concat(name, " cannot be ", quote(choice), "; the choices are ", all));
}

Setup::Setup(const Options& given, const Table& series) : Options(given) {
  check_steps("h", h);
  check_steps("input_size", input_size.value_or(1));
  check_steps("season_length", season_length.value_or(1));
  check_steps("calibration_windows", calibration_windows);
  check_columns(given);
  if (id == kUsualId && std::ranges::count(series.names, id) == 0) id.clear();
  for (const double quantile : quantiles) {
    if (quantile > 0 && quantile < 1) continue;
    throw InvalidArgument(concat("quantiles must lie between 0 and 1, unlike ", quantile));
  }
  if (quantiles.empty() && calibration_windows != Options().calibration_windows) {
    throw InvalidArgument("calibration_windows has no effect without quantiles");
  }
  std::ranges::sort(quantiles);
  quantiles.erase(std::unique(quantiles.begin(), quantiles.end()), quantiles.end());

  check_params(params = checked(params));
  if (differences && !differences->empty() &&
      !(params.monotone_constraints.empty() && params.interaction_constraints.empty())) {
    throw InvalidArgument(
        "constraints cannot be used with differences, whose own features would escape them");
  }
  params.set(&Params::target_statistics, 0);
  // A lag's byte keeps one code for missing values.
  if (params.max_bin == 256) params.set(&Params::max_bin, 255);
  if (params.objective.empty()) params.set(&Params::objective, "reg:squarederror");
  scaled_by = scaling_for(scaling, params);
}

}  // namespace leanboost::forecast
