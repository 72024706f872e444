// Finds splits. Most cards run doubles at a 64th of the speed of floats, so every position is rated
// in floats, and the exact formula is tried only where the rating says that it could win.
#include "cuda/best_split.cuh"
#include "cuda/positions.cuh"

namespace leanboost::cuda {
namespace {

constexpr uint32_t kLevelThreads = 256;

// Converting a 64-bit integer is as slow as arithmetic on doubles, so its halves are converted.
struct Magnitude {
  __device__ float operator()(int64_t sum) const {
    const auto size = static_cast<uint64_t>(sum < 0 ? -sum : sum);
    return static_cast<float>(static_cast<uint32_t>(size >> 32)) * 0x1p32F +
           static_cast<float>(static_cast<uint32_t>(size));
  }
};

__device__ inline float rate(const ScreenTerms& screen, const Sum& left) {
  const bool enough = lesser(left.rows, screen.total.rows - left.rows) >= screen.least_rows;
  return enough ? screen.rating(left.g, left.h, Magnitude{}) : -1;
}

// Calls visit(code, left, rating) for each position of the run that is not the same split as a
// lower one, and that is drawn. The rating covers both sides for missing values.
template <class Visit>
__device__ inline void rate_run(const TreeTables& tables, const SearchTask& task,
                                const ScreenTerms& screen, const PositionRun& run,
                                const Visit& visit) {
  if (run.begin >= run.end) return;
  const ThresholdLines lines(task.rules, run.feature, tables.features[run.feature], screen.total);
  const bool has_missing = !run.sums.missing().empty();
  run.for_each([&](uint32_t code, const Sum& left, const Sum& cell) {
    if (!run.one_hot && code > 0 && cell.empty()) return;
    if (!lines.allow(code, left.h - cell.h, left.h)) return;
    const float rating = rate(screen, left);
    visit(code, left,
          has_missing ? greater(rating, rate(screen, left + run.sums.missing())) : rating);
  });
}

// The block's highest rated position is scored first, which sets a floor that the others seldom
// reach. Only a thread with another position above that floor goes through its run again.
__device__ inline void try_run(const TreeTables& tables, const SearchTask& task,
                               const PositionRun& run, Split& best, float& floor) {
  const auto try_position = [&](uint32_t code, const Sum& left) {
    const SearchTask& node = read_late(task);
    try_split(best, run.feature, code, left, run.sums.missing(), node.total(), node.rules,
              node.bounds, trend_of(tables, run.feature));
    if (is_found(best)) floor = greater(floor, task.screen.rating_for(best.score));
  };
  float highest = -1;
  float second = -1;
  uint32_t top_code = 0;
  Sum& top_left = dynamic_shared<Sum>()[threadIdx.x];
  const ScreenTerms in_registers = task.screen;
  rate_run(tables, task, in_registers, run, [&](uint32_t code, const Sum& left, float rating) {
    second = greater(second, lesser(highest, rating));
    if (!(rating > highest)) return;
    highest = rating;
    top_code = code;
    top_left = left;
  });
  const float block_highest = block_reduce(highest, Greater{});
  if (block_highest < floor) return;
  if (highest == block_highest) {
    try_position(top_code, top_left);
    highest = second;
  }
  const float block_floor = floor = block_reduce(floor, Greater{});
  if (highest >= floor) {
    rate_run(tables, task, task.screen, run, [&](uint32_t code, const Sum& left, float rating) {
      if (rating >= floor) try_position(code, left);
    });
  }
  floor = block_floor;  // all threads must agree on whether to meet at the next barrier
}

__global__ void __launch_bounds__(kMaxSearchThreads)
    search_kernel(TreeTables tables, const SearchTask* tasks, uint32_t strips_each, Split* bests) {
  const Strips strips(tables, strips_each);
  const SearchTask& task = tasks[strips.task];
  Split found;
  if (strips.has_work(task)) {
    // Each thread's best is seldom touched, so it is kept out of the registers.
    Split& best = reinterpret_cast<Split*>(dynamic_shared<Sum>() + blockDim.x)[threadIdx.x] = {};
    subtract_if_needed(tables, task, strips);
    float floor = 0;
    for_each_run(tables, task, strips, false,
                 [&](const PositionRun& run) { try_run(tables, task, run, best, floor); });
    found = block_best(best);
  }
  if (threadIdx.x == 0) bests[blockIdx.x] = found;
}

// A warp takes one end of one feature. Each lane keeps one set of every 32, so that all score
// theirs together.
__global__ void __launch_bounds__(kLevelThreads, 1)
    levels_kernel(TreeTables tables, const SearchTask* tasks, uint32_t strips_each, Split* bests) {
  const Strips strips(tables, strips_each);
  const SearchTask& task = tasks[strips.task];
  if (!strips.has_work(task)) return;
  Split best = threadIdx.x == 0 ? bests[blockIdx.x] : Split{};
  const uint32_t lane = threadIdx.x % kWarp;
  for (uint32_t item = threadIdx.x / kWarp; item < 2 * strips.member_count;
       item += blockDim.x / kWarp) {
    const uint32_t index = strips.members[item / 2];
    const FeatureBins& feature = tables.features[index];
    if (!task.allows(index) || !has_many_levels(feature, task.rules)) continue;
    const uint32_t end = item % 2;
    LevelPicker picker({tables, task.cells(), feature}, task.total(), task.rules, end == 1);
    Sum left;
    Sum own_left;
    for (uint32_t taken = 0;; ++taken) {
      if (taken % kWarp == lane) own_left = left;
      const uint32_t code = taken < task.rules.max_cat_threshold ? picker.next() : picker.kNone;
      if ((code == picker.kNone || taken % kWarp == kWarp - 1) && lane <= taken % kWarp) {
        try_split(best, index, 2 * (taken - taken % kWarp + lane) + end, own_left,
                  picker.sums().missing(), task.total(), task.rules, task.bounds,
                  trend_of(tables, index));
      }
      if (code == picker.kNone) break;
      left = left + picker.sums().present(code);
    }
  }
  best = block_best(best);
  if (threadIdx.x == 0) bests[blockIdx.x] = best;
}

__global__ void __launch_bounds__(kWarp)
    choose_kernel(TreeTables tables, SearchRoom room, uint32_t bests_each, SearchTask* tasks,
                  uint16_t* levels) {
  SearchTask& task = tasks[blockIdx.x];
  const Split best = best_among(room.block_bests + uint64_t{blockIdx.x} * bests_each, bests_each);
  if (threadIdx.x == 0) task.best = best;
  if (levels == nullptr) return;
  write_levels(tables, task, best, levels + uint64_t{blockIdx.x} * room.max_levels);
}

}  // namespace

uint32_t search_splits(Gpu& gpu, const TreeTables& tables, const SearchRoom& room,
                       Tasks<SearchTask> searches) {
  if (searches.count == 0 || tables.tile_count == 0) return 0;
  StripGrid shape(gpu, tables, room.max_codes, searches.count, room.best_count);
  shape.grid.shared_bytes += shape.grid.threads * sizeof(Split);
  launch(gpu, search_kernel, shape.grid, tables, searches.items, shape.strips, room.block_bests);
  if (room.max_levels > 0) {
    launch(gpu, levels_kernel, {shape.grid.blocks, std::min(shape.grid.threads, kLevelThreads)},
           tables, searches.items, shape.strips, room.block_bests);
  }
  return shape.blocks_each(tables);
}

void choose_splits(Gpu& gpu, const TreeTables& tables, const SearchRoom& room, uint32_t bests_each,
                   Tasks<SearchTask> searches, uint16_t* levels) {
  launch(gpu, choose_kernel, {searches.count, kWarp}, tables, room, bests_each, searches.items,
         levels);
}

}  // namespace leanboost::cuda
