#include "binning/schema_finder.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/limits.hpp"
#include "binning/heaviest_levels.hpp"
#include "cluster/cluster.hpp"
#include "memory/buffer.hpp"
#include "table/stream.hpp"

namespace leanboost {
namespace {

constexpr size_t kBlockRows = 1024;
constexpr size_t kChunkRows = size_t{1} << 18;

uint64_t name_bytes(const std::string& name) {
  return name.size() < sizeof(std::string) / 2 ? 0 : name.size() + 1;
}

bool holds_long_integers(const Column& column) {
  return column.seconds_per_tick == 1 && column.ticks_per_second == 1 &&
         (column.type == CellType::i64 || column.type == CellType::u64 ||
          column.type == CellType::i64_or_na);
}

void start_afresh(FoundSchema& found, const Table& table, double missing) {
  if (!table.categorical.empty() && table.categorical.size() != table.columns) {
    throw InvalidArgument(concat("the data has ", table.columns, " columns, but ",
                                 table.categorical.size(), " feature types are given"));
  }
  uint64_t bytes = table.columns * sizeof(Feature);
  for (const std::string& name : table.names) bytes += name_bytes(name);
  found.reservation.resize(bytes);
  Schema& schema = found.schema;
  schema = {std::vector<Feature>(table.columns), !table.names.empty(), missing};
  match_columns(schema, table, false);  // checks the number of names
  const LevelIndex names(table.names);
  for (uint32_t column = 0; column < table.columns; ++column) {
    Feature& feature = schema.features[column];
    if (!table.categorical.empty() && table.categorical[column]) {
      feature.kind = FeatureKind::categorical;
    }
    if (!schema.named) continue;
    feature.name = table.names[column];
    if (names.find(feature.name) != column) {
      throw InvalidArgument(concat(column_name(table, column), " is duplicated in the data"));
    }
  }
}

void start_from(FoundSchema& found, const Schema& start) {
  uint64_t bytes = start.features.size() * sizeof(Feature);
  for (const Feature& feature : start.features) {
    bytes += name_bytes(feature.name);
    for (const std::string& level : feature.levels) bytes += level_bytes(level);
  }
  found.reservation.resize(bytes);
  found.schema = start;
}

// Returns whether a feature turned out to be categorical.
bool note_types(FoundSchema& found, const Batch& batch) {
  const auto* frame = std::get_if<Frame>(&batch);
  if (frame == nullptr) {
    const auto* matrix = std::get_if<Matrix>(&batch);
    const CellType type =
        matrix != nullptr ? matrix->type : std::get<SparseMatrix>(batch).values.type;
    if (holds_long_integers({.type = type}))
      found.long_integers.assign(found.long_integers.size(), true);
    return false;
  }
  bool changed = false;
  for (size_t index = 0; index < frame->columns.size(); ++index) {
    FeatureKind& kind = found.schema.features[index].kind;
    if (holds_text(frame->columns[index])) {
      changed |= std::exchange(kind, FeatureKind::categorical) == FeatureKind::numeric;
    } else if (holds_long_integers(frame->columns[index])) {
      found.long_integers[index] = true;
    }
  }
  return changed;
}

// A column is categorical, or holds long integers, if it does so on any worker.
void agree_on_types(Job& job, const Table& table, FoundSchema& found) {
  uint64_t columns = hash_of(table.columns);
  for (const std::string& name : table.names) columns = hash_of(columns, hash_label(name));
  require_same(job, columns, "the number or names of their columns");
  for_each_batch(table,
                 [&](const Batch& batch, size_t /*first_row*/) { note_types(found, batch); });
  Features& features = found.schema.features;
  std::vector<uint8_t> flags(features.size());
  for (size_t index = 0; index < flags.size(); ++index) {
    flags[index] = (features[index].kind == FeatureKind::categorical ? 1 : 0) |
                   (found.long_integers[index] ? 2 : 0);
  }
  merge_items(job, std::span(flags), [](uint8_t& own, uint8_t other) { own |= other; });
  for (size_t index = 0; index < flags.size(); ++index) {
    if ((flags[index] & 1) != 0) features[index].kind = FeatureKind::categorical;
    found.long_integers[index] = (flags[index] & 2) != 0;
  }
}

// The weight of each label of each categorical feature.
class LevelTally {
 public:
  LevelTally(Job& job, Scanner& scanner, const Table& table, Schema& schema,
             const RowWeights& weights, uint64_t most)
      : job_(job), scanner_(scanner), table_(table), weights_(weights), missing_(schema.missing) {
    const std::vector<uint32_t> matched = match_columns(schema, table, true);
    std::vector<std::vector<std::string>*> levels;
    for (uint32_t feature = 0; feature < schema.features.size(); ++feature) {
      if (schema.features[feature].kind != FeatureKind::categorical) continue;
      features_.push_back(feature);
      columns_.push_back(matched.empty() ? feature : matched[feature]);
      levels.push_back(&schema.features[feature].levels);
    }
    heaviest_.emplace(job, std::move(levels), most);
  }

