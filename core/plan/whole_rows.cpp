#include "plan/whole_rows.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "runtime/runtime.hpp"

namespace leanboost {
namespace {

constexpr std::string_view kName = "all workers' labels and margins";

bool sorts(const Metric& metric) { return metric.kind >= MetricKind::cox_nloglik; }

uint64_t label_bytes(const TargetShape& set) {
  return set.wide_labels ? sizeof(double) : sizeof(float);
}

TargetShape whole_of(TargetShape set, std::string_view sorter, std::string_view advice) {
  if (set.all_rows() > kMaxRows) {
    throw InvalidArgument(concat(sorter, " sorts all rows on every worker, so it takes at most ",
                                 kMaxRows, " rows, not ", set.all_rows(), ". ", advice));
  }
  set.rows = set.all_rows();
  set.rows_elsewhere = 0;
  return set;
}

Job without_cluster(Job job) {
  job.cluster = nullptr;
  return job;
}

}  // namespace

LossShapes::LossShapes(const RunShape& shape) : own(loss_shape(shape)) {
  if (!shape.is_shared()) return;
  LossShape all{.params = own.params, .task = own.task, .threads = own.threads};
  all.task.refits_leaves = all.task.vector_leaves = false;
  std::erase_if(own.task.metrics, sorts);
  std::erase_if(all.task.metrics, [](const Metric& metric) { return !sorts(metric); });
  if (own.task.kind == ObjectiveKind::survival_cox) {
    all.training = whole_of(own.training, "survival:cox", "Train on fewer, or use survival:aft");
    own.task.kind = ObjectiveKind::regression;  // it gives no gradients, so needs no scratch
  }
  for (const TargetShape& set : own.evaluated) {
    if (all.task.metrics.empty()) break;
    all.evaluated.push_back(whole_of(set, concat("the metric ", all.task.metrics[0].name),
                                     "Score a smaller set with it, or use another metric"));
  }
  if (all.training.rows > 0 || !all.evaluated.empty()) whole = all;
}

WholeArrays::WholeArrays(Arena& arena, const LossShape& whole) {
  uint64_t most_rows = 0;
  const auto take = [&](const TargetShape& set) {
    most_rows = std::max(most_rows, set.rows);
    return Set{arena.take<std::byte>(kName, set.rows * set.label_columns * label_bytes(set)),
               arena.take<float>(kName, set.weighted ? set.rows : 0)};
  };
  training = take(whole.training);
  for (const TargetShape& set : whole.evaluated) evaluated.push_back(take(set));
  margins = arena.take<double>(kName, most_rows * whole.task.outputs);
  gradients = arena.take<Gradient>(kName, whole.training.rows);
}

WholeRows::WholeRows(Job& job, Arena& arena, const LossShape& whole)
    : job_(job),
      alone_(without_cluster(job)),
      shape_(whole),
      arrays_(arena, shape_),
      engine_(backend_of(job).loss_engine(alone_, arena, shape_)),
      evaluated_(whole.evaluated.size()) {}

void WholeRows::gather(const RowShare& row_share, const TargetView& own, const double* margins,
                       const TargetShape& shape, const WholeArrays::Set& arrays,
                       TargetView& whole) {
  for (uint32_t k = 0; k < shape_.task.outputs; ++k) {
    gather_rows(job_, row_share, margins + k * own.rows, sizeof(double),
                arrays_.margins + k * shape.rows);
  }
  if (whole.rows != 0) return;
  const uint64_t each = label_bytes(shape);
  const auto* labels = shape.wide_labels ? reinterpret_cast<const std::byte*>(own.wide_labels)
                                         : reinterpret_cast<const std::byte*>(own.narrow_labels);
  for (uint32_t k = 0; k < shape.label_columns; ++k) {
    gather_rows(job_, row_share, labels + k * own.rows * each, each,
                arrays.labels + k * shape.rows * each);
  }
  if (shape.weighted) gather_rows(job_, row_share, own.weights, sizeof(float), arrays.weights);
  whole = {.rows = shape.rows, .label_columns = shape.label_columns, .weights = arrays.weights};
  if (shape.wide_labels) {
    whole.wide_labels = reinterpret_cast<const double*>(arrays.labels);
  } else {
    whole.narrow_labels = reinterpret_cast<const float*>(arrays.labels);
  }
}

void WholeRows::gradients(const RowShare& row_share, const TargetView& own, const double* margins,
                          Gradient* out) {
  gather(row_share, own, margins, shape_.training, arrays_.training, training_);
  engine_->gradients(training_, nullptr, 0, arrays_.margins, arrays_.gradients);
  for (const OwnPartition& partition : row_share.own) {
    job_.copy(out + partition.begin, arrays_.gradients + partition.first_of_all,
              (partition.end - partition.begin) * sizeof(Gradient));
  }
}

std::vector<double> WholeRows::evaluate(size_t evaluation, const RowShare& row_share,
                                        const TargetView& own, const double* margins,
                                        const std::vector<Metric>& metrics,
                                        const std::vector<double>& others) {
  if (evaluated_.empty()) return others;
  gather(row_share, own, margins, shape_.evaluated[evaluation], arrays_.evaluated[evaluation],
         evaluated_[evaluation]);
  const std::vector<double> sorted = engine_->evaluate(evaluated_[evaluation], arrays_.margins);
  std::array next{others.begin(), sorted.begin()};
  std::vector<double> values;
  values.reserve(metrics.size());
  for (const Metric& metric : metrics) values.push_back(*next[sorts(metric) ? 1 : 0]++);
  return values;
}

}  // namespace leanboost
