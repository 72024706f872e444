#include "prepare/column_params.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "params/nearest.hpp"

namespace leanboost {
namespace {

using Names = std::vector<std::string>;

Names names_of(const Schema& schema) {
  Names names;
  for (const Feature& feature : schema.features) names.push_back(feature.name);
  return schema.named ? names : Names();
}

Names names_of(const Outline& data) {
  if (data.dataset != nullptr) return names_of(*data.dataset->schema);
  return data.table != nullptr ? data.table->names : Names();
}

}  // namespace

FeatureWeights by_position(FeatureWeights weights, const Outline& data, const Model* start) {
  if (weights.columns.empty()) return weights;
  const Names wanted =
      start != nullptr && start->schema->named ? names_of(*start->schema) : names_of(data);
  if (wanted.empty()) throw InvalidArgument("feature_weights has names, but the columns have none");
  const auto refuse = [](const std::string& name) {
    throw InvalidArgument(
        concat("feature_weights must name every column once, and no other; see ", quote(name)));
  };
  std::map<std::string, double> named;
  for (size_t i = 0; i < weights.values.size(); ++i) {
    if (!named.emplace(weights.columns[i], weights.values[i]).second) refuse(weights.columns[i]);
  }
  weights = {};
  for (const std::string& name : wanted) {
    const auto found = named.extract(name);
    if (!found) refuse(name);
    weights.values.push_back(found.mapped());
  }
  if (!named.empty()) refuse(named.begin()->first);
  return weights;
}

void check_positions(const Params& params, const Outline& data, const Model& start) {
  const Names own = names_of(data);
  const Names wanted = names_of(*start.schema);
  const auto [at, other] = std::ranges::mismatch(own, wanted);
  if (at == own.end() || other == wanted.end()) return;
  const Params earlier = start.params();
  const auto check = [&]<class T>(T ParamFields::* field, bool has_positions, const char* name) {
    if (!has_positions || params.*field == earlier.*field) return;
    throw InvalidArgument(concat(name, " goes by position, but the data has ", quote(*at),
                                 " where the model has ", quote(*other), "; give it by name"));
  };
  const auto is_position = [&](const std::string& item) {
    return std::ranges::find(wanted, item) == wanted.end();
  };
  const FeatureWeights& weights = params.feature_weights;
  check(&Params::feature_weights, !weights.empty() && weights.columns.empty(), "feature_weights");
  check(&Params::monotone_constraints,
        std::ranges::any_of(
            params.monotone_constraints,
            [&](const auto& each) { return !each.column || is_position(*each.column); }),
        "monotone_constraints");
  check(&Params::interaction_constraints,
        std::ranges::any_of(
            params.interaction_constraints,
            [&](const auto& group) { return std::ranges::any_of(group, is_position); }),
        "interaction_constraints");
}

}  // namespace leanboost
