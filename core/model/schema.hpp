// How a model reads columns, and what it calls its classes.
#pragma once
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace leanboost {

// Dates, times and durations are numbers of seconds.
enum class FeatureKind : uint8_t { numeric, categorical };

struct Feature {
  std::string name;  // UTF-8; empty when the schema has no names
  FeatureKind kind = FeatureKind::numeric;
  // Subtracted before a value becomes a double, so that integers past 2^53 stay apart. Thresholds
  // are relative to it. Zero for every other column.
  int64_t origin = 0;
  // A level's code is its index here. The levels seen in training, in byte order; training on
  // from a model appends new ones.
  std::vector<std::string> levels;

  friend bool operator==(const Feature&, const Feature&) = default;
};

struct Schema {
  std::vector<Feature> features;
  bool named = false;
  double missing = std::numeric_limits<double>::quiet_NaN();  // read as missing, as NaN is
};

enum class LabelKind : uint8_t { boolean, integer, real, text };

// Class k's label as text ("false", "true", a number, or the user's own), and the type to give
// back.
struct Classes {
  LabelKind kind = LabelKind::integer;
  std::vector<std::string> labels;  // empty: the target is not a class

  friend bool operator==(const Classes&, const Classes&) = default;
};

}  // namespace leanboost
