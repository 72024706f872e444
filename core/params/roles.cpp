#include "params/roles.hpp"

#include <algorithm>

#include "params/table.hpp"

namespace leanboost {
namespace {

Settings those_with(Settings given, parameters::Trait trait, bool wanted) {
  std::erase_if(given, [&](const auto& setting) {
    const auto entry =
        std::ranges::find(parameters::entries(), setting.first, &parameters::Entry::name);
    return (entry != parameters::entries().end() && (entry->traits & trait) != 0) != wanted;
  });
  return given;
}

}  // namespace

std::string_view conflict_with_vector_leaves(const Params& params) {
  const auto binds = [](const std::string& item) { return !item.ends_with('0'); };
  if (std::ranges::any_of(params.monotone_constraints, binds)) return "monotone_constraints";
  if (params.has_symmetric_trees()) return "grow_policy";
  if (params.booster == BoosterKind::dart) return "booster";
  if (params.linear_tree) return "linear_tree";
  return params.sampling_method == SamplingMethod::uniform ? "" : "sampling_method";
}

bool uses_seed(const Params& params) {
  return params.grow_policy == GrowPolicy::mixed ||
         !those_with(model_settings(params), parameters::kSamples, true).empty();
}

Settings resource_settings(const Settings& given) {
  return those_with(given, parameters::kResource, true);
}

Settings cache_settings(const Settings& given) {
  return those_with(given, parameters::kPerRound, false);
}

}  // namespace leanboost
