// How one stored number becomes a feature's value, on the host and in kernels.
#pragma once
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "base/portable.hpp"
#include "table/table.hpp"

namespace leanboost {

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

LB_SHARED bool is_missing(double value) { return LB_IS_NAN(value) != 0; }

// 0 for bits and text.
LB_SHARED constexpr size_t cell_bytes(CellType type) {
  using enum CellType;
  if (type == bit || type == text) return 0;
  if (type == boolean || type == i8 || type == u8) return 1;
  if (type == i16 || type == u16 || type == f16) return 2;
  if (type == i64 || type == u64 || type == f64 || type == i64_or_na) return 8;
  return type == decimal ? 16 : 4;
}

template <class T>
LB_SHARED T load_cell(const void* cell) {
#ifdef __CUDA_ARCH__
  // A copy from an unknown alignment is made byte by byte, and nvcc would merge a plain load with
  // it.
  if (reinterpret_cast<uintptr_t>(cell) % sizeof(T) == 0) return __ldg(static_cast<const T*>(cell));
#endif
  T value;
  LB_COPY_BYTES(&value, cell, sizeof value);
  return value;
}

LB_SHARED float half_to_float(uint16_t half) {
  const uint32_t bits = (half & 0x7FFFU) << 13;
  const float magnitude = (half & 0x7C00U) == 0x7C00U ? bits_as<float>(bits | 0x7F800000U)
                                                      : bits_as<float>(bits) * 0x1p112F;
  return (half & 0x8000U) != 0 ? -magnitude : magnitude;
}

// Calls use(number) with the cell as an int64_t, uint64_t, float or double; missing is a NaN.
// Not for bits, text or decimals.
template <class Use>
LB_SHARED auto with_number(CellType type, const void* cell, const Use& use) {
  using enum CellType;
  if (type == f32) return use(load_cell<float>(cell));
  if (type == f64) return use(load_cell<double>(cell));
  if (type == f16) return use(half_to_float(load_cell<uint16_t>(cell)));
  if (type == u64) return use(load_cell<uint64_t>(cell));
  int64_t number = 0;
  if (type == i64 || type == i64_or_na) {
    number = load_cell<int64_t>(cell);
    if (type == i64_or_na && number == INT64_MIN) return use(double{kMissing});
  } else if (type == i32 || type == r_integer || type == r_logical) {
    number = load_cell<int32_t>(cell);
    if (type != i32 && number == INT32_MIN) return use(double{kMissing});
  } else if (type == u32) {
    number = load_cell<uint32_t>(cell);
  } else if (type == i16 || type == u16) {
    number = type == i16 ? int64_t{load_cell<int16_t>(cell)} : int64_t{load_cell<uint16_t>(cell)};
  } else {
    number = type == i8 ? int64_t{load_cell<int8_t>(cell)} : int64_t{load_cell<uint8_t>(cell)};
  }
  return use(type == boolean || type == r_logical ? int64_t{number != 0} : number);
}

// Whether a cell holds Schema::missing. A float is compared with the float nearest to it.
template <class Number>
LB_SHARED bool equals_marker(Number number, double marker) {
  if constexpr (std::is_same_v<Number, float>) {
    const double size = marker < 0 ? -marker : marker;
    if (size >= 0x1p-149 && size < 0x1.ffffffp127) return number == static_cast<float>(marker);
  }
  return static_cast<double>(number) == marker;
}

// number - origin, rounded once; never -0. An origin is itself a double.
template <class Number>
LB_SHARED double minus_origin(Number number, int64_t origin) {
  if constexpr (std::is_integral_v<Number>) {
    const uint64_t above = static_cast<uint64_t>(number) - static_cast<uint64_t>(origin);
    if constexpr (std::is_signed_v<Number>) {
      return number < origin ? -static_cast<double>(0 - above) : static_cast<double>(above);
    } else if (origin >= 0) {
      return number < static_cast<uint64_t>(origin) ? -static_cast<double>(0 - above)
                                                    : static_cast<double>(above);
    }
  }
  return static_cast<double>(number) - static_cast<double>(origin) + 0.0;
}

// A numeric feature's value: NaN if missing.
LB_SHARED double decode_cell(CellType type, const void* cell, int64_t origin, double missing) {
  return with_number(type, cell, [=](auto number) {
    return equals_marker(number, missing) ? double{kMissing} : minus_origin(number, origin);
  });
}

// Whether a number is a level in another width, as 0.1 is in a float. Large ones never are.
LB_SHARED bool share_a_float(double level, double number) {
  return number > -0x1p24 && number < 0x1p24 && level > -0x1p24 && level < 0x1p24 &&
         static_cast<float>(level) == static_cast<float>(number);
}

// A level whose label is a number. The low bits keep apart integers that share a double.
struct NumberLevel {
  double value = 0;
  uint32_t low_bits = 0;
  uint32_t code = 0;

  template <class Number>
  LB_SHARED static NumberLevel of(Number number) {
    const auto value = static_cast<double>(number);
    uint64_t bits = 0;
    if constexpr (std::is_integral_v<Number>) {
      bits = static_cast<uint64_t>(number);
    } else if (value > -0x1p63 && value < 0x1p64) {
      bits = value < 0 ? 0 - static_cast<uint64_t>(-value) : static_cast<uint64_t>(value);
    }
    return {value, static_cast<uint32_t>(bits & 0xFFF), 0};
  }
  LB_SHARED bool operator<(const NumberLevel& other) const {
    return value < other.value || (value == other.value && low_bits < other.low_bits);
  }
};

// How one channel of a TableReader reads a matrix.
struct CellRule {
  int64_t origin = 0;
  uint32_t column = 0;
  uint32_t first_level = 0;  // its NumberLevels, ascending
  uint32_t end_level = 0;
  bool categorical = false;
  float new_level = kMissing;  // what one reads as
};

// A matrix as a kernel reads it; `rules` and `levels` are copies of TableReader::cell_rules().
struct MatrixCells {
  CellType type = CellType::f64;
  const void* data = nullptr;
  ptrdiff_t row_stride = 0;
  ptrdiff_t column_stride = 0;
  double missing = kMissing;
  const CellRule* rules = nullptr;
  const NumberLevel* levels = nullptr;

  // What BatchReader::read gives.
  [[nodiscard]] LB_SHARED double read(uint64_t row, uint32_t channel) const {
    const CellRule& rule = rules[channel];
    const char* cell = static_cast<const char*>(data) + static_cast<ptrdiff_t>(row) * row_stride +
                       static_cast<ptrdiff_t>(rule.column) * column_stride;
    const double value = decode_cell(type, cell, rule.origin, missing);
    if (!rule.categorical || is_missing(value)) return value;
    const NumberLevel key = with_number(type, cell, [](auto n) { return NumberLevel::of(n); });
    uint32_t low = rule.first_level;
    for (uint32_t high = rule.end_level; low < high;) {
      const uint32_t middle = low + (high - low) / 2;
      if (levels[middle] < key) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    if (low < rule.end_level && !(key < levels[low])) return levels[low].code;
    const auto shares = [&](uint32_t at) {
      return at >= rule.first_level && at < rule.end_level &&
             share_a_float(levels[at].value, value);
    };
    const uint32_t near = shares(low) ? low : low - 1;
    if (!shares(near) || shares(near - 1) || shares(near + 1)) return rule.new_level;
    return levels[near].code;
  }
};

}  // namespace leanboost
