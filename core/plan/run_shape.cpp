#include "plan/run_shape.hpp"

#include <algorithm>

#include "cpu/cpu.hpp"
#include "cuda/cuda.hpp"
#include "grow/feature_sampler.hpp"
#include "objectives/linear.hpp"
#include "objectives/vector_leaves.hpp"
#include "plan/whole_rows.hpp"
#include "table/stream.hpp"

namespace leanboost {
namespace {

using loss::kMaxLinearTerms;

uint64_t most_leaves(const Params& params, uint64_t rows) {
  uint64_t leaves = std::max<uint64_t>(1, rows / std::max(1U, params.min_data_in_leaf));
  if (params.max_leaves > 0) leaves = std::min<uint64_t>(leaves, params.max_leaves);
  if (params.max_depth > 0)
    leaves = std::min(leaves, uint64_t{1} << std::min(params.max_depth, 32U));
  return leaves;
}

}  // namespace

RunShape::RunShape(const Params& params, Task task, Space space, int threads,
                   std::vector<SetShape> sets, bool holds_out, StatisticShape statistics)
    : params(&params),
      task(std::move(task)),
      space(space),
      threads(threads),
      sets(std::move(sets)),
      holds_out(holds_out),
      statistics(std::move(statistics)),
      training(this->sets[0].targets) {
  if (holds_out) training.weighted = training.zero_weights = true;
  for (SetShape& set : this->sets) {
    if (this->statistics.empty()) break;
    set.derived = std::make_shared<const BinLayout>(derive_layout(*set.layout, this->statistics));
  }
  for (const FeatureBins& feature : this->sets[0].grown_layout().features) {
    const uint32_t levels = feature.categorical ? feature.codes : 0;
    max_set_size = std::max(max_set_size, std::min(levels, params.max_cat_threshold));
  }
  const auto numeric = static_cast<uint32_t>(
      std::ranges::count(this->sets[0].layout->features, false, &FeatureBins::categorical));
  const uint64_t leaves = most_leaves(params, training.all_rows());
  max_nodes = 2 * leaves - 1;
  max_set_codes = (leaves - 1) * max_set_size;
  if (params.linear_tree) {
    const uint32_t depth = params.max_depth == 0 ? kMaxLinearTerms : params.max_depth;
    max_terms = std::max(1U, std::min({kMaxLinearTerms, depth, numeric}));
  }
}

uint32_t RunShape::sketch_columns() const {
  return task.vector_leaves ? std::min(task.outputs, loss::kSketchColumns) : 0;
}

uint64_t RunShape::role_bytes() const {
  return training.rows * 4 * ((has_keys() ? 1 : 0) + (holds_out ? 2 : 0));
}

uint64_t RunShape::value_bytes(size_t set) const {
  const BinLayout& layout = *sets[set].layout;
  return params->linear_tree ? layout.rows * layout.features.size() * sizeof(double) : 0;
}

Bytes RunShape::reading_bytes() const {
  if (!params->linear_tree && !foreign_trees) return {};
  const uint64_t features = sets[0].grown_layout().features.size();
  const uint64_t dense = (uint64_t{64} << 10) + 2048 * (features + task.outputs);
  uint64_t sparse = 0;
  uint64_t read_ahead = 0;
  uint64_t sent = 0;
  for (const SetShape& set : sets) {
    const uint64_t columns = set.layout->features.size();
    if (space == Space::device && params->linear_tree) {
      sent = std::max(
          sent, 2 * cuda::raw_value_rows(set.layout->rows, columns) * columns * sizeof(double));
    }
    sparse = std::max(sparse, 16 * set.layout->sparse_entries);
    read_ahead = std::max(read_ahead, read_ahead_bytes(set.table));
  }
  const uint64_t forest =
      foreign_trees ? 128 * max_nodes + (uint64_t{1} << 20) + statistics.table_bytes() : 0;
  return {dense + sparse + read_ahead + forest + sent,
          space == Space::device ? dense + forest + sent : 0};
}

EngineShape engine_shape(const RunShape& shape, const Arrangement& arrangement) {
  const Params& params = *shape.params;
  EngineShape engine{.threads = shape.threads,
                     .workspaces = arrangement.workspaces,
                     .slots = arrangement.slots,
                     .batch = arrangement.batch,
                     .max_nodes = shape.max_nodes,
                     .max_set_codes = shape.max_set_codes,
                     .max_cat_threshold = shape.max_set_size > 0 ? params.max_cat_threshold : 0,
                     .counts_rows = params.min_data_in_leaf > 1,
                     .feature_masks = FeatureSampler::is_needed(params),
                     .symmetric = params.has_symmetric_trees(),
                     .page_bytes = arrangement.page_bytes,
                     .column_copy = arrangement.column_copy};
  // Smaller tables stay in cache as they are. A sample's size varies, by gradient more than evenly.
  const BinLayout& bins = shape.sets[0].grown_layout();
  if (engine.column_copy && params.subsample <= 0.35 && bins.rows >= 1U << 16) {
    engine.compact_rows =
        static_cast<uint64_t>(1.3 * params.subsample * static_cast<double>(bins.rows)) + 1024;
  }
  for (const SetShape& set : shape.sets) {
    engine.sets.push_back({&set.grown_layout(), set.grown_at(arrangement.placement)});
  }
  return engine;
}

LossShape loss_shape(const RunShape& shape) {
  return {shape.params,    shape.task,      shape.training, shape.evaluated,
          shape.max_nodes, shape.max_terms, shape.threads};
}

CacheArrays::CacheArrays(Arena& arena, const RunShape& shape) {
  const uint64_t copies = shape.space == Space::device ? 1 : 0;
  for (const SetShape& set : shape.sets) {
    const TargetShape& own = set.targets;
    margins.push_back(arena.take<double>("margins", own.rows * shape.task.outputs));
    const bool own_weights = own.weighted && !(shape.holds_out && &set == shape.sets.data());
    targets.push_back(
        {arena.take<std::byte>("labels and weights",
                               copies * own.rows * own.label_columns * (own.wide_labels ? 8 : 4)),
         arena.take<float>("labels and weights", own_weights ? copies * own.rows : 0),
         arena.take<uint32_t>("labels and weights",
                              own.groups > 0 ? copies * (own.groups + 1) : 0)});
  }
  gradients = arena.take<Gradient>("gradients", shape.training.rows * shape.task.outputs);
  sketch = arena.take<Gradient>("gradients", shape.training.rows * shape.sketch_columns());
  roles = arena.take<std::byte>("row roles", copies * shape.role_bytes());
}

Arena measure_cache(const RunShape& shape, const Arrangement& arrangement) {
  Arena arena(shape.space);
  const CacheArrays measured(arena, shape);
  const LossShapes losses(shape);
  lay_out_loss_engine(arena, losses.own);
  if (losses.whole) {
    const WholeArrays gathered(arena, *losses.whole);
    lay_out_loss_engine(arena, *losses.whole);
  }
  const auto lay_out =
      shape.space == Space::device ? cuda::lay_out_tree_engine : cpu::lay_out_tree_engine;
  lay_out(arena, engine_shape(shape, arrangement));
  return arena;
}

}  // namespace leanboost
