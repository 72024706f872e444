// Metrics that are a weighted mean of one number per row.
#pragma once
#include "objectives/losses/aft.hpp"
#include "objectives/pointwise.hpp"
#include "objectives/sums.hpp"

namespace leanboost::loss {

// The log of the sum of the exponentials of a row's margins, which lie `stride` apart.
LB_SHARED double log_sum_exp(const double* margins, uint32_t outputs, uint64_t stride) {
  double top = margins[0];
  for (uint32_t k = 1; k < outputs; ++k) top = greater(top, margins[k * stride]);
  double total = 0;
  for (uint32_t k = 0; k < outputs; ++k) total += maths::exp(margins[k * stride] - top);
  return top + maths::log(total);
}

struct RowMetric {
  using Result = Mean;
  // Probabilities and means are held to 1e-16 or more, so that one row cannot cost everything.
  static constexpr double kLeast = 1e-16;
  static constexpr double kLargestSurprise = 36.841361487904734;

  TargetView targets;
  const double* margins;
  uint32_t outputs;
  MetricKind kind;
  Link link;
  double argument;       // the threshold, the variance power, the slope or the positives' weight
  const double* alphas;  // one per output under Link::sorted, and otherwise one
  AftLikelihood aft;

  LB_SHARED void operator()(uint64_t row, Mean& mean) const {
    const float weight = targets.weight(row);
    if (weight > 0) mean.add(score(row), weight);
  }

  [[nodiscard]] LB_SHARED double score(uint64_t row) const {
    const double* own = margins + row;
    const uint64_t stride = targets.rows;
    const double label = targets.label(row);
    switch (kind) {
      case MetricKind::merror: {
        uint32_t best = 0;
        for (uint32_t k = 1; k < outputs; ++k)
          best = own[k * stride] > own[best * stride] ? k : best;
        return best == label ? 0 : 1;
      }
      case MetricKind::mlogloss: {
        const double right = own[static_cast<uint64_t>(label) * stride];
        return lesser(log_sum_exp(own, outputs, stride) - right, kLargestSurprise);
      }
      case MetricKind::normal_nloglik: {
        const double z = (label - own[0]) * maths::exp(-own[stride]);
        return z * z / 2 + own[stride] + maths::kHalfLogTwoPi;
      }
      case MetricKind::aft_nloglik:
        return aft.loss(label, targets.label(row, targets.label_columns - 1), *own);
      case MetricKind::interval_accuracy: {
        const double time = maths::exp(*own);
        return label <= time && time <= targets.label(row, targets.label_columns - 1) ? 1 : 0;
      }
      default:
        break;
    }
    double total = 0;
    for (uint32_t k = 0; k < outputs; ++k) {
      const bool sorted = link == Link::sorted;
      total += cell(sorted ? label : targets.label(row, k), own[k * stride],
                    sorted ? place_of(own, k) : 0);
    }
    return total / outputs;
  }

  // Where an output stands once the row's outputs are sorted.
  [[nodiscard]] LB_SHARED uint32_t place_of(const double* own, uint32_t output) const {
    const double margin = own[output * targets.rows];
    uint32_t place = 0;
    for (uint32_t k = 0; k < outputs; ++k) {
      const double other = own[k * targets.rows];
      place += other < margin || (other == margin && k < output) ? 1 : 0;
    }
    return place;
  }

  [[nodiscard]] LB_SHARED double log_loss(double label, double margin) const {
    double if_one = 0;
    double if_zero = 0;
    if (link == Link::sigmoid) {
      const double shared = maths::log1p(maths::exp(-maths::abs(margin)));
      if_one = greater(-margin, 0.0) + shared;
      if_zero = greater(margin, 0.0) + shared;
    } else {
      const double p = maths::clamp(link_value(link, margin), 0.0, 1.0);
      if_one = -maths::log(p);
      if_zero = -maths::log1p(-p);
    }
    return label * lesser(if_one, kLargestSurprise) +
           (1 - label) * lesser(if_zero, kLargestSurprise);
  }

