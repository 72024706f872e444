// Input that a model could read in two ways, with different results.
#pragma once
#include "memory/job.hpp"
#include "model/model.hpp"
#include "table/reader.hpp"

namespace leanboost {

// Throws InvalidArgument for dates in a column that the model learnt as numbers of another unit,
// and for what an imported model's own library might read as other numbers.
void check_unambiguous(const Job& job, const Model& model, const TableReader& table,
                       const Batch& batch);

}  // namespace leanboost
