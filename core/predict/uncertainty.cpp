#include "predict/uncertainty.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "objectives/losses/aft.hpp"

namespace leanboost {
namespace {

void require(bool holds, std::string_view otherwise) {
  if (!holds) throw InvalidArgument(std::string(otherwise));
}

bool is_cox(const Model& model) {
  return find_objective(model.objective).kind == ObjectiveKind::survival_cox;
}

// `lower` holds the margins, and `upper` those of the spread model.
void write_intervals(const Model& model, double coverage, std::span<double> lower,
                     std::span<double> upper) {
  const Calibration& calibration = *model.calibration;
  // A new row's score is as likely to fall in any of the gaps that the held-out ones leave.
  const std::vector<double>& scores = calibration.scores;
  const auto rank = static_cast<size_t>(
      std::ceil(static_cast<double>(scores.size() + 1) * (1 + coverage) / 2 - 1e-9));
  const double least = rank > scores.size() ? -maths::kInfinity : scores[scores.size() - rank];
  const double most = rank > scores.size() ? maths::kInfinity : scores[rank - 1];
  const Link link = link_of(model.objective);
  for (size_t row = 0; row < lower.size(); ++row) {
    const double centre = link_value(link, lower[row]);
    const double spread =
        maths::exp(maths::clamp(calibration.log_spread_at(lower[row]) + upper[row], -700.0, 700.0));
    lower[row] = std::clamp(centre + least * spread, calibration.lowest, calibration.highest);
    upper[row] = std::clamp(centre + most * spread, calibration.lowest, calibration.highest);
  }
}

double risk_of(const BaselineHazard& baseline, double margin) {
  return maths::exp(maths::clamp(margin - baseline.margin, -700.0, 700.0));
}

// A row's curve is the product of its chances to outlive each period. Its columns lie `stride`
// apart, and take one walk along the curve while `at` ascends.
void write_product_limit(const BaselineHazard& baseline, Uncertainty kind,
                         std::span<const double> at, double margin, double* out, size_t stride) {
  const double risk = risk_of(baseline, margin);
  const bool by_time = kind == Uncertainty::survival;
  size_t steps = 0;
  double alive = 1;
  for (size_t index = 0; index < at.size(); ++index) {
    if (index > 0 && at[index] < at[index - 1]) {
      steps = 0;
      alive = 1;
    }
    const auto falls_short = [&] { return steps == 0 || alive > 1 - at[index]; };
    for (; steps < baseline.times.size() &&
           (by_time ? baseline.times[steps] <= at[index] : falls_short());
         ++steps) {
      const double hazard = baseline.hazards[steps] - (steps > 0 ? baseline.hazards[steps - 1] : 0);
      alive *= std::max(1 - hazard * risk, 0.0);
    }
    out[index * stride] = by_time ? alive : falls_short() ? maths::kNaN : baseline.times[steps - 1];
  }
}

// `out` may be the margins.
void write_cox(const BaselineHazard& baseline, Uncertainty kind, double at,
               std::span<const double> margins, double* out) {
  const size_t steps = std::ranges::upper_bound(baseline.times, at) - baseline.times.begin();
  const double hazard = steps == 0 ? 0 : baseline.hazards[steps - 1];
  for (size_t row = 0; row < margins.size(); ++row) {
    const double risk = risk_of(baseline, margins[row]);
    if (kind == Uncertainty::survival) {
      out[row] = maths::exp(-hazard * risk);
      continue;
    }
    const auto reached = std::ranges::lower_bound(baseline.hazards, -maths::log1p(-at) / risk);
    out[row] = reached == baseline.hazards.end()
                   ? maths::kNaN
                   : baseline.times[reached - baseline.hazards.begin()];
  }
}

void write_aft(const loss::AftLikelihood& aft, Uncertainty kind, double at,
               std::span<const double> margins, double* out) {
  double low = -800;
  double high = 800;
  for (int step = 0; kind == Uncertainty::survival_time && step < 80; ++step) {
    const double middle = (low + high) / 2;
    (aft.survival(middle) > 1 - at ? low : high) = middle;
  }
  const double log_time = maths::log(std::max(at, 0.0));
  for (size_t row = 0; row < margins.size(); ++row) {
    out[row] = kind == Uncertainty::survival ? aft.survival((log_time - margins[row]) / aft.scale)
                                             : maths::exp(margins[row] + aft.scale * high);
  }
}

}  // namespace

size_t uncertainty_columns(const Model& model, Uncertainty kind, std::span<const double> at) {
  const auto is_share = [](double value) { return value > 0 && value < 1; };
  if (kind == Uncertainty::interval) {
    require(model.calibration != nullptr,
            "this model has no intervals: train it with intervals set to true. Slicing a model, or "
            "training on from it, drops them");
    require(at.size() == 1 && is_share(at[0]), "level must be one number above 0 and below 1");
    return 2;
  }
  require(is_cox(model) || find_objective(model.objective).kind == ObjectiveKind::survival_aft,
          concat("only survival:cox and survival:aft predict survival, not ", model.objective));
  require(!is_cox(model) || model.baseline,
          "this Cox model has no baseline hazard. Training on from it for 0 rounds, on its data, "
          "estimates one");
  if (kind == Uncertainty::survival) {
    require(!at.empty() && std::ranges::none_of(at, [](double time) { return std::isnan(time); }),
            "times must hold at least one number, and no missing value");
  } else {
    require(!at.empty() && std::ranges::all_of(at, is_share),
            "the quantiles must be above 0 and below 1");
  }
  return at.size();
}

void predict_uncertainty(const Model& model, const Table& table, Uncertainty kind,
                         std::span<const double> at, PredictOptions options, const Params& params,
                         const Interrupt& interrupt, double* out) {
  const size_t columns = uncertainty_columns(model, kind, at);
  require((options.begin_round == 0 &&
           (options.end_round == 0 || options.end_round == model.rounds())) ||
              (kind != Uncertainty::interval && !is_cox(model)),
          "intervals and a baseline hazard hold for the whole model, not for an iteration_range");
  const auto column = [&](size_t index) { return std::span(out + index * table.rows, table.rows); };
  options.output = Output::margin;
  if (kind == Uncertainty::interval) {
    predict(model, table, options, params, interrupt, out);
    predict(*model.calibration->spread, table,
            {.output = Output::margin, .match_names = options.match_names}, params, interrupt,
            column(1).data());
    return write_intervals(model, at[0], column(0), column(1));
  }
  const std::span margins = column(columns - 1);
  predict(model, table, options, params, interrupt, margins.data());
  const auto aft = loss::AftLikelihood::of(model.params());
  constexpr size_t kBlock = 1 << 16;
  Interrupt polled = interrupt;
  if (is_cox(model) && model.baseline->is_discrete) {
    for (size_t row = 0; row < margins.size(); ++row) {
      if (row % kBlock == 0) polled.poll();
      write_product_limit(*model.baseline, kind, at, margins[row], out + row, table.rows);
    }
    return;
  }
  for (size_t index = 0; index < columns; ++index) {
    for (size_t begin = 0; begin < margins.size(); begin += kBlock) {
      polled.poll();
      const auto some = margins.subspan(begin, std::min(kBlock, margins.size() - begin));
      double* values = column(index).data() + begin;
      is_cox(model) ? write_cox(*model.baseline, kind, at[index], some, values)
                    : write_aft(aft, kind, at[index], some, values);
    }
  }
}

}  // namespace leanboost
