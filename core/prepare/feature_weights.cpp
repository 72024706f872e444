#include "prepare/feature_weights.hpp"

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

Names sorted(Names names) {
  std::ranges::sort(names);
  return names;
}

}  // namespace

void name_weights(FeatureWeights& weights, const Outline& data, const Model* start) {
  if (weights.empty() || !weights.columns.empty() || start == nullptr) return;
  const Names own = names_of(data);
  const Names wanted = names_of(*start->schema);
  if (own.size() == weights.values.size() && own != wanted && sorted(own) == sorted(wanted)) {
    weights.columns = own;
  }
}

void order_weights(FeatureWeights& weights, const Outline& data, const Model* start) {
  if (weights.columns.empty()) return;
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
}

}  // namespace leanboost
