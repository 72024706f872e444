#include "params/params.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "params/nearest.hpp"
#include "params/objective_names.hpp"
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
  std::vector<const void*> addresses;  // by row, of its field in `defaults`

  Index() {
    for (const Entry& entry : parameters::entries()) {
      spellings.emplace_back(entry.name, &entry);
      for (const auto alias : parameters::words(entry.aliases))
        spellings.emplace_back(alias, &entry);
      entry.values.read(entry, entry.default_value, defaults);
      const parameters::Field* field = entry.values.field;
      addresses.push_back(field != nullptr ? field->address(defaults) : nullptr);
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

// Turns the older ways of naming a device or asking for quiet into today's.
void fold_older_settings(const Draft& draft, Params& params) {
  if (draft.silent) {
    if (params.is_given(&Params::verbosity) && params.verbosity != 0) {
      throw InvalidArgument("parameter 'verbosity' is set twice: by that name, and by silent.");
    }
    params.set(&Params::verbosity, 0);
  }
  if (!draft.gpu_hist && !draft.gpu_predictor && draft.gpu_id < 0) return;
  const bool other_card =
      draft.gpu_id >= 0 && draft.device.ordinal != 0 && draft.device.ordinal != draft.gpu_id;
  if (params.is_given(&Params::device) && (draft.device.kind == DeviceKind::cpu || other_card)) {
    const char* older = draft.gpu_hist ? "tree_method='gpu_hist'" : "predictor='gpu_predictor'";
    throw InvalidArgument(concat("device='", parameters::text_of(draft.device), "' conflicts with ",
                                 draft.gpu_id >= 0 ? concat("gpu_id=", draft.gpu_id) : older,
                                 ". Set only device."));
  }
  params.set(&Params::device, {DeviceKind::cuda, std::max(draft.gpu_id, draft.device.ordinal)});
}

// Metrics add up. Any other parameter may be repeated only with the same value.
void check_repeat(const Entry& entry, const Settings::value_type& first,
                  const Settings::value_type& second) {
  if (entry.name == "eval_metric") return;
  const bool same = entry.values.field != nullptr
                        ? entry.values.field->equal(parse_params({first}), parse_params({second}))
                        : first.second == second.second;
  if (same) return;
  throw InvalidArgument(concat("parameter '", entry.name, "' is set twice: ", first.first, "=",
                               quote(first.second), " and ", second.first, "=",
                               quote(second.second), "."));
}

template <class Wanted>
Settings written(const Params& params, const Wanted& wanted) {
  Settings settings;
  for (size_t row = 0; row < parameters::entries().size(); ++row) {
    const Entry& entry = parameters::entries()[row];
    if (!params.given[row] || !wanted(entry, is_changed(params, row))) continue;
    settings.emplace_back(entry.name, entry.values.field->write(entry, params));
  }
  return settings;
}

}  // namespace

Params::Params() : ParamFields(index().defaults) {}

size_t Params::row_of(const void* field) const {
  const auto bytes = [](const ParamFields* fields) {
    return reinterpret_cast<const char*>(fields);
  };
  const Index& all = index();
  const void* address = bytes(&all.defaults) + (static_cast<const char*>(field) - bytes(this));
  return std::ranges::find(all.addresses, address) - all.addresses.begin();
}

bool is_changed(const Params& params, size_t row) {
  const parameters::Field* field = parameters::entries()[row].values.field;
  return field != nullptr && !field->equal(params, index().defaults);
}

Params parse_params(const Settings& settings) {
  Draft draft = index().defaults;
  Params params;
  std::vector<const Settings::value_type*> firsts(parameters::entries().size());
  for (const auto& setting : settings) {
    const Entry& entry = entry_of(setting.first);
    const size_t row = &entry - parameters::entries().data();
    entry.values.read(entry, setting.second, draft);
    if (firsts[row] != nullptr) check_repeat(entry, *firsts[row], setting);
    firsts[row] = &setting;
    params.given[row] = entry.values.field != nullptr;
  }
  static_cast<ParamFields&>(params) = draft;
  fold_older_settings(draft, params);
  return params;
}

Settings to_settings(const Params& params) {
  return written(params, [](const Entry& /*entry*/, bool /*changed*/) { return true; });
}

Settings model_settings(const Params& params) {
  return written(params, [&](const Entry& entry, bool changed) {
    // An objective may have a default of its own, which a 0 turns off.
    return entry.role == parameters::Role::model &&
           (changed || has_own_default(params.objective, entry.name));
  });
}

Params overlay(Params base, const Params& changes) {
  // The bins that tree_method="exact" implied go with it.
  if (base.exact && base.max_bin == kMaxBins && changes.is_given(&Params::exact) &&
      !changes.exact) {
    base.set(&Params::max_bin, Params().max_bin);
  }
  for (size_t row = 0; row < parameters::entries().size(); ++row) {
    if (changes.given[row]) parameters::entries()[row].values.field->copy(changes, base);
  }
  base.given |= changes.given;
  return base;
}

const std::vector<ParameterInfo>& parameter_table() {
  static const std::vector<ParameterInfo> built = [] {
    std::vector<ParameterInfo> rows;
    for (const Entry& entry : parameters::entries()) {
      const auto aliases = parameters::words(entry.aliases);
      std::vector<std::string> refusals = parameters::refusals_of(entry);
      std::erase(refusals, "");
      rows.push_back({.name = std::string(entry.name),
                      .aliases = {aliases.begin(), aliases.end()},
                      .type = std::string(entry.values.type),
                      .default_value = std::string(entry.default_value),
                      .range = parameters::describe(entry.values),
                      .help = std::string(entry.help),
                      .refusals = std::move(refusals),
                      .shapes_model = entry.role == parameters::Role::model,
                      .for_compatibility = entry.role == parameters::Role::compatible});
    }
    return rows;
  }();
  return built;
}

}  // namespace leanboost
