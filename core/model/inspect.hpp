#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "model/model.hpp"

namespace leanboost {

// Per column, by XGBoost's names: "weight" (the count of splits), "gain", "cover", "total_gain"
// or "total_cover".
std::vector<double> importance(const Model& model, std::string_view kind);

// What each output is, where the objective says: "q0.1" for a quantile, "e0.1" for an expectile,
// or "mean" and "sd". Otherwise nothing.
std::vector<std::string> output_names(const Model& model);

// The intercept as the parameter base_score gives it.
std::vector<double> base_score_of(const Model& model);

// One entry per node of the model, to become a data frame.
struct NodeTable {
  std::vector<int32_t> tree, node, depth;
  std::vector<int32_t> feature, left, right, missing;  // -1 at a leaf
  std::vector<double> threshold;  // in the column's own units; NaN unless the split is numeric
  // Where the threshold is on a target statistic, its name: "count", "mean", or "mean 1" and so on.
  std::vector<std::string> statistic;
  std::vector<double> gain, cover;
  std::vector<double> value;                     // with the tree's weight applied
  std::vector<std::vector<double>> values;       // of a vector leaf, whose `value` is NaN
  std::vector<std::vector<std::string>> levels;  // those that go left
};

NodeTable node_table(const Model& model);

}  // namespace leanboost
