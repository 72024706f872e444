// Where one worker's rows lie among those of all workers. The functions are collective.
#pragma once
#include <span>
#include <vector>

#include "base/function_ref.hpp"
#include "memory/job.hpp"
#include "table/table.hpp"

namespace leanboost {

// A partition's rows, as this worker numbers them and as all do.
struct OwnPartition {
  uint32_t place = 0;
  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t first_of_all = 0;
};

// In one process there is one partition.
struct RowShare {
  std::vector<OwnPartition> own;
  uint32_t places = 0;  // of all workers' partitions
  uint64_t all_rows = 0;
};

// Throws InvalidArgument unless the partitions ascend, hold `rows`, and are each on one worker, or
// if all workers' rows are past the limit.
RowShare find_row_share(const Job& job, std::span<const Partition> partitions, uint64_t rows);

// Writes each row's rank among all rows of positive weight. `weights` may be null. Ranks wrap round
// at 2^32, so they serve to draw a row's random numbers, and not to order rows.
void rank_rows(const Job& job, const RowShare& row_share, const float* weights, uint32_t* ranks);

// Has all rows visited in order, each partition by its worker, and hands `state` on from one to the
// next.
void in_row_order(const Job& job, const RowShare& row_share, std::span<uint64_t> state,
                  FunctionRef<void(const OwnPartition&)> visit);

// Puts all workers' items, one for each row, in order in `all`. Both are in the job's space.
void gather_rows(const Job& job, const RowShare& row_share, const void* own, uint64_t item_bytes,
                 void* all);

}  // namespace leanboost
