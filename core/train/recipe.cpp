#include "train/recipe.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace leanboost {
namespace {

// To two significant digits, for people to read.
std::string tidy(double value) {
  double unit = 1;
  while (value * unit < 10) unit *= 10;
  double step = 1;
  while (value / step >= 100) step *= 10;
  return format_number(std::round(value * unit / step) * step / unit);
}

// Penalties are sums of hessians, so they follow the weights. Classes that are many each get small
// hessians, and those of a well-fitted class smaller still.
Settings usual_settings(const DataFacts& facts) {
  const bool many_classes = facts.task.multiclass && facts.task.outputs > 4;
  const bool classifies = facts.task.multiclass || facts.task.loss == Loss::logistic;
  const bool tiny = facts.rows < 200;
  const double lambda = many_classes ? 0.3 : tiny ? 1 : 3;
  const double least_child = many_classes                                ? 0.001
                             : classifies || is_ranking(facts.task.loss) ? 0.1
                                                                         : 1;
  const int depth = facts.rows < 10'000 ? 6 : facts.rows < 1'000'000 ? 8 : 10;
  return {{"max_depth", concat(depth)},
          {"min_child_weight", tidy(least_child * facts.mean_weight)},
          {"reg_lambda", tidy(lambda * facts.mean_weight)},
          {"subsample", facts.rows < 30 ? "1" : "0.8"},
          {"target_statistics", "16"}};
}

// What the candidates differ in, less whatever would cross something that the caller set.
std::vector<Settings> variants(const Params& given, const DataFacts& facts) {
  const bool own_sampling = given.is_given("colsample_bytree") ||
                            given.is_given("colsample_bylevel") ||
                            given.is_given("colsample_bynode");
  const std::string share = own_sampling           ? "1"
                            : facts.columns <= 4   ? "0.8"
                            : facts.columns <= 200 ? "0.5"
                                                   : "0.25";
  const Settings by_node{{"colsample_bynode", share}};
  const Settings smooth = merge_settings(by_node, {{"random_thresholds", "2"}});
  const Settings symmetric{{"grow_policy", "symmetric"}, {"colsample_bylevel", share}};
  if (given.grow_policy == GrowPolicy::symmetric) return {symmetric};
  std::vector<Settings> all{by_node};
  if (!given.is_given("random_thresholds")) all.push_back(smooth);
  const bool may_be_symmetric = !given.is_given("grow_policy") && given.max_leaves == 0 &&
                                given.colsample_bynode == 1 && given.random_thresholds == 0 &&
                                given.interaction_constraints.empty() && given.max_depth != 0;
  if (may_be_symmetric) all.push_back(symmetric);
  return all;
}

}  // namespace

Recipe recipe_for(const Params& given, const DataFacts& facts) {
  const uint64_t work = facts.rows * facts.task.outputs;
  Recipe recipe{.rate = work < 100'000 ? 0.04 : 0.1,
                .trial_rate = work < 100'000 ? 0.12 : 0.2,
                .most_trial_rounds = 1000,
                .folds = work < 3'000    ? 5U
                         : work < 30'000 ? 3U
                                         : 1U,
                .holdout_share = facts.rows < 1'000'000 ? 0.2 : 0.1};
  if (given.is_given("learning_rate")) recipe.rate = given.learning_rate;
  recipe.trial_rate = std::max(recipe.trial_rate, recipe.rate);
  // DART's rounds cost more as they go on, and its rate does not trade against their number.
  if (given.booster == BoosterKind::dart) {
    recipe.trial_rate = recipe.rate = given.is_given("learning_rate") ? recipe.rate : 0.2;
    recipe.most_trial_rounds = 200;
  }
  if (given.has_time || given.booster == BoosterKind::dart) recipe.folds = 1;
  if (facts.units < 5 || facts.rows <= facts.classes || recipe.rate == 0) recipe.folds = 0;

  const Settings usual =
      merge_settings(usual_settings(facts), {{"learning_rate", format_number(recipe.rate)}});
  for (const Settings& variant : variants(given, facts)) {
    recipe.candidates.push_back(merge_settings(merge_settings(usual, variant), given.given));
  }
  // Trials of large tables are too dear to repeat.
  if (recipe.folds == 0 || work >= 100'000) recipe.candidates.resize(1);
  return recipe;
}

}  // namespace leanboost
