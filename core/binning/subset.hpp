#pragma once
#include "binning/dataset.hpp"

namespace leanboost {

// A copy of some rows of positive weight, ascending, with the same schema and cuts. Its bins lie on
// the host if they take at most `room` bytes, and else in the other place. Only for one column of
// labels, and not for a cluster, queries or a layout with windows.
DatasetPtr subset_of(Job& job, const Dataset& data, std::span<const uint32_t> rows, uint64_t room,
                     Placement otherwise);

}  // namespace leanboost
