#include <algorithm>
#include <array>
#include <cfloat>
#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "base/float_rounding.hpp"
#include "exchange/assemble.hpp"
#include "exchange/float_limits.hpp"
#include "table/levels.hpp"
#include "table/marker_codes.hpp"

namespace leanboost {
namespace {

using Kind = Document::Kind;
using Numbers = std::vector<double>;

using Columns = std::vector<LevelCodes>;

// Whether the model's input was more than a matrix of codes.
bool has_labels(const Schema& schema, const Columns& columns) {
  return std::ranges::any_of(columns, [&](const LevelCodes& own) {
    return !own.labels.empty() && (schema.named || !own.are_numbers);
  });
}

constexpr uint32_t kMissingLevel = UINT32_MAX;

bool level_goes_left(const Model& model, const Tree& tree, const Node& node, uint32_t level) {
  if (const ColumnStatistics* own = statistics_of(model.statistics.get(), node.feature)) {
    return own->of(node.statistic)[place_of_level(level, own->levels)] < node.threshold;
  }
  if (node.set == kNoSet)
    return level == kMissingLevel ? node.missing_left : level < node.threshold;
  const uint32_t* set = &tree.sets[node.set];
  return level < set[0] ? std::binary_search(set + 2, set + 2 + set[1], level) : node.missing_left;
}

// XGBoost sends the listed codes right and all others left, so the side of unknown levels must be
// its left.
void write_set(const Model& model, const Tree& tree, const Node& node, const LevelCodes& own,
               ForeignNode& split) {
  const auto goes_left = [&](uint32_t level) { return level_goes_left(model, tree, node, level); };
  const uint32_t other = model.schema->features[node.feature].other_level;
  const bool unknown_left = goes_left(other != 0 ? other : kMissingLevel);
  std::vector<uint32_t>& listed = split.codes.emplace();
  for (uint32_t level = 0; level < own.codes.size(); ++level) {
    if (goes_left(level) != unknown_left) listed.push_back(own.codes[level]);
  }
  if (listed.empty()) listed.push_back(std::max<uint32_t>(kNoLevel, own.labels.size()));
  std::ranges::sort(listed);
  split.missing_left = goes_left(kMissingLevel);
  if (!unknown_left) split.swap_children();
}

// XGBoost reads absent cells as missing, so a file serves sparse input or missing values.
struct AbsentCells {
  bool are_zeros = false;
  std::string_view doubt;  // why neither can be chosen, which matters only where they part

