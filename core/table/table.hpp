// The caller's data, described where it lies. Nothing here owns or copies cells.
#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/function_ref.hpp"
#include "model/schema.hpp"
#include "params/params.hpp"

namespace leanboost {

enum class CellType : uint8_t {
  boolean,  // one byte
  bit,      // Arrow's booleans, from Column::bit_offset
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  f16,
  f32,
  f64,
  r_integer,  // int32 whose least value is missing
  r_logical,  // likewise, and boolean
  i64_or_na,  // int64 whose least value is missing: NumPy's times, R's integer64
  text,       // row i is Column::texts->at(Column::first_row + i)
  decimal,    // a 128-bit integer over 10 to the Column::decimal_scale
};

// UTF-8 strings by index. Read from several threads at once.
class Texts {
 public:
  virtual ~Texts() = default;
  [[nodiscard]] virtual size_t size() const = 0;
  // Nothing for a missing string.
  [[nodiscard]] virtual std::optional<std::string_view> at(size_t index) const = 0;
};

std::shared_ptr<const Texts> make_texts(std::vector<std::optional<std::string>> strings);

// Periods that are not just a number of ticks.
enum class PeriodUnit : uint8_t { none, business_day, week, month, quarter, year };

// The rows that a sparse column stores, ascending, and the value of all others.
struct StoredRows {
  const int32_t* rows = nullptr;
  size_t count = 0;
  double fill = 0;
};

struct IntervalEnds;
class ColumnPieces;  // table/pieces.hpp

struct Column {
  CellType type = CellType::f64;
  const void* data = nullptr;  // need not be aligned
  size_t length = 0;
  ptrdiff_t stride = 0;  // in bytes; may be zero or negative
  // With an integer type, the cells are codes: code c means texts->at(c - first_code), and one
  // outside the texts is missing.
  std::shared_ptr<const Texts> texts;
  int first_code = 0;
  const uint8_t* validity = nullptr;  // Arrow's bitmap, from bit_offset; null: all valid
  size_t bit_offset = 0;
  const uint8_t* mask = nullptr;  // a byte per row, non-zero where missing
  // Dates, times and durations become seconds: cell * seconds_per_tick / ticks_per_second.
  int64_t seconds_per_tick = 1;
  int64_t ticks_per_second = 1;
  int decimal_scale = 0;
  // Set to the name of a type that cannot be read: reading the column is then an error.
  const char* unsupported = nullptr;

  // What the numbers stand for, if not for themselves. Integers that are text are their digits.
  ValueKind kind = ValueKind::unknown;
  bool zoned = false;  // moments that are shown in a zone other than UTC
  PeriodUnit period = PeriodUnit::none;
  uint8_t period_shift = 0;  // the months that a year ends before December, or days after Sunday
  bool from_arrow_periods = false;  // see Schema::periods_are_ordinals
  bool ordered = false;             // codes whose dictionary is in ascending order
  bool plain_text = false;          // codes that are only how a file stores its text
  // In place of `texts`, a dictionary of any other type.
  std::shared_ptr<const Column> values;
  // With either of these, as with text, row i is their row first_row + i.
  std::shared_ptr<const IntervalEnds> ends;  // in place of `data`
  std::shared_ptr<const StoredRows> sparse;  // `data` has just the stored rows
  size_t first_row = 0;
  // If set, the rest gives only the type. Frames from make_frame_table and targets may have these.
  std::shared_ptr<const ColumnPieces> pieces;
};

struct IntervalEnds {
  Column left;
  Column right;
  bool closed_left = false;
  bool closed_right = true;
};

struct Frame {
  size_t rows = 0;
  std::vector<Column> columns;
};

// Where a matrix lies, when that is a GPU.
struct DevicePlace {
  int ordinal = -1;  // -1: ask CUDA
  // The producer's stream, numbered as __cuda_array_interface__ does; 0: no need to wait.
  uintptr_t stream = 0;
};

struct Matrix {
  CellType type = CellType::f64;
  const void* data = nullptr;
  size_t rows = 0;
  size_t columns = 0;
  ptrdiff_t row_stride = 0;  // in bytes
  ptrdiff_t column_stride = 0;
  std::optional<DevicePlace> device;

  [[nodiscard]] Column column(size_t index) const;
};

// Absent cells are zero. Indices are checked; they may be unsorted, and repeated ones add up.
struct SparseMatrix {
  bool by_row = true;  // CSR, or else CSC
  size_t rows = 0;
  size_t columns = 0;
  Column offsets;  // i32 or i64, contiguous
  Column indices;  // likewise
  Column values;
};

using Batch = std::variant<Matrix, Frame, SparseMatrix>;

// How the caller says that a table's cells are to be read. What is unset follows the schema.
struct Reading {
  std::optional<double> missing;
  std::optional<bool> absent_is_missing;

