#include "table/classes.hpp"

#include <cmath>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include "base/limits.hpp"
#include "cluster/cluster.hpp"
#include "params/nearest.hpp"
#include "params/text.hpp"

namespace leanboost {
namespace {

LabelKind kind_of(const Column& column, std::optional<LabelKind> code_kind) {
  using enum CellType;
  if (holds_text(column)) return code_kind.value_or(LabelKind::text);
  if (holds_booleans(column)) return LabelKind::boolean;
  const bool real =
      column.type == f16 || column.type == f32 || column.type == f64 || column.type == decimal;
  return real ? LabelKind::real : LabelKind::integer;
}

// Booleans and the numbers 0 and 1 name the same classes.
std::string_view spelt_as(LabelKind wanted, LabelKind given, std::string_view label) {
  if (given == LabelKind::text) return label;
  const bool words =
      wanted == LabelKind::boolean || (wanted == LabelKind::text && given == LabelKind::boolean);
  if (label == "0" || label == "false") return words ? "false" : "0";
  if (label == "1" || label == "true") return words ? "true" : "1";
  return label;
}

// Calls store(row, code) with the result of code_of(row, label, cell) for each row. That is asked
// again for an equal cell only now and then, or if it gave nothing.
template <class CodeOf, class Store>
void for_each_class(const Argument& labels, const CodeOf& code_of, const Store& store) {
  struct Recent {
    double cell = kMissing;
    uint32_t code = 0;
  };
  std::array<Recent, 256> recents;
  LabelText room;
  labels.for_each_cell([&](size_t row, double cell) {
    Recent& recent = recents[(bits_as<uint64_t>(cell) >> 32) * 0x9E3779B97F4A7C15U >> 56];
    if (recent.cell == cell) return store(row, recent.code);
    const auto label = read_label(labels.column, row, kMissing, room);
    if (!label) labels.fail("is missing (NaN)", row);
    if (std::isinf(cell)) labels.fail("is infinite", row);
    const std::optional<uint32_t> code = code_of(row, *label, cell);
    if (code && std::abs(cell) < 0x1p53) recent = {cell, *code};
    store(row, code.value_or(0));
  });
}

// Each label's number or code.
using ClassCells = std::map<std::string, double, std::less<>>;

void note_class(const Argument& labels, std::string_view label, double cell, ClassCells& cells) {
  if (!cells.contains(label)) cells.emplace(label, cell);
  if (cells.size() <= kMaxOutputs) return;
  throw InvalidArgument(
      concat(labels.name, " has more than ", kMaxOutputs, " classes, which is the limit"));
}

// A worker with no rows has no say in the kind.
void merge_classes(const Argument& labels, LabelKind& kind, ClassCells& cells) {
  const uint64_t own_kind = labels.column.length == 0 ? 0 : static_cast<uint64_t>(kind);
  const auto shared_kind = static_cast<LabelKind>(largest_of(labels.job, own_kind));
  if (labels.column.length != 0 && kind != shared_kind) {
    throw InvalidArgument(concat("the workers differ in the type of ", labels.name));
  }
  kind = shared_kind;
  const ClassCells own = cells;
  const auto take = [&](bool /*own*/, uint64_t cell, std::string_view label) {
    note_class(labels, label, bits_as<double>(cell), cells);
    if (cells.find(label)->second == bits_as<double>(cell)) return;
    throw InvalidArgument(concat("the workers differ in the codes of ", labels.name));
  };
  Sharing sharing(labels.job, take);
  for (const auto& [label, cell] : own) sharing.put(bits_as<uint64_t>(cell), label);
  sharing.finish();
}

// The rows of positive weight that have each code.
std::vector<uint64_t> count_codes(const Job& job, const Targets& targets, uint32_t column) {
  const TargetView view = targets.view();
  std::vector<uint64_t> counts;
  for (uint64_t row = 0; row < view.rows; ++row) {
    const double label = view.label(row, column);
    if (view.weight(row) == 0) continue;
    if (label < 0 || label >= kMaxOutputs || label != std::trunc(label)) {
      throw InvalidArgument(concat("class_weight is for a classifier, but ", targets.label_name,
                                   " has the value ", label, " in row ", row + targets.first_row));
    }
    const auto code = static_cast<size_t>(label);
    counts.resize(std::max(counts.size(), code + 1));
    ++counts[code];
  }
  counts.resize(largest_of(job, std::max(counts.size(), targets.classes.labels.size())));
  reduce_cells<uint64_t>(job, counts);
  return counts;
}

// Unless classes are text, 1, 1.0 and true are one name.
std::string class_name(const Classes& classes, const std::string& name) {
  if (classes.kind == LabelKind::text) return name;
  if (const auto flag = text::read_flag(name)) return *flag ? "1" : "0";
  return name;
}

}  // namespace

bool are_classes(const Argument& labels, LabelIntent intent) {
  using enum LabelIntent;
  const Column& column = labels.column;
  if (any_worker(labels.job, holds_text(column) || (intent != numbers && holds_booleans(column)))) {
    return true;
  }
  if (intent != classes_if_whole) return intent == classes;
  bool fractions = false;
  labels.for_each_cell(
      [&](size_t, double cell) { fractions |= std::abs(cell - std::trunc(cell)) > 0; });
  return !any_worker(labels.job, fractions);
}

std::vector<std::vector<double>> class_factors(const Job& job, const Targets& targets,
                                               const ClassWeights& weights) {
  const Classes& classes = targets.classes;
  std::vector<std::vector<double>> factors(targets.shape.label_columns);
  if (!weights.balanced && weights.columns.size() != factors.size()) {
    throw InvalidArgument(concat("class_weight needs weights for each of the ", factors.size(),
                                 " columns of ", targets.label_name, ", and has ",
                                 weights.columns.size(), " sets"));
  }
  for (uint32_t column = 0; column < factors.size(); ++column) {
    const std::vector<uint64_t> counts = count_codes(job, targets, column);
    const uint64_t rows = std::accumulate(counts.begin(), counts.end(), uint64_t{0});
    const uint64_t present = counts.size() - std::ranges::count(counts, 0);
    std::map<std::string, double> named;
    for (size_t at = 0; !weights.balanced && at < weights.columns[column].size(); ++at) {
      const auto& [name, weight] = weights.columns[column][at];
      if (named.emplace(class_name(classes, name), weight).second) continue;
      throw InvalidArgument(concat("class_weight names ", quote(name), " twice"));
    }
    std::optional<std::string> unnamed;
    for (size_t code = 0; code < counts.size(); ++code) {
      const std::string label = classes.labels.empty() ? concat(code) : classes.labels[code];
      const auto own = named.extract(class_name(classes, label));
      if (!own && counts[code] > 0) unnamed = label;
      const auto even = static_cast<double>(std::max<uint64_t>(1, present * counts[code]));
      factors[column].push_back(weights.balanced ? static_cast<double>(rows) / even
                                : own            ? own.mapped()
                                                 : 1);
    }
    // A fold may lack a class that is named. With a class that is not, the name is likely a slip.
    if (named.empty() || !unnamed) continue;
    throw InvalidArgument(concat("class_weight names ", quote(named.begin()->first),
                                 ", which is no class, and leaves out the class ",
                                 quote(*unnamed)));
  }
  return factors;
}

Classes find_classes(const Argument& labels, std::optional<LabelKind> code_kind,
                     const float* weights) {
  Classes classes{.kind = kind_of(labels.column, code_kind)};
  ClassCells cells;
  const auto note = [&](size_t row, std::string_view label,
                        double cell) -> std::optional<uint32_t> {
    if (weights != nullptr && weights[row] == 0) return {};
    if (!holds_text(labels.column) && cell != std::trunc(cell)) {
      labels.fail(concat("has the value ", label), row,
                  ": the labels look continuous, and classes are needed");
    }
    label = spelt_as(classes.kind, classes.kind, label);
    note_class(labels, label, is_missing(cell) ? 0 : cell, cells);
    return 0;
  };
  for_each_class(labels, note, [](size_t, uint32_t) {});
  if (labels.job.cluster) merge_classes(labels, classes.kind, cells);

  std::vector<std::pair<double, std::string>> order;
  order.reserve(cells.size());
  for (const auto& [label, cell] : cells) order.emplace_back(cell, label);
  // Integers that share a double go by their digits.
  std::ranges::sort(order, [](const auto& a, const auto& b) {
    return a.first == b.first && a.first < 0 ? b < a : a < b;
  });
  for (auto& entry : order) classes.labels.push_back(std::move(entry.second));
  return classes;
}

void code_classes(const Argument& labels, std::optional<LabelKind> code_kind, const float* weights,
                  const Classes& classes, float* codes) {
  const LabelKind kind = kind_of(labels.column, code_kind);
  const LevelIndex index(classes.labels);
  const auto find = [&](size_t row, std::string_view label, double /*cell*/) {
    const auto code = index.find(spelt_as(classes.kind, kind, label));
    if (!code && (weights == nullptr || weights[row] > 0)) {
      labels.fail(concat("has the label '", label, "'"), row,
                  ", which is not a class of the training data");
    }
    return code;
  };
  for_each_class(labels, find,
                 [&](size_t row, uint32_t code) { codes[row] = static_cast<float>(code); });
}

}  // namespace leanboost
