#include "table/reader.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.hpp"

namespace leanboost {
namespace {

constexpr uint32_t kNoSlot = UINT32_MAX;
// For this many rows, searching the levels in turn costs less than indexing them.
constexpr size_t kFewRows = 8;

bool is_categorical(const Feature& feature) { return feature.kind == FeatureKind::categorical; }

}  // namespace

std::string column_name(const Table& table, size_t column) {
  if (table.names.empty()) return concat("column ", column + 1, " (counting from 1)");
  return concat("column '", table.names[column], "'");
}

std::vector<uint32_t> match_columns(const Schema& schema, const Table& table, bool by_name) {
  const Features& features = schema.features;
  if (!table.names.empty() && table.names.size() != table.columns) {
    throw InvalidArgument(
        concat("the data has ", table.columns, " columns but ", table.names.size(), " names"));
  }
  if (!by_name || !schema.named || table.names.empty()) {
    if (table.columns == features.size()) return {};
    throw InvalidArgument(
        concat("the data has ", table.columns, " columns, but ", features.size(), " are expected"));
  }
  if (std::ranges::equal(features, table.names, {}, &Feature::name)) return {};

  const LevelIndex index(table.names);
  std::vector<bool> repeated(table.columns);
  for (uint32_t column = 0; column < table.columns; ++column) {
    const uint32_t first = index.find(table.names[column]).value_or(column);
    if (first != column) repeated[first] = true;
  }
  std::vector<uint32_t> columns;
  columns.reserve(features.size());
  for (const Feature& feature : features) {
    const auto column = index.find(feature.name);
    if (!column)
      throw InvalidArgument(concat("column '", feature.name, "' is missing from the data"));
    if (repeated[*column]) {
      throw InvalidArgument(concat("column '", feature.name, "' is duplicated in the data"));
    }
    columns.push_back(*column);
  }
  return columns;
}

TableReader::TableReader(const Schema& schema, const Table& table, const ReadOptions& options)
    : schema_(schema),
      table_(table),
      features_(options.features),
      columns_(match_columns(schema, table, options.match_names)) {
  for (size_t slot = 0; slot < slots(); ++slot) {
    const Feature& read = schema.features[feature(slot)];
    if (read.origin == 0 && !is_categorical(read)) continue;
    plain_ = false;
    if (!is_categorical(read) || table.rows <= kFewRows) continue;
    indexes_.resize(slots());
    indexes_[slot] = LevelIndex(read.levels);
  }
}

double TableReader::level_code(size_t slot, std::string_view label) const {
  if (!indexes_.empty()) {
    const auto code = indexes_[slot].find(label);
    return code ? *code : kMissing;
  }
  const std::vector<std::string>& levels = schema_.features[feature(slot)].levels;
  const auto level = std::ranges::find(levels, label);
  return level == levels.end() ? kMissing : static_cast<double>(level - levels.begin());
}

double TableReader::absent(size_t slot) const {
  if (schema_.missing == 0 || schema_.absent_is_missing) return kMissing;
  if (plain_) return 0;
  const Feature& read = schema_.features[feature(slot)];
  return is_categorical(read) ? level_code(slot, "0") : minus_origin(0.0, read.origin);
}

CellRules TableReader::cell_rules() const {
  CellRules all;
  all.rules.reserve(slots());
  for (size_t slot = 0; slot < slots(); ++slot) {
    const Feature& read = schema_.features[feature(slot)];
    const auto first = static_cast<uint32_t>(all.levels.size());
    for (uint32_t code = 0; code < read.levels.size(); ++code) {
      if (const auto number = parse_number_label(read.levels[code])) {
        all.levels.push_back({number->value, number->low_bits, code});
      }
    }
    std::sort(all.levels.begin() + first, all.levels.end());
    all.rules.push_back({read.origin, column(slot), first, static_cast<uint32_t>(all.levels.size()),
                         is_categorical(read)});
  }
  return all;
}

BatchReader::BatchReader(const TableReader& table, const Batch& batch,
                         const std::shared_ptr<Budget>& budget)
    : table_(table), batch_(batch), rows_(rows_of(batch)) {
  check_batch(batch, table.table_.columns);
  if (const auto* matrix = std::get_if<Matrix>(&batch)) {
    if (matrix->device) throw InvalidArgument("the data is on a GPU, but the device is the CPU");
  } else if (const SparseMatrix* matrix = sparse()) {
    lines_.emplace(*matrix, budget);
    if (!matrix->by_row || (!table.features_ && table.columns_.empty())) return;
    slot_of_column_.assign(matrix->columns, kNoSlot);
    for (uint32_t slot = 0; slot < table.slots(); ++slot)
      slot_of_column_[table.column(slot)] = slot;
  } else {
    for (size_t slot = 0; slot < table.slots(); ++slot) {
      const Column& column = std::get<Frame>(batch).columns[table.column(slot)];
      check_column(table.table_, table.column(slot), column, rows_);
      if (!column.texts || column.type == CellType::text) continue;
      const Feature& feature = table.schema_.features[table.feature(slot)];
      const size_t size = column.texts->size();
      if (!is_categorical(feature) || size > std::min(rows_, 2 * feature.levels.size())) continue;
      dictionaries_.resize(table.slots());
      dictionaries_[slot].reserve(size);
      for (size_t index = 0; index < size; ++index) {
        const auto label = column.texts->at(index);
        const double code = label ? table.level_code(slot, *label) : kMissing;
        dictionaries_[slot].push_back(static_cast<float>(code));
      }
    }
  }
}

void BatchReader::read_cells(const Column& column, const CellRun& run, size_t slot, double* out,
                             size_t step) const {
  const double missing = table_.schema_.missing;
  const Feature& feature = table_.schema_.features[table_.feature(slot)];
  if (!is_categorical(feature) && !holds_text(column)) {
    return read_numbers(column, run, feature.origin, missing, out, step);
  }
  if (!dictionaries_.empty() && !dictionaries_[slot].empty()) {
    const std::vector<float>& codes = dictionaries_[slot];
    read_numbers(column, run, 0, kMissing, out, step);
    for (size_t i = 0; i < run.count; ++i) {
      const double index = out[i * step] - column.first_code;
      const bool known = index >= 0 && index < static_cast<double>(codes.size());
      out[i * step] = known ? codes[static_cast<size_t>(index)] : kMissing;
    }
    return;
  }
  LabelText room;
  for (size_t i = 0; i < run.count; ++i) {
    const auto label = read_label(column, run.row(i), missing, room);
    if (label && !is_categorical(feature)) {
      throw InvalidArgument(concat(column_name(table_.table_, table_.column(slot)),
                                   " holds text or categories, but the feature is numeric"));
    }
    out[i * step] = label ? table_.level_code(slot, *label) : kMissing;
  }
}

void BatchReader::read(Range rows, Range slots, double* out, size_t row_step,
                       size_t slot_step) const {
  if (rows.size() == 0) return;
  if (lines_) {
    for (size_t i = 0; i < slots.size(); ++i) {
      const double absent = table_.absent(slots.begin + i);
      for (size_t row = 0; row < rows.size(); ++row) out[row * row_step + i * slot_step] = absent;
    }
    visit_entries(rows, slots, [&](std::span<const SparseEntry> entries) {
      for (const auto& [row, slot, value] : entries) {
        out[(row - rows.begin) * row_step + (slot - slots.begin) * slot_step] = value;
      }
    });
    return;
  }
  const auto* matrix = std::get_if<Matrix>(&batch_);
  if (matrix != nullptr && table_.plain_ && table_.columns_.empty() && slot_step == 1 &&
      rows.size() < slots.size()) {
    // Few rows: read each as if it were a column.
    Column line{.type = matrix->type, .stride = matrix->column_stride};
    const CellRun run = table_.features_
                            ? CellRun{0, slots.size(), table_.features_->data() + slots.begin}
                            : CellRun{slots.begin, slots.size()};
    for (size_t row = rows.begin; row < rows.end; ++row, out += row_step) {
      line.data =
          static_cast<const char*>(matrix->data) + static_cast<ptrdiff_t>(row) * matrix->row_stride;
      read_numbers(line, run, 0, table_.schema_.missing, out);
    }
    return;
  }
  for (size_t slot = slots.begin; slot < slots.end; ++slot, out += slot_step) {
    read_slot({rows.begin, rows.size()}, slot, out, row_step);
  }
}

void BatchReader::read_picked(size_t first_row, std::span<const uint32_t> picks, size_t slot,
                              double* out) const {
  read_slot({first_row, picks.size(), picks.data()}, slot, out, 1);
}

void BatchReader::read_slot(const CellRun& run, size_t slot, double* out, size_t step) const {
  if (const auto* matrix = std::get_if<Matrix>(&batch_)) {
    read_cells(matrix->column(table_.column(slot)), run, slot, out, step);
  } else {
    read_cells(std::get<Frame>(batch_).columns[table_.column(slot)], run, slot, out, step);
  }
}

double BatchReader::sparse_value(const SparseLines& lines, const SparseLines::Cell& cell,
                                 size_t slot) const {
  const Column& values = std::get<SparseMatrix>(batch_).values;
  double value = 0;
  if (cell.end == cell.begin + 1) {
    const size_t at = lines.position(cell.line_begin, cell.begin);
    if (table_.plain_) {
      const char* stored =
          static_cast<const char*>(values.data) + static_cast<ptrdiff_t>(at) * values.stride;
      return decode_cell(values.type, stored, 0, table_.schema_.missing);
    }
    read_cells(values, {at, 1}, slot, &value, 1);
  } else {
    const double sum = lines.sum(cell);
    read_cells({.data = &sum}, {0, 1}, slot, &value, 1);
  }
  return value;
}

void BatchReader::visit_entries(Range rows, Range slots,
                                FunctionRef<void(std::span<const SparseEntry>)> visit) const {
  if (!lines_) throw Error("internal: a dense batch has no entries");
  const SparseLines& lines = *lines_;
  std::array<SparseEntry, 128> run;
  size_t filled = 0;
  const auto add = [&](size_t row, size_t slot, const SparseLines::Cell& cell) {
    run[filled++] = {row, static_cast<uint32_t>(slot), sparse_value(lines, cell, slot)};
    if (filled == run.size()) visit({run.data(), std::exchange(filled, 0)});
  };
  if (!sparse()->by_row) {
    for (size_t slot = slots.begin; slot < slots.end; ++slot) {
      lines.visit(table_.column(slot), rows.begin, rows.end,
                  [&](const SparseLines::Cell& cell) { add(cell.index, slot, cell); });
    }
  } else {
    Range columns = slots;
    if (!slot_of_column_.empty()) {
      columns = {0, slot_of_column_.size()};
      // Narrowing the search pays only when the slots are no more than the rows.
      if (slots.size() <= rows.size()) {
        std::swap(columns.begin, columns.end);
        for (size_t slot = slots.begin; slot < slots.end; ++slot) {
          columns.begin = std::min<size_t>(columns.begin, table_.column(slot));
          columns.end = std::max<size_t>(columns.end, table_.column(slot) + 1);
        }
      }
    }
    for (size_t row = rows.begin; row < rows.end; ++row) {
      lines.visit(row, columns.begin, columns.end, [&](const SparseLines::Cell& cell) {
        const size_t slot = slot_of_column_.empty() ? cell.index : slot_of_column_[cell.index];
        if (slot >= slots.begin && slot < slots.end) add(row, slot, cell);
      });
    }
  }
  if (filled != 0) visit({run.data(), filled});
}

}  // namespace leanboost