  // Takes what is given in `params`.
  void state(const Params& params) {
    if (params.is_given(&Params::missing)) missing = params.missing;
    if (params.is_given(&Params::absent_is_missing)) absent_is_missing = params.absent_is_missing;
  }
};

// Rows that can be read more than once, in batches.
class Table {
 public:
  virtual ~Table() = default;
  // Called on the thread that called the library. A batch is valid while `visit` runs.
  virtual void for_each_batch(FunctionRef<void(const Batch&)> visit) const = 0;
  // Likewise, but of the columns that are not listed, a frame need give only the types.
  virtual void for_each_batch_of(std::span<const uint32_t> /*columns*/,
                                 FunctionRef<void(const Batch&)> visit) const {
    for_each_batch(visit);
  }
  // What a pass holds of rows that it has to fetch or convert.
  [[nodiscard]] virtual uint64_t read_ahead_bytes() const { return 0; }
  // The most that a reader holds to put one batch's sparse indices in order.
  [[nodiscard]] virtual uint64_t sorting_bytes() const { return 0; }

  size_t rows = 0;
  size_t columns = 0;
  std::vector<std::string> names;  // empty, or one per column
  std::vector<bool> categorical;   // empty, or which numeric columns hold levels
  std::vector<bool> numeric;       // empty, or which columns are said to be split in their order
  std::optional<DevicePlace> device;
  Reading reading;
  // As in XGBoost: ordered categories are split by sets, and a plain number may be a level's code.
  bool categories_are_codes = false;
  // Sparse rows from a file that does not say its width: a schema's further columns are absent.
  bool is_open_ended = false;
};

// A table of batches that are all in memory. `owner` keeps their cells alive.
std::shared_ptr<Table> make_table(std::vector<Batch> batches, std::vector<std::string> names = {},
                                  std::shared_ptr<const void> owner = {});

// Copies a small array, such as labels, from a GPU. Defined with the runtime.
std::shared_ptr<Table> copy_to_host(const Matrix& matrix);

// Adjacent rows of a collection that is spread over several workers.
struct Partition {
  uint32_t place = 0;  // among all workers' partitions, in the collection's own order
  uint64_t rows = 0;
};

// What one column of labels is meant as. Text and codes are classes under each of these.
enum class LabelIntent : uint8_t {
  infer,             // booleans are classes too
  numbers,           // booleans are 0 and 1
  classes,           // numbers are classes too, and a fraction is an error
  classes_if_whole,  // likewise, but a fraction makes them all numbers, such as probabilities
};

// The names of their columns, where they have any.
struct MarginNames {
  std::vector<std::string> base_margin;
  std::vector<std::string> offset;
};

// What goes with each row. Read once, while the Dataset is made.
struct TargetInput {
  // One column; or one per target or label; or, for survival:aft, the lower and upper bounds.
  std::vector<Column> labels;
  LabelIntent intent = LabelIntent::infer;  // classes are sorted, but codes keep their texts' order
  bool bounds = false;                      // the labels are bounds, so infinite ones are allowed
  bool signed_times = false;           // the labels are survival times, negative where censored
  std::optional<Column> weights;       // per row or, with groups, per group
  std::vector<Column> base_margin;     // none, or one per output
  std::optional<Column> query_ids;     // a group's rows must be adjacent
  std::optional<Column> group_sizes;   // instead of query_ids
  std::optional<LabelKind> code_kind;  // what the texts of coded labels spell, if not text
  // For messages: what the caller's language names these, and its first row's number.
  std::string label_name = "y";
  std::string weight_name = "sample_weight";
  int first_row = 0;
  std::vector<Partition> partitions;  // on a cluster, those that this worker's rows make up
  // Added to the intercept, or to the base margin if there is one. None, or one per output.
  std::vector<Column> offset;
  std::optional<Column> holdout_groups;  // rows of equal value stay on one side of a hold-out
  bool groups_are_keys = false;          // holdout_groups is already Targets::holdout_keys
  bool sorts_stored_codes = false;  // of a streamed table, whatever the order of their dictionary
  ClassWeights class_weight;
  MarginNames margin_names;
};

struct RawData {
  std::shared_ptr<const Table> table;
  TargetInput targets;
};

}  // namespace leanboost
