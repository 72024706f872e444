#include "objectives/intercept.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include "objectives/registry.hpp"

namespace leanboost {
namespace loss {
namespace {

constexpr int kMostSteps = 64;  // of any search
constexpr double kTolerance = 1e-9;

// For each class, the sums of p and of p (1 - p), where p is its probability.
struct TallyProbabilities {
  static constexpr Merge kMerge = Merge::add;
  const TargetView& targets;
  const double* offsets;
  const std::vector<double>& constants;
  double weight_scale;

  void operator()(uint64_t row, const HostCells<kMerge>& cells) const {
    const double weight = targets.weight(row) * weight_scale;
    if (weight == 0) return;
    const auto margin = [&](size_t k) { return offsets[k * targets.rows + row] + constants[k]; };
    double top = margin(0);
    for (size_t k = 1; k < constants.size(); ++k) top = greater(top, margin(k));
    double total = 0;
    for (size_t k = 0; k < constants.size(); ++k) total += maths::exp(margin(k) - top);
    for (size_t k = 0; k < constants.size(); ++k) {
      const double p = maths::exp(margin(k) - top) / total;
      put_fixed(cells, 2 * k, round_small(p * 0x1p40) * weight);
      put_fixed(cells, 2 * k + 1, round_small(p * (1 - p) * 0x1p40) * weight);
    }
  }
};

}  // namespace

InterceptScratch::InterceptScratch(Arena& arena, const Task& task, uint64_t rows, int threads) {
  const bool classes = task.kind == ObjectiveKind::multiclass;
  if (classes) class_weights = arena.take<ExactSum>("intercept", task.outputs);
  const uint64_t cells = classes ? 2 * uint64_t{task.outputs} : QuantileScratch::cells_for(1, rows);
  executor = ExecutorScratch(arena, threads, 0, rows, cells);
  quantiles = {arena.take<uint64_t>("intercept", cells), cells,
               arena.take<Selection>("intercept", 1), arena.take<double>("intercept", 1)};
}

// A worker with no rows has no offsets to point at, so the workers agree on whether there are any.
InterceptEstimator::InterceptEstimator(Job& job, const InterceptScratch& scratch, const Task& task,
                                       const Params& params, const TargetView& targets,
                                       const double* offsets)
    : task(task),
      params(params),
      targets(targets),
      has_offsets(total_of(job, uint64_t{offsets != nullptr}) > 0),
      job_(job),
      scratch_(scratch),
      offsets_(offsets),
      own_(job, scratch.executor),
      all_{job, own_, Space::host} {}

double InterceptEstimator::mean_offset() {
  return has_offsets ? mean([&](uint64_t row) { return Term{offset(row)}; }) : 0;
}

double InterceptEstimator::quantile(double alpha) {
  const WeightSummary weights = all_.reduce(targets.rows, SummariseWeights{targets});
  const double* offsets = offsets_ != nullptr ? offsets_ + output * targets.rows : nullptr;
  select_quantiles(all_, {targets, task.column_of(output), nullptr, offsets}, 1, {alpha}, weights,
                   scratch_.quantiles);
  return scratch_.quantiles.values[0];
}

// Brackets the root, and closes in by the Illinois form of false position.
double InterceptEstimator::solve(FunctionRef<double(uint64_t, double)> gradient_of, double start,
                                 double step) {
  struct Point {
    double constant;
    double gradient;
  };
  const auto at = [&](double constant) {
    return Point{constant, mean([&](uint64_t row) {
                   return Term{gradient_of(row, offset(row) + constant)};
                 })};
  };
  const auto same_side = [](Point a, Point b) { return (a.gradient > 0) == (b.gradient > 0); };
  const double tolerance = kTolerance * step;
  Point last = at(start);
  Point other = last;
  for (int i = 0; same_side(last, other) && last.gradient != 0; ++i, step *= 2) {
    if (i == kMostSteps) return start;
    other = last;
    last = at(last.constant + (last.gradient > 0 ? -step : step));
  }
  for (int i = 0; i < kMostSteps && last.gradient != 0; ++i) {
    const double move =
        (other.constant - last.constant) * (last.gradient / (last.gradient - other.gradient));
    if (std::abs(other.constant - last.constant) <= tolerance) break;
    const Point next = at(last.constant + move);
    other = same_side(next, last) ? Point{other.constant, other.gradient / 2} : last;
    last = next;
  }
  return last.constant;
}

std::vector<double> InterceptEstimator::class_margins() {
  ExactSum* weights = scratch_.class_weights;
  std::uninitialized_value_construct_n(weights, task.outputs);
  for (uint64_t row = 0; row < targets.rows; ++row) {
    if (row % kGrain == 0) job_.interrupt.poll();
    const float weight = targets.weight(row);
    if (weight > 0) weights[static_cast<size_t>(targets.label(row))].add(weight);
  }
  merge_items(job_, std::span(weights, task.outputs),
              [](ExactSum& own, const ExactSum& other) { own.add(other); });
  ExactSum all;
  for (uint32_t k = 0; k < task.outputs; ++k) all.add(weights[k]);
  const double total = all.value();
  std::vector<double> log_shares(task.outputs);
  std::vector<double> margins(task.outputs);
  for (output = 0; output < task.outputs; ++output) {
    const double share = weights[output].value() / total;
    log_shares[output] = maths::log(share > 0 ? share : kLeastShare);
    margins[output] = log_shares[output] - mean_offset();
  }
  if (has_offsets) match_class_shares(log_shares, total, margins);
  double centre = 0;
  for (const double margin : margins) centre += margin / task.outputs;
  for (double& margin : margins) margin -= centre;
  return margins;
}

// Iterative scaling, until each class is predicted its share of the weight. Confident offsets make
// that slow, so a step grows towards Newton's for as long as it stays below 1.
void InterceptEstimator::match_class_shares(const std::vector<double>& log_shares,
                                            double total_weight, std::vector<double>& margins) {
  const double weight_scale = scale_below(total_weight, 21, 200);
  const double all = total_weight * weight_scale * 0x1p40;
  uint64_t* sums = scratch_.quantiles.table;
  double largest = 1;
  for (int step = 0; step < kMostSteps && largest > 1e-6; ++step) {
    all_.tally(targets.rows, TallyProbabilities{targets, offsets_, margins, weight_scale}, sums,
               2 * margins.size());
    largest = 0;
    for (size_t k = 0; k < margins.size(); ++k) {
      const double predicted = greater(fixed_value(sums[2 * k]), 1.0);
      const double gap = log_shares[k] - maths::log(predicted / all);
      const double newton = predicted / greater(2 * fixed_value(sums[2 * k + 1]), 1.0);
      if (gap != 0) margins[k] += gap * greater(1.0, lesser(newton, 1 / std::abs(gap)));
      largest = greater(largest, std::abs(gap));
    }
  }
}

}  // namespace loss

namespace {

double margin_of_score(Link link, double score) {
  if (link == Link::sigmoid) return maths::log(score / (1 - score));
  return link == Link::exponential ? maths::log(score) : score;
}

Arena measure(const Task& task, uint64_t rows, int threads) {
  Arena arena(Space::host);
  const loss::InterceptScratch scratch(arena, task, rows, threads);
  return arena;
}

}  // namespace

std::vector<double> base_margins(const Task& task, const Params& params) {
  const std::vector<double>& scores = params.base_score;
  std::vector<double> margins(task.outputs);
  for (uint32_t k = 0; k < task.outputs; ++k) {
    const bool deviation = task.link == Link::mean_and_deviation && k == 1;
    margins[k] = margin_of_score(deviation ? Link::exponential : task.link,
                                 scores[scores.size() == 1 ? 0 : k]);
  }
  return margins;
}

std::vector<double> fit_intercept(Job& job, const Task& task, const Params& params,
                                  const TargetView& targets, const double* offsets) {
  if (!params.base_score.empty()) return base_margins(task, params);
  std::vector<double> margins(task.outputs);
  const uint64_t rows = total_of(job, targets.rows);
  Arena arena(job, measure(task, rows, job.threads));
  const loss::InterceptScratch scratch(arena, task, rows, job.threads);
  loss::InterceptEstimator estimator(job, scratch, task, params, targets, offsets);
  if (task.kind == ObjectiveKind::multiclass) return estimator.class_margins();
  loss::visit_loss(task.objective, [&]<class Loss>(std::type_identity<Loss>) {
    if constexpr (requires { Loss::intercept(estimator); }) {
      for (uint32_t k = 0; k < task.outputs; ++k) {
        estimator.output = k;
        margins[k] = Loss::intercept(estimator);
      }
    }
  });
  return margins;
}

uint64_t intercept_scratch(const Task& task, const Params& params, uint64_t rows, int threads) {
  return params.base_score.empty() ? measure(task, rows, threads).bytes().host : 0;
}

}  // namespace leanboost
