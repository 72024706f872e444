// Finds splits. Most cards run doubles at a 64th of the speed of floats, so every position is rated
// in floats, and the exact formula is tried only where the rating says that it could win.
#include "cuda/best_split.cuh"
#include "cuda/positions.cuh"

namespace leanboost::cuda {
namespace {

constexpr uint32_t kLevelThreads = 256;

// Converting a 64-bit integer is as slow as arithmetic on doubles, so its halves are converted.
struct Magnitude {
  __device__ float operator()(int32_t sum) const { return static_cast<float>(sum); }
  __device__ float operator()(int64_t sum) const {
    const auto size = static_cast<uint64_t>(sum < 0 ? -sum : sum);
    return static_cast<float>(static_cast<uint32_t>(size >> 32)) * 0x1p32F +
           static_cast<float>(static_cast<uint32_t>(size));
  }
};

// A Sum of a node whose cells are paired.
struct ShortSum {
  int32_t g;
  int32_t h;
  int32_t rows;

  __device__ ShortSum(const Sum& sum)
      : g(static_cast<int32_t>(sum.g)),
        h(static_cast<int32_t>(sum.h)),
        rows(static_cast<int32_t>(sum.rows)) {}
  __device__ operator Sum() const { return {g, h, rows}; }
  __device__ ShortSum operator+(const ShortSum& other) const { return Sum(*this) + Sum(other); }
  [[nodiscard]] __device__ bool empty() const { return (g | h | rows) == 0; }
};

// Covers both sides for missing values.
template <class Sums>
__device__ inline float rate(const ScreenTerms& screen, const Sums& present, const Sums& missing,
                             bool has_missing) {
  using Integer = decltype(Sums::g);
  const auto of = [&](const Sums& left) {
    const Integer fewer =
        lesser<Integer>(left.rows, static_cast<Integer>(screen.total.rows) - left.rows);
    const float rating = screen.rating(left.g, left.h, Magnitude{});
    return fewer >= static_cast<Integer>(screen.least_rows) ? rating : -1;
  };
  const float rating = of(present);
  return has_missing ? greater(rating, of(present + missing)) : rating;
}

// Calls visit(code, left, rating) for each position of the run that is not the same split as a
// lower one, and that is drawn.
template <class Visit>
__device__ inline void rate_run(const TreeTables& tables, const SearchTask& task,
                                const PositionRun& run, const Visit& visit) {
  if (run.begin >= run.end) return;
  const ThresholdLines lines(task.rules, run.feature, tables.features[run.feature], task.total());
  const bool has_missing = !run.sums.missing().empty();
  run.for_each([&](uint32_t code, const Sum& left, const Sum& cell) {
    if (!run.one_hot && code > 0 && cell.empty()) return;
    if (!lines.allow(code, left.h - cell.h, left.h)) return;
    visit(code, left, rate(task.screen, left, run.sums.missing(), has_missing));
  });
}

// The two highest ratings of a run, and where the highest is.
template <class Sums>
struct Leader {
  Sums left = Sum{};
  uint32_t code = 0;
  float highest = -1;
  float second = -1;

  __device__ void offer(uint32_t position, const Sums& sent_left, float rating) {
    second = greater(second, lesser(highest, rating));
    if (!(rating > highest)) return;
    highest = rating;
    code = position;
    left = sent_left;
  }
};

// For the usual run: of a numeric feature with a cell for each code, all of whose thresholds count.
// The loop knows the cells' form, and reads one ahead, which the last code's cell allows.
template <class Sums>
__device__ inline Leader<Sum> lead_plain_run(const ScreenTerms screen, const PositionRun& run) {
  SlotCells cells = run.sums.cells();
  cells.paired = std::is_same_v<Sums, ShortSum>;
  cells.first += uint64_t{run.begin} * run.sums.stride();
  const Sums missing = run.sums.missing();
  const bool has_missing = !missing.empty();
  // Code 0's cell holds the missing values, which are not among the present.
  Sums left = run.begin == 0 ? Sum{} - run.sums.missing() : run.below;
  Leader<Sums> leader;
  Sums next = cells.read(0);
#pragma unroll 1
  for (uint32_t code = run.begin; code < run.end; ++code) {
    const bool repeats = next.empty();
    left = left + next;
    cells.first += run.sums.stride();
    next = cells.read(0);
    const float rating = rate(screen, left, missing, has_missing);
    leader.offer(code, left, repeats ? -1 : rating);
  }
  return {leader.left, leader.code, leader.highest, leader.second};
}

__device__ inline Leader<Sum> lead_run(const TreeTables& tables, const SearchTask& task,
                                       const PositionRun& run) {
  Leader<Sum> leader;
  if (run.begin >= run.end) return leader;
  if (!run.one_hot && tables.features[run.feature].storage == Storage::column &&
      task.rules.random_thresholds == 0) {
    return run.sums.cells().paired ? lead_plain_run<ShortSum>(task.screen, run)
                                   : lead_plain_run<Sum>(task.screen, run);
  }
  rate_run(tables, task, run,
           [&](uint32_t code, const Sum& left, float rating) { leader.offer(code, left, rating); });
  return leader;
}

// The block's highest rated position is scored first, which sets a floor that the others seldom
// reach. Only a thread with another position above that floor goes through its run again.
__device__ inline void try_run(const TreeTables& tables, const SearchTask& task,
                               const PositionRun& run, Split& best, float& floor) {
  const auto try_position = [&](uint32_t code, const Sum& left) {
    const SearchTask& node = read_late(task);
    try_split(best, run.feature, code, left, run.sums.missing(), node.total(), node.rules,
              node.bounds, monotone_of(tables, run.feature));
    if (is_found(best)) floor = greater(floor, task.screen.rating_for(best.score));
  };
  const Leader<Sum> leader = lead_run(tables, task, run);
  float highest = leader.highest;
  const float block_highest = block_reduce(highest, Greater{});
  if (block_highest < floor) return;
  if (highest == block_highest) {
    try_position(leader.code, leader.left);
    highest = leader.second;
  }
  const float block_floor = floor = block_reduce(floor, Greater{});
  if (highest >= floor) {
    rate_run(tables, task, run, [&](uint32_t code, const Sum& left, float rating) {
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
    LevelPicker picker({tables, cells_of(tables, task), feature}, task.total(), task.rules,
                       end == 1);
    Sum left;
    Sum own_left;
    for (uint32_t taken = 0;; ++taken) {
      if (taken % kWarp == lane) own_left = left;
      const uint32_t code = taken < task.rules.max_cat_threshold ? picker.next() : picker.kNone;
      if ((code == picker.kNone || taken % kWarp == kWarp - 1) && lane <= taken % kWarp) {
        try_split(best, index, 2 * (taken - taken % kWarp + lane) + end, own_left,
                  picker.sums().missing(), task.total(), task.rules, task.bounds,
                  monotone_of(tables, index));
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
