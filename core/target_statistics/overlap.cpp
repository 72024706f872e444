#include "target_statistics/overlap.hpp"

#include <algorithm>
#include <cmath>

#include "base/maths.hpp"

namespace leanboost {
namespace {

bool same_tables(const ColumnStatistics& kept, const FoldTable<float>& table) {
  for (uint32_t statistic = 0; statistic < table.statistics; ++statistic) {
    const std::span<const float> values = kept.of(statistic);
    for (size_t place = 0; place < values.size(); ++place) {
      if (table.of(place, kNoFold)[statistic] != values[place]) return false;
    }
  }
  return true;
}

// The trees are used to the kept counts, and to means that are shrunk as those counts would.
void rescale_folds(const ColumnStatistics& kept, double smoothing, const FoldTable<float>& table) {
  const auto shrinkage = [&](double rows) {
    return rows / (rows + smoothing * kFolds / (kFolds - 1));
  };
  for (size_t place = 1; place < kept.places(); ++place) {
    const double rows = table.of(place, kNoFold)[0];
    const double kept_rows = kept.of(0)[place];
    const double factor = shrinkage(kept_rows) / shrinkage(rows);
    for (uint32_t fold = 0; fold < kFolds; ++fold) {
      float* values = table.of(place, fold);
      if (values[0] < kLeastRows) continue;
      if (kept_rows < kLeastRows) {
        std::copy_n(table.of(0, fold), table.statistics, values);
        continue;
      }
      values[0] = static_cast<float>(std::max<double>(values[0] * kept_rows / rows, kLeastRows));
      for (uint32_t mean = 1; mean < table.statistics; ++mean) {
        values[mean] = static_cast<float>(values[mean] * factor);
      }
    }
  }
}

}  // namespace

// Two standard errors below 1, and clear of what unequal variances among levels can do.
bool OverlapTest::finds_overlap() const {
  if (gap_count_ == 0 || degrees_ == 0) return false;
  const double error = std::sqrt(2 / gap_count_ + 2 / degrees_);
  return gaps_ / gap_count_ < squares_ / degrees_ * std::min(0.85, maths::exp(-2 * error));
}

bool keep_tables(const ColumnStatistics& kept, const OverlapTest& test, double smoothing,
                 const FoldTable<float>& table) {
  if (same_tables(kept, table)) return true;
  const bool overlaps = test.finds_overlap();
  if (overlaps) rescale_folds(kept, smoothing, table);
  for (uint32_t statistic = 0; statistic < table.statistics; ++statistic) {
    const std::span<const float> values = kept.of(statistic);
    for (size_t place = 0; place < values.size(); ++place) {
      for (uint32_t fold = overlaps ? kNoFold : 0; fold <= kNoFold; ++fold) {
        table.of(place, fold)[statistic] = values[place];
      }
    }
  }
  return overlaps;
}

}  // namespace leanboost
