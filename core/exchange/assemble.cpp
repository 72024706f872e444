#include "exchange/assemble.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/error.hpp"
#include "base/from_text.hpp"
#include "model/text_check.hpp"
#include "model/validate.hpp"
#include "table/value.hpp"

namespace leanboost {
namespace {

// The level before the first, where codes count from 1.
constexpr std::string_view kUnused = "(code 0)";

using Codes = std::vector<uint32_t>;

std::string name_of(bool named, const Feature& feature, size_t column) {
  return named ? concat("column '", feature.name, "'")
               : concat("column ", column + 1, " (counting from 1)");
}

// A column's levels, as the other library's codes, ascending.
Codes level_codes(const Feature& feature, const std::set<uint32_t>& used, bool only_used) {
  size_t count = feature.levels.size();
  if (count == 0 && only_used) return {used.begin(), used.end()};
  if (count == 0) {
    // Training may go on, with codes above any in a split.
    const size_t seen = used.empty() ? 0 : size_t{*used.rbegin()} + 1;
    count = std::clamp<size_t>(2 * seen, 256, kMaxBins);
  }
  Codes codes(count);
  std::iota(codes.begin(), codes.end(), 0U);
  return codes;
}

// Labels a column by its codes. XGBoost sends any other number the way of a code in no split.
void label_by_codes(Feature& feature, const Codes& codes, const std::set<uint32_t>& used) {
  for (const uint32_t code : codes) feature.levels.push_back(concat(code));
  if (codes.empty()) return;
  feature.level_kind = ValueKind::number;
  if (!used.contains(codes.back())) feature.other_level = codes.back();
}

// Gives the schema its features, each categorical one with its labels, and returns their codes.
std::map<uint32_t, Codes> settle_levels(ForeignModel& foreign, std::string& warning) {
  std::map<uint32_t, std::set<uint32_t>> all_used;
  for (const auto& tree : foreign.trees) {
    for (const ForeignNode& node : tree) {
      if (!node.codes || node.feature >= foreign.columns) continue;
      foreign.features[node.feature].kind = FeatureKind::categorical;
      all_used[node.feature].insert(node.codes->begin(), node.codes->end());
    }
  }
  std::map<uint32_t, Codes> all_codes;
  for (auto& [column, feature] : foreign.features) {
    if (feature.kind != FeatureKind::categorical) continue;
    const std::string name = name_of(foreign.schema.named, feature, column);
    std::set<uint32_t>& used = all_used[column];
    if (!foreign.unknown_codes_are_missing) used.erase(kNoLevel);
    const Codes& codes = all_codes[column] =
        level_codes(feature, used, foreign.unknown_codes_are_missing);
    if (codes.size() > kMaxBins)
      refuse_import(concat(name, " has more than ", kMaxBins, " levels"));
    if (!used.empty() && *used.rbegin() > codes.back()) {
      refuse_import(concat("a split has the code ", *used.rbegin(), ", but ", name, " has only ",
                           codes.size(), " levels. If its codes count from 1, give 'first_code'"));
    }
    if (feature.levels.empty()) {
      label_by_codes(feature, codes, used);
      if (foreign.schema.named && !used.empty() && warning.empty()) {
        warning = concat("the model has no labels for ", name, ", so it takes codes from 0. To ",
                         "predict from categories or factors, give their labels in 'levels'.");
      }
    }
    const std::set<std::string_view> distinct(feature.levels.begin(), feature.levels.end());
    if (distinct.size() < feature.levels.size()) refuse_import(concat(name, " has a level twice"));
  }
  foreign.schema.features = {foreign.columns, std::move(foreign.features)};
  return all_codes;
}

void add_set(const ForeignNode& split, const Codes& levels, std::vector<uint32_t>& sets) {
  std::set<uint32_t> members;
  if (split.codes) {
    for (const uint32_t code : *split.codes) {
      const auto level = std::ranges::lower_bound(levels, code);
      if (level != levels.end()) members.insert(level - levels.begin());
    }
  } else {  // an ordered column, which was split by the order of its codes
    for (uint32_t level = 0; level < levels.size() && levels[level] < split.threshold; ++level) {
      members.insert(level);
    }
  }
  sets.push_back(levels.size());
  sets.push_back(members.size());
  sets.insert(sets.end(), members.begin(), members.end());
}

Tree assemble_tree(const std::vector<ForeignNode>& nodes, const Schema& schema,
                   const std::map<uint32_t, Codes>& codes) {
  Tree tree;
  std::vector<bool> reached(nodes.size());
  std::vector<uint32_t> order{0};
  for (size_t next = 0; next < order.size(); ++next) {
    const uint32_t number = order[next];
    if (number >= nodes.size()) refuse_model("a tree lacks a node");
    if (reached[number]) refuse_model("a node has two parents");
    reached[number] = true;
    const ForeignNode& from = nodes[number];
    Node& node = tree.nodes.emplace_back();
    node.cover = static_cast<float>(from.cover);
    if (from.left == 0 && from.right == 0) {
      node.value = from.vector.empty() ? static_cast<float>(from.value) : 0;
      tree.vectors.insert(tree.vectors.end(), from.vector.begin(), from.vector.end());
      continue;
    }
    if (from.feature >= schema.features.size())
      refuse_model("a split is on a column that the model lacks");
    node.feature = from.feature;
    node.gain = static_cast<float>(from.gain);
    node.missing_left = from.missing_left;
    node.left = order.size();
    order.insert(order.end(), {from.left, from.right});
    if (schema.features[from.feature].kind == FeatureKind::categorical) {
      node.set = tree.sets.size();
      add_set(from, codes.at(from.feature), tree.sets);
    } else {
      node.threshold = from.threshold;
    }
  }
  // The libraries differ in what an inner node's value means, so it is the mean of its leaves.
  for (size_t number = tree.nodes.size(); number-- > 0;) {
    Node& node = tree.nodes[number];
    if (!(node.cover >= 0 && std::isfinite(node.cover))) refuse_model("a cover is impossible");
    if (node.is_leaf()) continue;
    const Node& left = tree.nodes[node.left];
    const Node& right = tree.nodes[node.left + 1];
    const double cover = double{left.cover} + right.cover;
    const double share = cover > 0 ? left.cover / cover : 0.5;
    node.value = static_cast<float>(share * left.value + (1 - share) * right.value);
  }
  return tree;
}

}  // namespace

std::string name_of(const Schema& schema, size_t column) {
  return name_of(schema.named, schema.features[column], column);
}

void refuse_import(std::string_view reason) {
  throw InvalidArgument(concat("cannot import the model: ", reason));
}

void ForeignModel::set_columns(size_t count, const Labels& names, const ImportOptions& options) {
  columns = count;
  schema.named = !names.empty();
  if (schema.named && names.size() != count) refuse_model("it does not name every column");
  for (uint32_t column = 0; column < names.size(); ++column) features[column].name = names[column];
  schema.missing = options.missing;
  if (options.first_code &&
      (options.levels.empty() || (options.first_code != 0 && options.first_code != 1))) {
    throw InvalidArgument("'first_code' must be 0 or 1, and is for the 'levels' that are given");
  }
  for (const auto& [key, labels] : options.levels) {
    uint32_t column = std::ranges::find(names, key) - names.begin();
    if (column == names.size()) {
      from_text(key.data(), key.data() + key.size(), column);
      if (concat(column) != key || column >= count) {
        refuse_import(concat("'levels' has '", key, "', which is not a column"));
      }
    }
    features[column].kind = FeatureKind::categorical;
    features[column].levels = labels;
    schema.container.declared[column] = {labels};
    if (!labels.empty()) given_levels.push_back(column);
  }
}

int ForeignModel::set_first_code(uint32_t column, std::optional<int> shows,
                                 const ImportOptions& options) {
  Labels& levels = features[column].levels;
  if (levels[0] == kUnused) return 1;
  if (!options.first_code && !shows) {
    refuse_import(
        concat("the codes of ", name_of(schema.named, features[column], column),
               " may count from 0 or from 1, as those of R's data.matrix() do. Give 'first_code'"));
  }
  if ((options.first_code ? options.first_code : shows) == 0) return 0;
  levels.emplace(levels.begin(), kUnused);
  schema.container.declared[column] = {levels};
  return 1;
}

void ForeignModel::set_labels(uint32_t column, DeclaredLevels declared) {
  if (declared.labels.empty()) return;
  Feature& feature = features[column];
  feature.kind = FeatureKind::categorical;
  feature.levels = declared.labels;
  for (size_t code = 0; code < feature.levels.size(); ++code) {
    const std::string& label = feature.levels[code];
    feature.takes_only_categories |= parse_number(label) && label != concat(code);
  }
  schema.container.declared[column] = std::move(declared);
}

Imported assemble_model(ForeignModel foreign, const ImportOptions& options) {
  Imported result;
  const std::map<uint32_t, Codes> codes = settle_levels(foreign, result.warning);
  ModelParts& parts = foreign.parts;
  for (const auto& nodes : foreign.trees) {
    parts.trees.push_back(
        std::make_shared<const Tree>(assemble_tree(nodes, foreign.schema, codes)));
  }
  Settings& settings = parts.settings;
  settings.emplace_back("objective", parts.objective);
  settings.emplace_back("num_parallel_tree", concat(parts.trees_per_output));
  if (parts.vector_leaves) settings.emplace_back("multi_strategy", "multi_output_tree");
  if (parts.objective.starts_with("multi:")) {
    settings.emplace_back("num_class", concat(parts.outputs()));
  }
  if (foreign.schema.absent_is_missing) settings.emplace_back("absent_is_missing", "true");
  settings.emplace_back("missing", concat(foreign.schema.missing));
  foreign.schema.is_imported = true;
  Container& container = foreign.schema.container;
  container.keeps_codes = std::ranges::none_of(container.declared, [](const auto& column) {
    return !column.second.labels.empty() && column.second.labels.front() == kUnused;
  });
  parts.schema = std::make_shared<const Schema>(std::move(foreign.schema));
  const bool multi_label =
      parts.objective.starts_with("binary:") && parts.outputs() > 1 && parts.classes.labels.empty();
  if (!multi_label && !options.classes.labels.empty()) parts.classes = options.classes;
  check_utf8(*parts.schema, parts.classes);
  validate_structure(parts);
  validate_settings(parts);
  settings = model_settings(checked(parts.params()));
  result.model = std::make_shared<const Model>(parts);
  return result;
}

}  // namespace leanboost
