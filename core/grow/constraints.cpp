#include "grow/constraints.hpp"

#include <algorithm>
#include <charconv>

#include "base/error.hpp"
#include "grow/feature_sampler.hpp"
#include "params/nearest.hpp"

namespace leanboost {
namespace {

// A name wins over an index that is spelt the same.
uint32_t find_feature(const Schema& schema, std::string_view item, std::string_view parameter) {
  const Features& features = schema.features;
  const auto named = std::find_if(features.begin(), features.end(),
                                  [&](const Feature& feature) { return feature.name == item; });
  if (schema.named && named != features.end()) return named - features.begin();
  uint32_t index = 0;
  const auto [end, error] = std::from_chars(item.data(), item.data() + item.size(), index);
  if (error == std::errc() && end == item.data() + item.size() && index < features.size()) {
    return index;
  }
  throw InvalidArgument(concat(parameter, " names ", quote(item), ", which is not one of the ",
                               features.size(), " columns"));
}

std::vector<int8_t> read_monotones(const std::vector<MonotoneConstraint>& items,
                                   const Schema& schema) {
  std::vector<int8_t> monotones(items.empty() ? 0 : schema.features.size());
  for (size_t i = 0; i < items.size(); ++i) {
    const auto& [column, sign] = items[i];
    if (!column && items.size() > monotones.size()) {
      throw InvalidArgument(concat("monotone_constraints has ", items.size(), " values for ",
                                   monotones.size(), " columns"));
    }
    const size_t feature = column ? find_feature(schema, *column, "monotone_constraints") : i;
    monotones[feature] = sign;
    if (sign != 0 && schema.features[feature].kind == FeatureKind::categorical) {
      throw InvalidArgument(
          concat("monotone_constraints constrains the categorical column ",
                 schema.named ? quote(schema.features[feature].name) : concat(feature),
                 ", whose levels have no order"));
    }
  }
  return monotones;
}

}  // namespace

Constraints::Constraints(const Params& params, const Survey& data)
    : data(data), monotones(read_monotones(params.monotone_constraints, *data.schema)) {
  const Schema& schema = *data.schema;
  if (!monotones.empty()) monotones.resize(data.layout.features.size());
  for (const std::vector<std::string>& items : params.interaction_constraints) {
    std::vector<uint32_t>& group = groups.emplace_back();
    for (const std::string& item : items) {
      group.push_back(find_feature(schema, item, "interaction_constraints"));
    }
    std::sort(group.begin(), group.end());
  }
  const size_t weights = params.feature_weights.values.size();
  if (weights != 0 && weights != schema.features.size()) {
    throw InvalidArgument(concat("feature_weights has ", weights, " values for ",
                                 schema.features.size(), " columns"));
  }
}

void Constraints::restrict_to_path(std::span<const uint32_t> path,
                                   std::vector<uint32_t>& mask) const {
  if (groups.empty() || path.empty()) return;
  std::vector<uint32_t> columns;
  for (const uint32_t feature : path) columns.push_back(data.column_of(feature));
  for (const std::vector<uint32_t>& group : groups) {
    const auto inside = [&](uint32_t feature) {
      return std::binary_search(group.begin(), group.end(), data.column_of(feature));
    };
    if (std::ranges::all_of(path, inside))
      columns.insert(columns.end(), group.begin(), group.end());
  }
  const std::vector<uint32_t> allowed = mask_of_columns(columns, data);
  for (size_t word = 0; word < mask.size(); ++word) mask[word] &= allowed[word];
}

void Constraints::enforce(const Tree& tree, Bounds bounds, std::span<double> weights) const {
  const std::vector<Node>& nodes = tree.nodes;
  for (size_t at = nodes.size(); at-- > 0;) {
    if (nodes[at].is_leaf()) continue;
    const uint32_t left = nodes[at].left;
    const double cover = double{nodes[left].cover} + nodes[left + 1].cover;
    const double share = cover > 0 ? nodes[left].cover / cover : 0.5;
    weights[at] = share * weights[left] + (1 - share) * weights[left + 1];
  }
  std::vector<Bounds> limits(nodes.size(), bounds);
  for (size_t at = 0; at < nodes.size(); ++at) {
    const Bounds own = limits[at];
    weights[at] = own.clamp(weights[at]);
    if (nodes[at].is_leaf()) continue;
    const uint32_t left = nodes[at].left;
    const auto children = split_bounds(own, monotone(nodes[at].feature), own.clamp(weights[left]),
                                       own.clamp(weights[left + 1]));
    std::copy(children.begin(), children.end(), limits.begin() + left);
  }
}

std::array<Bounds, 2> split_bounds(Bounds parent, int monotone, double left, double right) {
  const double middle = left / 2 + right / 2;
  const Bounds low{parent.lower, middle};
  const Bounds high{middle, parent.upper};
  if (monotone == 0) return {parent, parent};
  return monotone > 0 ? std::array{low, high} : std::array{high, low};
}

}  // namespace leanboost
