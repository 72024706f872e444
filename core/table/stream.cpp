#include "table/stream.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "base/error.hpp"
#include "binning/summary.hpp"

namespace leanboost {
namespace {

constexpr std::string_view kChanged = "the source changed between passes: ";

std::vector<uint32_t> first_numbers(size_t count) {
  std::vector<uint32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// What import_arrow makes of the null type, which goes with any other.
bool is_all_null(const Column& column) {
  return column.type == CellType::f64 && column.stride == 0;
}

bool same_type(const Column& a, const Column& b) {
  if (holds_text(a) || holds_text(b)) return holds_text(a) == holds_text(b);
  return a.type == b.type && a.period == b.period && a.seconds_per_tick == b.seconds_per_tick &&
         a.ticks_per_second == b.ticks_per_second && a.decimal_scale == b.decimal_scale;
}

// A sum over rows, so that it does not depend on where pieces end. Missing cells add nothing.
uint64_t digest_of(const Column& column, size_t first_row) {
  if (column.unsupported != nullptr) return 0;
  const bool long_integers = column.type == CellType::i64 || column.type == CellType::u64;
  uint64_t digest = 0;
  const auto add = [&](size_t row, uint64_t cell) { digest += hash_of(first_row + row, cell); };
  if (holds_text(column)) {
    LabelText room;
    for (size_t row = 0; row < column.length; ++row) {
      if (const auto label = read_label(column, row, kMissing, room)) add(row, hash_label(*label));
    }
    return digest;
  }
  std::array<double, 1024> values;
  for (size_t begin = 0; begin < column.length; begin += values.size()) {
    const size_t count = std::min(values.size(), column.length - begin);
    read_numbers(column, {begin, count}, 0, kMissing, values.data());
    for (size_t row = begin; row < begin + count; ++row) {
      if (is_missing(values[row - begin])) continue;
      const char* cell = static_cast<const char*>(column.data) + row * column.stride;
      add(row, long_integers ? load_cell<uint64_t>(cell) : value_key(values[row - begin]));
    }
  }
  return digest;
}

}  // namespace

StreamSource::StreamSource(const ArrowSchema& schema, uint64_t rows, ReadPieces read, bool verify,
                           const std::vector<std::string>& spelt)
    : fields_(describe_arrow(schema)),
      index_(fields_.names),
      rows_(rows),
      read_(std::move(read)),
      verify_(verify) {
  for (const std::string& name : spelt) fields_.types[column(name)].kind = ValueKind::text;
}

uint32_t StreamSource::column(const std::string& name) const {
  if (const auto found = index_.find(name)) return *found;
  throw InvalidArgument(concat("column '", name, "' is missing from the data"));
}

void StreamSource::check_types(const Frame& frame, std::span<const uint32_t> columns,
                               const Piece& piece) const {
  for (size_t index = 0; index < columns.size(); ++index) {
    const Column& column = frame.columns[index];
    if (is_all_null(column) || same_type(column, fields_.types[columns[index]])) continue;
    throw InvalidArgument(concat("column '", fields_.names[columns[index]],
                                 "' has another type in ", piece.origin, " than it had before"));
  }
}

void StreamSource::check_digests(const std::vector<uint64_t>& digests) const {
  const std::lock_guard lock(mutex_);
  if (digests_.empty()) digests_ = digests;
  const auto differing = std::ranges::mismatch(digests, digests_).in1;
  if (differing == digests.end()) return;
  throw InvalidArgument(concat(kChanged, "column '", fields_.names[differing - digests.begin()],
                               "' has other values, or has them in another order"));
}

void StreamSource::read(Job& job, std::span<const uint32_t> columns, uint64_t counted,
                        FunctionRef<void(const Frame&, size_t)> visit) const {
  std::vector<uint32_t> fetched = first_numbers(verify_ ? fields_.names.size() : 0);
  fetched.insert(fetched.end(), columns.begin(), columns.end());
  std::ranges::sort(fetched);
  fetched.erase(std::unique(fetched.begin(), fetched.end()), fetched.end());
  std::vector<std::string> names;
  names.reserve(fetched.size());
  for (const uint32_t column : fetched) names.push_back(fields_.names[column]);

  std::vector<uint64_t> digests(verify_ ? fetched.size() : 0);
  size_t first_row = 0;
  read_({names, counted, job.spill_dir}, [&](const Piece& piece) {
    const std::shared_ptr<const Table> table = import_arrow(piece.stream);
    const Reservation excess(job.budget, Space::host,
                             piece.held_bytes - std::min(piece.held_bytes, counted));
    if (table->names != names) {
      throw InvalidArgument(concat(piece.origin, " does not have the columns that were asked for"));
    }
    if (table->rows > rows_ - first_row) {
      throw InvalidArgument(concat(kChanged, piece.origin, " goes past its ", rows_, " rows"));
    }
    table->for_each_batch([&](const Batch& batch) {
      job.interrupt.poll();
      const auto& all = std::get<Frame>(batch);
      if (all.rows == 0) return;
      check_types(all, fetched, piece);
      job.parallel_for(digests.size(), [&](size_t index, int) {
        digests[index] += digest_of(all.columns[index], first_row);
      });
      Frame frame{.rows = all.rows};
      frame.columns.reserve(columns.size());
      for (const uint32_t column : columns) {
        Column& cells = frame.columns.emplace_back(
            all.columns[std::ranges::lower_bound(fetched, column) - fetched.begin()]);
        const Column& type = fields_.types[column];
        cells.plain_text = type.type == CellType::text;
        if (type.kind == ValueKind::text) cells.kind = type.kind;
      }
      visit(frame, first_row);
      first_row += all.rows;
    });
  });
  if (first_row != rows_) {
    throw InvalidArgument(concat(kChanged, "it gave ", first_row, " rows, not its ", rows_));
  }
  if (verify_) check_digests(digests);
}

StreamedTable::StreamedTable(std::shared_ptr<const StreamSource> source,
                             const std::vector<std::string>& features, StoredTargets targets,
                             ReadAhead read_ahead)
    : source(std::move(source)),
      targets(std::move(targets)),
      read_ahead_(read_ahead),
      allowance_(read_ahead.least) {
  for (const std::string& name : features) source_columns_.push_back(this->source->column(name));
  rows = this->source->rows();
  columns = features.size();
  names = features;
}

// The rest of the limit is for the targets, the bins and the scratch of the passes.
void StreamedTable::allow_for(uint64_t memory_limit) const {
  allowance_ = std::max(read_ahead_.least, std::min(read_ahead_.most, memory_limit / 3));
}

void StreamedTable::for_each_batch(FunctionRef<void(const Batch&)> visit) const {
  Job job;
  read(job, first_numbers(columns), [&](const Batch& batch, size_t) { visit(batch); });
}

void StreamedTable::read(Job& job, std::span<const uint32_t> wanted,
                         FunctionRef<void(const Batch&, size_t)> visit) const {
  std::vector<uint32_t> fetched;
  fetched.reserve(wanted.size());
  for (const uint32_t column : wanted) fetched.push_back(source_columns_[column]);
  source->read(job, fetched, allowance_, [&](const Frame& some, size_t first_row) {
    Frame frame{some.rows, std::vector<Column>(columns, {.data = &kMissing, .length = some.rows})};
    for (size_t index = 0; index < wanted.size(); ++index) {
      frame.columns[wanted[index]] = some.columns[index];
    }
    visit(Batch(std::move(frame)), first_row);
  });
}

Frame StreamedTable::types() const {
  Frame frame;
  for (const uint32_t column : source_columns_) {
    frame.columns.push_back(source->fields().types[column]);
  }
  return frame;
}

uint64_t plan_reading(const Job& job, const Table& table) {
  if (const StreamedTable* streamed = as_streamed(&table)) {
    streamed->allow_for(job.budget->limit().host);
  }
  return table.read_ahead_bytes();
}

void for_each_batch(Job& job, const Table& table, std::span<const uint32_t> columns,
                    FunctionRef<void(const Batch&, size_t)> visit) {
  const StreamedTable* streamed = as_streamed(&table);
  streamed != nullptr ? streamed->read(job, columns, visit) : for_each_batch(table, visit, columns);
}

void for_each_batch(Job& job, const TableReader& reader,
                    FunctionRef<void(const Batch&, size_t)> visit) {
  std::vector<uint32_t> columns(reader.channels());
  for (size_t channel = 0; channel < columns.size(); ++channel)
    columns[channel] = reader.column(channel);
  for_each_batch(job, reader.table(), columns, visit);
}

}  // namespace leanboost
