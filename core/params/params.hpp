// Parameters as the core reads them. Names, aliases, ranges, defaults and help are in table.cpp.
#pragma once
#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace leanboost {

// Names and values as text, for the bindings and for model files alone. A number is
// its shortest exact text, a flag "true" or "false". A list is "a,b,c", brackets optional, and a
// list of lists "[a,b],[c]". An item in double quotes may hold anything, with \" and \\ escaped.
using Settings = std::vector<std::pair<std::string, std::string>>;

enum class GrowPolicy { depthwise, lossguide, symmetric, mixed };
enum class BoosterKind { gbtree, dart };
enum class DropSampling { uniform, weighted };
enum class DropScaling { tree, forest };
enum class SamplingMethod { uniform, gradient_based };
enum class MultiStrategy { one_output_per_tree, multi_output_tree };
enum class PairMethod { topk, mean };
enum class AftDistribution { normal, logistic, extreme };
enum class DeviceKind { cpu, cuda, automatic };

struct DeviceChoice {
  DeviceKind kind = DeviceKind::cpu;
  int ordinal = 0;

  friend bool operator==(DeviceChoice, DeviceChoice) = default;
};

struct MonotoneConstraint {
  std::optional<std::string> column;  // unset: the one at this place in the list
  int8_t sign = 0;

  friend bool operator==(const MonotoneConstraint&, const MonotoneConstraint&) = default;
};

struct FeatureWeights {
  std::vector<double> values;        // empty, or one per column
  std::vector<std::string> columns;  // their names; empty: they go by place

  [[nodiscard]] bool empty() const { return values.empty(); }
  friend bool operator==(const FeatureWeights&, const FeatureWeights&) = default;
};

struct ClassWeights {
  bool balanced = false;
  // For each column of labels, some of its classes and their weights.
  std::vector<std::vector<std::pair<std::string, double>>> columns;

  [[nodiscard]] bool empty() const { return !balanced && columns.empty(); }
  friend bool operator==(const ClassWeights&, const ClassWeights&) = default;
};

struct ParamFields {
  // What is learnt.
  std::string objective;  // canonical name; empty: from the labels; "custom": the caller's own
  std::vector<std::string> eval_metric;  // empty: the objective's own
  bool disable_default_eval_metric{};
  uint32_t num_class{};            // 0: from the labels
  std::vector<double> base_score;  // empty: estimated; one value, or one per output
  bool margin_is_offset{};
  bool match_total{};
  double scale_pos_weight{};
  ClassWeights class_weight;
  double deviation_factor{};
  double huber_slope{};
  std::vector<double> quantile_alpha;
  std::vector<double> expectile_alpha;
  bool intervals{};
  double tweedie_variance_power{};
  AftDistribution aft_loss_distribution{};
  double aft_loss_distribution_scale{};
  PairMethod lambdarank_pair_method{};
  uint32_t lambdarank_num_pair_per_sample{};  // 0: the method's usual number
  bool lambdarank_normalization{};
  bool lambdarank_score_normalization{};
  bool ndcg_exp_gain{};

  // Boosting.
  double learning_rate{};
  uint32_t num_parallel_tree{};
  uint32_t early_stopping_rounds{};  // 0: off
  std::optional<bool> maximize;      // unset: as the metric says
  bool has_time{};
  uint64_t seed{};
  BoosterKind booster{};
  double rate_drop{};
  double skip_drop{};
  bool one_drop{};
  DropSampling sample_type{};
  DropScaling normalize_type{};

  // Trees.
  GrowPolicy grow_policy{};
  uint32_t max_depth{};   // 0: unlimited
  uint32_t max_leaves{};  // 0: unlimited
  double min_child_weight{};
  uint32_t min_data_in_leaf{};
  double gamma{};
  double reg_lambda{};
  double reg_alpha{};
  double max_delta_step{};  // 0: off
  double subsample{};
  SamplingMethod sampling_method{};
  MultiStrategy multi_strategy{};
  double colsample_bytree{};
  double colsample_bylevel{};
  double colsample_bynode{};
  uint32_t random_thresholds{};  // 0: every threshold is tried
  FeatureWeights feature_weights;
  uint32_t max_cat_to_onehot{};
  uint32_t max_cat_threshold{};
  uint32_t target_statistics{};  // 0: never
  double target_smoothing{};
  bool linear_tree{};
  double linear_lambda{};
  std::vector<MonotoneConstraint> monotone_constraints;
  std::vector<std::vector<std::string>> interaction_constraints;  // names, or indices from 0

  // Reading data.
  uint32_t max_bin{};
  bool exact{};  // tree_method
  uint32_t max_categories{};
  double missing{};  // NaN, or a value that means missing as NaN does
  bool absent_is_missing{};

  // Where and how it runs. None of these changes the model, and none is stored in it.
  DeviceChoice device;
  int nthread{};                   // 0: default_thread_count()
  uint64_t memory_limit{};         // 0: what is free
  uint64_t device_memory_limit{};  // 0: what is free
  std::string spill_dir;           // empty: spill_folder() chooses
  uint32_t verbosity{};
};

// Every field, and which of them were given: `params.is_given(&Params::seed)`.
struct Params : ParamFields {
  Params();  // the table's defaults, none of them given

  template <class T>
  [[nodiscard]] bool is_given(T ParamFields::* field) const {
    return given[row_of(&(this->*field))];
  }
  template <class T>
  Params& set(T ParamFields::* field, std::type_identity_t<T> value) {
    this->*field = std::move(value);
    given.set(row_of(&(this->*field)));
    return *this;
  }
  template <class T>
  Params& unset(T ParamFields::* field) {
    set(field, Params().*field).given.reset(row_of(&(this->*field)));
    return *this;
  }
  [[nodiscard]] bool has_symmetric_trees() const {
    return grow_policy == GrowPolicy::symmetric || grow_policy == GrowPolicy::mixed;
  }

  std::bitset<128> given;  // by row of the table

 private:
  [[nodiscard]] size_t row_of(const void* field) const;
};

// Throws InvalidArgument for an unknown name (giving the nearest), an unsupported or out-of-range
// value, and two spellings of one name with different values. Older settings become what they mean:
// tree_method=gpu_hist is device=cuda.
Params parse_params(const Settings& settings);

// Those that are given, under canonical names with canonical values, in the table's order.
Settings to_settings(const Params& params);
// The settings that a model stores: those that shape it and differ from their defaults.
Settings model_settings(const Params& params);

// `base`, with all that is given in `changes`.
Params overlay(Params base, const Params& changes);

// A message about two parameters that cannot go together, or nothing.
std::string conflict_in(const Params& params);

// Throws InvalidArgument for feature_weights that neither leave out a column nor have a colsample
// parameter to draw by them.
void check_columns_are_drawn(const Params& params);

// For the parameters in force, once all have been laid over each other. Adds those that others
// imply, and throws InvalidArgument for a conflict.
Params checked(Params params);

// Whether a parameter, by its row, has another value than its default.
bool is_changed(const Params& params, size_t row);

struct ParameterInfo {
  std::string name;
  std::vector<std::string> aliases;
  std::string type;  // "integer", "number", "flag", "choice", "text", "bytes", "list" or "lists"
  std::string default_value;
  std::string range;
  std::string help;
  std::vector<std::string> refusals;  // of the entry points that do not take it
  bool shapes_model;                  // and is stored in it
  bool for_compatibility;  // one of XGBoost's, which is folded into another or asks for nothing new
};

const std::vector<ParameterInfo>& parameter_table();

}  // namespace leanboost
