// All that decides a run's memory, and the one function that lays its training cache out.
#pragma once
#include <optional>
#include <vector>

#include "backend/backend.hpp"
#include "table/table.hpp"
#include "target_statistics/shape.hpp"

namespace leanboost {

struct SetShape {
  const BinLayout* layout = nullptr;
  TargetShape targets;
  const Table* table = nullptr;
  std::optional<Placement> placed;  // for a Dataset that the run borrows
  uint64_t description_bytes = 0;   // for one that it makes
  // With target statistics, trees grow on a second copy of the set, laid out like this.
  std::shared_ptr<const BinLayout> derived;

  [[nodiscard]] const BinLayout& grown_layout() const { return derived ? *derived : *layout; }
  // Where the bins that trees grow on lie, if the run's own go to `placement`.
  [[nodiscard]] Placement grown_at(Placement placement) const {
    return derived ? placement : placed.value_or(placement);
  }
};

inline Bytes total_of(const std::vector<PlanItem>& items) {
  Bytes total;
  for (const PlanItem& item : items) total = total + item.bytes;
  return total;
}

struct RunShape {
  RunShape() = default;
  RunShape(const Params& params, Task task, Space space, int threads, std::vector<SetShape> sets,
           bool holds_out, StatisticShape statistics = {});

  // Adds an evaluation of a set's rows.
  void evaluate(size_t set) { evaluated.push_back(set == 0 ? training : sets[set].targets); }
  [[nodiscard]] uint64_t trees_per_round() const {
    return uint64_t{task.vector_leaves ? 1 : task.outputs} * params->num_parallel_tree;
  }
  // The columns of the sketch that vector leaves' splits are searched on, or 0.
  [[nodiscard]] uint32_t sketch_columns() const;
  // Whether this is one worker of a cluster.
  [[nodiscard]] bool is_shared() const { return message_bytes != 0; }
  // Whether a row's key may be other than its number.
  [[nodiscard]] bool has_keys() const { return training.zero_weights || is_shared(); }
  // Of RowRoles, on the host.
  [[nodiscard]] uint64_t role_bytes() const;
  // Of the raw values that linear leaves need, in the run's space.
  [[nodiscard]] uint64_t value_bytes(size_t set) const;
  // Set aside for reading the raw tables, for linear leaves or foreign trees.
  [[nodiscard]] Bytes reading_bytes() const;

  const Params* params = nullptr;
  Task task;
  Space space = Space::host;
  int threads = 1;
  std::vector<SetShape> sets;  // the training set first
  bool holds_out = false;
  StatisticShape statistics;
  TargetShape training;  // with the weights that a hold-out gives it
  std::vector<TargetShape> evaluated;
  std::vector<PlanItem> borrowed;
  uint64_t message_bytes = 0;  // that the job's cluster holds
  Bytes survey_least;  // the least peak that surveying the sets can have, without what is borrowed
  uint64_t max_nodes = 1;
  uint64_t max_set_codes = 0;
  uint32_t max_terms = 0;
  uint32_t max_set_size = 0;
  // The model to go on from has trees that cannot be walked on these bins.
  bool foreign_trees = false;
};

// How a run uses memory. No choice here changes the model.
struct Arrangement {
  Placement placement = Placement::host;  // of the sets that the run bins
  uint32_t workspaces = 1;
  uint32_t slots = 2;
  uint32_t batch = 1;
  uint64_t page_bytes = 0;
  bool column_copy = false;
  // With target statistics, `placement` is that of the copies that trees grow on, and the sets that
  // the run bins lie here: on the host, or spilled.
  Placement source = Placement::host;
  // Counted from the start for the nodes of the trees being grown. Where the limit has no room for
  // the largest trees, this is less, and the rest is counted as a tree needs it.
  uint64_t node_bytes = 0;
};

// Where the sets that the run bins go.
inline Placement binned_at(const RunShape& shape, const Arrangement& arrangement) {
  return shape.statistics.empty() ? arrangement.placement : arrangement.source;
}

EngineShape engine_shape(const RunShape& shape, const Arrangement& arrangement);
LossShape loss_shape(const RunShape& shape);

// A GPU's copy of a set's targets. On the CPU all are null, as the Dataset's own are read.
struct TargetCopy {
  std::byte* labels = nullptr;
  float* weights = nullptr;
  uint32_t* group_begin = nullptr;
};

// The arrays of a training cache, apart from its two engines'.
struct CacheArrays {
  CacheArrays(Arena& arena, const RunShape& shape);

  std::vector<double*> margins;  // by set
  std::vector<TargetCopy> targets;
  Gradient* sketch = nullptr;
  Gradient* gradients = nullptr;
  std::byte* roles = nullptr;  // a GPU's copy of RowRoles
};

// What the cache takes from its arena: CacheArrays, then the loss engines, then the tree engine.
Arena measure_cache(const RunShape& shape, const Arrangement& arrangement);

}  // namespace leanboost
