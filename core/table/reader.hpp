// Reads any table as a schema's features, in doubles: NaN where missing, relative to the feature's
// origin, times in seconds, levels as their codes, and a new level as missing.
#pragma once
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "memory/budget.hpp"
#include "model/schema.hpp"
#include "table/cells.hpp"
#include "table/level_matcher.hpp"
#include "table/levels.hpp"
#include "table/sparse.hpp"

namespace leanboost {

constexpr const char* kDataOnGpu =
    "the data is on a GPU, but the device is the CPU: set device=\"auto\", or move the data";

// Each feature's column, or nothing when feature i is column i. Goes by name when both have names
// and `by_name` is set, and otherwise by position. Throws InvalidArgument for a name that is
// missing or duplicated, or a count that differs.
std::vector<uint32_t> match_columns(const Schema& schema, const Table& table, bool by_name);

// "column 'age'", or "column 3 (counting from 1)" in a table without names.
std::string column_name(const Table& table, size_t column);

// Whether it is an imported model's column whose only labels are its codes.
bool takes_codes(const Schema& schema, const Feature& feature);

bool may_be_date_in_seconds(double value);

struct ReadOptions {
  bool match_names = true;
  // The features to read, each once, in any order; channel i is features[i]. Unset: all of them.
  std::optional<std::span<const uint32_t>> features;
};

struct CellRules {
  std::vector<CellRule> rules;  // one per channel
  std::vector<NumberLevel> levels;
};

// A table's columns, matched to a schema. Immutable. Its arguments must outlive it.
class TableReader {
 public:
  TableReader(const Schema& schema, const Table& table, const ReadOptions& options = {});

  [[nodiscard]] const Schema& schema() const { return schema_; }
  [[nodiscard]] const Table& table() const { return table_; }
  // The value that reads as missing, as NaN does.
  [[nodiscard]] double missing() const { return table_.reading.missing.value_or(schema_.missing); }
  [[nodiscard]] size_t channels() const {
    return features_ ? features_->size() : schema_.features.size();
  }
  [[nodiscard]] uint32_t feature(size_t channel) const {
    return features_ ? (*features_)[channel] : static_cast<uint32_t>(channel);
  }
  [[nodiscard]] uint32_t column(size_t channel) const {
    return columns_.empty() ? feature(channel) : columns_[feature(channel)];
  }
  // What the number 0, and so a cell that a sparse matrix leaves out, reads as. For an ordered
  // feature it is the first level.
  [[nodiscard]] double absent(size_t channel) const;
  // Null where the feature has no levels.
  [[nodiscard]] const LevelMatcher* matcher(size_t channel) const {
    return matchers_.empty() ? nullptr : matchers_[channel].get();
  }
  // For MatrixCells.
  [[nodiscard]] CellRules cell_rules() const;

 private:
  friend class BatchReader;

  const Schema& schema_;
  const Table& table_;
  std::optional<std::span<const uint32_t>> features_;
  std::vector<uint32_t> columns_;
  // Per channel, null where it has no levels; empty if none has.
  std::vector<std::unique_ptr<const LevelMatcher>> matchers_;
  std::vector<uint32_t> dated_;  // the channels whose features were learnt from dates
  bool plain_ = true;            // no channel has levels or an origin
};

struct Range {
  size_t begin = 0;
  size_t end = 0;

  [[nodiscard]] size_t size() const { return end - begin; }
};

struct SparseEntry {
  size_t row;
  uint32_t channel;
  double value;
};

// A batch that is quickest to read by its stored cells.
struct SparseShape {
  bool by_row = false;
  size_t stored_cells = 0;
};

// One batch on the host; rows count from its start. Any number of threads may read at once.
// Throws InvalidArgument naming the column: for a value of the wrong kind, when it is read.
class BatchReader {
 public:
  // Checks the batch. Unsorted sparse indices take 4 bytes each, counted in `budget` if given.
  BatchReader(const TableReader& table, const Batch& batch,
              const std::shared_ptr<Budget>& budget = {});

  [[nodiscard]] size_t rows() const { return rows_; }
  [[nodiscard]] const Batch& batch() const { return batch_; }
  // Null unless it is a sparse matrix, or a frame of mostly sparse columns.
  [[nodiscard]] const SparseShape* sparse() const { return sparse_ ? &*sparse_ : nullptr; }

  // Writes out[(row - rows.begin) * row_step + (channel - channels.begin) * channel_step].
  void read(Range rows, Range channels, double* out, size_t row_step, size_t channel_step) const;
  // Writes out[i] for row first_row + picks[i]. Not for sparse matrices.
  void read_picked(size_t first_row, std::span<const uint32_t> picks, size_t channel,
                   double* out) const;

  // Sparse batches only: hands over, in runs, each stored cell of these rows and channels once.
  // Every other cell is TableReader::absent(channel). Beside the cells, a call costs one search per
  // row of a CSR matrix, which it gives row by row, or per channel of a CSC one, given channel by
  // channel.
  void visit_entries(Range rows, Range channels,
                     FunctionRef<void(std::span<const SparseEntry>)> visit) const;

 private:
  void check_kinds(const Matrix& matrix) const;
  void open_matrix(const SparseMatrix& matrix, const std::shared_ptr<Budget>& budget);
  void check_seconds(uint32_t channel) const;
  void check_codes(size_t channel) const;
  void open_frame(const Frame& frame);
  void read_levels(const Column& column, const CellRun& run, size_t channel, double* out,
                   size_t step) const;
  void read_labelled_numbers(const Column& column, const CellRun& run, size_t channel, double* out,
                             size_t step) const;
  void visit_frame(Range rows, Range channels, FunctionRef<void(const SparseEntry&)> add) const;
  void read_cells(const Column& column, const CellRun& run, size_t channel, double* out,
                  size_t step) const;
  void read_channel(const CellRun& run, size_t channel, double* out, size_t step) const;
  [[nodiscard]] double sparse_value(const SparseLines& lines, const SparseLines::Cell& cell,
                                    size_t channel) const;

  const TableReader& table_;
  const Batch& batch_;
  size_t rows_ = 0;
  std::vector<std::vector<float>> dictionaries_;  // per channel: each value's code, if worth it
  std::optional<SparseShape> sparse_;
  std::optional<SparseLines> lines_;
  std::vector<uint32_t> channel_of_column_;  // for CSR, unless each column is its own channel
};

// The rows of a batch.
size_t rows_of(const Batch& batch);

// These throw InvalidArgument for a wrong size, or a type that cannot be read.
void check_batch(const Batch& batch, size_t columns);
void check_column(const Table& table, size_t index, const Column& column, size_t rows);

// Table::for_each_batch with each batch's first row. Throws InvalidArgument unless the batches
// have the table's rows and columns. With `columns`, it is Table::for_each_batch_of.
void for_each_batch(const Table& table, FunctionRef<void(const Batch&, size_t)> visit,
                    std::optional<std::span<const uint32_t>> columns = {});

}  // namespace leanboost
