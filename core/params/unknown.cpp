// What to say about a name that is not a parameter.
#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "params/nearest.hpp"
#include "params/roles.hpp"
#include "params/table.hpp"

namespace leanboost::parameters {
namespace {

// Our name, then LightGBM's, CatBoost's and scikit-learn's for much the same thing.
constexpr std::string_view kOtherNames[] = {
    "objective loss loss_function application",
    "eval_metric metric metrics custom_metric",
    "scale_pos_weight is_unbalance auto_class_weights",
    "learning_rate shrinkage shrinkage_rate",
    "early_stopping_rounds early_stopping early_stopping_round od_wait n_iter_no_change",
    "seed random_seed bagging_seed feature_fraction_seed",
    "booster boosting boosting_type",
    "rate_drop drop_rate",
    "max_depth depth",
    "max_leaves num_leaves max_leaf_nodes",
    "min_child_weight min_sum_hessian_in_leaf",
    "min_data_in_leaf min_child_samples min_samples_leaf min_data",
    "gamma min_gain_to_split min_split_gain",
    "reg_lambda lambda_l2 l2_leaf_reg l2_regularization",
    "reg_alpha lambda_l1",
    "subsample bagging_fraction bagging_freq subsample_freq",
    "colsample_bytree feature_fraction",
    "colsample_bylevel rsm",
    "colsample_bynode feature_fraction_bynode max_features",
    "max_cat_to_onehot one_hot_max_size",
    "monotone_constraints monotonic_cst",
    "interaction_constraints interaction_cst",
    "max_bin border_count max_bins",
    "device device_type task_type devices gpu_device_id",
    "nthread num_threads thread_count",
    "memory_limit used_ram_limit histogram_pool_size",
    "verbosity verbose logging_level",
};

constexpr std::pair<std::string_view, std::string_view> kAdvice[] = {
    {"n_estimators nrounds num_boost_round num_round num_iterations iterations max_iter",
     "The number of rounds is an argument of the training call."},
    {"categorical_feature cat_features",
     "Columns of strings, factors or categoricals are taken as categorical. For numbers, the "
     "estimators take categorical_feature, and a Dataset feature_types."},
    {"max_cached_hist_node extmem_single_page",
     "Histograms and pages are planned from memory_limit and device_memory_limit."},
    {"feature_selector top_k", "It belongs to XGBoost's gblinear, which is not supported."},
    {"ntreelimit ntree_limit iteration_range iterationrange",
     "To predict from the first rounds, give predict its iteration_range."},
    {"weight weights sample_weight offset base_margin label qid holdout_groups",
     "It has a value for each row, so it goes with the data, as in a Dataset. A forecaster takes "
     "none."},
    {"num_target num_feature", "It is taken from the data."},
};

bool has_word(std::string_view text, std::string_view word) {
  const auto all = words(text);
  return std::ranges::find(all, word) != all.end();
}

std::string advice_for(std::string_view name) {
  for (const auto& [names, advice] : kAdvice) {
    if (has_word(names, name)) return std::string(advice);
  }
  std::vector<std::string_view> spellings;
  for (const Entry& entry : entries()) {
    spellings.push_back(entry.name);
    for (const std::string_view alias : words(entry.aliases)) spellings.push_back(alias);
  }
  std::string_view nearest = nearest_name(name, spellings);
  for (const std::string_view names : kOtherNames) {
    if (has_word(names, name)) nearest = words(names)[0];
  }
  if (nearest.empty()) return {};
  const bool capped = nearest == "max_leaves" && has_word("num_leaves max_leaf_nodes", name);
  return concat("Did you mean '", nearest, "'?",
                capped ? " Set max_depth=0 and grow_policy='lossguide' beside it, or a depth of 6 "
                         "still caps the tree at 64 leaves."
                       : "");
}

}  // namespace

void refuse_name(std::string_view name) {
  const std::string advice = advice_for(name);
  throw InvalidArgument(
      concat("unknown parameter ", quote(name), ". ",
             advice.empty() ? "The manual's page of parameters lists them all." : advice));
}

}  // namespace leanboost::parameters

bool leanboost::is_unlike_any_parameter(std::string_view name) {
  return parameters::advice_for(name).empty();
}
