// The likelihood of a normal distribution, whose mean and log standard deviation are the margins.
#pragma once
#include <array>
#include <utility>

#include "objectives/intercept.hpp"
#include "objectives/round.hpp"

namespace leanboost::loss {

template <class Label>
struct NormalGradients {
  const Label* labels;
  const double* margins;
  Gradient* out;
  uint64_t rows;
  // That of all the labels. The mean's derivatives are in its units, so that for labels of any
  // scale its hessians are near 1, and a split's gain is a chi-squared statistic.
  double log_deviation;
  double per_deviation;
  double factor;

  LB_SHARED void operator()(uint64_t begin, uint64_t end) const {
    constexpr double kReach = 12;  // a row's own log deviation counts as no further from that
    for (uint64_t row = begin; row < end; ++row) {
      const double gap = log_deviation - margins[rows + row];
      const double precision = maths::exp(2 * maths::clamp(gap, -kReach, kReach));
      const double miss = margins[row] - labels[row];
      const double size = miss * per_deviation * factor;
      const double squared = size * size * precision;
      out[row].g = narrow(miss * per_deviation * precision);
      out[row].h = narrow(precision);
      // With this hessian the step is the tanh of the best one, and so is never past it.
      out[rows + row].g = (gap > kReach) & (squared < 1) ? 0 : narrow(1 - squared);
      out[rows + row].h = narrow(1 + squared);
    }
  }
};

struct Normal {
  // A mean that has learnt noise leaves small residuals, which the deviation would follow to zero.
  // So a split must gain more than the best of many gains by chance.
  static constexpr std::array kObjectives{Objective{.name = "reg:normal",
                                                    .link = Link::mean_and_deviation,
                                                    .metric = "normal-nloglik",
                                                    .parameters = "deviation_factor",
                                                    .gamma = 12,
                                                    .outputs = 2,
                                                    .in_xgboost = false}};

  struct SquaredDeviations {
    using Result = Mean;
    TargetView targets;
    double mean;

    LB_SHARED void operator()(uint64_t row, Mean& squares) const {
      const double gap = targets.label(row) - mean;
      if (targets.weight(row) > 0) squares.add(gap * gap, targets.weight(row));
    }
  };

  LB_SHARED static void add_label(double label, float weight, Mean& mean) {
    mean.add(label, weight);
  }
  static double log_deviation_of(double variance) {
    return variance > 0 ? maths::log(variance) / 2 : 0;
  }

  template <class Executor>
  static void gradients(const Round<Executor>& round) {
    const uint64_t rows = round.targets.rows;
    std::optional<double>& variance = round.state.label_variance;
    if (!variance) {
      const SquaredDeviations squares{round.targets, round.template label_mean<Normal>(0)};
      variance = round.all.reduce(rows, squares).value();
    }
    const double log_deviation = log_deviation_of(*variance);
    round.state.first_unit = maths::exp(log_deviation);
    round.with_labels([&]<class Label>(const Label* labels) {
      const NormalGradients<Label> functor{labels,
                                           round.margins,
                                           round.out,
                                           rows,
                                           log_deviation,
                                           maths::exp(-log_deviation),
                                           round.params.deviation_factor};
      round.executor.for_spans(rows, functor, kGrain);
    });
  }

  static double intercept(InterceptEstimator& rows) {
    const uint32_t output = std::exchange(rows.output, 1);
    const double usual = rows.mean_offset();
    rows.output = 0;
    const auto residual = [&](uint64_t row) { return rows.label(row) - rows.offset(row); };
    const auto precision = [&](uint64_t row) {
      return maths::exp(2 * maths::clamp(usual - rows.offset(row, 1), -20.0, 20.0));
    };
    const double mean =
        rows.mean([&](uint64_t row) { return Term{residual(row), precision(row)}; });
    const double variance = rows.mean([&](uint64_t row) {
      return Term{(residual(row) - mean) * (residual(row) - mean) * precision(row)};
    });
    rows.output = output;
    return output == 0 ? mean : log_deviation_of(variance) - usual;
  }
};

}  // namespace leanboost::loss
