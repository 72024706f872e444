#include "table/table.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "table/reader.hpp"

namespace leanboost {
namespace {

class OwnedTexts final : public Texts {
 public:
  explicit OwnedTexts(std::vector<std::optional<std::string>> strings)
      : strings_(std::move(strings)) {}
  [[nodiscard]] size_t size() const override { return strings_.size(); }
  [[nodiscard]] std::optional<std::string_view> at(size_t index) const override {
    return strings_[index];
  }

 private:
  std::vector<std::optional<std::string>> strings_;
};

class TableInMemory final : public Table {
 public:
  TableInMemory(std::vector<Batch> batches, std::shared_ptr<const void> owner)
      : owner_(std::move(owner)), batches_(std::move(batches)) {}

  void for_each_batch(FunctionRef<void(const Batch&)> visit) const override {
    for (const Batch& batch : batches_) visit(batch);
  }

  [[nodiscard]] uint64_t sorting_bytes() const override {
    uint64_t most = 0;
    for (const Batch& batch : batches_) {
      if (const auto* matrix = std::get_if<SparseMatrix>(&batch)) {
        most = std::max(most, SparseLines::sorting_bytes(*matrix));
      }
    }
    return most;
  }

 private:
  std::shared_ptr<const void> owner_;
  std::vector<Batch> batches_;
};

size_t columns_of(const Batch& batch) {
  if (const auto* matrix = std::get_if<Matrix>(&batch)) return matrix->columns;
  if (const auto* frame = std::get_if<Frame>(&batch)) return frame->columns.size();
  return std::get<SparseMatrix>(batch).columns;
}

}  // namespace

std::shared_ptr<const Texts> make_texts(std::vector<std::optional<std::string>> strings) {
  return std::make_shared<OwnedTexts>(std::move(strings));
}

Column Matrix::column(size_t index) const {
  return {.type = type,
          .data = static_cast<const char*>(data) + static_cast<ptrdiff_t>(index) * column_stride,
          .length = rows,
          .stride = row_stride};
}

size_t rows_of(const Batch& batch) {
  return std::visit([](const auto& cells) { return cells.rows; }, batch);
}

void check_batch(const Batch& batch, size_t columns) {
  if (columns_of(batch) != columns) {
    throw InvalidArgument(concat("a batch of the data has ", columns_of(batch),
                                 " columns, where the data has ", columns));
  }
  const auto* matrix = std::get_if<Matrix>(&batch);
  if (matrix != nullptr && (cell_bytes(matrix->type) == 0 || matrix->type == CellType::decimal)) {
    throw InvalidArgument("a matrix must hold numbers");
  }
}

void check_column(const Table& table, size_t index, const Column& column, size_t rows) {
  if (column.unsupported != nullptr) {
    throw InvalidArgument(concat(column_name(table, index),
                                 " has a type that cannot be a feature: ", column.unsupported));
  }
  size_t length = column.length;
  if (column.type == CellType::text && !column.pieces) {
    const size_t texts = column.texts ? column.texts->size() : 0;
    length = std::min(length, texts - std::min(texts, column.first_row));
  }
  if (length != rows) {
    throw InvalidArgument(
        concat(column_name(table, index), " has ", length, " rows, but the data has ", rows));
  }
}

void for_each_batch(const Table& table, FunctionRef<void(const Batch&, size_t)> visit,
                    std::optional<std::span<const uint32_t>> columns) {
  size_t first_row = 0;
  const auto check = [&](const Batch& batch) {
    check_batch(batch, table.columns);
    if (rows_of(batch) > table.rows - first_row) {
      throw InvalidArgument(concat("the data's batches hold more than its ", table.rows, " rows"));
    }
    visit(batch, first_row);
    first_row += rows_of(batch);
  };
  columns ? table.for_each_batch_of(*columns, check) : table.for_each_batch(check);
  if (first_row != table.rows) {
    throw InvalidArgument(
        concat("the data's batches hold ", first_row, " rows, not its ", table.rows));
  }
}

std::shared_ptr<Table> make_table(std::vector<Batch> batches, std::vector<std::string> names,
                                  std::shared_ptr<const void> owner) {
  const size_t columns = batches.empty() ? names.size() : columns_of(batches[0]);
  size_t rows = 0;
  std::optional<DevicePlace> device;
  for (const Batch& batch : batches) {
    check_batch(batch, columns);
    rows += rows_of(batch);
    const auto* matrix = std::get_if<Matrix>(&batch);
    const auto place = matrix != nullptr ? matrix->device : std::nullopt;
    if (&batch == batches.data()) device = place;
    if (place.has_value() != device.has_value()) {
      throw InvalidArgument("the data's batches must be all on the host or all on a GPU");
    }
  }
  auto table = std::make_shared<TableInMemory>(std::move(batches), std::move(owner));
  table->rows = rows;
  table->columns = columns;
  table->names = std::move(names);
  table->device = device;
  return table;
}

}  // namespace leanboost
