// A Dataset is made in two steps, so that the plan can choose where its bins go: survey() reads
// the table for its schema, cuts and layout; encode() bins it.
#pragma once
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "binning/bin_store.hpp"
#include "binning/quantiles.hpp"
#include "model/schema.hpp"
#include "params/params.hpp"
#include "table/table.hpp"
#include "table/targets.hpp"

namespace leanboost {

// A numeric feature's value bin is the number of its cuts that are at or below the value.
struct Cuts {
  std::vector<double> values;
  std::vector<uint64_t> begin;  // per feature, and one more
  std::vector<Grain> grains;    // per feature; empty where the cuts are made from others

  [[nodiscard]] std::span<const double> of(size_t feature) const {
    return {values.data() + begin[feature], values.data() + begin[feature + 1]};
  }
  friend bool operator==(const Cuts&, const Cuts&) = default;
};

struct Survey {
  std::shared_ptr<const Schema> schema;
  std::shared_ptr<const Cuts> cuts;
  BinLayout layout;
  Targets targets;
  uint32_t max_bin = 0;
  uint32_t max_categories = 0;
  Reading reading;              // the table's
  bool has_given_cuts = false;  // those of another set
  uint64_t fingerprint = 0;     // of the cells' values, however they were typed, stored or batched
  uint64_t present_cells = 0;   // of those, how many are not missing
  Reservation description;      // counts the schema, cuts and layout
  // Where a run has put target statistics in place of levels: the column of each feature past the
  // schema's own, ascending.
  std::vector<uint32_t> extra_columns;

  [[nodiscard]] uint32_t column_of(uint32_t feature) const {
    const size_t width = schema->features.size();
    return feature < width ? feature : extra_columns[feature - width];
  }
  [[nodiscard]] uint64_t host_bytes() const { return description.bytes() + targets.shape.bytes(); }
};

struct SurveyOptions {
  // Columns are matched to this schema, as in prediction, and keep its kinds, origins and codes.
  std::shared_ptr<const Schema> schema;
  // With these, an evaluation set: no cut and no level is added. Without, new levels are appended.
  std::shared_ptr<const Cuts> cuts;
  const Classes* classes = nullptr;
};

class Scanner;  // a back end's passes over raw cells (binning/scanner.hpp)

// Throws InvalidArgument for a table that is empty or past the limits.
void check_size(uint64_t rows, uint64_t columns);

// Uses max_bin, max_categories and missing. Its scratch shrinks to what the budget has left, which
// changes no result.
Survey survey(Job& job, Scanner& scanner, const RawData& data, const Params& params,
              const SurveyOptions& options = {});

// Bounds from above the survey of any dense numeric table of this shape: its layout, the size of
// its description, and its scratch with room to spare and with none.
struct SurveyBound {
  BinLayout layout;
  uint64_t description_bytes = 0;
  Bytes scratch;
  Bytes least_scratch;
};
SurveyBound bound_survey(uint64_t rows, uint64_t columns, const Params& params, int threads,
                         Space space);

// Exactly what encode() holds beside the store while it runs, given `room` for that. It is more
// than `room` only when nothing less will do. `space` is the job's.
Bytes encode_scratch(const BinLayout& layout, const Table* table, Placement placement, int threads,
                     Space space, Bytes room);

struct Dataset : Survey {
  BinStore bins;
  // The caller's table, not a copy, for when other cuts or raw values are needed. May be null.
  std::shared_ptr<const Table> table;

  [[nodiscard]] Bytes bytes() const {
    return Bytes{host_bytes(), 0} + BinStore::bytes(layout, bins.placement());
  }
};

using DatasetPtr = std::shared_ptr<const Dataset>;

DatasetPtr encode(Job& job, Scanner& scanner, Survey survey, std::shared_ptr<const Table> table,
                  Placement placement, Bytes room, bool keep_table = true);

// Throws InvalidArgument if the Dataset kept no table.
const Table& kept_table(const Dataset& dataset);

// The Dataset's table and targets, to survey again. The result refers to the Dataset. Throws
// InvalidArgument if it kept no table.
RawData raw_data_of(const DatasetPtr& dataset);

// Throws InvalidArgument if the Dataset kept no table, or the table has changed since.
void check_table_unchanged(Job& job, Scanner& scanner, const Dataset& dataset);

// Writes the values that the schema reads from `table` as [feature][row], in the job's space:
// NaN where missing, level codes for categories.
void read_values(Job& job, Scanner& scanner, const Table& table, const Schema& schema, double* out);

}  // namespace leanboost
