#include "backend/loss_scratch.hpp"

#include <algorithm>

#include "objectives/losses/cox.hpp"
#include "objectives/losses/ranking.hpp"
#include "objectives/vector_leaves.hpp"

namespace leanboost {
namespace {

constexpr std::string_view kSorting = "sorting for the objective and metrics";
constexpr std::string_view kLeaves = "leaf values";
constexpr uint64_t kLinearBatchCells = 1U << 18;

// The most that any one operation on sorted rows needs. They take turns with it.
struct OrderNeeds {
  uint64_t rows = 0;
  std::array<uint64_t, std::tuple_size_v<decltype(loss::OrderScratch::columns)>> column_rows{};
  uint64_t groups = 0;
  uint64_t discounts = 0;

  void sort(const TargetShape& set, int columns) {
    rows = std::max(rows, set.rows);
    for (int i = 0; i < columns; ++i) column_rows[i] = std::max(column_rows[i], set.rows);
  }

  void rank(const TargetShape& set, int columns, bool discounted) {
    sort(set, columns);
    groups = std::max<uint64_t>({groups, set.groups, 1});
    if (discounted) discounts = std::max(discounts, set.groups > 0 ? set.largest_group : set.rows);
  }

  void score(const TargetShape& set, const Metric& metric, const Task& task) {
    if (scores_groups(metric, task, set.groups)) {
      rank(set, metric.kind == MetricKind::auc ? loss::kPairAreaColumns : loss::kRankedColumns,
           metric.kind == MetricKind::ndcg);
    } else if (is_area(metric.kind)) {
      sort(set, loss::kAreaColumns + (task.multiclass ? 1 : 0));
    } else if (metric.kind == MetricKind::cox_nloglik) {
      sort(set, loss::kRiskColumns);
    }
  }
};

OrderNeeds order_needs(const LossShape& shape) {
  OrderNeeds needs;
  if (shape.task.kind == ObjectiveKind::survival_cox) needs.sort(shape.training, loss::kCoxColumns);
  if (shape.task.kind == ObjectiveKind::ranking) {
    const PairMetric metric = shape.task.declared->pair_metric;
    needs.rank(shape.training, loss::kLambdaColumns, metric == PairMetric::ndcg);
  }
  for (const TargetShape& set : shape.evaluated) {
    for (const Metric& metric : shape.task.metrics) needs.score(set, metric, shape.task);
  }
  return needs;
}

loss::Pairs take_pairs(Arena& arena, uint64_t rows) {
  return {arena.take<uint64_t>(kSorting, rows), arena.take<uint32_t>(kSorting, rows)};
}

loss::OrderScratch take_order(Arena& arena, const OrderNeeds& needs) {
  loss::OrderScratch order{take_pairs(arena, needs.rows), take_pairs(arena, needs.rows)};
  for (size_t i = 0; i < order.columns.size(); ++i) {
    order.columns[i] = arena.take<double>(kSorting, needs.column_rows[i]);
  }
  order.scan = arena.take<double>(kSorting, loss::scan_scratch(needs.rows));
  order.starts = arena.take<uint32_t>(kSorting, needs.groups > 0 ? needs.groups + 1 : 0);
  order.per_group = arena.take<double>(kSorting, needs.groups);
  return order;
}

// The second copy of an array that crosses the bus. A CPU needs none.
template <class T>
T* take_copy(Arena& arena, Space space, uint64_t count) {
  return arena.take<T>(space, kLeaves, arena.work_space() == Space::device ? count : 0);
}

loss::LinearScratch take_linear(Arena& arena, const LossShape& shape) {
  const uint64_t node_cells = loss::linear_cells(shape.max_terms);
  const uint64_t batch = std::clamp<uint64_t>(kLinearBatchCells / node_cells, 1, shape.max_nodes);
  const uint64_t frames = batch * shape.max_terms;
  return {static_cast<uint32_t>(batch),
          shape.max_terms,
          arena.take<uint64_t>(kLeaves, batch * node_cells),
          arena.take<LinearTerm>(Space::host, kLeaves, frames),
          take_copy<uint64_t>(arena, Space::host, batch * node_cells),
          take_copy<LinearTerm>(arena, Space::device, frames)};
}

}  // namespace

LossScratch::LossScratch(Arena& arena, const LossShape& shape) {
  const Task& task = shape.task;
  const uint64_t rows = shape.training.rows;
  const uint64_t nodes = shape.max_nodes;
  uint64_t cells = 0;  // of the largest tally

  const OrderNeeds needs = order_needs(shape);
  order = take_order(arena, needs);
  discount_count = needs.discounts;
  discounts = arena.take<double>(kSorting, discount_count);
  if (task.kind == ObjectiveKind::survival_cox) by_time = take_pairs(arena, rows);
  const bool ranks = task.kind == ObjectiveKind::ranking;
  if (ranks) ranking.sides = arena.take<float>(kSorting, loss::PairSides::kColumns * rows);
  if (ranks && task.declared->pair_metric == PairMetric::ndcg) {
    ranking.ideal = arena.take<double>(kSorting, std::max(shape.training.groups, 1U));
  }
  if (ranks && shape.params->lambdarank_pair_method == PairMethod::mean) {
    cells = 2 * rows;
    ranking.by_label = arena.take<uint32_t>(kSorting, rows);
    pair_table = arena.take<uint64_t>(kSorting, cells);
  }

  value_count =
      task.vector_leaves ? std::clamp(loss::kPrivateCells / 2, nodes, nodes * task.outputs) : nodes;
  host_values = arena.take<double>(Space::host, kLeaves, value_count);
  values = take_copy<double>(arena, Space::device, value_count);
  alphas =
      take_copy<double>(arena, Space::device,
                        shape.params->quantile_alpha.size() + shape.params->expectile_alpha.size());
  if (task.vector_leaves) {
    cells = 2 * value_count;
    leaf_sums = arena.take<uint64_t>(kLeaves, cells);
    host_leaf_sums = take_copy<uint64_t>(arena, Space::host, cells);
    directions =
        take_copy<float>(arena, Space::device, uint64_t{task.outputs} * loss::kSketchColumns);
  }
  if (std::ranges::count(task.metrics, MetricKind::concordance, &Metric::kind) > 0) {
    uint64_t most = 0;
    for (const TargetShape& set : shape.evaluated) most = std::max(most, set.rows);
    concordance = {arena, most};
  }
  if (task.refits_leaves) {
    const uint64_t own = loss::QuantileScratch::cells_for(nodes, shape.training.all_rows());
    cells = std::max(cells, own);
    quantiles = {arena.take<uint64_t>(kLeaves, own), own,
                 arena.take<loss::Selection>(kLeaves, nodes), arena.take<double>(kLeaves, nodes)};
    host_quantiles = take_copy<double>(arena, Space::host, nodes);
  }
  if (shape.max_terms > 0) {
    linear = take_linear(arena, shape);
    cells = std::max(cells, linear.batch * loss::linear_cells(linear.terms));
    term_begin = take_copy<uint32_t>(arena, Space::device, nodes + 1);
    terms = take_copy<LinearTerm>(arena, Space::device, most_terms(shape));
  }
  executor = loss::ExecutorScratch(arena, shape.threads, needs.rows, rows, cells);
}

void lay_out_loss_engine(Arena& arena, const LossShape& shape) {
  const LossScratch scratch(arena, shape);
}

}  // namespace leanboost
