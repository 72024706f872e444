// Chooses the fastest arrangement of a run's memory that keeps to the limits. Under pressure it
// gives up, in turn: the second copy of the bins, histogram slots and trees grown at once, keeping
// the bins on the GPU, and keeping them in memory.
#pragma once
#include "base/error.hpp"
#include "plan/run_shape.hpp"

namespace leanboost {

struct Footprint {
  Arrangement arrangement;
  Bytes peak;  // of binning and training, with what is borrowed
  std::vector<PlanItem> items;
};

// `limit` includes what the run borrows. Nothing if no arrangement keeps to it. With `as_bound`,
// no smaller table of the same rows and columns needs more when there is no limit.
std::optional<Footprint> arrange(const RunShape& shape, Bytes limit, bool as_bound = false);

// The workers of a cluster must batch their nodes alike, so each takes the least that any has room
// for. Where it keeps its bins is its own affair.
Arrangement agree_on(const Job& job, Arrangement own);

// The arrangement with the fewest device bytes and, among those, the fewest host bytes.
Footprint least_footprint(const RunShape& shape);

// The error for a limit that arrange() could not keep to.
OutOfMemory shortage_of(const RunShape& shape, Bytes limit);

// The most that the nodes of one tree can take while it grows.
uint64_t most_node_bytes(const RunShape& shape);

}  // namespace leanboost