  void add(const Batch& batch, size_t first_row) {
    if (features_.empty()) return;
    if (const auto* frame = std::get_if<Frame>(&batch)) {
      for (const uint32_t column : columns_) {
        check_column(table_, column, frame->columns[column], frame->rows);
      }
      in_chunks(frame->rows, [&](size_t slot, Range rows) {
        count(slot, frame->columns[columns_[slot]], rows, first_row);
      });
    } else if (const auto* matrix = std::get_if<Matrix>(&batch)) {
      if (matrix->device) return add_from_device(*matrix, first_row);
      in_chunks(matrix->rows, [&](size_t slot, Range rows) {
        count(slot, matrix->column(columns_[slot]), rows, first_row);
      });
    } else {
      add_sparse(batch, first_row);
    }
  }

  // Adds every row. A streamed table is asked only for the columns that are still being counted.
  void pass() {
    const auto visit = [this](const Batch& batch, size_t first_row) { add(batch, first_row); };
    const StreamedTable* streamed = as_streamed(&table_);
    if (streamed == nullptr) return for_each_batch(table_, visit);
    std::vector<uint32_t> wanted;
    for (size_t slot = 0; slot < columns_.size(); ++slot) {
      if (heaviest_->counter(slot) != nullptr) wanted.push_back(columns_[slot]);
    }
    if (!wanted.empty()) streamed->read(job_, wanted, visit);
  }

  // After a first pass of add(), makes any others that it takes, and appends the new levels.
  void finish(Reservation& counted) {
    while (heaviest_->end_pass()) pass();
    heaviest_->finish(counted, reading_bytes_);
  }

 private:
  void in_chunks(size_t rows, FunctionRef<void(size_t, Range)> task) {
    for (size_t begin = 0; begin < rows; begin += kChunkRows) {
      job_.parallel_for(features_.size(), [&](size_t slot, int) {
        task(slot, {begin, std::min(rows, begin + kChunkRows)});
      });
    }
  }

  // The column's row 0 is the table's `first_row`.
  void count(size_t slot, const Column& column, Range rows, size_t first_row) {
    LabelCounter* counter = heaviest_->counter(slot);
    if (counter == nullptr) return;
    if (column.type != CellType::text && column.texts && column.texts->size() <= kBlockRows) {
      return count_codes(*counter, column, rows, first_row);
    }
    // Labels wait in runs, so that their cache misses in a large counter overlap.
    struct Waiting {
      LabelText room;
      std::string_view label;
      uint64_t hash;
      uint32_t weight;
    };
    std::array<Waiting, 32> run;
    for (size_t row = rows.begin; row < rows.end;) {
      size_t filled = 0;
      for (; row < rows.end && filled < run.size(); ++row) {
        Waiting& next = run[filled];
        next.weight = weights_.weight(first_row + row);
        const auto label = read_label(column, row, missing_, next.room);
        if (next.weight == 0 || !label) continue;
        next.label = *label;
        next.hash = hash_label(*label);
        filled += counter->expect(next.hash) ? 1 : 0;
      }
      for (size_t i = 0; i < filled; ++i) counter->add(run[i].label, run[i].hash, run[i].weight);
    }
  }

