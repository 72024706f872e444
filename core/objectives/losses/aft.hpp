// The accelerated failure time model: log(time) = margin + scale * noise, for a time known to lie
// between two bounds. It works with logarithms of probabilities, so far tails stay accurate.
#pragma once
#include <array>

#include "objectives/intercept.hpp"
#include "objectives/round.hpp"

namespace leanboost::loss {

struct AftLikelihood {
  AftDistribution noise;
  double scale;
  double least_curvature;  // with steps counted in scales

  static AftLikelihood of(const Params& params) {
    return {params.aft_loss_distribution, params.aft_loss_distribution_scale,
            loss::least_curvature(params)};
  }

  // The negative log likelihood, with the likelihood held to 1e-12 or more.
  [[nodiscard]] LB_SHARED double loss(double lower, double upper, double margin) const {
    const double log_lower = maths::log(lower);
    const double low = (log_lower - margin) / scale;
    const double width = (maths::log(upper) - log_lower) / scale;
    double fit = 0;
    if (width < kNarrow) {
      const double factor = lower == upper ? 1 / (scale * lower) : width;
      fit = log_density(low + width / 2) + maths::log(factor);
    } else {
      fit = log_between(low, (maths::log(upper) - margin) / scale);
    }
    return fit > kLeastFit ? -fit : -kLeastFit;
  }

  [[nodiscard]] LB_SHARED Derivatives derivatives(double lower, double upper, double margin) const {
    const double log_lower = maths::log(lower);
    const double log_upper = maths::log(upper);
    // Past this reach rounding would swamp the hessian, and the gradient hardly changes once
    // clipped.
    const double reach = noise == AftDistribution::extreme ? 10 : 100;
    margin = maths::clamp(margin, log_lower - reach * scale, log_upper + 100 * scale);
    const double low = (log_lower - margin) / scale;
    const double high = (log_upper - margin) / scale;
    Derivatives by_z{0, 0};
    if (high - low < kNarrow) {
      by_z = {slope((low + high) / 2), curvature((low + high) / 2)};
    } else {
      const double log_mass = log_between(low, high);
      const Derivatives top = edge(high, log_mass);
      const Derivatives bottom = edge(low, log_mass);
      by_z.g = top.g - bottom.g;
      by_z.h = by_z.g * by_z.g - (top.h - bottom.h);
    }
    const double g = maths::clamp(by_z.g, -kClip, kClip);
    const double h = maths::clamp(by_z.h, greater(maths::abs(g) * least_curvature, 1e-16), kClip);
    return {g / scale, h / scale / scale};
  }

  // The chance that the noise is above z.
  [[nodiscard]] double survival(double z) const { return maths::exp(log_above(z)); }

 private:
  static constexpr double kNarrow = 1e-5;  // a narrower interval is scored by its middle's density
  static constexpr double kClip = 15;
  static constexpr double kLeastFit = -27.631021115928547;

  [[nodiscard]] LB_SHARED double log_density(double z) const {
    if (noise == AftDistribution::normal) return -z * z / 2 - maths::kHalfLogTwoPi;
    if (noise == AftDistribution::logistic) return z - 2 * maths::softplus(z);
    return z - maths::exp(z);
  }

  // The first derivative of log_density, and the second negated.
  [[nodiscard]] LB_SHARED double slope(double z) const {
    if (noise == AftDistribution::normal) return -z;
    return 1 - (noise == AftDistribution::logistic ? 2 * maths::sigmoid(z) : maths::exp(z));
  }
  [[nodiscard]] LB_SHARED double curvature(double z) const {
    if (noise == AftDistribution::normal) return 1;
    if (noise == AftDistribution::extreme) return maths::exp(z);
    return 2 * maths::sigmoid(z) * maths::sigmoid(-z);
  }

