#include "params/params.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "params/nearest.hpp"
#include "params/objective_names.hpp"
#include "params/roles.hpp"
#include "params/table.hpp"

namespace leanboost {
namespace {

using parameters::Draft;
using parameters::Entry;

// R writes max.depth for max_depth.
bool spelt_before(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return a.size() < b.size();
  const auto undot = [](char c) { return c == '.' ? '_' : c; };
  return std::ranges::lexicographical_compare(a, b, {}, undot, undot);
}

// What is worked out once from the table.
struct Index {
  using Spelling = std::pair<std::string_view, const Entry*>;
  std::vector<Spelling> spellings;
  Draft defaults;

  Index() {
    for (const Entry& entry : parameters::entries()) {
      spellings.emplace_back(entry.name, &entry);
      for (const auto alias : parameters::words(entry.aliases))
        spellings.emplace_back(alias, &entry);
      entry.values.read(entry, entry.default_value, defaults);
    }
    std::ranges::sort(spellings, spelt_before, &Spelling::first);
  }
};

const Index& index() {
  static const Index built;
  return built;
}

const Entry& entry_of(std::string_view name) {
  const auto& all = index().spellings;
  const auto found = std::ranges::lower_bound(all, name, spelt_before, &Index::Spelling::first);
  if (found == all.end() || spelt_before(name, found->first)) parameters::refuse_name(name);
  return *found->second;
}

struct Given {
  const Entry* entry;
  std::string_view spelling;
  std::string value;  // canonical
};

// Keeps `given` in the table's order.
void add(std::vector<Given>& given, Given next) {
  const auto place = std::ranges::lower_bound(given, next.entry, {}, &Given::entry);
  if (place == given.end() || place->entry != next.entry) {
    given.insert(place, std::move(next));
  } else if (next.entry->name == "eval_metric") {
    place->value = std::move(next.value);
  } else if (place->value != next.value) {
    throw InvalidArgument(concat("parameter '", next.entry->name,
                                 "' is set twice: ", place->spelling, "=", quote(place->value),
                                 " and ", next.spelling, "=", quote(next.value), "."));
  }
}

// Turns the older ways of naming a device or asking for quiet into today's.
void fold_older_settings(Draft& draft, std::vector<Given>& given) {
  if (draft.silent) {
    draft.verbosity = 0;
    add(given, {&entry_of("verbosity"), "silent: verbosity", "0"});
  }
  const Entry* bins = &entry_of("max_bin");
  if (draft.exact && std::ranges::count(given, bins, &Given::entry) == 0) {
    add(given, {bins, bins->name, concat(draft.max_bin = kMaxBins)});
  }
  if (!draft.gpu_hist && !draft.gpu_predictor && draft.gpu_id < 0) return;
  const Entry* device = &entry_of("device");
  const auto named = std::ranges::find(given, device, &Given::entry);
  if (named != given.end()) {
    const bool other_card =
        draft.gpu_id >= 0 && draft.device.ordinal != 0 && draft.device.ordinal != draft.gpu_id;
    if (draft.device.kind == DeviceKind::cpu || other_card) {
      const char* older = draft.gpu_hist ? "tree_method='gpu_hist'" : "predictor='gpu_predictor'";
      throw InvalidArgument(concat("device='", named->value, "' conflicts with ",
                                   draft.gpu_id >= 0 ? concat("gpu_id=", draft.gpu_id) : older,
                                   ". Set only device."));
    }
    given.erase(named);
  }
  draft.device = {DeviceKind::cuda, std::max(draft.gpu_id, draft.device.ordinal)};
  add(given, {device, device->name, parameters::device_text(draft.device)});
}

// From version 3.4, XGBoost's users ask for DART by its parameters alone.
void infer_dart(Draft& draft, std::vector<Given>& given) {
  const Entry* booster = &entry_of("booster");
  const bool drops = draft.rate_drop > 0 || draft.one_drop;
  if (!drops || std::ranges::count(given, booster, &Given::entry) > 0) return;
  draft.booster = BoosterKind::dart;
  add(given, {booster, booster->name, "dart"});
}

bool is_changed(const Params& params, std::string_view name) {
  return std::ranges::any_of(params.given, [name](const auto& setting) {
    return setting.first == name && setting.second != entry_of(name).default_value;
  });
}

void check_conflicts(const Params& params) {
  const auto forbid = [](bool conflict, std::string_view name, std::string_view why) {
    if (conflict) throw InvalidArgument(concat("parameter '", name, "' ", why, "."));
  };
  if (params.booster != BoosterKind::dart) {
    for (const std::string_view name :
         {"rate_drop", "skip_drop", "one_drop", "sample_type", "normalize_type"}) {
      forbid(is_changed(params, name), name, "needs booster='dart'");
    }
  }
  if (params.linear_tree) {
    const auto binds = [](const std::string& item) { return !item.ends_with('0'); };
    forbid(std::ranges::any_of(params.monotone_constraints, binds), "monotone_constraints",
           "conflicts with linear_tree, whose leaves may slope either way");
    forbid(params.max_delta_step > 0, "max_delta_step",
           "conflicts with linear_tree, whose leaves have no bound");
  } else {
    forbid(is_changed(params, "linear_lambda"), "linear_lambda", "needs linear_tree=true");
  }
  if (params.grow_policy == GrowPolicy::mixed) {
    forbid(params.max_leaves > 0, "max_leaves",
           "conflicts with grow_policy='mixed', some of whose trees are symmetric; use max_depth");
  }
  if (params.grow_policy == GrowPolicy::symmetric) {
    forbid(params.max_leaves > 0, "max_leaves",
           "conflicts with grow_policy='symmetric', which splits whole layers; use max_depth");
    forbid(params.colsample_bynode < 1, "colsample_bynode",
           "conflicts with grow_policy='symmetric', which has one split for each depth; use "
           "colsample_bylevel");
    forbid(params.random_thresholds > 0, "random_thresholds",
           "conflicts with grow_policy='symmetric', which has one split for each depth");
  }
  forbid(params.sampling_method == SamplingMethod::gradient_based && params.num_parallel_tree > 1,
         "sampling_method", "must be 'uniform' with num_parallel_tree, whose trees each draw rows");
  if (const std::string_view other = conflict_with_vector_leaves(params);
      params.multi_strategy == MultiStrategy::multi_output_tree) {
    forbid(!other.empty(), other, "conflicts with multi_strategy='multi_output_tree'");
  }
  const auto& weights = params.feature_weights;
  forbid(!weights.empty() && std::ranges::max(weights) == 0, "feature_weights",
         "must have a weight above 0");
  forbid(params.quantile_alpha.size() > kMaxOutputs, "quantile_alpha",
         "has more values than a model can have outputs");
}

// Settings with one key replace each other in a merge.
std::string_view key_of(const Settings::value_type& setting) {
  const auto& [name, value] = setting;
  const std::string_view canonical = entry_of(name).name;
  if (canonical == "silent") return "verbosity";
  const bool names_device = (canonical == "gpu_id" && value != "-1") ||
                            (canonical == "tree_method" && value == "gpu_hist") ||
                            (canonical == "predictor" && value == "gpu_predictor");
  return names_device ? "device" : canonical;
}

}  // namespace

bool Params::is_given(std::string_view name) const {
  return std::ranges::any_of(given, [name](const auto& setting) { return setting.first == name; });
}

Params parse_params(const Settings& settings) {
  Draft draft = index().defaults;
  std::vector<Given> given;
  given.reserve(std::min(settings.size(), parameters::entries().size()));
  for (const auto& [name, value] : settings) {
    const Entry& entry = entry_of(name);
    add(given, {&entry, name, entry.values.read(entry, value, draft)});
  }
  fold_older_settings(draft, given);
  infer_dart(draft, given);
  draft.given.reserve(given.size());
  for (Given& setting : given) {
    if (setting.entry->role == parameters::Role::compatible) continue;
    draft.given.emplace_back(setting.entry->name, std::move(setting.value));
  }
  check_conflicts(draft);
  return std::move(static_cast<Params&>(draft));
}

Settings merge_settings(const Settings& base, const Settings& changes) {
  std::vector<std::string_view> replaced;
  for (const auto& change : changes) {
    const std::string_view key = key_of(change);
    if (std::ranges::find(replaced, key) == replaced.end()) replaced.push_back(key);
  }
  Settings merged;
  for (const auto& setting : base) {
    if (std::ranges::find(replaced, key_of(setting)) == replaced.end()) merged.push_back(setting);
  }
  merged.insert(merged.end(), changes.begin(), changes.end());
  return merged;
}

Settings model_settings(const Params& params) {
  Settings kept;
  for (const auto& [name, value] : params.given) {
    const Entry& entry = entry_of(name);
    // An objective may have a default of its own, which a 0 turns off.
    const bool overrides = name == "max_delta_step" && has_own_max_delta_step(params.objective);
    if (entry.role == parameters::Role::model && (value != entry.default_value || overrides)) {
      kept.emplace_back(name, value);
    }
  }
  return kept;
}

const std::vector<ParameterInfo>& parameter_table() {
  static const std::vector<ParameterInfo> built = [] {
    std::vector<ParameterInfo> rows;
    for (const Entry& entry : parameters::entries()) {
      const auto aliases = parameters::words(entry.aliases);
      rows.push_back({.name = std::string(entry.name),
                      .aliases = {aliases.begin(), aliases.end()},
                      .type = std::string(entry.values.type),
                      .default_value = std::string(entry.default_value),
                      .range = parameters::describe(entry.values),
                      .help = std::string(entry.help),
                      .shapes_model = entry.role == parameters::Role::model,
                      .for_compatibility = entry.role == parameters::Role::compatible});
    }
    return rows;
  }();
  return built;
}

}  // namespace leanboost