  // Sums by code first, which spares hashing a label for each row.
  void count_codes(LabelCounter& counter, const Column& column, Range rows, size_t first_row) {
    std::array<uint64_t, kBlockRows> totals{};
    std::array<double, kBlockRows> codes;
    const size_t size = column.texts->size();
    for (size_t begin = rows.begin; begin < rows.end; begin += kBlockRows) {
      const size_t count = std::min(kBlockRows, rows.end - begin);
      read_numbers(column, {begin, count}, 0, kMissing, codes.data());
      for (size_t i = 0; i < count; ++i) {
        const double index = codes[i] - column.first_code;
        if (index >= 0 && index < static_cast<double>(size)) {
          totals[static_cast<size_t>(index)] += weights_.weight(first_row + begin + i);
        }
      }
    }
    for (size_t index = 0; index < size; ++index) {
      if (totals[index] == 0) continue;
      if (const auto label = column.texts->at(index)) counter.add(*label, totals[index]);
    }
  }

  void add_sparse(const Batch& batch, size_t first_row) {
    const Reservation counted(
        job_.budget, Space::host,
        table_.columns * sizeof(Feature) + reader_bytes(features_.size(), table_.columns));
    reading_bytes_ = std::max(reading_bytes_, counted.bytes() + table_.sorting_bytes());
    const Schema numbers{std::vector<Feature>(table_.columns), false, missing_};
    const TableReader reader(numbers, table_, {.features = columns_});
    const BatchReader cells(reader, batch, job_.budget);
    in_chunks(cells.rows(), [&](size_t slot, Range rows) {
      std::array<double, kBlockRows> values;
      for (size_t begin = rows.begin; begin < rows.end; begin += kBlockRows) {
        const Range block{begin, std::min(rows.end, begin + kBlockRows)};
        cells.read(block, {slot, slot + 1}, values.data(), 1, 0);
        count(slot, {.data = values.data(), .stride = sizeof(double)}, {0, block.size()},
              first_row + begin);
      }
    });
  }

  void add_from_device(const Matrix& matrix, size_t first_row) {
    const size_t bytes = cell_bytes(matrix.type);
    const Buffer cells(job_, Space::host, std::min(matrix.rows, kChunkRows) * bytes);
    reading_bytes_ = std::max<uint64_t>(reading_bytes_, cells.bytes());
    const Column column{
        .type = matrix.type, .data = cells.data(), .stride = static_cast<ptrdiff_t>(bytes)};
    for (size_t slot = 0; slot < features_.size(); ++slot) {
      for (size_t begin = 0; begin < matrix.rows; begin += kChunkRows) {
        job_.interrupt.poll();
        const Range rows{begin, std::min(matrix.rows, begin + kChunkRows)};
        scanner_.fetch(matrix, columns_[slot], rows, cells.data());
        count(slot, column, {0, rows.size()}, first_row + begin);
      }
    }
  }

  Job& job_;
  Scanner& scanner_;
  const Table& table_;
  const RowWeights& weights_;
  double missing_;
  std::vector<uint32_t> features_;
  std::vector<uint32_t> columns_;
  std::optional<HeaviestLevels> heaviest_;
  uint64_t reading_bytes_ = 0;
};

}  // namespace

FoundSchema find_schema(Job& job, Scanner& scanner, const Table& table, const RowWeights& weights,
                        const Params& params, const Schema* start) {
  FoundSchema found{.reservation = Reservation(job.budget, Space::host, 0)};
  if (start != nullptr) {
    start_from(found, *start);
  } else {
    start_afresh(found, table, params.missing);
  }
  found.long_integers.resize(found.schema.features.size());
  if (job.cluster && start == nullptr) agree_on_types(job, table, found);
  const uint64_t most = std::min<uint64_t>(params.max_categories, kMaxBins);
  if (const StreamedTable* streamed = as_streamed(&table)) {
    if (start == nullptr) note_types(found, streamed->types());
    LevelTally tally(job, scanner, table, found.schema, weights, most);
    tally.pass();
    tally.finish(found.reservation);
    return found;
  }
  // A column that holds text only from some later batch on makes a second pass necessary.
  for (bool again = true; again;) {
    again = false;
    std::optional<LevelTally> tally;
    if (job.cluster) tally.emplace(job, scanner, table, found.schema, weights, most);
    for_each_batch(table, [&](const Batch& batch, size_t first_row) {
      job.interrupt.poll();
      if (start == nullptr && note_types(found, batch) && tally) again = true;
      if (!tally) tally.emplace(job, scanner, table, found.schema, weights, most);
      if (!again) tally->add(batch, first_row);
    });
    if (tally && !again) tally->finish(found.reservation);
  }
  return found;
}

}  // namespace leanboost
