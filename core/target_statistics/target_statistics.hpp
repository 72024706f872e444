// A run's target statistics, and the copies of its sets that trees then grow on. The Datasets keep
// their level codes, so each run works the statistics out from its own training rows.
#pragma once
#include "binning/dataset.hpp"
#include "model/model.hpp"
#include "plan/run_shape.hpp"

namespace leanboost {

// As in RowRoles and RowSplit.
struct TrainingRows {
  TargetView training;
  const uint32_t* keys = nullptr;
  bool is_trial = false;
};

struct DerivedSets {
  std::shared_ptr<const Statistics> statistics;
  std::vector<DatasetPtr> sets;  // with no targets and no table
  Reservation description;
};

// What DerivedSets hold on the host, beside their bins.
uint64_t derived_description_bytes(const RunShape& shape);

// Exactly what derive_sets() holds on the host beside its result, given `room` for that. It is more
// than `room` only when nothing less will do.
uint64_t derive_scratch(const RunShape& shape, const Arrangement& arrangement, uint64_t room);

// A model to go on from keeps its statistics: see overlap.hpp.
DerivedSets derive_sets(Job& job, const RunShape& shape, const Arrangement& arrangement,
                        std::span<const DatasetPtr> sources, const TrainingRows& roles,
                        const Model* start);

}  // namespace leanboost