  [[nodiscard]] LB_SHARED double cell(double label, double margin, uint32_t place) const {
    if (kind == MetricKind::logloss) return log_loss(label, margin) * (label == 1 ? argument : 1);
    const double prediction = link_value(link, margin);
    const double miss = prediction - label;
    switch (kind) {
      case MetricKind::rmse:
        return miss * miss;
      case MetricKind::rmsle: {
        const double gap =
            maths::log1p(greater(prediction, kLeastLogArgument)) - maths::log1p(label);
        return gap * gap;
      }
      case MetricKind::mae:
        return maths::abs(miss);
      case MetricKind::mape:
        return miss == 0 ? 0 : maths::abs(miss / label);
      case MetricKind::mphe:
        return miss * (miss / (1 + huber_root(miss, argument)));
      case MetricKind::error:
        return prediction > argument ? 1 - label : label;
      case MetricKind::expectile:
        return miss * miss * (miss > 0 ? 1 - alphas[place] : alphas[place]);
      case MetricKind::quantile:
        return miss * ((miss > 0 ? 1 : 0) - alphas[place]);
      case MetricKind::tail_ratio:
        if (alphas[place] == 0.5) return 1;
        if (alphas[place] < 0.5) return miss > 0 ? 1 / alphas[place] : 0;
        return miss < 0 ? 1 / (1 - alphas[place]) : 0;
      default:
        break;
    }
    const bool logged = link == Link::exponential;
    const double mean = logged ? prediction : greater(prediction, kLeast);
    return likelihood(label, mean, logged ? margin : maths::log(mean));
  }

  [[nodiscard]] LB_SHARED double likelihood(double label, double mean, double log_mean) const {
    if (kind == MetricKind::gamma_nloglik) return label / mean + log_mean;
    if (kind == MetricKind::gamma_deviance) {
      return 2 * (log_mean - maths::log(label) + label / mean - 1);
    }
    const double poisson = mean - label * log_mean;
    if (kind == MetricKind::poisson_nloglik) return poisson + maths::log_gamma(label + 1);
    if (argument == 1) return poisson;
    return maths::exp((2 - argument) * log_mean) / (2 - argument) -
           label * maths::exp((1 - argument) * log_mean) / (1 - argument);
  }
};

// The same mean, for the metrics that most fits score every round, with rows as the inner loop.
template <class Label, uint32_t kSpan>
struct UsualMetric {
  using Result = Mean;
  RowMetric metric;
  const Label* labels;

  static bool serves(const RowMetric& metric) {
    if (metric.kind == MetricKind::mlogloss) return true;
    const bool squares = metric.kind == MetricKind::rmse && metric.link == Link::identity;
    return metric.outputs == 1 &&
           (squares || (metric.kind == MetricKind::logloss && metric.link == Link::sigmoid));
  }

  LB_SHARED void score_classes(uint64_t begin, uint64_t count, double* scores) const {
    const uint64_t rows = metric.targets.rows;
    const double* margins = metric.margins + begin;
    double top[kSpan];
    for (uint64_t i = 0; i < count; ++i) top[i] = margins[i];
    for (uint32_t k = 1; k < metric.outputs; ++k) {
      for (uint64_t i = 0; i < count; ++i) top[i] = greater(top[i], margins[k * rows + i]);
    }
    for (uint64_t i = 0; i < count; ++i) scores[i] = 0;
    for (uint32_t k = 0; k < metric.outputs; ++k) {
      for (uint64_t i = 0; i < count; ++i) scores[i] += maths::exp(margins[k * rows + i] - top[i]);
    }
    for (uint64_t i = 0; i < count; ++i) scores[i] = top[i] + maths::log(scores[i]);
    for (uint64_t i = 0; i < count; ++i) {
      const double label = metric.targets.weight(begin + i) > 0 ? labels[begin + i] : 0;
      scores[i] = lesser(scores[i] - margins[static_cast<uint64_t>(label) * rows + i],
                         RowMetric::kLargestSurprise);
    }
  }

  LB_SHARED void operator()(uint64_t begin, uint64_t end, Mean& mean) const {
    const uint64_t count = kSpan == 1 ? 1 : end - begin;
    double scores[kSpan];
    const auto score_as = [&](MetricKind kind, Link link) {
      RowMetric known = metric;
      known.kind = kind;
      known.link = link;
      for (uint64_t i = 0; i < count; ++i) {
        scores[i] = known.cell(labels[begin + i], metric.margins[begin + i], 0);
      }
    };
    if (metric.kind == MetricKind::mlogloss) score_classes(begin, count, scores);
    if (metric.kind == MetricKind::rmse) score_as(MetricKind::rmse, Link::identity);
    if (metric.kind == MetricKind::logloss) score_as(MetricKind::logloss, Link::sigmoid);
    if (const float* given = metric.targets.weights) {
      double weights[kSpan];
      for (uint64_t i = 0; i < count; ++i) {
        weights[i] = given[begin + i];
        scores[i] = weights[i] > 0 ? scores[i] * weights[i] : 0;
      }
      mean.weight.add_all(weights, count);
    } else {
      mean.weight.add(static_cast<double>(count));
    }
    mean.total.add_all(scores, count);
  }
};

}  // namespace leanboost::loss
