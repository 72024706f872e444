// The parameter table's rows, and the readers that turn text into fields. Private to params/.
#pragma once
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "params/params.hpp"

namespace leanboost::parameters {

// Params, and the older settings that parse_params folds into them.
struct Draft : ParamFields {
  bool gpu_hist{};
  bool gpu_predictor{};
  int gpu_id{};
  bool silent{};
};

struct Range {
  static constexpr double kNoLimit = std::numeric_limits<double>::max();
  double low = -kNoLimit;
  double high = kNoLimit;
  bool above_low = false;   // `low` itself is left out
  bool below_high = false;  // likewise `high`

  [[nodiscard]] bool holds(double value) const {
    return (above_low ? value > low : value >= low) && (below_high ? value < high : value <= high);
  }
};

struct Entry;

// A parameter's field, whatever its type.
struct Field {
  const void* (*address)(const ParamFields& params);
  void (*copy)(const ParamFields& from, ParamFields& to);
  bool (*equal)(const ParamFields& a, const ParamFields& b);
  std::string (*write)(const Entry& entry, const ParamFields& params);  // its canonical text
};

// Stores a value, or throws InvalidArgument.
using Reader = void(const Entry& entry, std::string_view value, Draft& draft);

// What a parameter may be set to.
struct Values {
  std::string_view type;
  Reader* read;
  const Field* field = nullptr;  // null: it is only checked, or is folded into another
  Range range{};
  std::string_view choices{};  // separated by spaces
  std::string_view wording{};  // in place of the range and choices
};

enum class Role {
  model,       // shapes the trees, and is stored with them
  run,         // evaluation, and where and how the work is done
  compatible,  // one of XGBoost's, accepted where it asks for what happens anyway
};

enum Trait : uint8_t {
  kSamples = 1,   // away from its default, it makes the trees depend on the seed
  kPerRound = 2,  // it may change without a new training cache
  kResource = 4,  // where work runs, or within what limits
  kOfCall = 8,    // it holds from the start of one training call to its end, and no longer
  kOfData = 16,   // a Dataset takes it
};

// Why an entry point does not take a parameter away from its default. Empty where it does.
struct Refusals {
  std::string_view stepwise{};
  std::string_view forecast{};
  std::string_view cluster{};
};

struct Entry {
  std::string_view name;
  std::string_view aliases;  // separated by spaces
  Role role;
  Values values;
  std::string_view default_value;  // canonical
  std::string_view help;
  uint8_t traits = 0;
  Refusals refused{};
};

std::span<const Entry> entries();

std::vector<std::string_view> words(std::string_view text);
// Such as "a number above 0 and at most 1".
std::string describe(const Values& values);

// The readers' common parts. Each throws InvalidArgument naming the parameter.
[[noreturn]] void refuse(const Entry& entry, std::string_view value);
double to_number(const Entry& entry, std::string_view value);
int64_t to_integer(const Entry& entry, std::string_view value);
bool to_flag(const Entry& entry, std::string_view value);
uint64_t to_bytes(const Entry& entry, std::string_view value);
size_t to_choice(const Entry& entry, std::string_view value);
std::vector<double> to_numbers(const Entry& entry, std::string_view value);

// Readers of parameters with forms of their own.
Reader read_objective, read_metrics, read_maximize, read_seed, read_monotone, read_interactions,
    read_feature_weights, read_class_weight, read_missing, read_device, read_threads,
    read_spill_dir, read_tree_method, read_predictor;
// Readers that check a value and store nothing.
Reader check_choice, check_flag, check_default;

// The canonical text of each type of field that is neither a number nor a choice.
inline std::string text_of(const std::string& value) { return value; }
std::string text_of(std::optional<bool> value);
std::string text_of(const std::vector<double>& values);
std::string text_of(const std::vector<std::string>& items);
std::string text_of(const std::vector<std::vector<std::string>>& lists);
std::string text_of(const std::vector<MonotoneConstraint>& constraints);
std::string text_of(const FeatureWeights& weights);
std::string text_of(const ClassWeights& weights);
std::string text_of(DeviceChoice device);

// Such as "cannot be used on a cluster: ...", for each entry point in the order of Refusals.
std::vector<std::string> refusals_of(const Entry& entry);

// The error for a name that is not in the table.
[[noreturn]] void refuse_name(std::string_view name);

}  // namespace leanboost::parameters
