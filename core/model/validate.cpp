#include "model/validate.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <functional>

#include "base/error.hpp"
#include "base/from_text.hpp"
#include "base/limits.hpp"

namespace leanboost {
namespace {

void require(bool holds, std::string_view fault) {
  if (!holds) refuse_model(fault);
}

bool all_finite(const std::vector<double>& values) {
  return std::all_of(values.begin(), values.end(), [](double x) { return std::isfinite(x); });
}

void check_schema(const Schema& schema) {
  require(schema.features.size() <= kMaxColumns, "it has too many columns");
  for (const uint32_t column : schema.features.described_columns()) {
    const Feature& feature = schema.features[column];
    require(feature.kind <= FeatureKind::categorical, "a column is of an unknown kind");
    require(feature.level_kind <= ValueKind::interval, "a column's levels are of an unknown kind");
    require(!feature.is_ordered() || feature.origin == 0, "an ordered column has an origin");
    require(feature.other_level < std::max<size_t>(feature.levels.size(), 1),
            "a column reads new levels as one that it lacks");
  }
}

void check_statistics(const Statistics& statistics, const Features& features) {
  uint64_t next = 0;
  for (const ColumnStatistics& column : statistics) {
    require(column.feature >= next && column.feature < features.size(),
            "its statistics are out of order, or of a column that it lacks");
    next = uint64_t{column.feature} + 1;
    require(column.levels > 0 && column.levels <= features[column.feature].levels.size(),
            "statistics are of levels that their column lacks");
    require(column.values.size() % column.places() == 0 && column.count() > 0 &&
                column.count() <= kMaxStatistics,
            "a column's statistics are not 1 to 17 whole tables");
    require(std::ranges::all_of(column.values, [](float x) { return std::isfinite(x); }),
            "a statistic is not finite");
  }
}

bool is_label(LabelKind kind, const std::string& text) {
  if (kind == LabelKind::text) return true;
  if (kind == LabelKind::boolean) return text == "false" || text == "true";
  double number = 0;
  const char* end = text.data() + text.size();
  const auto read = from_text(text.data(), end, number);
  return read.ec == std::errc() && read.ptr == end && !std::isnan(number);
}

void check_classes(const ModelHead& model) {
  const Classes& classes = model.classes;
  require(classes.kind <= LabelKind::text, "its class labels are of an unknown kind");
  for (const std::string& label : classes.labels) {
    require(is_label(classes.kind, label), "a class label is not of its kind");
  }
  // Whatever class is predicted must have a label.
  const size_t predicted = model.objective.starts_with("multi:")    ? model.outputs()
                           : model.objective.starts_with("binary:") ? 2
                                                                    : 0;
  require(classes.labels.empty() || classes.labels.size() >= predicted,
          "it has more classes than labels");
}

// Returns the set's length in words.
size_t check_set(const Tree& tree, size_t start, const Feature& feature) {
  require(start + 2 <= tree.sets.size(), "a split's set of levels is missing");
  const uint32_t known = tree.sets[start];
  const uint32_t count = tree.sets[start + 1];
  require(count <= tree.sets.size() - start - 2, "a set of levels runs past its end");
  const uint32_t* codes = tree.sets.data() + start + 2;
  require(known <= feature.levels.size() && (count == 0 || codes[count - 1] < known),
          "a set holds a level that its column lacks");
  require(std::adjacent_find(codes, codes + count, std::greater_equal()) == codes + count,
          "a set of levels is out of order");
  return size_t{count} + 2;
}

void check_nodes(const Tree& tree, const ModelHead& model) {
  const Features& features = model.schema->features;
  const size_t count = tree.nodes.size();
  require(count > 0, "a tree has no nodes");
  std::vector<bool> has_parent(count);
  size_t set_words = 0;
  for (size_t number = 0; number < count; ++number) {
    const Node& node = tree.nodes[number];
    require(number == 0 || has_parent[number], "a node has no parent");
    require(std::isfinite(node.value), "a node's value is not finite");
    if (node.is_leaf()) continue;
    require(node.left > number && node.left < count - 1, "a node's children do not follow it");
    require(!has_parent[node.left] && !has_parent[node.left + 1], "a node has two parents");
    has_parent[node.left] = has_parent[node.left + 1] = true;
    require(node.feature < features.size(), "a split is on a column that the model lacks");
    const Feature& feature = features[node.feature];
    const ColumnStatistics* own = statistics_of(model.statistics.get(), node.feature);
    require(own != nullptr ? node.statistic < own->count() : node.statistic == kNoStatistic,
            "a split is not on one of its column's statistics");
    require((node.set != kNoSet) == (feature.kind == FeatureKind::categorical && own == nullptr),
            "a split is not of its column's kind");
    if (node.set == kNoSet) {
      require(!std::isnan(node.threshold), "a threshold is not a number");
    } else {
      set_words += check_set(tree, node.set, feature);
      require(set_words <= tree.sets.size(), "sets of levels overlap");
    }
  }
}

void check_terms(const Tree& tree, const Features& features) {
  const std::vector<uint32_t>& starts = tree.term_begin;
  if (starts.empty() && tree.terms.empty()) return;
  require(starts.size() == tree.nodes.size() + 1 && starts.front() == 0 &&
              starts.back() == tree.terms.size() && std::is_sorted(starts.begin(), starts.end()),
          "a tree's linear terms do not match its nodes");
  for (const LinearTerm& term : tree.terms) {
    require(term.feature < features.size() && features[term.feature].kind == FeatureKind::numeric,
            "a linear term is not on a numeric column");
    require(std::isfinite(term.centre) && std::isfinite(term.slope), "a linear term is not finite");
    require(term.low <= term.high && term.low < HUGE_VAL && term.high > -HUGE_VAL,
            "a linear term's range holds no number");
  }
}

void check_uncertainty(const ModelHead& model) {
  const auto ascends = [](const std::vector<double>& values) {
    return all_finite(values) && std::ranges::is_sorted(values);
  };
  if (const Calibration* own = model.calibration.get()) {
    require(model.outputs() == 1 && ascends(own->margins) && !own->margins.empty() &&
                own->log_spreads.size() == own->margins.size() && all_finite(own->log_spreads) &&
                ascends(own->scores) && own->lowest <= own->highest,
            "its calibration for intervals is impossible");
  }
  if (const BaselineHazard* own = model.baseline.get()) {
    require(model.outputs() == 1 && ascends(own->times) && ascends(own->hazards) &&
                own->hazards.size() == own->times.size() && std::isfinite(own->margin),
            "its baseline hazard is impossible");
  }
}

void check_head(const ModelHead& model, size_t trees) {
  require(model.schema != nullptr, "it has no columns");
  check_schema(*model.schema);
  if (model.statistics) check_statistics(*model.statistics, model.schema->features);
  require(!model.intercept.empty() && model.intercept.size() <= kMaxOutputs,
          "it has no outputs, or too many");
  require(all_finite(model.intercept), "an intercept is not finite");
  check_classes(model);
  check_uncertainty(model);
  require(model.trees_per_output > 0 && trees % model.trees_per_round() == 0,
          "its trees are not whole rounds");
  require(!model.best_round || *model.best_round < trees / model.trees_per_round(),
          "it lacks its best round");
}

void check_tree(const Tree& tree, double weight, const ModelHead& model) {
  require(std::isfinite(weight), "a tree has no finite weight");
  check_nodes(tree, model);
  check_terms(tree, model.schema->features);
  require(tree.vectors.size() == (model.vector_leaves ? tree.leaves() * model.outputs() : 0) &&
              (tree.vectors.empty() || tree.term_begin.empty()),
          "a tree's vectors do not match its leaves");
  require(std::ranges::all_of(tree.vectors, [](float x) { return std::isfinite(x); }),
          "a leaf's value is not finite");
}

}  // namespace

void refuse_model(std::string_view fault) {
  throw FormatError(concat("the model is invalid: ", fault));
}

void validate_structure(const ModelParts& model) {
  check_head(model, model.trees.size());
  require(model.tree_weights.size() == model.trees.size(), "a tree has no weight");
  for (size_t index = 0; index < model.trees.size(); ++index) {
    check_tree(*model.trees[index], model.tree_weights[index], model);
  }
}

void validate_structure(const Model& model) {
  check_head(model, model.tree_count());
  for (size_t index = 0; index < model.tree_count(); ++index) {
    check_tree(model.tree(index), model.tree_weight(index), model);
  }
}

void validate_settings(const ModelHead& model) {
  Params params;
  try {
    params = checked(model.params());
  } catch (const InvalidArgument& error) {
    refuse_model(error.what());
  }
  for (size_t row = 0; row < parameter_table().size(); ++row) {
    if (const ParameterInfo& info = parameter_table()[row];
        !info.shapes_model && params.given[row]) {
      refuse_model(concat("it sets ", info.name, ", which no model stores"));
    }
  }
  require(!model.objective.empty() && params.objective == model.objective,
          "its objective is unknown, or is not the one in its settings");
}

}  // namespace leanboost
