// The constant that each objective starts from.
#include <algorithm>
#include <cmath>
#include <memory>

#include "base/exact_sum.hpp"
#include "objectives/all_workers.hpp"
#include "objectives/host_executor.hpp"
#include "objectives/objective.hpp"
#include "objectives/quantile.hpp"

namespace leanboost {
namespace {

constexpr double kLeastShare = 1e-6;  // of a class, or of a count's mean, that no row has
constexpr int kHuberSteps = 8;

// Exact, products included, so that whole weights give what repeated rows do.
struct ExactMean {
  ExactSum total;
  ExactSum weight;

  // Both halves of the value have few enough bits to be multiplied by a float without rounding.
  static void add_product(ExactSum& sum, double value, float by) {
    if (by == 1) return sum.add(value);
    const auto high = bits_as<double>(bits_as<uint64_t>(value) >> 27 << 27);
    sum.add(high * by);
    sum.add((value - high) * by);
  }
  void merge(const ExactMean& other) {
    total.add(other.total);
    weight.add(other.weight);
  }
};

// A row's part in a mean: its value, and a factor on its weight.
struct Term {
  double value;
  double factor = 1;
};

template <class TermOf>
struct AddTerms {
  using Result = ExactMean;
  const TargetView& targets;
  const TermOf& term_of;

  void operator()(uint64_t row, ExactMean& mean) const {
    const float weight = targets.weight(row);
    if (weight == 0) return;
    const Term term = term_of(row);
    ExactMean::add_product(mean.total, term.value * term.factor, weight);
    ExactMean::add_product(mean.weight, term.factor, weight);
  }
};

struct Scratch {
  loss::ExecutorScratch executor;
  loss::QuantileScratch quantiles;
  ExactSum* class_weights = nullptr;

  Scratch(Arena& arena, const Task& task, const Params& params, uint64_t rows, int threads) {
    if (!params.base_score.empty()) return;
    if (task.loss == Loss::softmax) class_weights = arena.take<ExactSum>("intercept", task.outputs);
    if (!task.refits_leaves && task.loss != Loss::pseudo_huber) return;
    const uint64_t cells = loss::QuantileScratch::cells_for(1, rows);
    executor = loss::ExecutorScratch(arena, threads, 0, rows, cells);
    quantiles = {arena.take<uint64_t>("intercept", cells), cells,
                 arena.take<loss::Selection>("intercept", 1), arena.take<double>("intercept", 1)};
  }
};

class Estimator {
 public:
  Estimator(Job& job, const Scratch& scratch, const Task& task, const Params& params,
            const TargetView& targets)
      : own_(job, scratch.executor),
        executor_{job, own_, Space::host},
        scratch_(scratch),
        task_(task),
        params_(params),
        targets_(targets) {}

  double margin(uint32_t output) {
    const uint32_t column = task_.loss == Loss::quantile ? 0 : output;
    const auto label = [&](uint64_t row) { return targets_.label(row, column); };
    const auto mean_label = [&] { return mean([&](uint64_t row) { return Term{label(row)}; }); };
    switch (task_.loss) {
      case Loss::squared:
        return mean_label();
      case Loss::squared_log:
        return maths::expm1(mean([&](uint64_t row) { return Term{maths::log1p(label(row))}; }));
      case Loss::absolute:
      case Loss::quantile:
        return quantile(column, quantile_of(task_, params_, output));
      case Loss::pseudo_huber:
        return huber_centre(column);
      case Loss::logistic: {
        const double share = mean([&](uint64_t row) {
          return Term{label(row), label(row) == 1 ? params_.scale_pos_weight : 1};
        });
        return maths::log(share > 0 ? share : kLeastShare) -
               maths::log(share < 1 ? 1 - share : kLeastShare);
      }
      case Loss::hinge:
        return 2 * mean_label() - 1;
      case Loss::poisson:
      case Loss::gamma:
      case Loss::tweedie: {
        const double average = mean_label();
        return maths::log(average > 0 ? average : kLeastShare);
      }
      case Loss::aft:
        return mean([&](uint64_t row) { return log_time(row); });
      default:  // adding a constant changes nothing, or the loss is not known
        return 0;
    }
  }

