#include "fit/auto_settings.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "params/roles.hpp"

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
Settings usual_settings(const DataFacts& facts, bool vectors) {
  const bool many_classes = facts.task.multiclass && facts.task.outputs > 4;
  const bool classifies =
      facts.task.multiclass || (facts.task.declared->classifies() && facts.task.link != Link::step);
  const uint64_t rows = facts.distinct_rows;
  const double mean_weight = facts.total_weight / static_cast<double>(rows);
  const bool tiny = rows < 200;
  const double lambda = many_classes ? (vectors ? 0.1 : 0.3) : tiny ? 1 : 2;
  const double least_child = many_classes                                              ? 0.001
                             : classifies || facts.task.kind == ObjectiveKind::ranking ? 0.1
                                                                                       : 1;
  const int depth = rows < 10'000 ? 6 : rows < 1'000'000 ? 8 : 10;
  return {{"max_depth", concat(depth)},
          {"min_child_weight", tidy(least_child * mean_weight)},
          {"reg_lambda", tidy(lambda * mean_weight)},
          {"subsample", rows < 30 ? "1" : "0.8"},
          {"target_statistics", "16"}};
}

// Columns are sampled by node or, in symmetric trees, by level, unless the caller samples them.
Settings column_sampling(const Params& given, const DataFacts& facts, bool vectors,
                         GrowPolicy policy) {
  for (const char* name : {"colsample_bytree", "colsample_bylevel", "colsample_bynode"}) {
    if (given.is_given(name)) return {};
  }
  const bool by_level = policy == GrowPolicy::symmetric;
  const char* usual = vectors && facts.task.multiclass && facts.columns >= 16 ? "0.3" : "0.6";
  return {{by_level ? "colsample_bylevel" : "colsample_bynode", facts.columns <= 4     ? "0.8"
                                                                : facts.columns <= 200 ? usual
                                                                                       : "0.25"}};
}

// Rival classes share their splits, and many of them learn better that way. Several targets may
// have nothing in common, so they keep a tree each unless the caller says otherwise.
bool has_vector_leaves(const Params& given, const DataFacts& facts) {
  if (given.is_given("multi_strategy") || facts.goes_on) return facts.task.vector_leaves;
  return facts.task.multiclass && facts.task.outputs >= 8 &&
         conflict_with_vector_leaves(given).empty();
}

// Millions of rows say little more than a sample that favours those with large gradients.
Settings row_sampling(const Params& given, const DataFacts& facts) {
  const bool may = !given.is_given("subsample") && !given.is_given("sampling_method") &&
                   given.num_parallel_tree == 1 && facts.task.outputs == 1 &&
                   !facts.task.refits_leaves && facts.task.kind != ObjectiveKind::ranking;
  if (!may || facts.rows < 2'000'000) return {};
  const double share = std::clamp(1e6 / static_cast<double>(facts.rows), 0.1, 0.3);
  return {{"sampling_method", "gradient_based"}, {"subsample", tidy(share)}};
}

bool may_mix(const Params& given) {
  return !given.is_given("grow_policy") && given.max_leaves == 0 && given.max_depth != 0;
}

}  // namespace

AutoSettings auto_settings_for(const Params& given, const DataFacts& facts) {
  const uint64_t work = facts.distinct_rows * facts.task.outputs;
  // Large jobs learn faster, and those with a tree for each of many outputs faster still.
  const bool vectors = has_vector_leaves(given, facts);
  const double rate = vectors && facts.task.multiclass ? 0.2
                      : work < 100'000                 ? 0.04
                      : facts.task.outputs > 4         ? 0.15
                                                       : 0.1;
  AutoSettings automatic{.metric = loss_metric(facts.task, given),
                         .rate = rate,
                         .trial_rate = std::clamp(2 * rate, 0.12, 0.3),
                         .most_trial_rounds = 1000,
                         .folds = work < 3'000    ? 5U
                                  : work < 30'000 ? 3U
                                                  : 1U,
                         .holdout_share = facts.rows < 1'000'000 ? 0.2 : 0.1};
  if (given.is_given("learning_rate")) automatic.rate = given.learning_rate;
  automatic.trial_rate = std::max(automatic.trial_rate, automatic.rate);
  // DART's rounds cost more as they go on, and its rate does not trade against their number.
  if (given.booster == BoosterKind::dart) {
    automatic.trial_rate = automatic.rate = given.is_given("learning_rate") ? automatic.rate : 0.2;
    automatic.most_trial_rounds = 200;
  }
  if (given.has_time || given.booster == BoosterKind::dart) automatic.folds = 1;
  if (std::min(facts.units, facts.distinct_rows) < 5 || facts.distinct_rows <= facts.classes ||
      automatic.rate == 0)
    automatic.folds = 0;

  Settings usual = merge_settings(usual_settings(facts, vectors), row_sampling(given, facts));
  if (vectors) usual.emplace_back("multi_strategy", "multi_output_tree");
  usual.emplace_back("learning_rate", format_number(automatic.rate));
  if (!given.is_given("base_score")) {
    if (facts.has_margins) usual.emplace_back("margin_is_offset", "true");
    if (facts.has_log_link()) usual.emplace_back("match_total", "true");
  }
  const auto with = [&](const Settings& columns, const Settings& trees) {
    return merge_settings(merge_settings(merge_settings(usual, columns), trees), given.given);
  };
  const Settings columns = column_sampling(given, facts, vectors, given.grow_policy);
  // A mix of trees guards against overfitting, which matters less as tables grow.
  // It shapes the plan, which is made before any copies are found.
  if (may_mix(given) && !vectors && facts.rows * facts.task.outputs < 100'000) {
    automatic.settings = with(columns, {{"grow_policy", "mixed"}});
    // For sharp thresholds, and for smooth numbers.
    automatic.rivals.push_back(with({}, {}));
    if (facts.task.kind == ObjectiveKind::regression) {
      automatic.rivals.push_back(with(column_sampling(given, facts, vectors, GrowPolicy::symmetric),
                                      {{"grow_policy", "symmetric"}}));
    }
  } else {
    automatic.settings = with(columns, {});
  }
  return automatic;
}

}  // namespace leanboost
