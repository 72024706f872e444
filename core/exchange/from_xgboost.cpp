#include <algorithm>
#include <cfloat>
#include <cmath>
#include <span>

#include "base/error.hpp"
#include "base/float_rounding.hpp"
#include "exchange/assemble.hpp"
#include "exchange/float_limits.hpp"
#include "model/validate.hpp"
#include "table/levels.hpp"
#include "table/marker_codes.hpp"

namespace leanboost {
namespace {

void read_sets(const Document& tree, std::vector<ForeignNode>& nodes) {
  const Document* owners = tree.find("categories_nodes");
  size_t end = 0;
  for (size_t set = 0; owners != nullptr && set < owners->numbers.size(); ++set) {
    const uint32_t number = owners->count_at(set);
    const size_t begin = tree["categories_segments"].count_at(set);
    if (number >= nodes.size() || begin < end) refuse_model("its sets of levels are misplaced");
    end = begin + tree["categories_sizes"].count_at(set);
    ForeignNode& node = nodes[number];
    if (node.left == 0 || node.codes) continue;
    const Document& all = tree["categories"];
    node.codes.emplace();
    for (size_t at = begin; at < end; ++at) node.codes->push_back(all.count_at(at));
    node.swap_children();  // XGBoost lists the levels that go right
  }
}

// Of its leaves' vectors, or 0.
size_t width_of(const Document& tree) {
  const Document* width = tree["tree_param"].find("size_leaf_vector");
  return width != nullptr && width->count(kMaxOutputs) > 1 ? width->count() : 0;
}

std::vector<ForeignNode> read_tree(const Document& tree) {
  const size_t width = width_of(tree);
  if (width > 0 && tree.find("leaf_weights") == nullptr) {
    refuse_import("its vector leaves are from before XGBoost 3.2, and have no covers");
  }
  const Document& left = tree["left_children"];
  const Document& right = tree["right_children"];
  const Document& features = tree["split_indices"];
  const Document& conditions = tree["split_conditions"];
  const Document& missing_left = tree["default_left"];
  const Document& gains = tree["loss_changes"];
  const Document& covers = tree["sum_hessian"];
  std::vector<ForeignNode> nodes(left.numbers.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    ForeignNode& node = nodes[i];
    node.cover = covers.number_at(i);
    node.value = conditions.number_at(i);
    for (size_t k = 0; left.number_at(i) == -1 && k < width; ++k) {
      const size_t place = right.count_at(i) * width + k;
      node.vector.push_back(static_cast<float>(tree["leaf_weights"].number_at(place)));
    }
    if (width > 0) node.cover /= static_cast<double>(width);  // ours are of the mean hessian
    if (left.number_at(i) == -1) continue;
    node.left = left.count_at(i);
    node.right = right.count_at(i);
    node.feature = features.count_at(i);
    node.missing_left = missing_left.number_at(i) != 0;
    node.threshold = least_rounding_to(static_cast<float>(node.value));
    node.gain = gains.number_at(i);
  }
  read_sets(tree, nodes);
  return nodes;
}

// Version 3.4 began to sort each row's quantiles, and to store labels that are not ASCII whole.
bool is_from_3_4(const Document& document) {
  const Document* version = document.find("version");
  return version != nullptr && version->numbers >= std::vector<double>{3, 4};
}

void read_columns(const Document& document, const Document& forest, const ImportOptions& options,
                  ForeignModel& foreign) {
  const Document& learner = document["learner"];
  const auto items_of = [](const Document* list) {
    return list != nullptr ? std::span(list->items) : std::span<const Document>();
  };
  const size_t count = learner["learner_model_param"]["num_feature"].count(kMaxColumns);
  Labels names;
  for (const Document& name : items_of(learner.find("feature_names"))) names.push_back(name.text);
  foreign.set_columns(count, names, options);
  const auto types = items_of(learner.find("feature_types"));
  for (uint32_t column = 0; column < std::min(count, types.size()); ++column) {
    if (types[column].text == "c") foreign.features[column].kind = FeatureKind::categorical;
  }
  const Document* notes = learner.find("attributes");
  const bool is_ours = notes != nullptr && notes->find(kExactIntercept) != nullptr;
  const Document* stored = forest.find("cats");
  const auto encodings = items_of(stored != nullptr ? stored->find("enc") : nullptr);
  for (uint32_t column = 0; column < std::min(count, encodings.size()); ++column) {
    if (!foreign.features[column].levels.empty()) continue;
    const DeclaredLevels own = read_labels(encodings[column], column, !is_from_3_4(document));
    foreign.set_labels(column, own);
    Feature& feature = foreign.features[column];
    if (is_ours) {
      const Document* only = notes->find(kOnlyCategories);
      feature.takes_only_categories =
          only != nullptr && only->text.find(concat(" ", column, " ")) != std::string::npos;
    }
    if (own.integer_bytes == 0 && !own.labels.empty()) feature.level_kind = ValueKind::text;
  }
}

// XGBoost's own categories count from 0. Codes that it learnt as plain numbers may count from 1,
// which a threshold shows only if it parts the lowest two or the highest two.
void settle_first_codes(const ImportOptions& options, ForeignModel& foreign) {
  std::map<uint32_t, std::optional<int>> shows;  // of the columns that are split as numbers
  for (const auto& tree : foreign.trees) {
    for (const ForeignNode& node : tree) {
      const auto feature = foreign.features.find(node.feature);
      if (node.left == 0 || node.codes || feature == foreign.features.end()) continue;
      const auto levels = static_cast<double>(feature->second.levels.size());
      std::optional<int>& own = shows[node.feature];
      if (node.value >= 0.5 && node.value <= 1) own = 0;
      if (!own && node.value >= levels - 0.5 && node.value <= levels) own = 1;
    }
  }
  for (const uint32_t column : foreign.given_levels) {
    foreign.set_first_code(column, shows.contains(column) ? shows[column] : 0, options);
  }
}

// Before version 1.6 a file does not say, but the trees of one output are adjacent.
uint32_t trees_per_output(const Document& forest, uint32_t outputs) {
  if (const Document* parallel = forest["gbtree_model_param"].find("num_parallel_tree")) {
    return std::max(1U, parallel->count());
  }
  const std::vector<double>& owners = forest["tree_info"].numbers;
  const auto second = std::ranges::find(owners, 1);
  return outputs > 1 && second != owners.end() ? std::max<uint32_t>(1, second - owners.begin()) : 1;
}

void read_objective(const Document& document, ModelParts& parts) {
  const Document& learner = document["learner"];
  const Document& stored = learner["objective"];
  parts.objective = stored["name"].text;
  const XgboostObjective* objective = find_xgboost_objective(parts.objective);
  if (objective == nullptr) refuse_import(concat("leanboost has no objective ", parts.objective));

  const Document& shape = learner["learner_model_param"];
  uint32_t outputs = std::max(1U, shape["num_class"].count(kMaxOutputs));
  if (const Document* targets = shape.find("num_target")) {
    outputs = std::max(outputs, targets->count(kMaxOutputs));
  }
  for (const double score : shape["base_score"].numbers_in_text("[], ")) {
    parts.intercept.push_back(starting_margin(objective->base_score, static_cast<float>(score)));
  }
  if (parts.intercept.size() == 1) parts.intercept.resize(outputs, double{parts.intercept[0]});
  if (parts.intercept.size() != outputs) refuse_model("it lacks a base_score for each output");

  if (parts.objective == "reg:expectileerror" && outputs > 1) {
    refuse_import("XGBoost learns the gaps between several expectiles, and not the expectiles");
  }
  if (parts.objective == "reg:quantileerror" && outputs > 1 && !is_from_3_4(document)) {
    parts.objective = "custom";  // ours would sort each row's quantiles
    return;
  }
  const Document* section = stored.find(objective->section);
  for (const std::string_view name : objective->parameters) {
    const Document* value = section != nullptr && !name.empty() ? section->find(name) : nullptr;
    if (value == nullptr || (name == kPairCount && value->text == kUsualPairs)) continue;
    parts.settings.emplace_back(name, value->text);
  }
}

Classes read_classes(const Document& notes) {
  const Document* kind = notes.find(kClassNotes);
  if (kind == nullptr) return {};
  Classes classes{.kind = static_cast<LabelKind>(kind->count(static_cast<int>(LabelKind::text)))};
  for (const Document& note : notes.items) {
    if (note.key.starts_with(concat(kClassNotes, "_"))) classes.labels.emplace_back();
  }
  for (size_t index = 0; index < classes.labels.size(); ++index) {
    classes.labels[index] = notes[concat(kClassNotes, "_", index)].text;
  }
  return classes;
}

// It counts only for as long as base_score agrees with it.
void read_exact_intercept(const Document& note, std::vector<double>& intercept) {
  const std::vector<double> exact = note.numbers_in_text(",");
  const auto near = [](double a, double b) {
    return std::abs(a - b) <= 4 * FLT_EPSILON * std::max(1.0, std::abs(b));
  };
  if (std::ranges::equal(exact, intercept, near)) intercept = exact;
}

void read_best_round(const Document& learner, size_t rounds, ModelParts& parts) {
  const Document* notes = learner.find("attributes");
  const Document* best = notes != nullptr ? notes->find("best_iteration") : nullptr;
  if (best == nullptr || best->count() >= rounds) return;
  parts.best_round = best->count();
  if (const Document* score = notes->find("best_score")) parts.best_score = score->number();
}

}  // namespace

Imported from_xgboost(const Document& document, const ImportOptions& options) {
  if (document.find("learner") == nullptr) {
    throw FormatError("this is not an XGBoost model: it has no \"learner\". A dump will not do");
  }
  const Document& learner = document["learner"];
  const Document& booster = learner["gradient_booster"];
  const std::string& kind = booster["name"].text;
  if (kind != "gbtree" && kind != "dart") refuse_import(concat("its booster is ", kind));
  const Document* inner = booster.find("gbtree");
  const Document& forest = (inner != nullptr ? *inner : booster)["model"];
  const Document* weights = booster.find("weight_drop");
  if (weights == nullptr) weights = forest.find("weight_drop");

  ForeignModel foreign;
  ModelParts& parts = foreign.parts;
  read_objective(document, parts);
  read_columns(document, forest, options, foreign);
  foreign.schema.absent_is_missing = true;
  parts.trees_per_output = trees_per_output(forest, parts.outputs());
  const std::vector<Document>& trees = forest["trees"].items;
  size_t count = trees.size();
  parts.vector_leaves = count > 0 && width_of(trees[0]) > 0;
  if (const Document* notes = learner.find("attributes")) {
    for (const Document& note : notes->items) {
      if (note.key == kExactIntercept) {
        read_exact_intercept(note, parts.intercept);
      } else if (!note.key.starts_with(kClassNotes) && note.key != kOnlyCategories &&
                 note.key != "best_iteration" && note.key != "best_score") {
        parts.notes[note.key] = note.text;
      }
    }
    parts.classes = read_classes(*notes);
  }
  read_best_round(learner, count / parts.trees_per_round(), parts);
  if (options.up_to_best && parts.best_round) {
    count = (*parts.best_round + 1) * parts.trees_per_round();
  }
  for (size_t tree = 0; tree < count; ++tree) {
    foreign.trees.push_back(read_tree(trees[tree]));
    foreign.schema.seen.infinity |=
        std::ranges::any_of(foreign.trees.back(), [](const ForeignNode& node) {
          return !node.codes && std::abs(node.value) > 2.0 * FLT_MAX;
        });
    if (forest["tree_info"].count_at(tree) != parts.output_of(tree)) {
      refuse_import("its rounds do not all have the same number of trees");
    }
    parts.tree_weights.push_back(weights != nullptr ? static_cast<float>(weights->number_at(tree))
                                                    : 1);
  }
  settle_first_codes(options, foreign);
  Imported result = assemble_model(std::move(foreign), options);
  const std::string clash = marker_among_codes(*result.model->schema, options.missing);
  if (!clash.empty()) refuse_import(clash);
  return result;
}

}  // namespace leanboost
