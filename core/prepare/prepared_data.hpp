// A run's data, surveyed, planned and binned, with its rows split. Nothing here trains.
#pragma once
#include <optional>
#include <vector>

#include "prepare/row_roles.hpp"
#include "prepare/survey_run.hpp"
#include "target_statistics/target_statistics.hpp"

namespace leanboost {

struct PreparedData {
  // `in_force` is from params_in_force(). `start` is null, or a model with rounds to go on from.
  PreparedData(Params in_force, const TrainingInputs& given, const Model* start,
               Interrupt interrupt);
  PreparedData(const PreparedData&) = delete;
  PreparedData& operator=(const PreparedData&) = delete;

  // The bins that trees grow on, and are walked on.
  [[nodiscard]] const Dataset& grown_on(size_t set) const {
    return derived.statistics ? *derived.sets[set] : *sets[set];
  }
  // Runs work on the raw tables within the room that the plan sets aside for that.
  void read_tables(FunctionRef<void(Job&)> work) const;

  Params params;
  Job job;
  RunShape shape;
  Arrangement arrangement;
  std::vector<DatasetPtr> sets;  // the training set first
  std::vector<Evaluation> evaluations;
  // The same inputs over these sets. A run that is given them, with any split, reads and bins
  // nothing again.
  TrainingInputs binned;
  std::optional<RowRoles> roles;
  DerivedSets derived;
};

}  // namespace leanboost
