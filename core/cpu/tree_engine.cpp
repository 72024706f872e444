#include "cpu/tree_engine.hpp"

#include <algorithm>

#include "cpu/cpu.hpp"

namespace leanboost::cpu {

TreeBuffers::TreeBuffers(Arena& arena, const EngineShape& shape)
    : workspaces(shape.workspaces), workers(shape.threads), slot_planes(shape.counts_rows ? 3 : 2) {
  const BinLayout& bins = *shape.sets[0].layout;
  const HistogramSize size(bins);
  uint64_t most_rows = 0;  // the first workspace also holds what locate() finds
  for (const BinnedShape& set : shape.sets) most_rows = std::max(most_rows, set.layout->rows);
  for (Workspace& workspace : workspaces) {
    workspace.order = arena.take<uint32_t>("row order", bins.rows);
    workspace.marked = arena.take<uint32_t>("row order", bins.rows);
    workspace.by_row = arena.take<uint32_t>(
        "rounded gradients and leaves", &workspace == workspaces.data() ? most_rows : bins.rows);
    const uint64_t rows = bins.sparse_codes == 0 ? shape.compact_rows : 0;
    constexpr std::string_view kCopy = "copy of the sampled rows";
    workspace.copy = {
        arena.take<uint8_t>(kCopy, rows == 0 ? 0 : bins.dense_bytes(rows) + kBinSlack),
        arena.take<uint32_t>(kCopy, rows), arena.take<Gradient>(kCopy, rows),
        arena.take<float>(kCopy, rows)};
  }
  slots = arena.take<int64_t>("histogram slots", shape.slots * slot_planes * size.cells);
  for (WorkerScratch& worker : workers) {
    const uint64_t cells = size.largest_part + kCellSlack;
    worker.cells = arena.take<int64_t>("thread scratch", 2 * cells);
    worker.rows = arena.take<int64_t>("thread scratch", shape.counts_rows ? cells : 0);
    worker.search = {arena.take<float>("thread scratch", size.most_codes + 2 * kCellSlack),
                     arena.take<Level>("thread scratch", uint64_t{2} * size.most_codes)};
  }
  if (shape.column_copy) {
    for (const BinnedShape& set : shape.sets) {
      const uint64_t bytes = set.layout->rows * set.layout->dense_row_bytes + kColumnSlack;
      by_column.push_back(arena.take<uint8_t>("bins by column", bytes));
    }
    const uint64_t starts = bins.sparse_codes == 0 ? 0 : bins.sparse_codes + 1;
    sparse_columns = {arena.take<uint64_t>("bins by column", starts),
                      arena.take<uint32_t>("bins by column", bins.sparse_entries)};
  }
  if (shape.symmetric) {
    uint64_t codes = 0;
    for (const FeatureBins& feature : bins.features) codes += feature.codes;
    votes = arena.take<double>("layer votes", 2 * codes);
  }
  // Never touched: it stands for the page of the spill file that is mapped in at the time.
  arena.take<std::byte>("page of spilled bins", shape.page_bytes);
}

Engine::Engine(Job& job, Arena& arena, const EngineShape& shape, const EngineInput& input)
    : job_(job),
      bins_(*shape.sets[0].layout),
      layout_(bins_),
      buffers_(arena, shape),
      weights_(input.weights),
      keys_(input.keys),
      total_weight_(input.total_weight),
      monotones_(input.monotones.begin(), input.monotones.end()),
      rules_(input.rules),
      compact_rows_(bins_.sparse_codes == 0 ? shape.compact_rows : 0),
      row_cost_(bins_.dense_bytes(1) + 2 * bins_.sparse_entries / greater<uint64_t>(bins_.rows, 1) +
                4) {
  for (size_t i = 0; i < input.sets.size(); ++i) {
    const BinStore& store = *input.sets[i];
    const BinLayout* layout = shape.sets[i].layout;
    sets_.push_back({&store, {layout, store.view()}, {{0, layout->rows}}});
    if (store.placement() != Placement::spilled || layout->rows == 0) continue;
    sets_.back().pages = store.pages(shape.page_bytes);
  }
  for (size_t set = 0; set < buffers_.by_column.size(); ++set) {
    CodeSource& codes = sets_[set].codes;
    if (!codes.layout->groups.empty() && codes.layout->groups.back().overlaps) continue;
    uint8_t* copy = buffers_.by_column[set];
    job.for_blocks(codes.layout->rows, 8192, [&](size_t begin, size_t end, int /*worker*/) {
      copy_by_column(codes, begin, end, copy);
    });
    std::fill_n(copy + codes.layout->rows * codes.layout->dense_row_bytes, kColumnSlack, 0);
    codes.by_column = copy;
  }
  if (buffers_.sparse_columns.starts != nullptr) {
    list_by_column(sets_[0].codes, buffers_.sparse_columns);
    sets_[0].codes.sparse_columns = buffers_.sparse_columns;
  }
  if (shape.symmetric) {
    votes_ = {buffers_.votes, {0}};
    for (const FeatureBins& feature : bins_.features) {
      votes_.first_code.push_back(votes_.first_code.back() + feature.codes);
    }
    std::fill_n(votes_.entries, 2 * votes_.first_code.back(), 0);
  }
}

Engine::Team Engine::team_for(uint64_t cost) const {
  constexpr uint64_t kCostPerThread = 16384;
  return {
      static_cast<int>(std::clamp<uint64_t>(cost / kCostPerThread, 1, buffers_.workers.size()))};
}

void Engine::run(Team team, size_t tasks, FunctionRef<void(size_t, int)> task) {
  run_tasks(team.threads, tasks, [&](size_t index, int worker) {
    if (team.worker + worker == 0 && index > 0) job_.interrupt.poll();
    task(index, team.worker + worker);
  });
}

void Engine::for_pages(const Set& set, FunctionRef<void(RowRange)> visit) {
  for (const RowRange page : set.pages) {
    visit(page);
    if (set.store->placement() == Placement::spilled) set.store->evict();
  }
}

Rows Engine::within(const Workspace& workspace, Rows rows, RowRange range) const {
  const uint32_t* begin = workspace.order + rows.begin;
  const uint32_t* end = begin + rows.count;
  if (range.begin > 0) begin = std::lower_bound(begin, end, range.begin);
  if (range.end < bins_.rows) end = std::lower_bound(begin, end, range.end);
  return {static_cast<uint32_t>(begin - workspace.order), static_cast<uint32_t>(end - begin)};
}

std::mutex& Engine::lock_for(const void* address) {
  return locks_[reinterpret_cast<uintptr_t>(address) % locks_.size()].mutex;
}

std::unique_ptr<TreeEngine> make_tree_engine(Job& job, Arena& arena, const EngineShape& shape,
                                             const EngineInput& input) {
  return std::make_unique<Engine>(job, arena, shape, input);
}

void lay_out_tree_engine(Arena& arena, const EngineShape& shape) {
  const TreeBuffers measured(arena, shape);
}

}  // namespace leanboost::cpu
