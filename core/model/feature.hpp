// How a model reads one column.
#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "model/value_kind.hpp"

namespace leanboost {

// Dates, times and durations are numbers of seconds.
enum class FeatureKind : uint8_t { numeric, categorical };

// The default is a plain column: unnamed numbers, read as they are.
struct Feature {
  std::string name;  // UTF-8; empty when the schema has no names
  FeatureKind kind = FeatureKind::numeric;
  // Subtracted before a value becomes a double, so that integers past 2^53 stay apart. Thresholds
  // are relative to it. Zero for every other column.
  int64_t origin = 0;
  // A level's code is its index here. A categorical feature has the labels seen in training,
  // sorted; training on from a model appends new ones. A numeric feature has levels if its column
  // was ordered: all of them, in that order, and its value is the code.
  std::vector<std::string> levels;
  ValueKind level_kind = ValueKind::unknown;
  ValueKind time_kind = ValueKind::unknown;  // of a numeric feature whose column held times
  bool needs_doubles = false;                // its cuts may part values that round to one float
  // Its levels are other numbers than their codes, in a model that is imported or trained under
  // XGBoost's names: a plain number could be either.
  bool takes_only_categories = false;
  // Unless 0, the code that a new level reads as, in place of a missing value. XGBoost sends the
  // two different ways.
  uint32_t other_level = 0;

  [[nodiscard]] bool is_ordered() const { return kind == FeatureKind::numeric && !levels.empty(); }
  [[nodiscard]] bool has_levels() const { return kind == FeatureKind::categorical || is_ordered(); }

  friend bool operator==(const Feature&, const Feature&) = default;
};

}  // namespace leanboost
