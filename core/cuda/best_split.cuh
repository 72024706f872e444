// Picks the best of the splits that several threads or blocks have found.
#pragma once
#include "cuda/code_sums.cuh"

namespace leanboost::cuda {

struct KeepBetter {
  __device__ Split operator()(const Split& a, const Split& b) const { return better(b, a) ? b : a; }
};

// By its bits, since even comparing doubles is slow on most cards.
__device__ inline bool is_found(const Split& split) {
  return bits_as<uint64_t>(split.score) != bits_as<uint64_t>(double{kNoScore});
}

// Every lane gets the result.
__device__ inline Split warp_best(const Split& own) {
  const uint32_t finders = __ballot_sync(kWholeWarp, is_found(own));
  if (finders == 0) return {};
  return __popc(finders) == 1 ? warp_read(own, __ffs(static_cast<int>(finders)) - 1)
                              : warp_reduce(own, KeepBetter{});
}

// The first warp gets the result. A kernel may call it once.
__device__ inline Split block_best(const Split& own) {
  Split* warps = block_shared<PerWarp<Split>>().values;
  const Split in_warp = warp_best(own);
  if (threadIdx.x % kWarp == 0) warps[threadIdx.x / kWarp] = in_warp;
  __syncthreads();
  if (threadIdx.x >= kWarp) return {};
  return warp_best(threadIdx.x < blockDim.x / kWarp ? warps[threadIdx.x] : Split{});
}

// The rest is for one warp.
__device__ inline Split best_among(const Split* splits, uint32_t count) {
  Split best;
  for (uint32_t at = lane(); at < count; at += kWarp) best = KeepBetter{}(best, splits[at]);
  return warp_best(best);
}

// If the split is on many levels, has lane 0 write those that go left.
__device__ inline void write_levels(const TreeTables& tables, const SearchTask& task,
                                    const Split& split, uint16_t* levels) {
  if (!is_found(split)) return;
  const FeatureBins& feature = tables.features[split.feature];
  if (!has_many_levels(feature, task.rules)) return;
  LevelPicker picker({tables, cells_of(tables, task), feature}, task.total(), task.rules,
                     split.position % 2 == 1);
  for (uint32_t taken = 0; taken < split.position / 2; ++taken) {
    const uint32_t code = picker.next();
    if (lane() == 0) levels[taken] = static_cast<uint16_t>(code);
  }
}

}  // namespace leanboost::cuda
