#include "table/reader.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "table/periods.hpp"

namespace leanboost {
namespace {

constexpr uint32_t kNoChannel = UINT32_MAX;
// For this many rows, searching the levels in turn costs less than indexing them.
constexpr size_t kFewRows = 8;

// In a batch's dictionary of codes, a value that is an error if a row has it.
constexpr float kFaulty = -1;

double new_level_of(const Feature& feature) {
  return feature.other_level != 0 ? feature.other_level : double{kMissing};
}

double code_of(const LevelMatch& match, const Feature& feature) {
  return match.code ? *match.code : match.label ? new_level_of(feature) : double{kMissing};
}

[[noreturn]] void refuse_plain_numbers(const std::string& name) {
  throw InvalidArgument(concat(name, " holds plain numbers, which could be the model's ",
                               "labels or their codes; give it as a categorical or a factor"));
}

// Whether it has times that another library would not take for seconds.
bool counts_other_units(const Column& column) {
  if (column.values) return counts_other_units(*column.values);
  return column.seconds_per_tick != column.ticks_per_second || column.period != PeriodUnit::none;
}

bool same_value(double a, double b) { return a == b || (is_missing(a) && is_missing(b)); }

}  // namespace

std::string column_name(const Table& table, size_t column) {
  if (table.names.empty()) return concat("column ", column + 1, " (counting from 1)");
  return concat("column '", table.names[column], "'");
}

bool takes_codes(const Schema& schema, const Feature& feature) {
  return schema.is_imported && feature.has_levels() && feature.level_kind == ValueKind::number &&
         !feature.takes_only_categories;
}

std::vector<uint32_t> match_columns(const Schema& schema, const Table& table, bool by_name) {
  const Features& features = schema.features;
  if (!table.names.empty() && table.names.size() != table.columns) {
    throw InvalidArgument(
        concat("the data has ", table.columns, " columns but ", table.names.size(), " names"));
  }
  if (!by_name || !schema.named || table.names.empty()) {
    if (table.columns == features.size()) return {};
    if (table.is_open_ended && table.columns < features.size()) return {};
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
  for (size_t channel = 0; channel < channels(); ++channel) {
    const Feature& read = schema.features[feature(channel)];
    if (read.time_kind == ValueKind::moment || read.time_kind == ValueKind::period) {
      dated_.push_back(static_cast<uint32_t>(channel));
    }
    if (read.origin == 0 && !read.has_levels()) continue;
    plain_ = false;
    if (!read.has_levels()) continue;
    matchers_.resize(channels());
    matchers_[channel] = std::make_unique<LevelMatcher>(read, table.rows > kFewRows);
  }
}

double TableReader::absent(size_t channel) const {
  const bool missing =
      this->missing() == 0 || table_.reading.absent_is_missing.value_or(schema_.absent_is_missing);
  if (plain_) return missing ? kMissing : 0;
  const Feature& read = schema_.features[feature(channel)];
  if (read.is_ordered()) return 0;
  if (missing) return kMissing;
  if (!read.has_levels()) return minus_origin(0.0, read.origin);
  const auto code = matchers_[channel]->find_number("0");
  return code ? *code : kMissing;
}

CellRules TableReader::cell_rules() const {
  CellRules all;
  all.rules.reserve(channels());
  LabelText room;
  for (size_t channel = 0; channel < channels(); ++channel) {
    const Feature& read = schema_.features[feature(channel)];
    if (table_.device && read.has_levels() && !matchers_[channel]->takes_numbers()) {
      matchers_[channel]->refuse({}, ValueKind::number, column_name(table_, column(channel)));
    }
    if (table_.device && read.takes_only_categories) {
      refuse_plain_numbers(column_name(table_, column(channel)));
    }
    const auto first = static_cast<uint32_t>(all.levels.size());
    for (uint32_t code = 0; code < read.levels.size(); ++code) {
      const auto label = respell(read.levels[code], ValueKind::number, room);
      if (!label ||
          (label != read.levels[code] && matchers_[channel]->find_number(*label) != code)) {
        continue;
      }
      if (const auto number = parse_number_label(*label)) {
        all.levels.push_back({number->value, number->low_bits, code});
      }
    }
    std::sort(all.levels.begin() + first, all.levels.end());
    all.rules.push_back({read.origin, column(channel), first,
                         static_cast<uint32_t>(all.levels.size()), read.has_levels(),
                         static_cast<float>(new_level_of(read))});
  }
  return all;
}

BatchReader::BatchReader(const TableReader& table, const Batch& batch,
                         const std::shared_ptr<Budget>& budget)
    : table_(table), batch_(batch), rows_(rows_of(batch)) {
  check_batch(batch, table.table_.columns);
  if (const auto* matrix = std::get_if<Matrix>(&batch)) {
    if (matrix->device) throw InvalidArgument(kDataOnGpu);
    check_kinds(*matrix);
  } else if (const auto* frame = std::get_if<Frame>(&batch)) {
    open_frame(*frame);
  } else {
    open_matrix(std::get<SparseMatrix>(batch), budget);
  }
  for (const uint32_t channel : table.dated_) check_seconds(channel);
  for (size_t channel = 0; table.schema_.is_imported && channel < table.matchers_.size();
       ++channel) {
    if (takes_codes(table.schema_, table.schema_.features[table.feature(channel)]))
      check_codes(channel);
  }
}

// The model's own library would round a fraction down, where here it would be a new level.
void BatchReader::check_codes(size_t channel) const {
  if (lines_) return;
  const auto* matrix = std::get_if<Matrix>(&batch_);
  const Column column = matrix != nullptr ? matrix->column(table_.column(channel))
                                          : std::get<Frame>(batch_).columns[table_.column(channel)];
  if (holds_text(column) || (column.type != CellType::f32 && column.type != CellType::f64)) return;
  std::array<double, 256> values;
  for (size_t begin = 0; begin < rows_; begin += values.size()) {
    const size_t count = std::min(values.size(), rows_ - begin);
    read_numbers(column, {begin, count}, 0, table_.missing(), values.data());
    for (const double value : std::span(values).first(count)) {
      if (is_missing(value) || value == std::floor(value)) continue;
      throw InvalidArgument(
          concat(column_name(table_.table_, table_.column(channel)), " has ", value,
                 ", but the imported model reads it as the codes of levels, which are whole"));
    }
  }
}

// Days, months and years are all below the first bound, which is in January 1970. Milliseconds
// since 1973 are above the second, which is in the year 5138.
bool may_be_date_in_seconds(double value) {
  return std::abs(value) >= 1e6 && std::abs(value) <= 1e11;
}

void BatchReader::check_seconds(uint32_t channel) const {
  const auto* frame = std::get_if<Frame>(&batch_);
  if (frame != nullptr && is_time(value_kind(frame->columns[table_.column(channel)]))) return;
  double seen = 0;
  for (size_t row = 0; row < rows_; ++row) {
    double value = 0;
    read({row, row + 1}, {channel, channel + 1}, &value, 1, 1);
    if (may_be_date_in_seconds(value)) return;
    if (std::isfinite(value) && value != 0) seen = value;
  }
  if (seen == 0) return;
  throw InvalidArgument(concat(column_name(table_.table_, table_.column(channel)),
                               " held dates in training, and now has numbers such as ", seen,
                               ", which are not seconds since 1970. Give it as dates"));
}

// A kernel may read the matrix, and cannot refuse a value.
void BatchReader::check_kinds(const Matrix& matrix) const {
  for (size_t channel = 0; channel < table_.matchers_.size(); ++channel) {
    if (!table_.matchers_[channel]) continue;
    const ValueKind kind = table_.schema_.features[table_.feature(channel)].level_kind;
    if (kind == value_kind({.type = matrix.type}) || table_.matchers_[channel]->has_numbers())
      continue;
    double unused = 0;
    read_levels(matrix.column(table_.column(channel)), {0, rows_}, channel, &unused, 0);
  }
}

void BatchReader::open_matrix(const SparseMatrix& matrix, const std::shared_ptr<Budget>& budget) {
  for (size_t channel = 0; channel < table_.matchers_.size(); ++channel) {
    if (!table_.schema_.features[table_.feature(channel)].is_ordered()) continue;
    throw InvalidArgument(concat(column_name(table_.table_, table_.column(channel)),
                                 " is an ordered feature, which a sparse matrix cannot hold"));
  }
  sparse_ = {matrix.by_row, matrix.values.length};
  lines_.emplace(matrix, budget);
  if (!matrix.by_row || (!table_.features_ && table_.columns_.empty())) return;
  channel_of_column_.assign(std::max(matrix.columns, table_.schema_.features.size()), kNoChannel);
  for (uint32_t channel = 0; channel < table_.channels(); ++channel)
    channel_of_column_[table_.column(channel)] = channel;
}

void BatchReader::open_frame(const Frame& frame) {
  size_t sparse_channels = 0;
  size_t stored = 0;
  for (size_t channel = 0; channel < table_.channels(); ++channel) {
    const Column& column = frame.columns[table_.column(channel)];
    check_column(table_.table_, table_.column(channel), column, rows_);
    const bool sparse = column.sparse && column.sparse->fill == 0;
    sparse_channels += sparse ? 1 : 0;
    stored += sparse ? column.sparse->count : rows_;
    const Feature& feature = table_.schema_.features[table_.feature(channel)];
    if (table_.schema_.is_imported && !feature.has_levels() && counts_other_units(column)) {
      throw InvalidArgument(
          concat(column_name(table_.table_, table_.column(channel)),
                 " holds dates or times, and the imported model does not say in "
                 "what unit it learnt them. Give the numbers that it learnt from"));
    }
    if (!is_coded(column)) continue;
    // XGBoost would read a factor by its codes, whatever numbers its labels spell.
    if (!column.plain_text && value_kind(column) == ValueKind::text &&
        (feature.other_level != 0 ||
         (takes_codes(table_.schema_, feature) && has_other_numbers(column)))) {
      throw InvalidArgument(concat(column_name(table_.table_, table_.column(channel)),
                                   " has labels, but the imported model has only codes. Give its "
                                   "labels in 'levels' when importing it"));
    }
    const bool codes_are_usual = table_.schema_.is_imported || table_.table_.categories_are_codes;
    if (codes_are_usual && !feature.has_levels() && !column.plain_text &&
        has_other_numbers(column)) {
      throw InvalidArgument(concat(column_name(table_.table_, table_.column(channel)),
                                   " is a categorical or a factor, but the model learnt plain "
                                   "numbers, which could be its labels or their codes. Give the "
                                   "numbers that it learnt from"));
    }
    const size_t size = dictionary_size(column);
    if (size == 0 || size > std::min(rows_, 2 * feature.levels.size())) continue;
    // Format 1 left `missing` out of categories.
    const bool marked = feature.level_kind != ValueKind::unknown;
    const double missing = marked ? table_.missing() : kMissing;
    const Column values = dictionary_of(column);
    dictionaries_.resize(table_.channels());
    dictionaries_[channel].reserve(size);
    LabelText room;
    for (size_t index = 0; index < size; ++index) {
      const LevelMatch match = table_.matchers_[channel]->match(values, index, missing, room);
      const auto code = static_cast<float>(code_of(match, feature));
      dictionaries_[channel].push_back(match.fault == LevelMatch::Fault::none ? code : kFaulty);
    }
  }
  if (4 * sparse_channels > 3 * table_.channels()) sparse_ = {false, stored};
}

void BatchReader::read_levels(const Column& column, const CellRun& run, size_t channel, double* out,
                              size_t step) const {
  const LevelMatcher& matcher = *table_.matchers_[channel];
  const Feature& feature = table_.schema_.features[table_.feature(channel)];
  if (feature.takes_only_categories && !holds_text(column)) {
    refuse_plain_numbers(column_name(table_.table_, table_.column(channel)));
  }
  LabelText room;
  const auto code_at = [&](size_t row) {
    const LevelMatch match = matcher.match(column, row, table_.missing(), room);
    if (match.fault != LevelMatch::Fault::none) {
      matcher.refuse(match, value_kind(column), column_name(table_.table_, table_.column(channel)));
    }
    return code_of(match, feature);
  };
  if (dictionaries_.empty() || dictionaries_[channel].empty()) {
    for (size_t i = 0; i < run.count; ++i) out[i * step] = code_at(run.row(i));
    return;
  }
  const std::vector<float>& codes = dictionaries_[channel];
  read_numbers(column, run, 0, kMissing, out, step);
  for (size_t i = 0; i < run.count; ++i) {
    const double index = out[i * step] - column.first_code;
    const bool known = index >= 0 && index < static_cast<double>(codes.size());
    const double code = known ? codes[static_cast<size_t>(index)] : kMissing;
    out[i * step] = code == kFaulty ? code_at(run.row(i)) : code;
  }
}

// Categories of numbers, logicals or times are those values, and so is a factor that spells them.
void BatchReader::read_labelled_numbers(const Column& column, const CellRun& run, size_t channel,
                                        double* out, size_t step) const {
  const double missing = table_.missing();
  const int64_t origin = table_.schema_.features[table_.feature(channel)].origin;
  const bool typed = column.values && !holds_text(*column.values);
  LabelText room;
  for (size_t i = 0; i < run.count; ++i, out += step) {
    *out = kMissing;
    if (typed) {
      const auto index = dictionary_index(column, run.row(i));
      if (index) read_numbers(*column.values, {*index, 1}, origin, missing, out);
    } else if (const auto label = read_level(column, run.row(i), missing, room)) {
      const bool spells = is_coded(column) && !column.plain_text;
      const auto number = spells ? spelt_number(*label) : std::nullopt;
      if (!number) {
        throw InvalidArgument(concat(column_name(table_.table_, table_.column(channel)), " holds ",
                                     kind_name(value_kind(column)), ", such as ",
                                     quoted_label(*label), ", but the feature is numeric"));
      }
      *out = decode_cell(CellType::f64, &*number, origin, missing);
    }
  }
}

void BatchReader::read_cells(const Column& column, const CellRun& run, size_t channel, double* out,
                             size_t step) const {
  const Schema& schema = table_.schema_;
  const Feature& feature = schema.features[table_.feature(channel)];
  if (feature.has_levels()) return read_levels(column, run, channel, out, step);
  if (holds_text(column)) return read_labelled_numbers(column, run, channel, out, step);
  if (column.from_arrow_periods && schema.periods_are_ordinals) {
    return read_numbers(as_ordinals(column), run, feature.origin, table_.missing(), out, step);
  }
  read_numbers(column, run, feature.origin, table_.missing(), out, step);
}

void BatchReader::read(Range rows, Range channels, double* out, size_t row_step,
                       size_t channel_step) const {
  if (rows.size() == 0) return;
  if (lines_) {
    for (size_t i = 0; i < channels.size(); ++i) {
      const double absent = table_.absent(channels.begin + i);
      for (size_t row = 0; row < rows.size(); ++row)
        out[row * row_step + i * channel_step] = absent;
    }
    visit_entries(rows, channels, [&](std::span<const SparseEntry> entries) {
      for (const auto& [row, channel, value] : entries) {
        out[(row - rows.begin) * row_step + (channel - channels.begin) * channel_step] = value;
      }
    });
    return;
  }
  const auto* matrix = std::get_if<Matrix>(&batch_);
  if (matrix != nullptr && table_.plain_ && table_.columns_.empty() && channel_step == 1 &&
      rows.size() < channels.size()) {
    // Few rows: read each as if it were a column.
    Column line{.type = matrix->type, .stride = matrix->column_stride};
    const CellRun run = table_.features_
                            ? CellRun{0, channels.size(), table_.features_->data() + channels.begin}
                            : CellRun{channels.begin, channels.size()};
    for (size_t row = rows.begin; row < rows.end; ++row, out += row_step) {
      line.data =
          static_cast<const char*>(matrix->data) + static_cast<ptrdiff_t>(row) * matrix->row_stride;
      read_numbers(line, run, 0, table_.missing(), out);
    }
    return;
  }
  for (size_t channel = channels.begin; channel < channels.end; ++channel, out += channel_step) {
    read_channel({rows.begin, rows.size()}, channel, out, row_step);
  }
}

void BatchReader::read_picked(size_t first_row, std::span<const uint32_t> picks, size_t channel,
                              double* out) const {
  read_channel({first_row, picks.size(), picks.data()}, channel, out, 1);
}

void BatchReader::read_channel(const CellRun& run, size_t channel, double* out, size_t step) const {
  if (const auto* matrix = std::get_if<Matrix>(&batch_)) {
    read_cells(matrix->column(table_.column(channel)), run, channel, out, step);
  } else {
    read_cells(std::get<Frame>(batch_).columns[table_.column(channel)], run, channel, out, step);
  }
}

double BatchReader::sparse_value(const SparseLines& lines, const SparseLines::Cell& cell,
                                 size_t channel) const {
  const Column& values = std::get<SparseMatrix>(batch_).values;
  double value = 0;
  if (cell.end == cell.begin + 1) {
    const size_t at = lines.position(cell.line_begin, cell.begin);
    if (table_.plain_) {
      const char* stored =
          static_cast<const char*>(values.data) + static_cast<ptrdiff_t>(at) * values.stride;
      return decode_cell(values.type, stored, 0, table_.missing());
    }
    read_cells(values, {at, 1}, channel, &value, 1);
  } else {
    const double sum = lines.sum(cell);
    read_cells({.data = &sum, .kind = value_kind(values)}, {0, 1}, channel, &value, 1);
  }
  return value;
}

// A column's stored cells will do if its others read as absent. Otherwise every row is read.
void BatchReader::visit_frame(Range rows, Range channels,
                              FunctionRef<void(const SparseEntry&)> add) const {
  std::array<double, 256> values;
  for (auto channel = static_cast<uint32_t>(channels.begin); channel < channels.end; ++channel) {
    const Column& column = std::get<Frame>(batch_).columns[table_.column(channel)];
    const double absent = table_.absent(channel);
    const bool numeric = table_.matchers_.empty() || !table_.matchers_[channel];
    if (column.sparse && numeric)
      read_cells({.data = &column.sparse->fill}, {0, 1}, channel, values.data(), 1);
    if (column.sparse && numeric && same_value(values[0], absent)) {
      const std::span stored(column.sparse->rows, column.sparse->count);
      const Column cells{.type = column.type, .data = column.data, .stride = column.stride};
      const auto first = static_cast<int64_t>(column.first_row + rows.begin);
      for (auto at = std::ranges::lower_bound(stored, first); at != stored.end(); ++at) {
        const size_t row = *at - column.first_row;
        if (row < rows.begin || row >= rows.end) break;
        read_cells(cells, {static_cast<size_t>(at - stored.begin()), 1}, channel, values.data(), 1);
        add({row, channel, values[0]});
      }
      continue;
    }
    for (size_t begin = rows.begin; begin < rows.end; begin += values.size()) {
      const size_t count = std::min(values.size(), rows.end - begin);
      read_cells(column, {begin, count}, channel, values.data(), 1);
      for (size_t i = 0; i < count; ++i) {
        if (!same_value(values[i], absent)) add({begin + i, channel, values[i]});
      }
    }
  }
}

void BatchReader::visit_entries(Range rows, Range channels,
                                FunctionRef<void(std::span<const SparseEntry>)> visit) const {
  if (!sparse_) throw Error("internal: a dense batch has no entries");
  std::array<SparseEntry, 128> run;
  size_t filled = 0;
  const auto put = [&](const SparseEntry& entry) {
    run[filled++] = entry;
    if (filled == run.size()) visit({run.data(), std::exchange(filled, 0)});
  };
  if (!lines_) {
    visit_frame(rows, channels, put);
    if (filled != 0) visit({run.data(), filled});
    return;
  }
  const SparseLines& lines = *lines_;
  const auto add = [&](size_t row, size_t channel, const SparseLines::Cell& cell) {
    put({row, static_cast<uint32_t>(channel), sparse_value(lines, cell, channel)});
  };
  if (!sparse()->by_row) {
    for (size_t channel = channels.begin; channel < channels.end; ++channel) {
      lines.visit(table_.column(channel), rows.begin, rows.end,
                  [&](const SparseLines::Cell& cell) { add(cell.index, channel, cell); });
    }
  } else {
    Range columns = channels;
    if (!channel_of_column_.empty()) {
      columns = {0, channel_of_column_.size()};
      // Narrowing the search pays only when the channels are no more than the rows.
      if (channels.size() <= rows.size()) {
        std::swap(columns.begin, columns.end);
        for (size_t channel = channels.begin; channel < channels.end; ++channel) {
          columns.begin = std::min<size_t>(columns.begin, table_.column(channel));
          columns.end = std::max<size_t>(columns.end, table_.column(channel) + 1);
        }
      }
    }
    const SparseMatrix& matrix = std::get<SparseMatrix>(batch_);
    const auto read_whole_rows = [&]<class Number>(Number) {
      const auto* indices = static_cast<const char*>(matrix.indices.data);
      const auto* values = static_cast<const char*>(matrix.values.data);
      const uint32_t* channel_of = channel_of_column_.empty() ? nullptr : channel_of_column_.data();
      size_t held = 0;
      for (size_t row = rows.begin; row < rows.end; ++row) {
        for (size_t at = lines.start(row), end = lines.start(row + 1); at < end; ++at) {
          const auto index = load_cell<uint32_t>(indices + 4 * at);
          const uint32_t channel = channel_of == nullptr ? index : channel_of[index];
          run[held] = {row, channel, load_cell<Number>(values + at * sizeof(Number))};
          held += channel - channels.begin < channels.size() ? 1 : 0;
          if (held == run.size()) visit({run.data(), std::exchange(held, 0)});
        }
      }
      filled = held;
      rows.begin = rows.end;
    };
    if (lines.is_simple() && table_.plain_ && is_missing(table_.missing()) &&
        2 * columns.size() >= matrix.columns &&
        matrix.values.stride == static_cast<ptrdiff_t>(cell_bytes(matrix.values.type))) {
      if (matrix.values.type == CellType::f32) read_whole_rows(float{});
      if (matrix.values.type == CellType::f64) read_whole_rows(double{});
    }
    for (size_t row = rows.begin; row < rows.end; ++row) {
      lines.visit(row, columns.begin, columns.end, [&](const SparseLines::Cell& cell) {
        const size_t channel =
            channel_of_column_.empty() ? cell.index : channel_of_column_[cell.index];
        if (channel >= channels.begin && channel < channels.end) add(row, channel, cell);
      });
    }
  }
  if (filled != 0) visit({run.data(), filled});
}

}  // namespace leanboost
