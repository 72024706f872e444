// What automatic settings know of the training rows.
#pragma once
#include <optional>
#include <vector>

#include "fit/auto_rules.hpp"
#include "objectives/objective.hpp"

namespace leanboost {

struct DataFacts {
  uint64_t rows = 0;             // of positive weight
  uint64_t distinct_rows = 0;    // among them, where the others are copies, which count as weight
  uint64_t events = UINT64_MAX;  // among them, those without the usual label, if that is 0 or 1
  uint64_t units = 0;            // what a hold-out deals: ranking groups, or else rows
  uint64_t columns = 0;
  uint32_t classes = 0;
  double total_weight = 0;      // with scale_pos_weight
  double weight_per_count = 0;  // above 0 in a frequency table
  bool has_weights = false;
  bool has_holdout_groups = false;
  bool has_fractions = false;                   // among the labels, which then count nothing
  std::optional<std::vector<uint64_t>> levels;  // of each categorical column. Unset: not yet known
  bool has_margins = false;
  bool goes_on = false;  // from a model, whose kind of leaves stays
  Task task;
  std::string doubt;  // about the labels, for the caller; or empty
  double usual_label =
      1;  // for medians and quantiles: the geometric mean size of those that are not 0

  [[nodiscard]] uint64_t work() const { return distinct_rows * task.outputs; }
  // How many independent cases the rows stand for.
  [[nodiscard]] double cases() const {
    return weight_per_count > 0 ? total_weight / weight_per_count
                                : static_cast<double>(distinct_rows);
  }
  // A row of a frequency table stands for too many to be left out.
  [[nodiscard]] double usual_sample() const {
    return weight_per_count > 0 ? 1 : rules::kSubsample.at(distinct_rows);
  }
  // By all its rows, since this shapes the plan, which is made before any copies are found.
  [[nodiscard]] bool is_small() const { return rows * task.outputs < rules::kSmallWork; }
};

}  // namespace leanboost
