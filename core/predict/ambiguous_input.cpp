#include "predict/ambiguous_input.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/float_rounding.hpp"
#include "table/levels.hpp"
#include "table/marker_codes.hpp"
#include "table/value.hpp"

namespace leanboost {
namespace {

// A threshold of the feature, unless some one of them could be a date in seconds.
std::optional<double> threshold_unlike_dates(const Model& model, uint32_t feature) {
  const auto origin = static_cast<double>(model.schema->features[feature].origin);
  std::optional<double> found;
  for (size_t index = 0; index < model.tree_count(); ++index) {
    const Tree tree = model.tree(index);
    for (const Node& node : tree.nodes) {
      if (node.is_leaf() || node.feature != feature || !(std::abs(node.threshold) < 1e30)) continue;
      found = origin + node.threshold;
      if (may_be_date_in_seconds(*found)) return {};
    }
  }
  return found;
}

void check_dates(const Model& model, const TableReader& table, const Batch& batch) {
  const auto* frame = std::get_if<Frame>(&batch);
  for (size_t channel = 0; frame != nullptr && channel < table.channels(); ++channel) {
    if (value_kind(frame->columns[table.column(channel)]) != ValueKind::moment) continue;
    const Feature& feature = model.schema->features[table.feature(channel)];
    if (feature.has_levels() || is_time(feature.time_kind)) continue;
    const auto threshold = threshold_unlike_dates(model, table.feature(channel));
    if (!threshold) continue;
    throw InvalidArgument(
        concat(column_name(table.table(), table.column(channel)),
               " holds dates, which are read in seconds since 1970, but the model "
               "learnt from numbers such as ",
               *threshold, ". Give those numbers"));
  }
}

// Visits the host's cells as the model reads them, but for those that a sparse batch leaves out.
void visit_values(const Job& job, const TableReader& table, const Batch& batch,
                  FunctionRef<void(size_t channel, double value)> visit) {
  const BatchReader reader(table, batch, job.budget);
  const Range channels{0, table.channels()};
  if (reader.sparse() != nullptr) {
    return reader.visit_entries({0, reader.rows()}, channels, [&](auto entries) {
      for (const SparseEntry& entry : entries) visit(entry.channel, entry.value);
    });
  }
  std::array<double, 256> values;
  for (size_t begin = 0; begin < reader.rows(); begin += values.size()) {
    const Range rows{begin, std::min(begin + values.size(), reader.rows())};
    for (size_t channel = channels.begin; channel < channels.end; ++channel) {
      reader.read(rows, {channel, channel + 1}, values.data(), 1, values.size());
      for (const double value : std::span(values).first(rows.size())) visit(channel, value);
    }
  }
}

// LightGBM rounds a matrix of integers to floats, and reads a frame of them exactly.
void check_integers(const Model& model, const TableReader& table, const Batch& batch) {
  const auto* matrix = std::get_if<Matrix>(&batch);
  if (matrix == nullptr || matrix->type < CellType::i32 || matrix->type > CellType::u64) return;
  if (!table.table().names.empty()) return;  // a frame of one type
  for (size_t index = 0; index < model.tree_count(); ++index) {
    const Tree tree = model.tree(index);
    for (const Node& node : tree.nodes) {
      const double size = std::abs(node.threshold);
      if (node.is_leaf() || node.set != kNoSet || size < kLeastSparseFloat || size > 0x1p64 ||
          survives_rounding(node.threshold)) {
        continue;
      }
      size_t channel = 0;
      while (table.feature(channel) != node.feature) ++channel;
      throw InvalidArgument(
          concat(column_name(table.table(), table.column(channel)), " is split near ",
                 std::round(node.threshold), ", where LightGBM would round a matrix of integers. ",
                 "Cast it to float32 for those answers, or to float64 for the exact values"));
    }
  }
}

// The greatest that any split of a feature names.
double greatest_code(const Model& model, uint32_t feature) {
  const std::vector<std::string>& labels = model.schema->features[feature].levels;
  double greatest = 0;
  for (size_t index = 0; index < model.tree_count(); ++index) {
    const Tree tree = model.tree(index);
    for (const Node& node : tree.nodes) {
      if (node.is_leaf() || node.feature != feature || node.set == kNoSet) continue;
      for (const uint32_t level :
           std::span(tree.sets).subspan(node.set + 2, tree.sets[node.set + 1]))
        greatest = std::max(greatest, parse_number(labels[level]).value_or(0));
    }
  }
  return greatest;
}

// A model of codes may have learnt a categorical's labels or its codes, unless it has greater ones.
void check_categoricals(const Model& model, const TableReader& table, const Batch& batch) {
  const auto* frame = std::get_if<Frame>(&batch);
  for (size_t channel = 0; frame != nullptr && channel < table.channels(); ++channel) {
    const Column& column = frame->columns[table.column(channel)];
    const uint32_t feature = table.feature(channel);
    if (!takes_codes(*model.schema, model.schema->features[feature]) || !is_coded(column) ||
        column.plain_text || !has_other_numbers(column) ||
        greatest_code(model, feature) >= static_cast<double>(dictionary_size(column))) {
      continue;
    }
    throw InvalidArgument(concat(column_name(table.table(), table.column(channel)),
                                 " is a categorical, and the imported model may have learnt its "
                                 "labels or its codes. Give the numbers that it learnt from, or "
                                 "the labels in 'levels' when importing it"));
  }
}

// Where zero is missing, so is what the other library takes for zero.
void check_near_zeros(const Job& job, const TableReader& table, const Batch& batch) {
  if (table.missing() != 0 || table.table().device) return;
  // XGBoost, whose models leave absent cells missing, only rounds to floats.
  const double zero = table.schema().absent_is_missing ? 0x1p-150 : 1e-35F;
  visit_values(job, table, batch, [&](size_t channel, double value) {
    if (value == 0 || !(std::abs(value) <= zero)) return;
    throw InvalidArgument(concat(column_name(table.table(), table.column(channel)), " has ", value,
                                 ", which the model's own library takes for zero, and so for a "
                                 "missing value. Set such values to 0"));
  });
}

}  // namespace

void check_unambiguous(const Job& job, const Model& model, const TableReader& table,
                       const Batch& batch) {
  if (!model.schema->is_imported) return check_dates(model, table, batch);
  if (model.schema->absent_is_missing) {
    const std::string clash = marker_among_codes(*model.schema, table.missing());
    if (!clash.empty()) throw InvalidArgument(concat("the model is XGBoost's, and ", clash));
  }
  check_integers(model, table, batch);
  check_categoricals(model, table, batch);
  check_near_zeros(job, table, batch);
}

}  // namespace leanboost
