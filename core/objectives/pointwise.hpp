// Gradients that depend on one row alone. The commonest take a span of rows, to vectorise.
#pragma once
#include <cmath>

#include "objectives/losses/aft.hpp"
#include "objectives/gradient.hpp"
#include "objectives/objective.hpp"

namespace leanboost::loss {

constexpr float kLeastHessian = 1e-16F;
// Odds beyond e^40 change no float, and stopping there keeps subnormal numbers out.
constexpr float kLargestLogOdds = 40;
constexpr double kLeastLogArgument = -1 + 1e-6;  // for predictions under log(1 + x)

LB_SHARED float narrow(double value) {
  constexpr auto kLimit = static_cast<float>(kMaxMagnitude);
  return maths::clamp(static_cast<float>(value), -kLimit, kLimit);
}

// The square root of 1 + (residual / slope)^2.
LB_SHARED double huber_root(double residual, double slope) {
  const double ratio = maths::abs(residual / slope);
  return ratio > 1e100 ? ratio : ::sqrt(1 + ratio * ratio);
}

// Labels, margins and gradients lie alike, so several outputs are one long column.
template <class Label>
struct SquaredGradients {
  const Label* labels;
  const double* margins;
  Gradient* out;

  LB_SHARED void operator()(uint64_t begin, uint64_t end) const {
    for (uint64_t at = begin; at < end; ++at) {
      out[at].g = narrow(margins[at] - labels[at]);
      out[at].h = 1;
    }
  }
};

template <class Label>
struct LogisticGradients {
  const Label* labels;
  const double* margins;
  Gradient* out;
  float positive_weight;

  LB_SHARED void operator()(uint64_t begin, uint64_t end) const {
    for (uint64_t at = begin; at < end; ++at) {
      const auto margin = static_cast<float>(margins[at]);
      const auto label = static_cast<float>(labels[at]);
      const float odds = maths::exp(-lesser(maths::abs(margin), kLargestLogOdds));
      const float likelier = 1 / (1 + odds);
      const float rarer = odds * likelier;
      const float factor = label == 1 ? positive_weight : 1;
      out[at].g = (margin < 0 ? rarer - label : (1 - label) - rarer) * factor;
      out[at].h = greater(rarer * likelier, kLeastHessian) * factor;
    }
  }
};

// Rows are the inner loop, as a row's classes lie far apart. Taking each exponential twice costs
// less than storing it.
template <class Label, uint32_t kSpan>
struct SoftmaxGradients {
  const Label* labels;
  const double* margins;
  Gradient* out;
  uint64_t rows;
  uint32_t classes;

  LB_SHARED static float odds(double margin, double top) {
    return maths::exp(greater(static_cast<float>(margin - top), -kLargestLogOdds));
  }

  LB_SHARED void operator()(uint64_t begin, uint64_t end) const {
    const uint64_t count = kSpan == 1 ? 1 : end - begin;
    double top[kSpan];
    float share[kSpan];
    float label[kSpan];
    for (uint64_t i = 0; i < count; ++i) {
      top[i] = margins[begin + i];
      share[i] = 0;
      label[i] = static_cast<float>(labels[begin + i]);
    }
    for (uint32_t k = 1; k < classes; ++k) {
      const double* margin = margins + k * rows + begin;
      for (uint64_t i = 0; i < count; ++i) top[i] = greater(top[i], margin[i]);
    }
    for (uint32_t k = 0; k < classes; ++k) {
      const double* margin = margins + k * rows + begin;
      for (uint64_t i = 0; i < count; ++i) share[i] += odds(margin[i], top[i]);
    }
    for (uint64_t i = 0; i < count; ++i) share[i] = 1 / share[i];
    for (uint32_t k = 0; k < classes; ++k) {
      const double* margin = margins + k * rows + begin;
      Gradient* gradient = out + k * rows + begin;
      const auto own = static_cast<float>(k);
      for (uint64_t i = 0; i < count; ++i) {
        const float p = odds(margin[i], top[i]) * share[i];
        gradient[i].g = p - (label[i] == own ? 1.0F : 0.0F);
        gradient[i].h = greater(2 * p * (1 - p), kLeastHessian);
      }
    }
  }
};

// One output of any other pointwise loss.
struct ScalarGradients {
  TargetView targets;
  uint32_t column;
  const double* margins;
  Gradient* out;
  Loss loss;
  double argument;  // the slope, the quantile, max_delta_step or the variance power
  Aft aft;

  LB_SHARED void operator()(uint64_t row) const {
    // The label of a row of weight zero was never checked.
    const Derivatives result = targets.weight(row) > 0 ? derivatives(row) : Derivatives{0, 0};
    out[row] = {narrow(result.g), narrow(result.h)};
  }

  // Never infinite, so that a label of zero times it is zero.
  LB_SHARED static double grow(double x) { return maths::exp(lesser(x, 600.0)); }

  [[nodiscard]] LB_SHARED Derivatives derivatives(uint64_t row) const {
    const double label = targets.label(row, column);
    const double margin = margins[row];
    switch (loss) {
      case Loss::squared_log: {
        const double shifted = 1 + greater(margin, kLeastLogArgument);
        const double gap = maths::log(shifted) - maths::log1p(label);
        return {gap / shifted, greater((1 - gap) / (shifted * shifted), 1e-6)};
      }
      case Loss::absolute:
        return {(margin > label ? 1.0 : 0.0) - (margin < label ? 1.0 : 0.0), 1};
      case Loss::pseudo_huber: {
        const double root = huber_root(margin - label, argument);
        return {(margin - label) / root, 1 / (root * root * root)};
      }
      case Loss::quantile:
        return {(margin >= label ? 1.0 : 0.0) - argument, 1};
      case Loss::hinge: {
        const double side = 2 * label - 1;
        return margin * side < 1 ? Derivatives{-side, 1} : Derivatives{0, 0};
      }
      case Loss::poisson:
        return {grow(margin) - label, grow(margin + argument)};
      case Loss::gamma: {
        const double ratio = label * grow(-margin);
        return {1 - ratio, ratio};
      }
      case Loss::tweedie: {
        const double pull = label * grow((1 - argument) * margin);
        const double push = grow((2 - argument) * margin);
        const double curvature = (2 - argument) * push;
        return {push - pull, argument > 1 ? curvature + (argument - 1) * pull : curvature};
      }
      default:
        return aft.derivatives(label, targets.label(row, targets.label_columns - 1), margin);
    }
  }
};

}  // namespace leanboost::loss
