#include "table/levels.hpp"

#include <bit>
#include <charconv>
#include <cmath>
#include <functional>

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
  return column.seconds_per_tick != 1 || column.ticks_per_second != 1;
}

// Whole seconds and their fraction are rounded apart, so that every unit gives the same double.
template <class Number>
double to_seconds(Number ticks, const Column& column) {
  const auto seconds = static_cast<double>(column.seconds_per_tick);
  const auto per_second = static_cast<double>(column.ticks_per_second);
  if constexpr (std::is_integral_v<Number>) {
    const auto divisor = static_cast<Number>(column.ticks_per_second);
    const Number whole = ticks / divisor;
    return static_cast<double>(whole) * seconds +
           static_cast<double>(ticks % divisor) * seconds / per_second;
  }
  return static_cast<double>(ticks) * seconds / per_second;
}

double decimal_value(const char* cell, int scale) {
  __extension__ auto digits = load_cell<__int128>(cell);
  for (; scale > 0 && digits % 10 == 0; --scale) digits /= 10;
  double power = 1;
  for (int i = 0; i < std::abs(scale); ++i) power *= 10;
  return scale < 0 ? static_cast<double>(digits) * power : static_cast<double>(digits) / power;
}

// with_number for any column that is not text.
template <class Use>
auto with_cell(const Column& column, size_t row, const Use& use) {
  if (is_null(column, row)) return use(kMissing);
  if (column.type == CellType::bit) {
    return use(int64_t{bit_at(column.data, column.bit_offset + row) ? 1 : 0});
  }
  if (column.type == CellType::decimal) {
    return use(decimal_value(cell_at(column, row), column.decimal_scale));
  }
  return with_number(column.type, cell_at(column, row), [&](auto number) {
    return is_time(column) ? use(to_seconds(number, column)) : use(number);
  });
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
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

}  // namespace

void read_numbers(const Column& column, const CellRun& run, int64_t origin, double missing,
                  double* out, size_t step) {
  const auto plain = plain_reader(column.type);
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

std::string_view number_label(double number, LabelText& room) {
  if (number != std::trunc(number) || number < -0x1p63 || number >= 0x1p64) {
    return print(number, room);
  }
  return number < 0 ? print(static_cast<int64_t>(number), room)
                    : print(static_cast<uint64_t>(number), room);
}

std::optional<std::string_view> read_label(const Column& column, size_t row, double missing,
                                           LabelText& room) {
  using Label = std::optional<std::string_view>;
  if (column.type == CellType::text) return is_null(column, row) ? Label() : column.texts->at(row);
  return with_cell(column, row, [&](auto number) -> Label {
    if (column.texts) {
      const double index = static_cast<double>(number) - column.first_code;
      const bool known = index >= 0 && index < static_cast<double>(column.texts->size());
      return known ? column.texts->at(static_cast<size_t>(index)) : Label();
    }
    if (is_missing(static_cast<double>(number)) || equals_marker(number, missing)) return {};
    if constexpr (std::is_integral_v<decltype(number)>) {
      return print(number, room);
    } else {
      return number_label(number, room);
    }
  });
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
