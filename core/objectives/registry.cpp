#include "objectives/registry.hpp"

#include <string>
#include <vector>

#include "base/error.hpp"
#include "params/nearest.hpp"
#include "params/objective_names.hpp"

namespace leanboost {

std::span<const Objective> objectives() {
  static const std::vector<Objective> kAll = [] {
    std::vector<Objective> all;
    loss::Losses::for_each([&](auto type) {
      for (const Objective& declared : decltype(type)::type::kObjectives) all.push_back(declared);
    });
    return all;
  }();
  return kAll;
}

const Objective& find_objective(std::string_view name) {
  for (const Objective& objective : objectives()) {
    if (objective.name == name) return objective;
  }
  throw InvalidArgument(concat("unknown objective ", quote(name)));
}

bool lists(std::string_view names, std::string_view name) {
  return concat(' ', names, ' ').find(concat(' ', name, ' ')) != std::string::npos;
}

Link link_of(std::string_view objective) { return find_objective(objective).link; }

std::string_view objective_names() {
  static const std::string kNames = [] {
    std::string names;
    for (const Objective& each : objectives()) names += concat(names.empty() ? "" : " ", each.name);
    return names;
  }();
  return kNames;
}

bool has_own_default(std::string_view objective, std::string_view parameter) {
  if (objective.empty()) return false;
  if (parameter == "gamma") return find_objective(objective).gamma > 0;
  return parameter == "max_delta_step" && find_objective(objective).max_delta_step > 0;
}

double gamma_of(const Params& params) {
  if (params.is_given(&Params::gamma) || params.objective.empty()) return params.gamma;
  return find_objective(params.objective).gamma;
}

}  // namespace leanboost
