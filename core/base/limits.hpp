// Input past these is refused.
#pragma once
#include <cstdint>

namespace leanboost {

constexpr uint64_t kMaxRows = (1ULL << 31) - 1;  // in one process; prediction has no limit
// In one set of a cluster. docs/cluster.md gives the bound of every sum at this count.
constexpr uint64_t kMaxClusterRows = 1ULL << 40;
constexpr uint64_t kMaxPartitions = 1ULL << 20;  // of one set, over all workers
constexpr uint64_t kMaxColumns = 1ULL << 24;
constexpr uint64_t kMaxOutputs = 1ULL << 14;     // classes, targets or quantiles
constexpr uint64_t kMaxBins = (1ULL << 16) - 1;  // per feature, apart from the missing values' bin
constexpr uint64_t kMaxLevels = 1ULL << 24;      // of a column that is split by target statistics

}  // namespace leanboost
