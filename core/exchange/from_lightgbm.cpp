#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "exchange/assemble.hpp"
#include "model/validate.hpp"

namespace leanboost {
namespace {

// LightGBM reads anything no larger than this as zero.
constexpr double kZero = 1e-35F;
// What its dump has for an infinite threshold.
constexpr double kInfinite = 1e300;

// "custom" predicts the margin, for the losses that leanboost cannot go on training with.
constexpr std::array<std::pair<std::string_view, std::string_view>, 16> kObjectives{{
    {"regression", "reg:squarederror"},
    {"regression_l1", "reg:absoluteerror"},
    {"poisson", "count:poisson"},
    {"gamma", "reg:gamma"},
    {"tweedie", "reg:tweedie"},
    {"binary", "binary:logistic"},
    {"multiclass", "multi:softprob"},
    {"multiclassova", "binary:logistic"},
    {"cross_entropy", "reg:logistic"},
    {"lambdarank", "rank:ndcg"},
    {"rank_xendcg", "rank:ndcg"},
    {"huber", "custom"},
    {"fair", "custom"},
    {"quantile", "custom"},
    {"mape", "custom"},
    {"custom", "custom"},
}};

// Sets the objective from a text such as "binary sigmoid:1", and gives the scale of the margins.
double read_objective(const Document& document, ModelParts& parts) {
  const Document* stored = document.find("objective");
  const std::string text = stored != nullptr ? stored->text : "custom";
  const std::string name = text.substr(0, text.find(' '));
  const auto found = std::ranges::find(kObjectives, name, [](auto& pair) { return pair.first; });
  if (found == kObjectives.end() || text.ends_with(" sqrt")) {
    refuse_import(concat("leanboost lacks the link of the objective '", text, "'"));
  }
  parts.objective = found->second;
  constexpr std::string_view kScale = "sigmoid:";
  const size_t at = text.find(kScale);
  if (at == std::string::npos) return 1;
  return Document{.text = text.substr(at + kScale.size()), .key = "sigmoid"}.number();
}

struct MissingTypes {
  bool zero = false;
  bool nan = false;
};

void read_test(const Document& split, ForeignNode& node, MissingTypes& seen) {
  const Document& threshold = split["threshold"];
  if (split["decision_type"].text == "==") {
    node.codes.emplace();
    for (const double code : threshold.numbers_in_text("|")) {
      node.codes->push_back(threshold.whole(code));
    }
    return;  // missing values and unknown levels go right
  }
  const double most = threshold.number();  // that goes left
  const std::string& missing = split["missing_type"].text;
  seen.zero |= missing == "Zero";
  seen.nan |= missing == "NaN";
  node.missing_left = missing == "None" ? most >= 0 : split["default_left"].number() != 0;
  if (most >= kInfinite) {
    node.threshold = -HUGE_VAL;
    node.swap_children();
  } else if (std::abs(most) <= kZero) {
    node.threshold = most < 0 ? -kZero : std::nextafter(kZero, HUGE_VAL);
  } else {
    node.threshold = std::nextafter(most, HUGE_VAL);
  }
}

// Covers are counts of rows, by which LightGBM weighs its own SHAP values.
std::vector<ForeignNode> read_tree(const Document& root, MissingTypes& seen) {
  std::vector<ForeignNode> nodes;
  std::vector<const Document*> order{&root};
  while (nodes.size() < order.size()) {
    const Document& from = *order[nodes.size()];
    ForeignNode& node = nodes.emplace_back();
    if (const Document* value = from.find("leaf_value")) {
      if (from.find("leaf_const") != nullptr) {
        refuse_import("its leaves are linear, and treat missing values as leanboost's do not");
      }
      node.value = value->number();
      if (const Document* rows = from.find("leaf_count")) node.cover = rows->number();
      continue;
    }
    node.left = order.size();
    node.right = node.left + 1;
    order.insert(order.end(), {&from["left_child"], &from["right_child"]});
    node.feature = from["split_feature"].count();
    node.gain = from["split_gain"].number();
    node.cover = from["internal_count"].number();
    read_test(from, node, seen);
  }
  return nodes;
}

bool are_made_up(const Document& names) {
  for (size_t i = 0; i < names.items.size(); ++i) {
    if (names.items[i].text != concat("Column_", i)) return false;
  }
  return true;
}

// A model has one marker of missing values, for all its columns.
void check_zero_as_missing(const Model& model, const MissingTypes& seen) {
  const bool zero_level = std::ranges::any_of(model.schema->features, [](const Feature& feature) {
    return std::ranges::find(feature.levels, "0") != feature.levels.end();
  });
  if (seen.nan || zero_level) {
    refuse_import("it reads zero as missing in some columns, and as a value or level in others");
  }
}

}  // namespace

Imported from_lightgbm(const Document& document, const ImportOptions& options) {
  ForeignModel foreign{.unknown_codes_are_missing = true};
  ModelParts& parts = foreign.parts;
  const double sigmoid = read_objective(document, parts);
  double weight = sigmoid;
  parts.intercept.resize(document["num_tree_per_iteration"].count(kMaxOutputs));
  const Document& names = document["feature_names"];
  foreign.set_columns(document["max_feature_idx"].count(kMaxColumns - 1) + 1,
                      are_made_up(names) ? nullptr : &names, options);

  MissingTypes seen;
  for (const Document& tree : document["tree_info"].items) {
    foreign.trees.push_back(read_tree(tree["tree_structure"], seen));
  }
  if (document["average_output"].number() != 0) {
    weight *= parts.outputs() / static_cast<double>(foreign.trees.size());
  }
  parts.tree_weights.assign(foreign.trees.size(), weight);
  if (seen.zero) foreign.schema.missing = 0;
  Imported result = assemble_model(std::move(foreign), options);
  if (seen.zero) check_zero_as_missing(*result.model, seen);
  if (sigmoid != 1) {
    result.warning += concat(result.warning.empty() ? "" : " ", "The model has sigmoid=", sigmoid,
                             ", so its margins and contributions are that many times LightGBM's ",
                             "raw scores. Its probabilities are the same.");
  }
  return result;
}

}  // namespace leanboost
