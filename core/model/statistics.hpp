// The numbers that stand for a categorical column's levels where trees split it by statistics.
#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "base/portable.hpp"

namespace leanboost {

// A column's statistic 0 is its level's count of rows. The others are the level's smoothed means
// of the target, less the mean over all rows.
constexpr uint32_t kMaxStatistics = 17;

// A level's place in a table. Place 0 is for unknown levels: missing, unseen and pooled ones.
LB_SHARED uint32_t place_of_level(double code, uint32_t levels) {
  return code >= 0 && code < levels ? static_cast<uint32_t>(code) + 1 : 0;
}

struct ColumnStatistics {
  uint32_t feature = 0;
  uint32_t levels = 0;        // levels that the schema gained later are unknown
  std::vector<float> values;  // [statistic][place]

  [[nodiscard]] size_t places() const { return size_t{levels} + 1; }
  [[nodiscard]] size_t count() const { return values.size() / places(); }
  [[nodiscard]] std::span<const float> of(size_t statistic) const {
    return {values.data() + statistic * places(), places()};
  }
  friend bool operator==(const ColumnStatistics&, const ColumnStatistics&) = default;
};

using Statistics = std::vector<ColumnStatistics>;  // ascending by feature

// Null if the feature has none. `all` may be null.
const ColumnStatistics* statistics_of(const Statistics* all, uint32_t feature);

// How a predictor fills one channel with a statistic of the level codes in another.
struct LookUp {
  uint64_t first_value = 0;
  uint32_t levels = 0;
  uint32_t channel = 0;  // of the codes

  [[nodiscard]] LB_SHARED double value(const float* tables, double code) const {
    return tables[first_value + place_of_level(code, levels)];
  }
};

}  // namespace leanboost
