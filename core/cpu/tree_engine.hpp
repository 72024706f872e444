// The CPU's tree engine. tree_begin.cpp, tree_expand.cpp, tree_search.cpp and tree_finish.cpp hold
// its stages.
#pragma once
#include <array>
#include <mutex>
#include <vector>

#include "backend/tree_engine.hpp"
#include "cpu/partition.hpp"
#include "cpu/search.hpp"

namespace leanboost::cpu {

// A copy of a tree's sampled rows, side by side, so that growing it costs by those alone.
struct CompactRows {
  uint8_t* cells = nullptr;
  uint32_t* packed = nullptr;
  Gradient* gradients = nullptr;
  float* weights = nullptr;
};

// One tree in the making.
struct Workspace {
  uint32_t* order = nullptr;   // the sampled rows, node by node, ascending within each
  uint32_t* marked = nullptr;  // beside `order`, for partitions
  uint32_t* by_row = nullptr;  // packed gradients while the tree grows, then leaves

  CompactRows copy;

  TreeStart start;
  bool compact = false;  // `order` numbers the copy's rows, which these two then describe
  CodeSource codes;
  RowGradients gradients;
  SplitRules rules;
  uint32_t rows = 0;
  int row_shift = -1;                    // as in Histogram
  std::vector<uint32_t> wanted_columns;  // per group
};

// A run of one expansion's rows, within one page.
struct Piece {
  uint32_t owner = 0;
  uint32_t begin = 0;
  uint32_t end = 0;
  uint32_t lefts = 0;
  uint32_t lefts_before = 0;
};

// A histogram to fill from rows.
struct Build {
  const Workspace* workspace = nullptr;
  Rows rows;
  Histogram cells;
  bool by_block = false;  // each dense block is filled by the task that searches it
};

struct ExpansionWork {
  Expansion* expansion = nullptr;
  std::array<Build, 2> builds;  // by child; without a workspace where there is none
  int derived = -1;             // the child that is the parent less its sibling
  Histogram parent;
  uint64_t all_lefts = 0;  // the rows that go left, on all workers
};

// One run of rows added to one part of a build: a group or, after those, the sparse cells.
struct Fill {
  const Build* build = nullptr;
  uint32_t part = 0;
  uint32_t begin = 0;
  uint32_t end = 0;
  bool alone = false;  // no other task writes to these cells meanwhile
};

// What one worker writes to. The lists keep their room from call to call.
struct alignas(64) WorkerScratch {
  int64_t* cells = nullptr;  // a pair for each cell of the largest part
  int64_t* rows = nullptr;
  SearchScratch search;
  std::vector<Piece> pieces;
  std::vector<Fill> fills;
};

// The engine's one layout function.
struct TreeBuffers {
  TreeBuffers(Arena& arena, const EngineShape& shape);

  std::vector<Workspace> workspaces;
  std::vector<WorkerScratch> workers;
  int64_t* slots = nullptr;
  uint64_t slot_planes = 0;
  std::vector<uint8_t*> by_column;  // per set
  SparseColumns sparse_columns;
  double* votes = nullptr;
};

class Engine final : public TreeEngine {
 public:
  Engine(Job& job, Arena& arena, const EngineShape& shape, const EngineInput& input);

  void begin(std::span<const TreeStart> starts, std::span<TreeRoot> roots) override;
  void expand(std::span<Expansion> expansions) override;
  void finish(std::span<FinishedTree> trees) override;
  Split elect() override { return votes_.elect(); }
  void probe(uint32_t workspace, std::span<Probe> probes) override;
  const uint32_t* locate(size_t set, const BinTree& tree) override;

 private:
  struct Set {
    const BinStore* store = nullptr;
    CodeSource codes;
    std::vector<RowRange> pages;  // one, unless it is spilled
  };

  // Several threads, or else one worker that is already running a task.
  struct Team {
    int threads = 1;
    int worker = 0;
  };

  struct Part {
    uint64_t first_cell = 0;
    uint64_t cells = 0;
  };

  // Some of a block's columns; all, if it is a run of sparse features.
  struct BlockShare {
    uint32_t block = 0;
    uint32_t first_column = 0;
    uint32_t end_column = 0;
  };

  // As many threads as have something to gain from `cost`, counted in histogram additions.
  [[nodiscard]] Team team_for(uint64_t cost) const;
  void run(Team team, size_t tasks, FunctionRef<void(size_t, int)> task);
  // Calls visit(page) for each page of a set, and evicts the page after.
  static void for_pages(const Set& set, FunctionRef<void(RowRange)> visit);
  // The part of `rows` whose row numbers lie in `range`.
  [[nodiscard]] Rows within(const Workspace& workspace, Rows rows, RowRange range) const;

  void grow_expansions(Team team, std::span<ExpansionWork> works);
  void partition(Team team, std::span<ExpansionWork> works);
  void choose_builds(Team team, std::span<ExpansionWork> works);
  void fill_by_rows(Team team, std::span<ExpansionWork> works);
  void sum_over_workers(std::span<const ExpansionWork> works) const;
  [[nodiscard]] Part part_of(uint32_t part) const;
  void fill(const Fill& fill, int worker);
  void search_all(Team team, std::span<ExpansionWork> works);
  void search_block(ExpansionWork& work, const BlockShare& share, int worker);
  void complete_block(const ExpansionWork& work, const BlockShare& share, int worker);
  [[nodiscard]] bool goes_by_rank(const Workspace& workspace, uint32_t block, uint64_t rows) const;
  void search_by_rank(const Workspace& workspace, Child& child, uint32_t block, int worker);
  void offer(const BlockSearch& search, Child& child);
  [[nodiscard]] CellSource cell_source(const Workspace& workspace, uint32_t part) const;
  [[nodiscard]] Histogram worker_cells(int worker, const Workspace& workspace) const;
  [[nodiscard]] Histogram slot_cells(uint32_t slot, const Workspace& workspace,
                                     uint64_t rows) const;
  std::mutex& lock_for(const void* address);

  void for_row_ranges(const Set& set, size_t trees, FunctionRef<void(size_t, RowRange)> task);
  void settle(const Workspace& workspace, FinishedTree& tree, RowRange range);
  void sum_leaves(const Workspace& workspace, FinishedTree& tree, RowRange range) const;
  void copy_sample(const Workspace& workspace, Rows rows) const;

  Job& job_;
  const BinLayout& bins_;
  HistogramLayout layout_;
  TreeBuffers buffers_;
  std::vector<Set> sets_;
  const float* weights_;
  const uint32_t* keys_;
  double total_weight_;
  std::vector<int8_t> monotones_;
  SplitRules rules_;
  Votes votes_;
  bool voting_ = false;
  uint64_t compact_rows_;
  uint64_t row_cost_;  // the additions for one row
  std::vector<ExpansionWork> works_;
  struct alignas(64) Lock {
    std::mutex mutex;
  };
  std::vector<Lock> locks_{251};
};

}  // namespace leanboost::cpu
