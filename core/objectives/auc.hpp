// Exact areas under the ROC and precision-recall curves. Rows with equal scores are one step.
#pragma once
#include "objectives/ordering.hpp"
#include "objectives/row_metrics.hpp"

namespace leanboost::loss {

constexpr int kAreaColumns = 2;  // and one more for several classes

// The weight of positive and of negative rows at or above some score.
struct CurvePoint {
  double hits = 0;
  double misses = 0;
};

// Precision integrated over the hits between two points, with misses growing in proportion.
LB_SHARED double precision_area(CurvePoint from, CurvePoint to) {
  const double hits = to.hits - from.hits;
  const double before = from.hits + from.misses;
  const double step = hits + (to.misses - from.misses);
  if (hits <= 0 || step <= 0) return 0;
  const double share = hits / step;
  const double lead = before > 0 ? (from.hits - share * before) * maths::log1p(step / before) : 0;
  return share * (hits + lead);
}

struct AreaSums {
  WindowSum area;
  WindowSum hits;
  WindowSum misses;

  LB_SHARED void merge(const AreaSums& other) {
    area.merge(other.area);
    hits.merge(other.hits);
    misses.merge(other.misses);
  }
};

struct Curve {
  TargetView targets;
  Pairs order;
  uint32_t output;
  bool multiclass;
  double* hits;
  double* misses;

  [[nodiscard]] LB_SHARED CurvePoint mass(uint64_t at) const {
    if (order.keys[at] == kLastKey) return {};
    const uint32_t row = order.rows[at];
    const double label = targets.label(row, multiclass ? 0 : output);
    const double positive = multiclass ? (label == output ? 1 : 0) : label;
    return {targets.weight(row) * positive, targets.weight(row) * (1 - positive)};
  }
};

struct FillMasses : Curve {
  LB_SHARED void operator()(uint64_t at) const {
    const CurvePoint own = mass(at);
    hits[at] = own.hits;
    misses[at] = own.misses;
  }
};

struct AddSteps : Curve {
  using Result = AreaSums;
  bool precision;

  LB_SHARED void operator()(uint64_t at, AreaSums& sums) const {
    const bool tie_goes_on = at + 1 < targets.rows && order.keys[at + 1] == order.keys[at];
    if (tie_goes_on || order.keys[at] == kLastKey) return;
    const uint64_t first = first_tied(order.keys, at);
    const CurvePoint from =
        first > 0 ? CurvePoint{hits[first - 1], misses[first - 1]} : CurvePoint{};
    const CurvePoint to{hits[at], misses[at]};
    sums.area.add(precision ? precision_area(from, to)
                            : (to.misses - from.misses) * (from.hits + to.hits) / 2);
    sums.hits.add(to.hits - from.hits);
    sums.misses.add(to.misses - from.misses);
  }
};

struct FillLogSums {
  const double* margins;
  uint64_t rows;
  uint32_t outputs;
  double* out;

  LB_SHARED void operator()(uint64_t row) const {
    out[row] = log_sum_exp(margins + row, outputs, rows);
  }
};

// The mean over the outputs that have both positive and negative rows; NaN if none has. Under ROC,
// each class against the rest counts for its weight.
template <class Executor>
double area_under_curve(Executor& executor, OrderScratch& scratch, const TargetView& targets,
                        const double* margins, const Task& task, bool precision) {
  const uint64_t rows = targets.rows;
  double* log_sums = task.multiclass ? scratch.columns[kAreaColumns] : nullptr;
  if (task.multiclass) executor.for_each(rows, FillLogSums{margins, rows, task.outputs, log_sums});
  Mean mean;
  for (uint32_t output = 0; output < task.outputs; ++output) {
    const SortValue by{margins + output * rows, log_sums, task.link == Link::step};
    const Curve curve{targets,
                      sort_rows(executor, scratch, targets, by),
                      output,
                      task.multiclass,
                      scratch.columns[0],
                      scratch.columns[1]};
    executor.for_each(rows, FillMasses{curve});
    scan(executor, curve.hits, rows, scratch.scan);
    scan(executor, curve.misses, rows, scratch.scan);
    const AreaSums sums = executor.reduce(rows, AddSteps{curve, precision});
    const double hits = sums.hits.value();
    const double misses = sums.misses.value();
    if (hits <= 0 || misses <= 0) continue;
    mean.add(sums.area.value() / (precision ? hits : hits * misses),
             task.multiclass && !precision ? hits : 1);
  }
  return mean.value();
}

}  // namespace leanboost::loss
