#include "fit/spread.hpp"

#include <algorithm>
#include <cmath>

#include "binning/subset.hpp"
#include "fit/run.hpp"
#include "params/roles.hpp"
#include "prepare/survey_run.hpp"

namespace leanboost {
namespace {

using Values = std::vector<double>;

constexpr uint32_t kFolds = 3;
constexpr uint32_t kMostRounds = 200;
constexpr double kPatience = 12;
constexpr double kRate = 0.1;
constexpr double kLeastLearning = 4;  // the rate times the rounds, where those are few

double size_over(const HeldOutError& each, double margin) {
  return std::abs(each.error) * maths::exp(-margin);
}

double mean_weight(const Errors& errors) {
  double weight = 0;
  for (const HeldOutError& each : errors) weight += each.weight;
  return weight / static_cast<double>(errors.size());
}

class SpreadRun {
 public:
  SpreadRun(Errors& errors, const Params& params, const TrainingInputs& inputs,
            const Interrupt& interrupt, RunOptions options)
      : errors_(errors), run_(params, inputs, nullptr, interrupt, std::move(options)) {
    const Values margins = run_.booster()->margins(-1);
    for (const HeldOutError& each : errors) starts_.push_back(margins[each.row]);
    custom_.objective = [this](const CustomRows& rows) {
      Derivatives all{Values(rows.rows), Values(rows.rows)};
      for (size_t at = 0; at < errors_.size(); ++at) {
        const double ratio = size_over(errors_[at], margin_of(at, rows));
        all.gradients[errors_[at].row] = 1 - ratio;
        all.hessians[errors_[at].row] = (1 + ratio) / 2;
      }
      return all;
    };
  }

  ModelPtr train(uint32_t rounds) { return run_.train(rounds, custom_).finish(); }

  // Gives the best rounds, and leaves the held-out errors' margins as they were then.
  uint32_t train_to_best(uint32_t most_rounds) {
    const std::vector<size_t> held = held_out();
    Values latest(held.size());
    custom_.metrics = [&](const CustomRows& rows) {
      double loss = 0;
      for (size_t i = 0; i < held.size(); ++i) {
        latest[i] = margin_of(held[i], rows);
        loss += errors_[held[i]].weight * (size_over(errors_[held[i]], latest[i]) + latest[i]);
      }
      return std::vector<std::pair<std::string, double>>{{"deviance", loss}};
    };
    uint32_t best = 0;
    const auto keep_best = [&](const std::vector<Score>& /*scores*/) {
      if (run_.best().value_or(BestRound{}).rounds != run_.booster()->rounds()) return true;
      best = run_.booster()->rounds();
      for (size_t i = 0; i < held.size(); ++i) errors_[held[i]].margin = latest[i];
      return true;
    };
    keep_best(run_.score(custom_));
    run_.train(most_rounds, custom_, keep_best);
    custom_.metrics = nullptr;
    return best;
  }

  // Their places among the errors.
  [[nodiscard]] std::vector<size_t> held_out() const {
    const Values weights = run_.booster()->weights(0);
    std::vector<size_t> held;
    for (size_t at = 0; at < errors_.size(); ++at) {
      if (weights[errors_[at].row] != 0) held.push_back(at);
    }
    return held;
  }

  ModelPtr finish() { return run_.finish(); }

 private:
  [[nodiscard]] double margin_of(size_t at, const CustomRows& rows) const {
    return rows.predictions[errors_[at].row] - starts_[at];
  }

  Errors& errors_;
  Run run_;
  Values starts_;  // the errors' base margins, which are not this model's
  CustomFunctions custom_{.objective_weighs = false, .has_datasets = true};
};

void divide_by_spreads(Errors& errors) {
  for (HeldOutError& each : errors) each.error *= maths::exp(-each.margin);
}

}  // namespace

Params spread_params(const Params& of_fit, double mean_weight) {
  using P = Params;
  return resources_of(of_fit)
      .set(&P::objective, "custom")
      .set(&P::learning_rate, kRate)
      .set(&P::max_depth, 4)
      .set(&P::colsample_bynode, 0.6)
      .set(&P::min_child_weight, 20 * mean_weight)
      .set(&P::reg_lambda, 20 * mean_weight)
      .set(&P::seed, of_fit.seed ^ 1)
      .set(&P::has_time, of_fit.has_time)
      .set(&P::target_statistics, of_fit.target_statistics)
      .set(&P::feature_weights, of_fit.feature_weights)
      .set(&P::spill_dir, of_fit.spill_dir);
}

ModelPtr fit_spread_in_folds(Errors& errors, const Params& params, const TrainingInputs& inputs,
                             const Interrupt& interrupt) {
  const Params own = spread_params(params, mean_weight(errors));
  uint32_t rounds = 0;
  for (uint32_t fold = 0; fold < kFolds; ++fold) {
    const TrainingInputs split = with_split(inputs, inputs.split.inner(1.0 / kFolds, fold));
    rounds += SpreadRun(errors, own, split, interrupt, {{{kPatience}}}).train_to_best(kMostRounds);
  }
  const ModelPtr model =
      SpreadRun(errors, own, inputs, interrupt, {.end_scored = 0}).train(rounds / kFolds);
  divide_by_spreads(errors);
  return model;
}

ModelPtr fit_spread_on_half(Errors& errors, const Params& params, const TrainingInputs& inputs,
                            uint32_t most_rounds, uint64_t room, const Interrupt& interrupt) {
  most_rounds = std::min(most_rounds, kMostRounds);
  Params own = spread_params(params, mean_weight(errors));
  own.learning_rate = std::clamp(kLeastLearning / std::max(most_rounds, 1U), kRate, 1.0);
  std::ranges::sort(errors, {}, &HeldOutError::row);
  std::vector<uint32_t> rows;
  for (HeldOutError& each : errors) rows.push_back(std::exchange(each.row, rows.size()));

  const Dataset& all = *outline_of(inputs.training).dataset;
  const bool limited = params.memory_limit != 0 || params.device_memory_limit != 0;
  TrainingInputs half = with_split(inputs, {.share = 0.5});
  {
    Job job = open_run(own, inputs, interrupt);
    const DeviceScope scope(job.device.get());
    half.training =
        subset_of(job, all, rows, room, limited ? Placement::spilled : all.bins.placement());
  }
  // What was set aside for calibrating has room for the copy.
  const Bytes copy = outline_of(half.training).dataset->bytes();
  half.beside.back().bytes = half.beside.back().bytes - copy;
  half.beside.push_back({"bins", all.bytes()});

  SpreadRun run(errors, own, half, interrupt, {{{kPatience}}});
  const uint32_t rounds = run.train_to_best(most_rounds);
  Errors scored;
  for (const size_t at : run.held_out()) scored.push_back(errors[at]);
  errors = std::move(scored);
  divide_by_spreads(errors);
  return slice_model(*run.finish(), 0, rounds);
}

}  // namespace leanboost
