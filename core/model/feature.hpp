// How a model reads one column.
#pragma once
#include <cstdint>
#include <string>
#include <vector>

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
  // A level's code is its index here. The levels seen in training, in byte order; training on
  // from a model appends new ones.
  std::vector<std::string> levels;

  friend bool operator==(const Feature&, const Feature&) = default;
};

}  // namespace leanboost
