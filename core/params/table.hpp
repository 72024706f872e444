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
struct Draft : Params {
  bool gpu_hist{};
  bool exact{};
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

// What a parameter may be set to.
struct Values {
  std::string_view type;
  // Stores the value and returns its canonical text, or throws InvalidArgument.
  std::string (*read)(const Entry& entry, std::string_view value, Draft& draft);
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
};

struct Entry {
  std::string_view name;
  std::string_view aliases;  // separated by spaces
  Role role;
  Values values;
  std::string_view default_value;  // canonical
  std::string_view help;
  uint8_t traits = 0;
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
std::string to_numbers(const Entry& entry, std::string_view value, std::vector<double>& numbers);

// Readers of parameters with forms of their own.
using Reader = std::string(const Entry& entry, std::string_view value, Draft& draft);
Reader read_objective, read_metrics, read_maximize, read_seed, read_monotone, read_interactions,
    read_missing, read_device, read_threads, read_spill_dir, read_tree_method, read_predictor;
// Readers that check a value and store nothing.
Reader check_choice, check_flag, check_default;

std::string device_text(DeviceChoice device);

// The error for a name that is not in the table.
[[noreturn]] void refuse_name(std::string_view name);

}  // namespace leanboost::parameters
