#include "table/levels.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <functional>
#include <utility>

#include "base/from_text.hpp"
#include "table/periods.hpp"

namespace leanboost {
namespace {

bool bit_at(const void* bits, size_t index) {
  return (static_cast<const uint8_t*>(bits)[index / 8] >> index % 8 & 1) != 0;
}

const char* cell_at(const Column& column, size_t row) {
  return static_cast<const char*>(column.data) + static_cast<ptrdiff_t>(row) * column.stride;
}

bool is_null(const Column& column, size_t row) {
  return (column.validity != nullptr && !bit_at(column.validity, column.bit_offset + row)) ||
         (column.mask != nullptr && column.mask[row] != 0);
}

bool is_time(const Column& column) {
  return column.seconds_per_tick != 1 || column.ticks_per_second != 1 ||
         column.period != PeriodUnit::none;
}

// Whole seconds and their fraction are rounded apart, so that every unit gives the same double.
template <class Number>
double to_seconds(Number ticks, const Column& column) {
  const auto seconds = static_cast<double>(column.seconds_per_tick);
  const auto per_second = static_cast<double>(column.ticks_per_second);
  if constexpr (std::is_integral_v<Number>) {
    if (column.period != PeriodUnit::none) {
      return period_start(column, static_cast<int64_t>(ticks)).to_seconds();
    }
    const auto divisor = static_cast<Number>(column.ticks_per_second);
    const Number whole = ticks / divisor;
    return static_cast<double>(whole) * seconds +
           static_cast<double>(ticks % divisor) * seconds / per_second;
  }
  return static_cast<double>(ticks) * seconds / per_second;
}

double decimal_value(const char* cell, int scale) {
  auto digits = load_cell<Int128>(cell);
  for (; scale > 0 && digits % 10 == 0; --scale) digits /= 10;
  double power = 1;
  for (int i = 0; i < std::abs(scale); ++i) power *= 10;
  return scale < 0 ? static_cast<double>(digits) * power : static_cast<double>(digits) / power;
}

// The place among a sparse column's stored rows of the first at or after this one.
size_t stored_place(const Column& column, size_t row) {
  const std::span rows(column.sparse->rows, column.sparse->count);
  return std::ranges::lower_bound(rows, static_cast<int64_t>(column.first_row + row)) -
         rows.begin();
}

// with_number for any column that is neither text nor intervals. Times stay in ticks.
template <class Use>
auto with_ticks(const Column& column, size_t row, const Use& use) {
  if (is_null(column, row)) return use(kMissing);
  if (column.type == CellType::bit) {
    return use(int64_t{bit_at(column.data, column.bit_offset + row) ? 1 : 0});
  }
  if (column.type == CellType::decimal) {
    return use(decimal_value(cell_at(column, row), column.decimal_scale));
  }
  if (column.sparse) {
    const size_t place = stored_place(column, row);
    if (place == column.sparse->count ||
        std::cmp_not_equal(column.sparse->rows[place], column.first_row + row)) {
      return use(column.sparse->fill);
    }
    row = place;
  }
  return with_number(column.type, cell_at(column, row), use);
}

template <class Use>
auto with_cell(const Column& column, size_t row, const Use& use) {
  return with_ticks(column, row, [&](auto number) {
    return is_time(column) ? use(to_seconds(number, column)) : use(number);
  });
}

// Exact for whole ticks of a nanosecond or more.
template <class Number>
std::optional<Time> to_time(Number ticks, const Column& column) {
  constexpr int64_t kBillion = 1'000'000'000;
  if constexpr (std::is_same_v<Number, int64_t>) {
    const int64_t per_second = column.ticks_per_second;
    if (column.seconds_per_tick == 1 && per_second > 1 && kBillion % per_second == 0) {
      const int64_t part = (ticks % per_second + per_second) % per_second;
      return Time{ticks / per_second - (ticks % per_second < 0 ? 1 : 0),
                  static_cast<int32_t>(part * (kBillion / per_second))};
    }
  }
  return Time::from_seconds(to_seconds(ticks, column));
}

void read_sparse(const Column& column, const CellRun& run, int64_t origin, double missing,
                 double* out, size_t step) {
  const StoredRows& stored = *column.sparse;
  const double fill = decode_cell(CellType::f64, &stored.fill, origin, missing);
  for (size_t i = 0; i < run.count; ++i) out[i * step] = fill;
  for (size_t place = stored_place(column, run.first); place < stored.count; ++place) {
    const size_t i = stored.rows[place] - column.first_row - run.first;
    if (i >= run.count) break;
    out[i * step] = decode_cell(column.type, cell_at(column, place), origin, missing);
  }
}

template <class T>
void read_plain(const Column& column, const CellRun& run, double missing, double* out,
                size_t step) {
  const char* cells = cell_at(column, run.first);
  const ptrdiff_t stride = column.stride;
  const size_t count = run.count;
  const auto value = [](const char* cell) { return static_cast<double>(load_cell<T>(cell)) + 0.0; };
  if (run.picks != nullptr) {
    for (size_t i = 0; i < count; ++i) out[i * step] = value(cells + run.picks[i] * stride);
  } else if (step != 1) {
    for (size_t i = 0; i < count; ++i, cells += stride) out[i * step] = value(cells);
  } else if (stride == sizeof(T)) {
    for (size_t i = 0; i < count; ++i) out[i] = value(cells + i * sizeof(T));
  } else {
    size_t i = 0;
    for (; i + 4 <= count; i += 4, cells += 4 * stride) {
      const std::array four{value(cells), value(cells + stride), value(cells + 2 * stride),
                            value(cells + 3 * stride)};
      for (size_t k = 0; k < 4; ++k) out[i + k] = four[k];
    }
    for (; i < count; ++i, cells += stride) out[i] = value(cells);
  }
  if (column.type == CellType::r_integer) {
    for (size_t i = 0; i < count; ++i) {
      out[i * step] = out[i * step] == INT32_MIN ? kMissing : out[i * step];
    }
  }
  if (is_missing(missing)) return;
  using Compared = std::conditional_t<std::is_same_v<T, float>, float, double>;
  for (size_t i = 0; i < count; ++i) {
    const auto number = static_cast<Compared>(out[i * step]);
    out[i * step] = equals_marker(number, missing) ? kMissing : out[i * step];
  }
}

// The loop for a common type; null for the others.
auto plain_reader(CellType type) -> decltype(&read_plain<float>) {
  using enum CellType;
  if (type == f32) return read_plain<float>;
  if (type == f64) return read_plain<double>;
  if (type == i8) return read_plain<int8_t>;
  if (type == u8) return read_plain<uint8_t>;
  if (type == i16) return read_plain<int16_t>;
  if (type == i32 || type == r_integer) return read_plain<int32_t>;
  if (type == i64) return read_plain<int64_t>;
  return nullptr;
}

template <class Number>
std::string_view print(Number number, LabelText& room) {
  return {room.data(), std::to_chars(room.data(), room.data() + room.size(), number).ptr};
}

template <class Number>
bool parse(std::string_view text, Number& number) {
  const auto [end, error] = from_text(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

template <class Number>
std::string_view label_of(Number number, LabelText& room) {
  if constexpr (std::is_integral_v<Number>) return print(number, room);
  return number_label(static_cast<double>(number), room);
}

std::optional<std::string_view> read_time(const Column& column, size_t row, double missing,
                                          LabelText& room) {
  return with_ticks(column, row, [&](auto ticks) -> std::optional<std::string_view> {
    const double seconds = to_seconds(ticks, column);
    if (is_missing(seconds) || seconds == missing) return {};
    if (column.period != PeriodUnit::none) {
      return period_label(column, static_cast<int64_t>(ticks), room);
    }
    const auto time = to_time(ticks, column);
    if (!time) return number_label(seconds, room);
    return column.kind == ValueKind::moment ? moment_label(*time, room)
                                            : duration_label(*time, room);
  });
}

std::optional<std::string_view> read_interval(const Column& column, size_t row, LabelText& room) {
  if (is_null(column, row)) return {};
  const IntervalEnds& ends = *column.ends;
  std::array<LabelText, 2> rooms;
  const auto left = read_level(ends.left, column.first_row + row, kMissing, rooms[0]);
  const auto right = read_level(ends.right, column.first_row + row, kMissing, rooms[1]);
  if (!left || !right) return {};
  return interval_label(*left, *right, ends.closed_left, ends.closed_right, room);
}

}  // namespace

void read_numbers(const Column& column, const CellRun& run, int64_t origin, double missing,
                  double* out, size_t step) {
  if (column.sparse && run.picks == nullptr) {
    return read_sparse(column, run, origin, missing, out, step);
  }
  const auto plain = column.sparse ? nullptr : plain_reader(column.type);
  if (plain != nullptr && origin == 0 && !is_time(column)) {
    plain(column, run, missing, out, step);
    if (column.validity == nullptr && column.mask == nullptr) return;
    for (size_t i = 0; i < run.count; ++i) {
      if (is_null(column, run.row(i))) out[i * step] = kMissing;
    }
    return;
  }
  for (size_t i = 0; i < run.count; ++i) {
    out[i * step] = with_cell(column, run.row(i), [&](auto number) {
      return equals_marker(number, missing) ? kMissing : minus_origin(number, origin);
    });
  }
}

ValueKind value_kind(const Column& column) {
  if (column.values) return value_kind(*column.values);
  if (column.ends) return ValueKind::interval;
  if (holds_text(column)) return ValueKind::text;
  if (column.kind != ValueKind::unknown) return column.kind;
  return holds_booleans(column) ? ValueKind::logical : ValueKind::number;
}

size_t dictionary_size(const Column& column) {
  return column.values ? column.values->length : column.texts->size();
}

Column dictionary_of(const Column& column) {
  if (column.values) return *column.values;
  return {.type = CellType::text, .length = column.texts->size(), .texts = column.texts};
}

std::optional<size_t> dictionary_index(const Column& column, size_t row) {
  const double index =
      with_ticks(column, row, [](auto code) { return static_cast<double>(code); }) -
      column.first_code;
  if (!(index >= 0 && index < static_cast<double>(dictionary_size(column)))) return {};
  return static_cast<size_t>(index);
}

std::optional<std::string_view> read_label(const Column& column, size_t row, double missing,
                                           LabelText& room) {
  if (holds_text(column)) return read_level(column, row, missing, room);
  return with_cell(column, row, [&](auto number) -> std::optional<std::string_view> {
    if (is_missing(static_cast<double>(number)) || equals_marker(number, missing)) return {};
    return label_of(number, room);
  });
}

std::optional<std::string_view> read_level(const Column& column, size_t row, double missing,
                                           LabelText& room) {
  if (column.type == CellType::text) {
    return is_null(column, row) ? std::nullopt : column.texts->at(column.first_row + row);
  }
  if (is_coded(column)) {
    const auto index = dictionary_index(column, row);
    if (!index) return {};
    return column.values ? read_level(*column.values, *index, missing, room)
                         : column.texts->at(*index);
  }
  const ValueKind kind = value_kind(column);
  if (kind == ValueKind::interval) return read_interval(column, row, room);
  if (kind >= ValueKind::moment) return read_time(column, row, missing, room);
  const auto label = read_label(column, row, missing, room);
  return label && kind == ValueKind::logical ? logical_label(label == "1") : label;
}

std::optional<NumberLevel> parse_number_label(std::string_view label) {
  LabelText room;
  if (int64_t number = 0; parse(label, number) && print(number, room) == label) {
    return NumberLevel::of(number);
  }
  if (uint64_t number = 0; parse(label, number) && print(number, room) == label) {
    return NumberLevel::of(number);
  }
  double number = 0;
  if (!parse(label, number) || is_missing(number) || number_label(number, room) != label) return {};
  return NumberLevel::of(number);
}

bool has_other_numbers(const Column& column) {
  const Column values = dictionary_of(column);
  LabelText room;
  for (size_t code = 0; code < values.length; ++code) {
    const auto label = read_level(values, code, kMissing, room);
    const auto number = label ? spelt_number(*label) : std::nullopt;
    if (number && (column.first_code != 0 || *number != static_cast<double>(code))) return true;
  }
  return false;
}

uint64_t hash_label(std::string_view label) { return std::hash<std::string_view>()(label); }

LevelIndex::LevelIndex(std::span<const std::string> levels)
    : levels_(levels), table_(std::bit_ceil(2 * levels.size() + 1)) {
  const size_t mask = table_.size() - 1;
  for (uint32_t position = 0; position < levels.size(); ++position) {
    size_t at = hash_label(levels[position]) & mask;
    while (table_[at] != 0 && levels[table_[at] - 1] != levels[position]) at = (at + 1) & mask;
    if (table_[at] == 0) table_[at] = position + 1;
  }
}

std::optional<uint32_t> LevelIndex::find(std::string_view label) const {
  if (table_.empty()) return {};
  const size_t mask = table_.size() - 1;
  for (size_t at = hash_label(label) & mask; table_[at] != 0; at = (at + 1) & mask) {
    if (levels_[table_[at] - 1] == label) return table_[at] - 1;
  }
  return {};
}

}  // namespace leanboost
