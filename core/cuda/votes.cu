// The votes of a symmetric layer. They are doubles, so they must be added in the nodes' order. With
// many features, each block takes its own through all the nodes. With few, that would leave most of
// the device idle, so every node votes at once into a table of its own, and those are then added.
#include "cuda/best_split.cuh"
#include "cuda/positions.cuh"

namespace leanboost::cuda {
namespace {

constexpr uint32_t kThreads = 256;

__device__ inline void vote(const TreeTables& tables, const SearchTask& task, const Strips& strips,
                            double* votes) {
  if (!strips.has_work(task)) return;
  const double own_score = fit_weight(task.total(), task.rules, task.bounds).score;
  for_each_run(tables, task, strips, true, [&](const PositionRun& run) {
    const int monotone = monotone_of(tables, run.feature);
    const Sum missing = run.sums.missing();
    double* entries = votes + 2 * tables.first_votes[run.feature];
    double missing_right = 0;
    double missing_left = 0;
    run.for_each([&](uint32_t code, const Sum& left, const Sum& cell) {
      const auto gain = [&](const Sum& sent_left) {
        return vote_for(sent_left, task.total(), own_score, task.rules, task.bounds, monotone);
      };
      if (run.one_hot || code == run.begin || !cell.empty()) {
        missing_right = gain(left);
        missing_left = missing.empty() ? missing_right : gain(left + missing);
      }
      entries[2 * code] += missing_right;
      entries[2 * code + 1] += missing_left;
    });
  });
}

// Each block has `in_turn` of the tasks. If that is all of them, the votes go straight to the sum.
__global__ void __launch_bounds__(kMaxSearchThreads)
    vote_kernel(TreeTables tables, const SearchTask* tasks, uint32_t in_turn, uint32_t strips_each,
                double* votes) {
  const Strips strips(tables, strips_each);
  for (uint32_t turn = 0; turn < in_turn; ++turn) {
    vote(tables, tasks[strips.task + turn], strips, votes + strips.task * tables.vote_count);
  }
}

// Leaves the nodes' own tables clear.
__global__ void __launch_bounds__(kThreads) sum_votes_kernel(TreeTables tables, uint32_t voters) {
  for_each_item(tables.vote_count, [&](uint64_t entry) {
    double* __restrict__ own = tables.votes + tables.vote_count + entry;
    double sum = tables.votes[entry];
#pragma unroll 8
    for (uint32_t voter = 0; voter < voters; ++voter) sum += own[voter * tables.vote_count];
    for (uint32_t voter = 0; voter < voters; ++voter) own[voter * tables.vote_count] = 0;
    tables.votes[entry] = sum;
  });
}

__global__ void __launch_bounds__(kThreads) count_kernel(TreeTables tables, Split* bests) {
  const Tile& tile = tables.tiles[blockIdx.x];
  Split best;
  for (uint32_t member = threadIdx.x / kWarp; member < tile.members; member += blockDim.x / kWarp) {
    const uint32_t index = tables.members[tile.first_member + member];
    double* entries = tables.votes + 2 * tables.first_votes[index];
    for (uint32_t i = threadIdx.x % kWarp; i < 2 * tables.features[index].codes; i += kWarp) {
      // Votes are not negative, so their bits order as they do, and integers compare faster.
      const auto bits = bits_as<int64_t>(entries[i]);
      if (bits > 0 && bits >= bits_as<int64_t>(best.score) && bits <= INT64_C(0x7FF) << 52) {
        best = KeepBetter{}(best, {entries[i], index, i / 2, i % 2 == 1});
      }
      entries[i] = 0;
    }
  }
  best = block_best(best);
  if (threadIdx.x == 0) bests[blockIdx.x] = best;
}

}  // namespace

void add_votes(Gpu& gpu, const TreeTables& tables, const SearchRoom& room,
               Tasks<SearchTask> searches) {
  if (searches.count == 0 || tables.tile_count == 0) return;
  if (room.voters < 2 || searches.count == 1) {
    const StripGrid shape(gpu, tables, room.max_codes, 1, UINT32_MAX);
    return launch(gpu, vote_kernel, shape.grid, tables, searches.items, searches.count,
                  shape.strips, tables.votes);
  }
  for (uint32_t done = 0; done < searches.count; done += room.voters) {
    const uint32_t voters = std::min(room.voters, searches.count - done);
    const StripGrid shape(gpu, tables, room.max_codes, voters, UINT32_MAX);
    launch(gpu, vote_kernel, shape.grid, tables, searches.items + done, 1U, shape.strips,
           tables.votes + tables.vote_count);
    launch(gpu, sum_votes_kernel, grid_over(gpu, tables.vote_count, kThreads), tables, voters);
  }
}

void count_votes(Gpu& gpu, const TreeTables& tables, const SearchRoom& room) {
  launch(gpu, count_kernel, {tables.tile_count, kThreads}, tables, room.block_bests);
}

}  // namespace leanboost::cuda