  void send(ForeignNode& split) const {
    const bool zero_left = split.codes ? split.codes->front() != 0 : split.threshold > 0;
    if (zero_left == split.missing_left) return;
    if (!doubt.empty()) refuse_export(doubt);
    if (are_zeros) split.missing_left = zero_left;
  }
};

bool has_only_number_levels(const Feature& feature) {
  return std::ranges::all_of(feature.levels, [](const std::string& label) {
    return parse_number_label(label).has_value();
  });
}

bool holds_only_numbers(const Schema& schema) {
  return std::ranges::all_of(schema.features.described_columns(), [&](uint32_t column) {
    const Feature& own = schema.features[column];
    return !is_time(own.time_kind) && has_only_number_levels(own);
  });
}

AbsentCells absent_cells_of(const Schema& schema, std::optional<bool> sparse) {
  if (schema.absent_is_missing) return {};
  if (sparse) return {*sparse};
  if (schema.container.zeros_beside_missing) {
    return {.doubt =
                "it learnt from a sparse matrix, and from missing values or a table that may have "
                "been dense. XGBoost reads absent cells as missing, so export with 'sparse' off "
                "and give readers the zeros, or on for matrices with no missing value"};
  }
  if (schema.container.sparse) return {*schema.container.sparse};
  if (schema.seen.no_zeros || !holds_only_numbers(schema)) return {};
  return {.doubt =
              "it may have learnt from zeros, and its file does not say whether a sparse matrix "
              "held them. XGBoost reads absent cells as missing, so export with 'sparse' on for "
              "readers of sparse matrices, and otherwise off"};
}

// The float that parts floats as the threshold does. Some readers fail on an infinite one, so it is
// finite unless the input may be infinite too.
void write_threshold(double threshold, bool infinite_input, ForeignNode& split) {
  constexpr double kRoundsToInfinity = 1e39;  // JSON has no other way to say it
  if (infinite_input && (threshold > FLT_MAX || std::isinf(threshold))) {
    split.threshold = std::copysign(kRoundsToInfinity, threshold);
    return;
  }
  if (threshold > FLT_MAX) split.swap_children();
  split.threshold = std::abs(threshold) > FLT_MAX ? -FLT_MAX : float_at_or_above(threshold);
}

// Each output's shift is added to its values.
Document write_tree(const Model& model, const Tree& tree, double weight,
                    std::span<const double> shifts, const Columns& codes, const AbsentCells& absent,
                    bool needs_3_1) {
  if (!tree.terms.empty()) refuse_export("its leaves are linear");
  Numbers left, right, parents{INT32_MAX}, features, conditions, types, missing_left;
  Numbers values, gains, covers, listed, owners, segments, sizes;
  const size_t width = tree.width();
  Numbers vectors;
  std::vector<const float*> vector_of;  // by node
  for (size_t node = 0, leaves = 0; width > 0 && node < tree.nodes.size(); ++node) {
    vector_of.push_back(tree.nodes[node].is_leaf() ? &tree.vectors[leaves++ * width] : nullptr);
  }
  std::vector<uint32_t> order{0};
  for (size_t next = 0; next < order.size(); ++next) {
    const Node& node = tree.nodes[order[next]];
    const auto number = static_cast<double>(next);
    const auto value = static_cast<float>(weight * node.value + shifts[0]);
    if (!std::isfinite(value)) refuse_export("a leaf is too large for a float");
    ForeignNode split{node.left, node.left + 1, node.feature, node.missing_left};
    if (node.is_leaf()) {
      split = {.threshold = value};
    } else if (!codes[node.feature].codes.empty()) {
      write_set(model, tree, node, codes[node.feature], split);
      owners.push_back(number);
      segments.push_back(static_cast<double>(listed.size()));
      sizes.push_back(static_cast<double>(split.codes->size()));
      listed.insert(listed.end(), split.codes->begin(), split.codes->end());
    } else {
      write_threshold(node.threshold, model.schema->seen.infinity, split);
    }
    left.push_back(node.is_leaf() ? -1 : static_cast<double>(order.size()));
    right.push_back(node.is_leaf() ? -1 : left.back() + 1);
    if (!node.is_leaf()) {
      absent.send(split);
      order.insert(order.end(), {split.left, split.right});
      parents.insert(parents.end(), 2, number);
    }
    features.push_back(split.feature);
    conditions.push_back(split.threshold);
    types.push_back(split.codes ? 1 : 0);
    missing_left.push_back(split.missing_left ? 1 : 0);
    if (width == 0) values.push_back(value);
    if (width > 0 && node.is_leaf())
      right.back() = static_cast<double>(vectors.size()) / static_cast<double>(width);
    for (size_t k = 0; k < width; ++k) {
      values.push_back(
          node.is_leaf() ? static_cast<float>(weight * vector_of[order[next]][k] + shifts[k]) : 0);
      if (node.is_leaf()) vectors.push_back(values.back());
    }
    gains.push_back(std::min(node.gain, FLT_MAX));
    covers.push_back(
        std::min(node.cover * static_cast<float>(std::max<size_t>(width, 1)), FLT_MAX));
  }

  Document out{Kind::object};
  const auto add = [&out](std::string_view name, Numbers& numbers, Kind kind = Kind::list) {
    out.add(name, Document::of_numbers(std::move(numbers), kind));
  };
  add("base_weights", values, Kind::reals);
  add("categories", listed);
  add("categories_nodes", owners);
  add("categories_segments", segments);
  add("categories_sizes", sizes);
  add("default_left", missing_left);
  if (width > 0) {
    parents[0] = -1;
    add("leaf_weights", vectors, Kind::reals);
  }
  add("left_children", left);
  add("loss_changes", gains, Kind::reals);
  add("parents", parents);
  add("right_children", right);
  add("split_conditions", conditions, Kind::reals);
  add("split_indices", features);
  add("split_type", types);
  add("sum_hessian", covers, Kind::reals);
  Document& shape = out.add_object("tree_param");
  // From version 3.1 XGBoost reads the number. Earlier ones refuse the file, quoting this text.
  shape.add_text("num_deleted", needs_3_1 ? "0 (this model needs XGBoost 3.1 or later)" : "0");
  shape.add_text("num_feature", concat(codes.size()));
  shape.add_text("num_nodes", concat(order.size()));
  shape.add_text("size_leaf_vector", concat(std::max<size_t>(width, 1)));
  return out;
}

// How the intercepts are written: as base_score, and what that cannot hold of each.
struct Start {
  std::string base_score;
  Numbers shifts;
  std::string exact;  // the margins that base_score stands for, which it may have rounded
};

// A base_margin takes the place of base_score, but not of what is in the trees. So the trees hold
// all of an intercept that is added to one, and otherwise only what rounding took from base_score.
Start write_start(const Model& model, BaseScore kind) {
  constexpr double kMostRounding = 1e-5;
  const bool added = model.adds_intercept(false);
  Start start;
  std::vector<std::string> scores;
  for (const double intercept : model.intercept) {
    const float score = base_score_for(kind, added ? 0 : intercept);
    double shift = intercept - starting_margin(kind, score);
    // What XGBoost's sums of floats would lose anyway leaves the first trees as they are.
    const bool slight =
        !added && std::abs(shift) <= 2 * FLT_EPSILON * std::max(1.0, std::abs(intercept));
    if (slight) shift = 0;
    start.exact += concat(start.shifts.empty() ? "" : ",",
                          format_number(slight ? intercept : starting_margin(kind, score)));
    if (!added && std::abs(shift) > kMostRounding * std::max(1.0, std::abs(intercept))) {
      refuse_export(concat("base_score cannot hold its intercept, a margin of ", intercept,
                           ". Train with a less extreme base_score"));
    }
    // The fewest digits that give the float. Before 3.1, XGBoost takes more than nine for 0.5.
    std::array<char, 32> digits{};
    scores.emplace_back(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(),
                                                     score, std::chars_format::scientific)
                                           .ptr);
    start.base_score += concat(start.shifts.empty() ? "" : ",", scores.back());
    start.shifts.push_back(shift);
  }
  const bool alike = std::ranges::adjacent_find(scores, std::not_equal_to()) == scores.end();
  start.base_score = alike ? scores[0] : concat("[", start.base_score, "]");
  return start;
}

// The shifts go into each output's first tree. A model without trees gets a round to hold them.
Document write_forest(const Model& model, const Start& start, const Columns& codes,
                      const ExportOptions& options) {
  const Schema& schema = *model.schema;
  const AbsentCells absent = absent_cells_of(schema, options.sparse);
  const bool labels = options.labels && has_labels(schema, codes);
  // Earlier versions would pass over the labels, and take a list of base scores for 0.5.
  const bool needs_3_1 = labels || start.base_score.starts_with('[');
  const size_t per_round = model.trees_per_round();
  const size_t count = std::max(model.tree_count(), per_round);
  const Tree stump{.nodes = {Node{.cover = 1}},
                   .vectors = std::vector<float>(model.vector_leaves ? model.outputs() : 0)};
  const Numbers none(model.outputs());
  Document trees{Kind::list};
  Numbers outputs;
  Numbers round_starts{0};
  for (size_t tree = 0; tree < count; ++tree) {
    const bool first = tree < per_round && tree % model.trees_per_output == 0;
    const auto shift = std::span(first ? start.shifts : none).subspan(model.output_of(tree));
    const bool is_real = tree < model.tree_count();
    trees.append(write_tree(model, is_real ? model.tree(tree) : stump,
                            is_real ? model.tree_weight(tree) : 1, shift, codes, absent,
                            needs_3_1 && tree == 0));
    trees.items.back().add("id", Document::of_integer(static_cast<double>(tree)));
    outputs.push_back(model.output_of(tree));
    if ((tree + 1) % per_round == 0) round_starts.push_back(static_cast<double>(tree + 1));
  }
  Document forest{Kind::object};
  if (labels) forest.add("cats", write_labels(schema, codes));
  Document& shape = forest.add_object("gbtree_model_param");
  shape.add_text("num_parallel_tree", concat(model.trees_per_output));
  shape.add_text("num_trees", concat(count));
  forest.add("iteration_indptr", Document::of_numbers(std::move(round_starts)));
  forest.add("tree_info", Document::of_numbers(std::move(outputs)));
  forest.add("trees", std::move(trees));
  return forest;
}

// Plain numbers are read as codes, so a column that held other numbers would be misread.
void check_matrix_codes(const Schema& schema, const Columns& codes) {
  for (const uint32_t column : schema.features.described_columns()) {
    const Feature& feature = schema.features[column];
    const bool numbers = has_only_number_levels(feature);
    const bool is_category = schema.container.declared.contains(column) ||
                             (schema.named && feature.level_kind != ValueKind::number);
    if (feature.levels.empty() || !numbers || is_category || codes[column].are_numbers) continue;
    refuse_export(concat("the levels of ", name_of(schema, column), " are not whole numbers from ",
                         "0 to ", kNoLevel - 1, ", so readers would take them for other levels' ",
                         "codes. Export without the labels, and give the codes of xgboost_levels"));
  }
}

// XGBoost in R reads a Date as days, with no word.
void check_no_times(const Schema& schema) {
  for (const uint32_t column : schema.features.described_columns()) {
    if (!is_time(schema.features[column].time_kind)) continue;
    refuse_export(concat("it reads the times of ", name_of(schema, column), " in seconds, and ",
                         "readers may count days or other units. Export with 'labels' off, and ",
                         "give them that column in seconds"));
  }
}

Document write_objective(const Model& model, const XgboostObjective& objective) {
  Document out{Kind::object};
  out.add_text("name", std::string(objective.name));
  if (objective.section.empty()) return out;
  Document& section = out.add_object(objective.section);
  if (objective.name.starts_with("multi:")) section.add_text("num_class", concat(model.outputs()));
  for (const auto& [name, value] : model.settings) {
    if (name == kPairCount && value == "0") continue;
    if (std::ranges::count(objective.parameters, name) > 0) section.add_text(name, value);
  }
  return out;
}

}  // namespace

