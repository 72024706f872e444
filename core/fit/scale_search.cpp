#include "fit/scale_search.hpp"

#include <array>
#include <cmath>
#include <map>
#include <numbers>

#include "base/maths.hpp"

namespace leanboost {
namespace {

// Values are tried in steps from 1.
struct Scale {
  std::string_view objective;
  double ParamFields::* field;
  double steps_per_doubling;
  int first_step;
  int least_step;
  int most_step;
};

constexpr std::array kScales{
    Scale{"survival:aft", &Params::aft_loss_distribution_scale, 2, 0, -16, 16},
    Scale{"reg:normal", &Params::deviation_factor, 8, 3, 0, 8}};

// Walks downhill by two steps and then by one, and takes the foot of a parabola.
double best_step(const Scale& scale, FunctionRef<double(double)> loss_at) {
  std::map<int, double> losses;
  const auto loss = [&](int step) {
    if (step < scale.least_step || step > scale.most_step) return HUGE_VAL;
    if (!losses.contains(step)) losses[step] = loss_at(step);
    return losses[step];
  };
  int best = scale.first_step;
  for (const int stride : {-2, 2, -1, 1}) {
    while (loss(best + stride) < loss(best)) best += stride;
  }
  const double bend = loss(best - 1) - 2 * loss(best) + loss(best + 1);
  const double shift = (loss(best - 1) - loss(best + 1)) / (2 * bend);
  return bend > 0 && std::abs(shift) < 1 ? best + shift : best;
}

}  // namespace

Params with_fitted_scale(Params given, const Task& task,
                         FunctionRef<double(const Params&)> loss_of) {
  for (const Scale& scale : kScales) {
    if (scale.objective != task.objective || given.is_given(scale.field)) continue;
    const auto at = [&](double step) -> const Params& {
      const double value = maths::exp(step * std::numbers::ln2 / scale.steps_per_doubling);
      return given.set(scale.field, std::round(1e4 * value) / 1e4);
    };
    at(best_step(scale, [&](double step) { return loss_of(at(step)); }));
  }
  return given;
}

}  // namespace leanboost
