// The caller's own objective and metrics, and what they are given.
#pragma once
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "train/booster.hpp"

namespace leanboost {

// Each array is [column][row].
struct CustomRows {
  int set = -1;  // the training set, or the number of an evaluation set
  uint64_t rows = 0;
  // Margins for an objective, and for a metric beside one. Otherwise what prediction gives.
  std::vector<double> predictions;
  std::vector<double> labels;
  std::vector<double> weights;      // empty: all 1
  std::vector<double> group_sizes;  // of the ranking groups that have any of these rows
};

struct Derivatives {
  std::vector<double> gradients;  // shaped like the margins
  std::vector<double> hessians;
};

struct CustomFunctions {
  std::function<Derivatives(CustomRows)> objective;
  std::function<std::vector<std::pair<std::string, double>>(CustomRows)> metrics;
  // Otherwise it is shown no weights, and its derivatives are multiplied by them.
  bool objective_weighs = true;
  bool metrics_take_margins = false;  // even without an objective
  // The functions read labels and weights from the caller's own Datasets, and get all their rows.
  // Otherwise they get the rows of positive weight, which leaves out those that are held out.
  bool has_datasets = false;
};

// Adds one round, by the custom objective if there is one.
void add_round(Booster& booster, const CustomFunctions& custom);

// The built-in metrics of one of the Booster's sets, then the custom ones. Those are told that the
// set is number `as`.
std::vector<Score> score_set(Booster& booster, size_t set, int as, const CustomFunctions& custom);

}  // namespace leanboost
