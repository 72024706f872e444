// Reading a column's cells as numbers or as labels.
#pragma once
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "table/cells.hpp"
#include "table/value.hpp"

namespace leanboost {

// Rows first + picks[i], or first + i without picks, for i below count.
struct CellRun {
  size_t first = 0;
  size_t count = 0;
  const uint32_t* picks = nullptr;

  [[nodiscard]] size_t row(size_t index) const {
    return first + (picks != nullptr ? picks[index] : index);
  }
};

// Codes into a dictionary.
inline bool is_coded(const Column& column) {
  return column.type != CellType::text && (column.texts || column.values);
}

// Text, intervals or codes: anything that is read by its label.
inline bool holds_text(const Column& column) {
  return column.type == CellType::text || column.texts || column.values || column.ends;
}

inline bool holds_booleans(const Column& column) {
  return column.type == CellType::boolean || column.type == CellType::bit ||
         column.type == CellType::r_logical;
}

// Writes out[i * step]: the stored number less `origin`, or NaN. Codes are read as numbers.
void read_numbers(const Column& column, const CellRun& run, int64_t origin, double missing,
                  double* out, size_t step = 1);

// Of the column's values, or of its dictionary's.
ValueKind value_kind(const Column& column);

// These three are for coded columns. The index is nothing where the row is missing.
size_t dictionary_size(const Column& column);
Column dictionary_of(const Column& column);
std::optional<size_t> dictionary_index(const Column& column, size_t row);

// A cell's text, or the label of its value, which is written in `room`. Nothing if it is missing.
std::optional<std::string_view> read_level(const Column& column, size_t row, double missing,
                                           LabelText& room);

// Likewise for classes and groups, where a plain logical or time is labelled as its number.
std::optional<std::string_view> read_label(const Column& column, size_t row, double missing,
                                           LabelText& room);

// The number whose label is exactly this, if there is one.
std::optional<NumberLevel> parse_number_label(std::string_view label);

// Whether a label of a coded column is a number other than its code. Tools count a factor's codes
// from 0 or from 1, so that any number is.
bool has_other_numbers(const Column& column);

uint64_t hash_label(std::string_view label);

// Finds labels in a list, which must outlive it.
class LevelIndex {
 public:
  LevelIndex() = default;
  explicit LevelIndex(std::span<const std::string> levels);

  [[nodiscard]] std::optional<uint32_t> find(std::string_view label) const;

 private:
  std::span<const std::string> levels_;
  std::vector<uint32_t> table_;  // open addressing: a position plus one, or 0
};

}  // namespace leanboost
