#include "binning/schema_finder.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "binning/container_finder.hpp"
#include "binning/heaviest_levels.hpp"
#include "binning/stray_tokens.hpp"
#include "binning/type_finder.hpp"
#include "memory/buffer.hpp"
#include "table/stream.hpp"

namespace leanboost {
namespace {

constexpr size_t kBlockRows = 1024;
constexpr size_t kChunkRows = size_t{1} << 18;

uint64_t name_bytes(const std::string& name) {
  return name.size() < sizeof(std::string) / 2 ? 0 : name.size() + 1;
}

void start_afresh(FoundSchema& found, const Table& table, const Params& params) {
  if (!table.categorical.empty() && table.categorical.size() != table.columns) {
    throw InvalidArgument(concat("the data has ", table.columns, " columns, but ",
                                 table.categorical.size(), " feature types are given"));
  }
  uint64_t bytes = table.columns * sizeof(Feature);
  for (const std::string& name : table.names) bytes += name_bytes(name);
  found.reservation.resize(bytes);
  Schema& schema = found.schema;
  schema = {std::vector<Feature>(table.columns), !table.names.empty(), params.missing};
  schema.absent_is_missing = params.absent_is_missing;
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

// An ordered feature's codes are what its splits compare, so it has no room for another level.
void check_ordered_levels(Job& job, const Table& table, const Schema& schema,
                          const RowWeights& weights) {
  const std::vector<uint32_t> matched = match_columns(schema, table, true);
  std::vector<uint32_t> features;
  std::vector<uint32_t> columns;
  for (const uint32_t feature : schema.features.described_columns()) {
    if (!schema.features[feature].is_ordered()) continue;
    features.push_back(feature);
    columns.push_back(matched.empty() ? feature : matched[feature]);
  }
  if (features.empty()) return;
  for_each_batch(job, table, columns, [&](const Batch& batch, size_t first_row) {
    const auto* frame = std::get_if<Frame>(&batch);
    for (size_t at = 0; frame != nullptr && at < features.size(); ++at) {
      job.interrupt.poll();
      const Column& column = frame->columns[columns[at]];
      check_column(table, columns[at], column, frame->rows);
      const LevelMatcher known(schema.features[features[at]], true);
      LabelText room;
      for (size_t row = 0; row < frame->rows; ++row) {
        const LevelMatch match = known.match(column, row, schema.missing, room);
        if (match.fault != LevelMatch::Fault::none) break;  // the reader names it
        if (match.code || !match.label || weights.weight(first_row + row) == 0) continue;
        throw InvalidArgument(
            concat(column_name(table, columns[at]), " is ordered, and has the level ",
                   quoted_label(*match.label),
                   ", which the model to go on from has no place for. Declare all "
                   "the levels for the first fit, or train anew"));
      }
    }
  });
}

// The weight of each label of each categorical feature.
class LevelTally {
 public:
  LevelTally(Job& job, Scanner& scanner, const Table& table, Schema& schema,
             const RowWeights& weights, LevelRule rule, const FoundTypes& types)
      : job_(job),
        scanner_(scanner),
        table_(table),
        weights_(weights),
        width_(std::max(table.columns, schema.features.size())),
        missing_(schema.missing),
        absent_is_missing_(schema.absent_is_missing) {
    const std::vector<uint32_t> matched = match_columns(schema, table, true);
    std::vector<std::vector<std::string>*> levels;
    for (uint32_t feature = 0; feature < schema.features.size(); ++feature) {
      if (schema.features[feature].kind != FeatureKind::categorical) continue;
      features_.push_back(feature);
      columns_.push_back(matched.empty() ? feature : matched[feature]);
      Feature& own = schema.features[feature];
      levels.push_back(&own.levels);
      const bool plain = std::ranges::binary_search(types.plain_text, feature);
      profiles_.push_back(plain ? std::make_unique<TextProfile>() : nullptr);
      known_.push_back(own.levels.empty() ? nullptr : std::make_unique<LevelMatcher>(own, true));
    }
    heaviest_.emplace(job, std::move(levels), rule);
  }

  // Makes as many passes as it takes, and appends the new levels. Messages count rows from
  // `first_row`.
  void run(Reservation& counted, int first_row) {
    pass();
    const auto profiles = std::exchange(profiles_, decltype(profiles_)(profiles_.size()));
    while (heaviest_->end_pass()) pass();
    for (size_t channel = 0; channel < profiles.size(); ++channel) {
      if (profiles[channel] && profiles[channel]->is_numbers(heaviest_->is_mostly_pooled(channel)))
        refuse_numbers_as_text(job_, table_, columns_[channel], weights_, first_row);
    }
    heaviest_->finish(counted, reading_bytes_);
  }

 private:
  void add(const Batch& batch, size_t first_row) {
    if (const auto* frame = std::get_if<Frame>(&batch)) {
      for (const uint32_t column : columns_) {
        check_column(table_, column, frame->columns[column], frame->rows);
      }
      in_chunks(frame->rows, [&](size_t channel, Range rows) {
        count(channel, frame->columns[columns_[channel]], rows, first_row);
      });
    } else if (const auto* matrix = std::get_if<Matrix>(&batch)) {
      if (matrix->device) return add_from_device(*matrix, first_row);
      in_chunks(matrix->rows, [&](size_t channel, Range rows) {
        count(channel, matrix->column(columns_[channel]), rows, first_row);
      });
    } else {
      add_sparse(batch, first_row);
    }
  }

  // Asks only for the columns that are still being counted.
  void pass() {
    std::vector<uint32_t> wanted;
    for (size_t channel = 0; channel < columns_.size(); ++channel) {
      if (heaviest_->counter(channel) != nullptr) wanted.push_back(columns_[channel]);
    }
    if (wanted.empty()) return;
    for_each_batch(job_, table_, wanted,
                   [this](const Batch& batch, size_t first_row) { add(batch, first_row); });
  }

  // Nothing if the cell is missing, or is a level that the feature already has.
  std::optional<std::string_view> new_label(size_t channel, const Column& column, size_t row,
                                            LabelText& room) const {
    if (!known_[channel]) return read_level(column, row, missing_, room);
    const LevelMatch match = known_[channel]->match(column, row, missing_, room);
    if (match.fault != LevelMatch::Fault::none) {
      known_[channel]->refuse(match, value_kind(column), column_name(table_, columns_[channel]));
    }
    return match.code ? std::nullopt : match.label;
  }

  void in_chunks(size_t rows, FunctionRef<void(size_t, Range)> task) {
    for (size_t begin = 0; begin < rows; begin += kChunkRows) {
      job_.parallel_for(features_.size(), [&](size_t channel, int) {
        task(channel, {begin, std::min(rows, begin + kChunkRows)});
      });
    }
  }

  // The column's row 0 is the table's `first_row`.
  void count(size_t channel, const Column& column, Range rows, size_t first_row) {
    LabelCounter* counter = heaviest_->counter(channel);
    if (counter == nullptr) return;
    if (is_coded(column) && dictionary_size(column) <= kBlockRows) {
      return count_codes(channel, column, rows, first_row);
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
        const auto label = new_label(channel, column, row, next.room);
        if (next.weight == 0 || !label) continue;
        if (profiles_[channel]) profiles_[channel]->add(*label);
        next.label = *label;
        next.hash = hash_label(*label);
        filled += counter->expect(next.hash) ? 1 : 0;
      }
      for (size_t i = 0; i < filled; ++i) counter->add(run[i].label, run[i].hash, run[i].weight);
    }
  }

  // Sums by code first, which spares hashing a label for each row.
  void count_codes(size_t channel, const Column& column, Range rows, size_t first_row) {
    std::array<uint64_t, kBlockRows> totals{};
    std::array<double, kBlockRows> codes;
    const Column dictionary = dictionary_of(column);
    const size_t size = dictionary.length;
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
    LabelText room;
    for (size_t index = 0; index < size; ++index) {
      if (totals[index] == 0) continue;
      const auto label = new_label(channel, dictionary, index, room);
      if (label && profiles_[channel]) profiles_[channel]->add(*label);
      if (label) heaviest_->counter(channel)->add(*label, totals[index]);
    }
  }

  void add_sparse(const Batch& batch, size_t first_row) {
    const Reservation counted(job_.budget, Space::host,
                              width_ * sizeof(Feature) + reader_bytes(features_.size(), width_));
    reading_bytes_ = std::max(reading_bytes_, counted.bytes() + table_.sorting_bytes());
    const Schema numbers{std::vector<Feature>(width_), false, missing_, absent_is_missing_};
    const TableReader reader(numbers, table_, {.features = columns_});
    const BatchReader cells(reader, batch, job_.budget);
    const ValueKind kind = value_kind(std::get<SparseMatrix>(batch).values);
    in_chunks(cells.rows(), [&](size_t channel, Range rows) {
      std::array<double, kBlockRows> values;
      for (size_t begin = rows.begin; begin < rows.end; begin += kBlockRows) {
        const Range block{begin, std::min(rows.end, begin + kBlockRows)};
        cells.read(block, {channel, channel + 1}, values.data(), 1, 0);
        count(channel, {.data = values.data(), .stride = sizeof(double), .kind = kind},
              {0, block.size()}, first_row + begin);
      }
    });
  }

  void add_from_device(const Matrix& matrix, size_t first_row) {
    const size_t bytes = cell_bytes(matrix.type);
    const Buffer cells(job_, Space::host, std::min(matrix.rows, kChunkRows) * bytes);
    reading_bytes_ = std::max<uint64_t>(reading_bytes_, cells.bytes());
    const Column column{
        .type = matrix.type, .data = cells.data(), .stride = static_cast<ptrdiff_t>(bytes)};
    for (size_t channel = 0; channel < features_.size(); ++channel) {
      for (size_t begin = 0; begin < matrix.rows; begin += kChunkRows) {
        job_.interrupt.poll();
        const Range rows{begin, std::min(matrix.rows, begin + kChunkRows)};
        scanner_.fetch(matrix, columns_[channel], rows, cells.data());
        count(channel, column, {0, rows.size()}, first_row + begin);
      }
    }
  }

  Job& job_;
  Scanner& scanner_;
  const Table& table_;
  const RowWeights& weights_;
  size_t width_;
  double missing_;
  bool absent_is_missing_;
  std::vector<uint32_t> features_;
  std::vector<uint32_t> columns_;
  std::vector<std::unique_ptr<LevelMatcher>> known_;    // null where there are no levels yet
  std::vector<std::unique_ptr<TextProfile>> profiles_;  // of plain text, in the first pass
  std::optional<HeaviestLevels> heaviest_;
  uint64_t reading_bytes_ = 0;
};

}  // namespace

FoundSchema find_schema(Job& job, Scanner& scanner, const Table& table, const RowWeights& weights,
                        const Params& params, const Schema* start, int first_row) {
  FoundSchema found{.reservation = Reservation(job.budget, Space::host, 0)};
  if (start != nullptr) {
    start_from(found, *start);
  } else {
    start_afresh(found, table, params);
  }
  found.long_integers.resize(found.schema.features.size());
  const FoundTypes types = start == nullptr ? find_types(job, table, found) : FoundTypes{};
  RowWeights counted = weights;
  const LevelRule rule = level_rule(job, params, start != nullptr, counted);
  if (start != nullptr) check_ordered_levels(job, table, found.schema, counted);
  LevelTally(job, scanner, table, found.schema, counted, rule, types)
      .run(found.reservation, first_row);
  const Features& features = found.schema.features;
  for (uint32_t index = 0; index < features.size(); ++index) {
    if (features[index].kind != FeatureKind::categorical) continue;
    Feature& feature = found.schema.features[index];
    const size_t known = start != nullptr ? start->features[index].levels.size() : 0;
    sort_levels(std::span(feature.levels).subspan(known));
    if (feature.levels.empty()) feature.level_kind = ValueKind::unknown;
  }
  find_container(job, table, found, start != nullptr);
  return found;
}

}  // namespace leanboost