Document to_xgboost(const Model& model, const ExportOptions& options) {
  const Schema& schema = *model.schema;
  if (!std::isnan(schema.missing) && !options.drops_missing) {
    refuse_export(concat("it reads ", schema.missing, " as missing. Train with NaN instead"));
  }
  const std::string clash = marker_among_codes(schema, schema.missing);
  if (!clash.empty()) refuse_export(concat(clash, ". Train with NaN instead"));
  if (link_of(model.objective) == Link::sorted && model.outputs() > 1) {
    refuse_export(
        "it sorts each row's quantiles or expectiles, which most readers would not. Train a model "
        "for each instead");
  }
  if (model.is_one_against_rest()) {
    refuse_export("it has a sigmoid for each class, which XGBoost would take for several labels");
  }
  const XgboostObjective* shared =
      find_xgboost_objective(model.objective == "custom" ? "reg:squarederror" : model.objective);
  if (shared == nullptr) refuse_export(concat("XGBoost has no objective ", model.objective));
  const XgboostObjective& objective = *shared;
  if (const auto fault = why_floats_fall_short(model)) refuse_export(*fault);
  Columns codes;
  for (uint32_t column = 0; column < schema.features.size(); ++column) {
    codes.emplace_back(schema, column, options.numbers_are_codes);
  }
  if (options.labels) check_no_times(schema);
  if (options.labels) check_matrix_codes(schema, codes);
  const Start start = write_start(model, objective.base_score);

  Document names{Kind::list};
  Document types{Kind::list};
  for (const Feature& feature : schema.features) {
    if (schema.named) names.append(Document::of_text(feature.name));
    types.append(Document::of_text(feature.has_levels() ? "c" : "float"));
  }
  Document out{Kind::object};
  Document& learner = out.add_object("learner");
  Document& notes = learner.add_object("attributes");
  std::map<std::string, std::string> all = model.notes;
  all[std::string(kExactIntercept)] = start.exact;
  for (const uint32_t column : schema.features.described_columns()) {
    if (!schema.features[column].takes_only_categories) continue;
    all[std::string(kOnlyCategories)] += concat(" ", column, " ");
  }
  if (options.keeps_classes && !are_numbered(model.classes)) {
    all[std::string(kClassNotes)] = concat(static_cast<int>(model.classes.kind));
    for (size_t index = 0; index < model.classes.labels.size(); ++index) {
      all[concat(kClassNotes, "_", index)] = model.classes.labels[index];
    }
  }
  // Some readers stop at the best round, and others do not.
  const bool goes_past_best = model.best_round && *model.best_round + 1 < model.rounds();
  if (model.best_round && (options.keeps_best || !goes_past_best))
    all.try_emplace("best_iteration", concat(*model.best_round));
  if (model.best_score && std::isfinite(*model.best_score))
    all.try_emplace("best_score", concat(*model.best_score));
  for (const auto& [name, note] : all) notes.add_text(name, note);
  learner.add("feature_names", std::move(names));
  learner.add("feature_types", std::move(types));
  Document& booster = learner.add_object("gradient_booster");
  booster.add("model", write_forest(model, start, codes, options));
  booster.add_text("name", "gbtree");
  const bool multiclass = objective.name.starts_with("multi:");
  Document& shape = learner.add_object("learner_model_param");
  shape.add_text("base_score", start.base_score);
  shape.add_text("boost_from_average", "0");
  shape.add_text("num_class", concat(multiclass ? model.outputs() : 0));
  shape.add_text("num_feature", concat(schema.features.size()));
  shape.add_text("num_target", concat(multiclass ? 1 : model.outputs()));
  learner.add("objective", write_objective(model, objective));
  out.add("version", Document::of_numbers({3, 4, 0}));
  return out;
}

}  // namespace leanboost