  // The logarithms of the classes' shares, centred.
  std::vector<double> class_margins(Job& job) const {
    ExactSum* weights = scratch_.class_weights;
    std::uninitialized_value_construct_n(weights, task_.outputs);
    for (uint64_t row = 0; row < targets_.rows; ++row) {
      if (row % loss::kGrain == 0) job.interrupt.poll();
      const float weight = targets_.weight(row);
      if (weight > 0) weights[static_cast<size_t>(targets_.label(row))].add(weight);
    }
    merge_items(job, std::span(weights, task_.outputs),
                [](ExactSum& own, const ExactSum& other) { own.add(other); });
    ExactSum all;
    for (uint32_t k = 0; k < task_.outputs; ++k) all.add(weights[k]);
    std::vector<double> margins(task_.outputs);
    const double total = all.value();
    double centre = 0;
    for (uint32_t k = 0; k < task_.outputs; ++k) {
      const double share = weights[k].value() / total;
      margins[k] = maths::log(share > 0 ? share : kLeastShare);
      centre += margins[k] / task_.outputs;
    }
    for (double& margin : margins) margin -= centre;
    return margins;
  }

 private:
  template <class TermOf>
  double mean(const TermOf& term_of) {
    const ExactMean sums = executor_.reduce(targets_.rows, AddTerms<TermOf>{targets_, term_of});
    const double weight = sums.weight.value();
    return weight > 0 ? sums.total.value() / weight : 0;
  }

  double quantile(uint32_t column, double alpha) {
    const auto weights = executor_.reduce(targets_.rows, loss::SummariseWeights{targets_});
    loss::select_quantiles(executor_, {targets_, column}, 1, alpha, weights, scratch_.quantiles);
    return scratch_.quantiles.values[0];
  }

  // Reweighted least squares from the median. Unlike Newton's method, every step lowers the loss.
  double huber_centre(uint32_t column) {
    double centre = quantile(column, 0.5);
    for (int step = 0; step < kHuberSteps; ++step) {
      centre += mean([&](uint64_t row) {
        const double residual = targets_.label(row, column) - centre;
        return Term{residual, 1 / loss::huber_root(residual, params_.huber_slope)};
      });
    }
    return centre;
  }

  // The mean of the logarithms of those of a row's bounds that say something.
  [[nodiscard]] Term log_time(uint64_t row) const {
    const double low = maths::log(targets_.label(row));
    const double high = maths::log(targets_.label(row, targets_.label_columns - 1));
    if (maths::is_finite(low)) return {maths::is_finite(high) ? (low + high) / 2 : low};
    return maths::is_finite(high) ? Term{high} : Term{0, 0};
  }

  loss::HostExecutor own_;
  loss::AllWorkers<loss::HostExecutor> executor_;
  const Scratch& scratch_;
  const Task& task_;
  const Params& params_;
  const TargetView& targets_;
};

double margin_of_score(Link link, double score) {
  if (link == Link::sigmoid) return maths::log(score / (1 - score));
  return link == Link::exponential ? maths::log(score) : score;
}

Arena measure(const Task& task, const Params& params, uint64_t rows, int threads) {
  Arena arena(Space::host);
  const Scratch scratch(arena, task, params, rows, threads);
  return arena;
}

}  // namespace

std::vector<double> fit_intercept(Job& job, const Task& task, const Params& params,
                                  const TargetView& targets) {
  const uint64_t rows = total_of(job, targets.rows);
  Arena arena(job, measure(task, params, rows, job.threads));
  const Scratch scratch(arena, task, params, rows, job.threads);
  Estimator estimator(job, scratch, task, params, targets);
  if (scratch.class_weights != nullptr) return estimator.class_margins(job);
  const std::vector<double>& scores = params.base_score;
  std::vector<double> margins(task.outputs);
  for (uint32_t k = 0; k < task.outputs; ++k) {
    margins[k] = scores.empty() ? estimator.margin(k)
                                : margin_of_score(task.link, scores[scores.size() == 1 ? 0 : k]);
  }
  return margins;
}

uint64_t intercept_scratch(const Task& task, const Params& params, uint64_t rows, int threads) {
  return measure(task, params, rows, threads).bytes().host;
}

}  // namespace leanboost
