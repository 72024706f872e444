// The one parameter table. Parsing, stored settings and docs/parameters.md all come from it.
#include "params/table.hpp"

#include <type_traits>

#include "base/error.hpp"
#include "base/limits.hpp"

namespace leanboost::parameters {
namespace {

template <auto field>
void store(const Entry& entry, std::string_view value, Draft& draft) {
  auto& target = draft.*field;
  using Type = std::remove_reference_t<decltype(target)>;
  if constexpr (std::is_same_v<Type, bool>) {
    target = to_flag(entry, value);
  } else if constexpr (std::is_same_v<Type, double>) {
    target = to_number(entry, value);
  } else if constexpr (std::is_same_v<Type, uint64_t>) {
    target = to_bytes(entry, value);
  } else if constexpr (std::is_integral_v<Type>) {
    target = static_cast<Type>(to_integer(entry, value));
  } else if constexpr (std::is_enum_v<Type>) {
    target = static_cast<Type>(to_choice(entry, value));
  } else {
    target = to_numbers(entry, value);
  }
}

template <auto field>
std::string write(const Entry& entry, const ParamFields& params) {
  const auto& value = params.*field;
  using Type = std::remove_cvref_t<decltype(value)>;
  if constexpr (std::is_same_v<Type, bool>) {
    if (entry.values.type == "choice") return value ? "exact" : "hist";
    return text_of(std::optional(value));
  } else if constexpr (std::is_same_v<Type, double>) {
    return format_number(value);
  } else if constexpr (std::is_integral_v<Type>) {
    return entry.values.type == "bytes" ? concat(value) : concat(static_cast<int64_t>(value));
  } else if constexpr (std::is_enum_v<Type>) {
    return std::string(words(entry.values.choices)[static_cast<size_t>(value)]);
  } else {
    return text_of(value);
  }
}

template <auto field>
constexpr Field kField{[](const ParamFields& params) -> const void* { return &(params.*field); },
                       [](const ParamFields& from, ParamFields& to) { to.*field = from.*field; },
                       // NaN differs from itself.
                       [](const ParamFields& a, const ParamFields& b) {
                         return a.*field == b.*field ||
                                (a.*field != a.*field && b.*field != b.*field);
                       },
                       write<field>};

constexpr double kLargestCount = 2147483647;
constexpr Range kOrdinals{0, 1023};
constexpr Range kNotNegative{.low = 0};
constexpr Range kPositive{.low = 0, .above_low = true};
constexpr Range kChance{0, 1};
constexpr Range kShare{.low = 0, .high = 1, .above_low = true};

template <auto field>
constexpr Values flag() {
  return {"flag", store<field>, &kField<field>};
}
template <auto field>
constexpr Values number(Range range) {
  return {"number", store<field>, &kField<field>, range};
}
template <auto field>
constexpr Values numbers(Range range) {
  return {"list", store<field>, &kField<field>, range};
}
template <auto field>
constexpr Values integer(double low, double high = kLargestCount) {
  return {"integer", store<field>, &kField<field>, {low, high}};
}
// The names are in the order of the field's enumerators.
template <auto field>
constexpr Values choice(std::string_view names) {
  return {"choice", store<field>, &kField<field>, {}, names};
}
template <auto field>
constexpr Values bytes() {
  return {"bytes", store<field>, &kField<field>, {}, {}, "bytes, or a size such as 2GB or 512MiB"};
}

template <auto field>
constexpr Values special(std::string_view type, Reader* read, std::string_view wording = {},
                         Range range = {}, std::string_view choices = {}) {
  return {type, read, &kField<field>, range, choices, wording};
}
constexpr Values only(std::string_view names, Reader* read = check_choice) {
  return {"choice", read, nullptr, {}, names};
}
constexpr Values only_default(std::string_view type, std::string_view wording) {
  return {type, check_default, nullptr, {}, {}, wording};
}
constexpr Values kEitherFlag{"flag", check_flag};
constexpr Values kOnlyFalse = only_default("flag", "false");
constexpr Values kOnlyTrue = only_default("flag", "true");

constexpr std::string_view kOwnRounds =
    "leave the rounds out, and they are chosen on the end of each series";

using enum Role;
using P = Params;

// clang-format off
constexpr Entry kEntries[] = {
  // What is learnt.
  {"objective", "", model, special<&P::objective>("choice", read_objective), "",
   "The loss to minimise. Unset, it follows the labels. reg:linear means reg:squarederror.",
   kOfData},
  {"eval_metric", "", run, special<&P::eval_metric>("list", read_metrics, "up to 256 metric names"),
   "",
   "Metrics for the evaluation sets. Repeated entries add up, and early stopping follows the "
   "last. Unset, it is the objective's own."},
  {"disable_default_eval_metric", "", run, flag<&P::disable_default_eval_metric>(), "false",
   "Leaves out the objective's own metric."},
  {"num_class", "", model, integer<&P::num_class>(0, kMaxOutputs), "0",
   "Classes under a multi: objective. 0 takes them from the labels."},
  {"base_score", "", model, numbers<&P::base_score>({}), "",
   "The prediction before any tree: one value, or one per output. Unset, it is estimated."},
  {"margin_is_offset", "", model, flag<&P::margin_is_offset>(), "false",
   "Adds base_margin to the intercept, as an offset is, in place of replacing it. offset and "
   "automatic settings turn it on.", {}, {.forecast = "a series has no margins"}},
  {"match_total", "", model, flag<&P::match_total>(), "false",
   "Under a log link, moves the intercept after the last round so that the predictions for the "
   "training rows add up to their labels. It implies margin_is_offset. Automatic settings turn it "
   "on."},
  {"scale_pos_weight", "", model, number<&P::scale_pos_weight>(kPositive), "1",
   "Multiplies the weight of rows of the positive class in the loss, and not in choosing cuts."},
  {"class_weight", "", run,
   special<&P::class_weight>("lists", read_class_weight,
                             "balanced, or weights of at least 0 by class, such as [a:1,b:5]"), "",
   "Multiplies each training row's weight by that of its class, which is 1 if not named. With "
   "several columns of labels, give weights for each. balanced gives every class the same total.",
   kOfCall, {.forecast = "a series has no classes"}},
  {"deviation_factor", "", model, number<&P::deviation_factor>(kPositive), "1",
   "Under reg:normal, multiplies the residuals that the deviation learns from, since new rows' "
   "errors are larger than the training rows'. Under reg:quantileerror it multiplies the log odds "
   "of each quantile_alpha that is fitted."},
  {"huber_slope", "", model, number<&P::huber_slope>(kPositive), "1",
   "The residual at which the pseudo-Huber loss turns from quadratic to linear."},
  {"quantile_alpha", "", model, numbers<&P::quantile_alpha>(kChance), "",
   "The quantiles that reg:quantileerror learns, one output each."},
  {"expectile_alpha", "", model,
   numbers<&P::expectile_alpha>({.low = 0, .high = 1, .above_low = true, .below_high = true}), "",
   "The expectiles that reg:expectileerror learns, one output each."},
  {"intervals", "", run, flag<&P::intervals>(), "false",
   "Also calibrates prediction intervals, on rows that are held out in further fits.", kOfCall,
   {.stepwise = "they repeat a whole fit, so give it to train",
    .forecast = "give quantiles instead",
    .cluster = "the errors of all rows are ranked in one process"}},
  {"tweedie_variance_power", "", model,
   number<&P::tweedie_variance_power>({.low = 1, .high = 2, .below_high = true}), "1.5",
   "Near 1, reg:tweedie is like Poisson; near 2, like gamma."},
  {"aft_loss_distribution", "", model,
   choice<&P::aft_loss_distribution>("normal logistic extreme"), "normal",
   "The distribution of log survival time under survival:aft."},
  {"aft_loss_distribution_scale", "", model,
   number<&P::aft_loss_distribution_scale>(kPositive), "1",
   "The scale of log survival time under survival:aft."},
  {"lambdarank_pair_method", "", model, choice<&P::lambdarank_pair_method>("topk mean"), "topk",
   "Pairs each of a query's top rows with all below it (topk), or each row with a few drawn at "
   "random (mean).", kSamples},
  {"lambdarank_num_pair_per_sample", "", model,
   integer<&P::lambdarank_num_pair_per_sample>(0), "0",
   "Top rows under topk, or draws per row under mean. 0 is the method's usual number."},
  {"lambdarank_normalization", "", model, flag<&P::lambdarank_normalization>(), "true",
   "Damps the gradients of queries with many misordered pairs."},
  {"lambdarank_score_normalization", "", model,
   flag<&P::lambdarank_score_normalization>(), "true",
   "Divides a pair's weight by the gap between its scores."},
  {"ndcg_exp_gain", "", model, flag<&P::ndcg_exp_gain>(), "true",
   "NDCG's gain is 2^label - 1 if true, and the label itself if false."},

  // Boosting.
  {"learning_rate", "eta", model, number<&P::learning_rate>(kNotNegative), "0.3",
   "Multiplies each new tree's leaf values.", kPerRound},
  {"num_parallel_tree", "", model, integer<&P::num_parallel_tree>(1, 65536), "1",
   "Trees per output and round, which are averaged as in a random forest."},
  {"early_stopping_rounds", "", run, integer<&P::early_stopping_rounds>(0), "0",
   "Stops after this many rounds without a better score, and keeps the best round. 0 is off.",
   kOfCall, {.forecast = kOwnRounds}},
  {"maximize", "", run, special<&P::maximize>("flag", read_maximize), "",
   "Whether early stopping takes a higher score as better. Unset, it follows the metric. "
   "Without early stopping, no score is compared.",
   kOfCall, {.forecast = kOwnRounds}},
  {"has_time", "", model, flag<&P::has_time>(), "false",
   "The rows are in order of time, so every hold-out and fold comes after the rows that train for "
   "it, and target statistics see only earlier rows."},
  {"seed", "random_state", model, special<&P::seed>("integer", read_seed, "a 64-bit integer"), "0",
   "Decides all sampling."},
  {"booster", "", model, choice<&P::booster>("gbtree dart"), "gbtree",
   "dart leaves out some earlier trees while it grows each new one. Unless booster is given, "
   "rate_drop and one_drop turn it on.", kSamples},
  {"rate_drop", "", model, number<&P::rate_drop>(kChance), "0",
   "The chance that DART drops each earlier tree."},
  {"skip_drop", "", model, number<&P::skip_drop>(kChance), "0",
   "The chance that DART drops nothing in a round. Without rate_drop or one_drop, it never drops."},
  {"one_drop", "", model, flag<&P::one_drop>(), "false",
   "Makes DART drop at least one tree in each round that it does not skip."},
  {"sample_type", "", model, choice<&P::sample_type>("uniform weighted"), "uniform",
   "Whether DART drops trees evenly or in proportion to their weights."},
  {"normalize_type", "", model, choice<&P::normalize_type>("tree forest"), "tree",
   "Whether DART weighs a new tree like one of the dropped trees or like all of them."},

  // Trees.
  {"grow_policy", "", model, choice<&P::grow_policy>("depthwise lossguide symmetric mixed"),
   "depthwise",
   "Splits depth by depth, best gain first, or with one split for each depth. mixed takes turns, "
   "round by round: symmetric, depthwise with random thresholds (2 if unset), and depthwise to "
   "two thirds of max_depth."},
  {"multi_strategy", "", model,
   choice<&P::multi_strategy>("one_output_per_tree multi_output_tree"), "one_output_per_tree",
   "With several targets, classes or quantiles: a tree for each in every round, or one tree whose "
   "leaves have a value for each."},
  {"max_depth", "", model, integer<&P::max_depth>(0), "6",
   "The most splits from the root to a leaf. 0 is unlimited."},
  {"max_leaves", "", model, integer<&P::max_leaves>(0), "0",
   "The most leaves in a tree. 0 is unlimited."},
  {"min_child_weight", "", model, number<&P::min_child_weight>(kNotNegative), "1",
   "The least sum of weighted hessians on each side of a split."},
  {"min_data_in_leaf", "", model, integer<&P::min_data_in_leaf>(0), "0",
   "The fewest rows on each side of a split, counted exactly."},
  {"gamma", "min_split_loss", model, number<&P::gamma>(kNotNegative), "0",
   "The least gain for which a node is split. Unset, it is 12 under reg:normal.", kPerRound},
  {"reg_lambda", "lambda", model, number<&P::reg_lambda>(kNotNegative), "1",
   "The L2 penalty on leaf values. Under absolute and quantile error it acts only on the splits."},
  {"reg_alpha", "alpha", model, number<&P::reg_alpha>(kNotNegative), "0",
   "The L1 penalty on leaf values."},
  {"max_delta_step", "", model, number<&P::max_delta_step>(kNotNegative), "0",
   "Caps the size of leaf values before the learning rate. 0 is off. Unset, it is 0.7 under "
   "count:poisson."},
  {"subsample", "", model, number<&P::subsample>(kShare), "1",
   "The share of rows that each tree sees.", kSamples | kPerRound},
  {"sampling_method", "", model, choice<&P::sampling_method>("uniform gradient_based"), "uniform",
   "How subsample draws rows: evenly, or with a chance that grows with the row's gradient, which "
   "allows a much smaller sample. Absolute and quantile error always draw evenly. With a subsample "
   "of 1, either way draws every row."},
  {"colsample_bytree", "", model, number<&P::colsample_bytree>(kShare), "1",
   "The share of columns that each tree sees.", kSamples},
  {"colsample_bylevel", "", model, number<&P::colsample_bylevel>(kShare), "1",
   "The share of the tree's columns that each depth sees.", kSamples},
  {"colsample_bynode", "", model, number<&P::colsample_bynode>(kShare), "1",
   "The share of the depth's columns that each node sees.", kSamples},
  {"random_thresholds", "", model, integer<&P::random_thresholds>(0, 65536), "0",
   "Each node tries only about this many thresholds per numeric column, at evenly spaced quantiles "
   "of its rows from a random start, which smooths the model. 0 tries them all.", kSamples},
  {"feature_weights", "", model,
   special<&P::feature_weights>("list", read_feature_weights,
     "a finite number of at least 0 for every column, all in order or all by name"),
   "", "The colsample parameters draw columns in proportion to these. A column of weight 0 is "
   "never used, and is not counted in their shares. Other weights need one of those parameters, or "
   "automatic settings."},
  {"max_cat_to_onehot", "", model, integer<&P::max_cat_to_onehot>(1), "4",
   "A categorical column with fewer levels than this is split one level against the rest."},
  {"max_cat_threshold", "", model, integer<&P::max_cat_threshold>(1, 1024), "64",
   "The most levels that a categorical split sets apart from the rest. A symmetric tree sets one "
   "apart, whatever this and max_cat_to_onehot are."},
  {"target_statistics", "", model, integer<&P::target_statistics>(0), "5000",
   "A categorical column with at least this many levels is split by each level's count and "
   "out-of-fold mean of the target, in place of by sets of levels. 0 is never."},
  {"target_smoothing", "", model, number<&P::target_smoothing>({0, 1e12}), "10",
   "Draws a level's mean toward the mean of all rows, as this many more rows would, in the "
   "columns that target_statistics selects.", {},
   {.forecast = "it has no target statistics"}},
  {"linear_tree", "", model, flag<&P::linear_tree>(), "false",
   "Fits a ridge model in each leaf, on the numeric columns along its path.", 0,
   {.forecast = "it needs a copy of every window"}},
  {"linear_lambda", "", model, number<&P::linear_lambda>(kNotNegative), "1",
   "The L2 penalty on the slopes of linear leaves."},
  {"monotone_constraints", "", model,
   special<&P::monotone_constraints>("list", read_monotone,
     "1, 0 or -1 for each column, or for each of some named columns"),
   "", "Predictions never fall (1) or never rise (-1) as the column grows."},
  {"interaction_constraints", "", model,
   special<&P::interaction_constraints>("lists", read_interactions,
     "lists of columns, such as [[0,1],[2,3,4]]"), "",
   "The groups of columns, by name or by index from 0, that may share a path from the root."},

  // Reading data.
  {"max_bin", "", model, integer<&P::max_bin>(2, kMaxBins), "256",
   "The most bins for a numeric column.", kOfData},
  {"tree_method", "", model,
   special<&P::exact>("choice", read_tree_method, {}, {}, "hist approx auto exact gpu_hist"), "hist",
   "Trees are always grown from histograms. exact sets max_bin to its most, which is a bin for each "
   "value up to that, unless it is given or the model has one. gpu_hist sets device to cuda."},
  {"max_categories", "", model, integer<&P::max_categories>(0, kMaxLevels), "0",
   "The most levels of a categorical column that are told apart. 0 keeps every level with rows "
   "enough to learn from.", kOfData},
  {"missing", "", model, special<&P::missing>("number", read_missing, "a number or NaN"), "nan",
   "A value that means missing, as NaN does.", kOfData,
   {.forecast = "mark missing values as NaN or NA"}},
  {"absent_is_missing", "", model, flag<&P::absent_is_missing>(), "false",
   "Reads the cells that a sparse matrix leaves out as missing, as XGBoost does, and not as 0.",
   kOfData, {.forecast = "its frames leave no cell out"}},

  // Where and how it runs.
  {"device", "", run,
   special<&P::device>("text", read_device, "cpu, cuda, cuda:N or auto", kOrdinals), "cpu",
   "Where to train. auto takes a usable GPU, unless the CPU is faster for a table of that "
   "size, and gpu means cuda.", kResource},
  {"nthread", "n_jobs nthreads", run, special<&P::nthread>("integer", read_threads, {}, {-1, 1024}), "0",
   "CPU threads. 0 or -1 is the least of affinity, cgroup quota and OMP_NUM_THREADS.",
   kResource | kOfData},
  {"memory_limit", "", run, bytes<&P::memory_limit>(), "0",
   "Caps working memory on the host. 0 is what is free. GB is 1000^3 bytes and GiB 1024^3.",
   kResource | kOfData},
  {"device_memory_limit", "", run, bytes<&P::device_memory_limit>(), "0",
   "Caps working memory on the GPU. 0 is what is free.", kResource},
  {"spill_dir", "", run, special<&P::spill_dir>("text", read_spill_dir, "a path"), "",
   "Where binned rows go when memory_limit cannot hold them. Unset, the temporary directory, or "
   "another where that lives in memory.", kOfData},
  {"verbosity", "", run, integer<&P::verbosity>(0, 3), "1",
   "How much R and Python print. 0 is nothing.", kPerRound | kOfData},

  // For scripts written for XGBoost.
  {"gpu_id", "", compatible, {"integer", store<&Draft::gpu_id>, nullptr, {-1, kOrdinals.high}}, "-1",
   "N sets device to cuda:N, and -1 leaves it alone."},
  {"predictor", "", compatible,
   only("auto cpu_predictor gpu_predictor", read_predictor), "auto",
   "Predictions are the same on every device. gpu_predictor sets device to cuda."},
  {"silent", "", compatible, {"flag", store<&Draft::silent>}, "false",
   "true sets verbosity to 0."},
  {"enable_categorical", "", compatible, kEitherFlag, "true",
   "Categorical columns are always accepted."},
  {"validate_parameters", "", compatible, kEitherFlag, "true",
   "Parameters are always checked."},
  {"seed_per_iteration", "", compatible, kEitherFlag, "true",
   "Sampling always depends on the seed and the round alone."},
  {"use_label_encoder", "", compatible, kEitherFlag, "false",
   "Class labels of any type are always accepted."},
  {"process_type", "", compatible, only("default"), "default",
   "Training adds trees, and never updates earlier ones."},
  {"updater", "", compatible, only("grow_quantile_histmaker"), "grow_quantile_histmaker",
   "There is one way of growing trees; see grow_policy and device."},
  {"refresh_leaf", "", compatible, kOnlyTrue, "true",
   "There is no refresh updater."},
  {"boost_from_average", "", compatible, kOnlyTrue, "true",
   "The intercept is estimated unless base_score is set."},
  {"lambdarank_unbiased", "", compatible, kOnlyFalse, "false",
   "Ranking does not estimate position bias."},
  {"lambdarank_bias_norm", "", compatible, only_default("number", "1"), "1",
   "There is no position bias to regularise."},
  {"fail_on_invalid_gpu_id", "", compatible, kOnlyTrue, "true",
   "A GPU that is not there is always an error; device auto takes what there is."},
  {"use_rmm", "", compatible, kOnlyFalse, "false",
   "Device memory is allocated directly, within device_memory_limit."},
};
// clang-format on
static_assert(std::size(kEntries) <= decltype(Params::given)().size());

}  // namespace

std::span<const Entry> entries() { return kEntries; }

}  // namespace leanboost::parameters