  // The log probability that the noise is above z, and below it.
  [[nodiscard]] LB_SHARED double log_above(double z) const {
    if (!maths::is_finite(z)) return z > 0 ? -maths::kInfinity : 0;
    if (noise == AftDistribution::logistic) return -maths::softplus(z);
    if (noise == AftDistribution::extreme) return -maths::exp(z);
    const double tail = log_density(z) + maths::log(maths::mills_ratio(maths::abs(z)));
    return z >= 0 ? tail : maths::log1p(-maths::exp(tail));
  }
  [[nodiscard]] LB_SHARED double log_below(double z) const {
    if (noise != AftDistribution::extreme) return log_above(-z);
    return maths::log(-maths::expm1(-maths::exp(z)));
  }

  // From whichever tail is the smaller, so that the difference keeps its digits.
  [[nodiscard]] LB_SHARED double log_between(double low, double high) const {
    const bool upper_tail = low > 0 || high == maths::kInfinity;
    const double outer = upper_tail ? log_above(low) : log_below(high);
    const double inner = upper_tail ? log_above(high) : log_below(low);
    return outer + maths::log(-maths::expm1(inner - outer));
  }

  // The density at one end of an interval, and its derivative, over the interval's probability.
  [[nodiscard]] LB_SHARED Derivatives edge(double z, double log_mass) const {
    const double ratio = maths::is_finite(z) ? maths::exp(log_density(z) - log_mass) : 0;
    return {ratio, ratio > 0 ? ratio * slope(z) : 0};
  }
};

struct AftGradients {
  AftLikelihood likelihood;
  TargetView targets;
  const double* margins;
  Gradient* out;

  LB_SHARED void operator()(uint64_t row) const {
    Derivatives result{0, 0};
    if (targets.weight(row) > 0) {
      result = likelihood.derivatives(targets.label(row),
                                      targets.label(row, targets.label_columns - 1), margins[row]);
    }
    out[row] = {narrow(result.g), narrow(result.h)};
  }
};

struct Aft {
  static constexpr std::string_view kParameters =
      "aft_loss_distribution aft_loss_distribution_scale";
  static constexpr std::array kObjectives{Objective{.name = "survival:aft",
                                                    .kind = ObjectiveKind::survival_aft,
                                                    .link = Link::exponential,
                                                    .metric = "aft-nloglik",
                                                    .parameters = kParameters,
                                                    .xgboost_section = "aft_loss_param",
                                                    .xgboost_parameters = kParameters}};

  template <class Executor>
  static void gradients(const Round<Executor>& round) {
    round.executor.for_each(
        round.targets.rows,
        AftGradients{AftLikelihood::of(round.params), round.targets, round.margins, round.out});
  }

  // The mean of the logarithms of those of a row's bounds that say something.
  static double intercept(InterceptEstimator& rows) {
    const TargetView& times = rows.targets;
    const auto upper = [&](uint64_t row) { return times.label(row, times.label_columns - 1); };
    const double start = rows.mean([&](uint64_t row) {
      const double low = maths::log(times.label(row));
      const double high = maths::log(upper(row));
      if (!maths::is_finite(low) && !maths::is_finite(high)) return Term{0, 0};
      const double middle = !maths::is_finite(low)   ? high
                            : maths::is_finite(high) ? (low + high) / 2
                                                     : low;
      return Term{middle - rows.offset(row)};
    });
    // Where every row is censored on one side, no constant is the best.
    const auto any = [&](const auto& test) {
      return rows.mean([&](uint64_t row) { return Term{test(row) ? 1.0 : 0.0}; }) > 0;
    };
    if (!any([&](uint64_t row) { return times.label(row) > 0; }) ||
        !any([&](uint64_t row) { return maths::is_finite(upper(row)); })) {
      return start;
    }
    const AftLikelihood loss = AftLikelihood::of(rows.params);
    return rows.solve(
        [&](uint64_t row, double margin) {
          return loss.derivatives(times.label(row), upper(row), margin).g;
        },
        start, loss.scale);
  }
};

}  // namespace leanboost::loss
