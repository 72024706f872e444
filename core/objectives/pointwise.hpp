// What the losses share.
//
// A leaf's step is its gradients' sum over its hessians'. Where the true second derivative would
// make that step overshoot or stall, a loss gives another positive number as its hessian. Gradients
// stay exact, up to a factor that all rows share, so the optimum is the loss's own.
#pragma once
#include <cmath>

#include "objectives/gradient.hpp"
#include "objectives/objective.hpp"

namespace leanboost::loss {

constexpr float kLeastHessian = 1e-16F;
// Odds beyond e^40 change no float, and stopping there keeps subnormal numbers out.
constexpr float kLargestLogOdds = 40;
constexpr double kLeastLogArgument = -1 + 1e-6;  // for predictions under log(1 + x)
constexpr double kLeastShare = 1e-6;  // of a class, or of a count's mean, that no row has

struct Derivatives {
  double g;
  double h;
};

LB_SHARED float narrow(double value) {
  constexpr auto kLimit = static_cast<float>(kMaxMagnitude);
  return maths::clamp(static_cast<float>(value), -kLimit, kLimit);
}

// The square root of 1 + (residual / slope)^2.
LB_SHARED double huber_root(double residual, double slope) {
  const double ratio = maths::abs(residual / slope);
  return ratio > 1e100 ? ratio : ::sqrt(1 + ratio * ratio);
}

// On a log scale, a row that is confidently wrong has a gradient but next to no second derivative,
// and a leaf of such rows would jump without bound. With every hessian at least this many times the
// gradient's size, no round moves a margin by more than `largest_step`, and other rows are
// untouched.
inline float least_curvature(const Params& params, double largest_step = 4) {
  return static_cast<float>(lesser(params.learning_rate / largest_step, 0.5));
}

// One output of a loss whose `derivatives(label, margin)` depend on one row alone.
template <class Loss, class Label>
struct PointwiseGradients {
  Loss loss;
  const Label* labels;
  const float* weights;  // may be null
  const double* margins;
  Gradient* out;

  LB_SHARED void operator()(uint64_t begin, uint64_t end) const {
    for (uint64_t row = begin; row < end; ++row) {
      const Derivatives result = loss.derivatives(labels[row], margins[row]);
      out[row].g = narrow(result.g);
      out[row].h = narrow(result.h);
    }
    // The label of a row of weight zero was never checked.
    for (uint64_t row = begin; weights != nullptr && row < end; ++row) {
      out[row].g = weights[row] > 0 ? out[row].g : 0;
      out[row].h = weights[row] > 0 ? out[row].h : 0;
    }
  }
};

}  // namespace leanboost::loss
