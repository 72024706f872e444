#include "table/classes.hpp"

#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "base/limits.hpp"
#include "cluster/cluster.hpp"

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

}  // namespace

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
