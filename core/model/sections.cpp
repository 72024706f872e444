#include "model/sections.hpp"

#include <array>
#include <optional>
#include <utility>

#include "model/schema_section.hpp"
#include "model/validate.hpp"

namespace leanboost {
namespace {

void write_task(const Model& model, ByteWriter& out) {
  out.put(model.objective);
  out.put(model.intercept);
  out.put(model.needs_base_margin);
  out.put(model.trees_per_output);
  out.put(model.classes.kind);
  out.put(model.classes.labels);
  out.put(model.vector_leaves);
}

void read_task(ByteReader& in, ModelParts& model) {
  model.objective = in.get<std::string>();
  model.intercept = in.get_list<double>();
  model.needs_base_margin = in.get<bool>();
  model.trees_per_output = in.get<uint32_t>();
  model.classes.kind = in.get<LabelKind>();
  model.classes.labels = in.get_list<std::string>();
  model.vector_leaves = in.version() >= 2 && in.get<bool>();
}

void write_settings(const Model& model, ByteWriter& out) {
  out.put_count(model.settings.size());
  for (const auto& [name, value] : model.settings) {
    out.put(name);
    out.put(value);
  }
}

void read_settings(ByteReader& in, ModelParts& model) {
  const size_t count = in.get_count(8);
  if (count > parameter_table().size()) refuse_model("it has more settings than there are");
  model.settings.resize(count);
  for (auto& [name, value] : model.settings) {
    name = in.get<std::string>();
    value = in.get<std::string>();
  }
}

void write_statistics(const Model& model, ByteWriter& out) {
  out.put_count(model.statistics ? model.statistics->size() : 0);
  if (!model.statistics) return;
  for (const ColumnStatistics& column : *model.statistics) {
    out.put(column.feature);
    out.put(column.levels);
    out.put(column.values);
  }
}

void read_statistics(ByteReader& in, ModelParts& model) {
  Statistics statistics(in.get_count(12));
  for (ColumnStatistics& column : statistics) {
    column = {in.get<uint32_t>(), in.get<uint32_t>(), in.get_list<float>()};
  }
  if (statistics.empty()) return;
  model.statistics = std::make_shared<const Statistics>(std::move(statistics));
}

enum class SplitKind : uint8_t { number, levels, statistic };

// Only the fields that mean something for the node's kind are stored.
void write_node(const Tree& tree, const Node& node, ByteWriter& out) {
  out.put(node.left);
  out.put(node.value);
  out.put(node.cover);
  if (node.is_leaf()) return;
  out.put(node.gain);
  out.put(node.feature);
  out.put(node.missing_left);
  if (node.statistic == kNoStatistic) {
    out.put(node.set == kNoSet ? SplitKind::number : SplitKind::levels);
  } else {
    out.put(SplitKind::statistic);
    out.put(node.statistic);
  }
  if (node.set == kNoSet) return out.put(node.threshold);
  const uint32_t* set = &tree.sets[node.set];
  for (size_t word = 0; word < size_t{set[1]} + 2; ++word) out.put(set[word]);
}

void read_node(ByteReader& in, Tree& tree, Node& node) {
  node.left = in.get<uint32_t>();
  node.value = in.get<float>();
  node.cover = in.get<float>();
  if (node.is_leaf()) return;
  node.gain = in.get<float>();
  node.feature = in.get<uint32_t>();
  node.missing_left = in.get<bool>();
  const auto kind = in.get<SplitKind>();
  if (kind == SplitKind::statistic) node.statistic = in.get<uint8_t>();
  if (kind > SplitKind::levels && node.statistic == kNoStatistic) {
    refuse_model("a split is of an unknown kind");
  }
  if (kind != SplitKind::levels) {
    node.threshold = in.get<double>();
    return;
  }
  if (tree.sets.size() >= kNoSet) refuse_model("a tree's sets of levels are too large");
  node.set = static_cast<uint32_t>(tree.sets.size());
  tree.sets.push_back(in.get<uint32_t>());
  const std::vector<uint32_t> codes = in.get_list<uint32_t>();
  tree.sets.push_back(static_cast<uint32_t>(codes.size()));
  tree.sets.insert(tree.sets.end(), codes.begin(), codes.end());
}

void write_trees(const Model& model, ByteWriter& out) {
  out.put_count(model.tree_count());
  for (size_t index = 0; index < model.tree_count(); ++index) {
    const Tree tree = model.tree(index);
    out.put(model.tree_weight(index));
    out.put_count(tree.nodes.size());
    for (const Node& node : tree.nodes) write_node(tree, node, out);
    if (model.vector_leaves) out.put(tree.vectors);
    out.put(tree.term_begin);
    out.put_count(tree.terms.size());
    for (const LinearTerm& term : tree.terms) {
      out.put(term.feature);
      out.put(term.centre);
      out.put(term.slope);
      out.put(term.low);
      out.put(term.high);
    }
  }
}

void read_trees(ByteReader& in, ModelParts& model) {
  for (size_t left = in.get_count(32); left > 0; --left) {
    auto tree = std::make_shared<Tree>();
    model.tree_weights.push_back(in.get<double>());
    tree->nodes.resize(in.get_count(12));
    for (Node& node : tree->nodes) read_node(in, *tree, node);
    if (model.vector_leaves) tree->vectors = in.get_list<float>();
    tree->term_begin = in.get_list<uint32_t>();
    tree->terms.resize(in.get_count(20));
    for (LinearTerm& term : tree->terms) {
      term.feature = in.get<uint32_t>();
      term.centre = in.get<double>();
      term.slope = in.get<double>();
      if (in.version() < 2) continue;
      term.low = in.get<double>();
      term.high = in.get<double>();
    }
    model.trees.push_back(std::move(tree));
  }
}

template <class T>
void write_optional(const std::optional<T>& value, ByteWriter& out) {
  out.put(value.has_value());
  if (value) out.put(*value);
}

template <class T>
void read_optional(ByteReader& in, std::optional<T>& value) {
  if (in.get<bool>()) value = in.get<T>();
}

void write_history(const Model& model, ByteWriter& out) {
  write_optional(model.best_round, out);
  write_optional(model.best_score, out);
  out.put_count(model.history.size());
  for (const Series& series : model.history) {
    out.put(series.set);
    out.put(series.metric);
    out.put(series.first_round);
    out.put(series.values);
  }
  out.put_count(model.notes.size());
  for (const auto& [name, note] : model.notes) {
    out.put(name);
    out.put(note);
  }
}

void read_history(ByteReader& in, ModelParts& model) {
  read_optional(in, model.best_round);
  read_optional(in, model.best_score);
  model.history.resize(in.get_count(16));
  for (Series& series : model.history) {
    series.set = in.get<std::string>();
    series.metric = in.get<std::string>();
    series.first_round = in.get<uint32_t>();
    series.values = in.get_list<double>();
    // A series may lie wholly past the last tree, where early stopping has dropped rounds.
    if (series.first_round + series.values.size() >= INT32_MAX) {
      refuse_model("its history has too many rounds");
    }
  }
  for (size_t left = in.version() >= 2 ? in.get_count(8) : 0; left > 0; --left) {
    std::string name = in.get<std::string>();
    if (!model.notes.emplace(std::move(name), in.get<std::string>()).second) {
      refuse_model("a note is there twice");
    }
  }
}

void write_calibration(const Model& model, ByteWriter& out) {
  const Calibration& own = *model.calibration;
  out.put(own.margins);
  out.put(own.log_spreads);
  out.put(own.scores);
  out.put(own.lowest);
  out.put(own.highest);
  write_statistics(*own.spread, out);
  write_trees(*own.spread, out);
}

void read_calibration(ByteReader& in, ModelParts& model) {
  Calibration own{in.get_list<double>(), in.get_list<double>(), nullptr,
                  in.get_list<double>(), in.get<double>(),      in.get<double>()};
  ModelParts spread = spread_model_of(model.schema);
  read_statistics(in, spread);
  read_trees(in, spread);
  validate_structure(spread);
  own.spread = std::make_shared<const Model>(spread);
  model.calibration = std::make_shared<const Calibration>(std::move(own));
}

void write_baseline(const Model& model, ByteWriter& out) {
  out.put(model.baseline->times);
  out.put(model.baseline->hazards);
  out.put(model.baseline->margin);
}

void read_baseline(ByteReader& in, ModelParts& model) {
  model.baseline = std::make_shared<const BaselineHazard>(
      BaselineHazard{in.get_list<double>(), in.get_list<double>(), in.get<double>()});
}

void read_discrete_times(ByteReader& /*in*/, ModelParts& model) {
  if (!model.baseline) refuse_model("it has tied times, and no baseline hazard");
  auto baseline = std::make_shared<BaselineHazard>(*model.baseline);
  baseline->is_discrete = true;
  model.baseline = std::move(baseline);
}

}  // namespace

std::span<const Section> model_sections() {
  static constexpr std::array<Section, 13> kSections{{
      {"TASK", write_task, read_task},
      {"PARM", write_settings, read_settings},
      {"COLS", write_columns, read_columns},
      {"trts", write_traits, read_traits, has_traits},
      {"seen", write_seen, read_seen,
       [](const Model& model) { return model.schema->seen != SeenValues{}; }},
      {"held", write_container, read_container,
       [](const Model& model) { return model.schema->container != Container{}; }, true},
      {"both", [](const Model& /*model*/, ByteWriter& /*out*/) {},
       [](ByteReader& /*in*/, ModelParts& model) { model.needs_both_margins = true; },
       [](const Model& model) { return model.needs_both_margins; }},
      {"STAT", write_statistics, read_statistics},
      {"TREE", write_trees, read_trees},
      {"HIST", write_history, read_history},
      {"CONF", write_calibration, read_calibration,
       [](const Model& model) { return model.calibration != nullptr; }},
      {"HAZD", write_baseline, read_baseline,
       [](const Model& model) { return model.baseline != nullptr; }},
      {"TIED", [](const Model& /*model*/, ByteWriter& /*out*/) {}, read_discrete_times,
       [](const Model& model) { return model.baseline && model.baseline->is_discrete; }},
  }};
  return kSections;
}

}  // namespace leanboost
