#include "fit/wild_labels.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "binning/summary.hpp"
#include "cluster/cluster.hpp"

namespace leanboost {
namespace {

constexpr uint64_t kLeastRows = 50;
constexpr uint64_t kMostWild = 5;
constexpr double kLeastRanges = 10;            // of the other labels, that a wild one lies away
constexpr double kRangesPerRootOfRows = 0.25;  // nearer ones add little to the sum of squares

struct Span {
  uint64_t rows = 0;
  double low = 0;
  double high = 0;
};

// Of the labels from `low` to `high`.
Span span_of(const Job& job, const TargetView& targets, uint32_t column, double low, double high) {
  uint64_t rows = 0;
  uint64_t least = UINT64_MAX;
  uint64_t greatest = 0;
  for (uint64_t row = 0; row < targets.rows; ++row) {
    const double label = targets.label(row, column);
    if (targets.weight(row) == 0 || label < low || label > high) continue;
    ++rows;
    least = std::min(least, value_key(label));
    greatest = std::max(greatest, value_key(label));
  }
  return {total_of(job, rows), key_value(least_of(job, least)),
          key_value(largest_of(job, greatest))};
}

}  // namespace

std::string doubt_of_labels(const Job& job, const Task& task, const TargetView& targets) {
  if (task.kind != ObjectiveKind::regression || task.refits_leaves || task.declared->is_robust) {
    return "";
  }
  for (uint32_t column = 0; column < task.label_columns; ++column) {
    const Span all = span_of(job, targets, column, -HUGE_VAL, HUGE_VAL);
    if (all.rows < kLeastRows) return "";
    const double ranges =
        std::max(kLeastRanges, kRangesPerRootOfRows * std::sqrt(static_cast<double>(all.rows)));
    const double third = (all.high - all.low) / 3;
    for (const bool above : {true, false}) {
      const Span rest = above ? span_of(job, targets, column, all.low, all.low + third)
                              : span_of(job, targets, column, all.high - third, all.high);
      if (all.rows - rest.rows > kMostWild || rest.high == rest.low ||
          all.high - all.low < ranges * (rest.high - rest.low)) {
        continue;
      }
      return concat("A label is ", above ? all.high : all.low, ", and all but ",
                    all.rows - rest.rows, " lie from ", rest.low, " to ", rest.high,
                    ". So far off, it spoils the predictions for other rows. Correct it if it is a "
                    "mistake, or fit a median with objective reg:absoluteerror.");
    }
  }
  return "";
}

}  // namespace leanboost
