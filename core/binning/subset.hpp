#pragma once
#include "binning/dataset.hpp"

namespace leanboost {

// A copy of some rows, ascending, with the same schema and cuts, and with one column of labels,
// weights and hold-out groups as its only targets. Its bins lie on the host if they take at most
// `room` bytes, and else in the other place. Not for a cluster, or a layout with windows.
DatasetPtr subset_of(Job& job, const Dataset& data, std::span<const uint32_t> rows, uint64_t room,
                     Placement otherwise);

}  // namespace leanboost
