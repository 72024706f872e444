#include "fit/stepwise.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "fit/request.hpp"

namespace leanboost {

void use_datasets(Booster& booster, std::vector<DatasetPtr> sets, bool custom_objective,
                  const StepwiseCall& call) {
  const std::vector<DatasetPtr> attached = booster.datasets();
  if (sets.empty()) sets = attached;
  if (sets.empty()) throw InvalidState("this Booster has no training data: pass it a Dataset");
  std::string objective;
  if (booster.rounds() == 0) {
    objective = implied_objective({.settings = booster.given(),
                                   .inputs = {.training = sets[0]},
                                   .custom_objective = custom_objective,
                                   .interrupt = call.interrupt});
  }
  if (sets == attached && (objective.empty() || objective == booster.objective())) return;
  Settings defaults = call.defaults;
  if (!objective.empty()) defaults.emplace_back("objective", objective);
  booster.attach_datasets(std::move(sets), call.interrupt, defaults);
}

void use_training_set(Booster& booster, const DatasetPtr& training, bool custom_objective,
                      const StepwiseCall& call) {
  std::vector<DatasetPtr> sets = booster.datasets();
  if (training) {
    sets.resize(std::max<size_t>(sets.size(), 1));
    sets[0] = training;
  }
  use_datasets(booster, std::move(sets), custom_objective, call);
}

std::vector<std::vector<Score>> score_datasets(Booster& booster,
                                               const std::vector<DatasetPtr>& sets,
                                               const CustomFunctions& custom,
                                               const StepwiseCall& call) {
  if (sets.empty()) return {};
  std::vector<DatasetPtr> all = booster.datasets();
  std::optional<Booster> copy;
  Booster& scorer = all.empty() ? copy.emplace(booster.model(), booster.given()) : booster;
  const bool is_custom = !all.empty() && booster.objective() == "custom";
  for (const DatasetPtr& set : sets) {
    if (std::ranges::count(all, set) == 0) all.push_back(set);
  }
  use_datasets(scorer, all, is_custom, call);
  std::vector<std::vector<Score>> scores;
  for (const DatasetPtr& set : sets) {
    const size_t number = std::ranges::find(all, set) - all.begin();
    scores.push_back(score_set(scorer, number, static_cast<int>(scores.size()), custom));
  }
  return scores;
}

}  // namespace leanboost
