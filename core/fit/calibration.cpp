#include "fit/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "objectives/declaration.hpp"
#include "params/roles.hpp"

namespace leanboost {
namespace {

using Values = std::vector<double>;

constexpr uint64_t kRowBytes = 72;      // of the arrays below, at their most
constexpr uint64_t kHoldoutBytes = 16;  // that a fold's fit takes for a row beyond the model's own
constexpr uint64_t kSpreadBytes = uint64_t{2} << 20;  // for the spread model's trees and cells
constexpr uint32_t kErrorFolds = 5;
constexpr size_t kLeastRows = 10;
constexpr size_t kMostScores = 4095;

uint64_t extra_bytes(uint64_t rows) { return rows * (kRowBytes + kHoldoutBytes) + kSpreadBytes; }

void check_objective(std::string_view name, uint32_t outputs) {
  const ObjectiveKind kind = find_objective(name).kind;
  if (outputs == 1 && (kind == ObjectiveKind::regression || kind == ObjectiveKind::probability))
    return;
  throw InvalidArgument(
      concat("intervals are for a regression of one number, but this model has ",
             outputs == 1 ? concat("the objective ", name) : concat(outputs, " outputs")));
}

// Each row's, where its weight is above zero.
struct Errors {
  Values weights;
  Values margins;
  Values errors;               // the label less the prediction
  std::vector<uint32_t> rows;  // that have one
  bool any_negative_label = false;
};

TrainingInputs fold_of(TrainingInputs inputs, uint32_t folds, uint32_t fold) {
  inputs.holdout_fraction = 1.0 / folds;
  inputs.holdout_part = fold;
  return inputs;
}

Errors held_out_errors(const Model& model, const Settings& settings, const TrainingInputs& inputs,
                       uint64_t rows, const Interrupt& interrupt) {
  constexpr size_t kEnoughRows = 10'000;
  const uint32_t folds = parse_params(settings).has_time ? 1 : kErrorFolds;
  const Link link = link_of(model.objective);
  Errors found{Values(rows), Values(rows), Values(rows)};
  for (uint32_t fold = 0; fold < folds && found.rows.size() < kEnoughRows; ++fold) {
    Booster booster(settings, fold_of(inputs, kErrorFolds, fold), nullptr, interrupt);
    while (booster.rounds() < model.rounds()) booster.step();
    const Values labels = booster.labels(0);
    const Values weights = booster.weights(0);
    const Values margins = booster.margins(0);
    const double intercept = booster.model()->intercept[0];
    const double shift = booster.finish()->intercept[0] - intercept;
    for (uint32_t row = 0; row < rows; ++row) {
      found.any_negative_label = found.any_negative_label || labels[row] < 0;
      if (weights[row] == 0 || found.weights[row] > 0) continue;
      found.rows.push_back(row);
      found.weights[row] = weights[row];
      found.margins[row] = margins[row] + shift;
      found.errors[row] = labels[row] - link_value(link, found.margins[row]);
    }
  }
  if (found.rows.size() >= kLeastRows) return found;
  throw InvalidArgument(concat("intervals need at least ", kLeastRows,
                               " rows to hold out, but there are ", found.rows.size()));
}

// Errors often grow with the prediction, which trees on few rows would be slow to learn.
void fit_spread_by_margin(Errors& found, Calibration& calibration) {
  std::ranges::sort(found.rows, {},
                    [&](uint32_t row) { return std::pair(found.margins[row], row); });
  const auto mean_error = [&](std::span<const uint32_t> rows) {
    double total = 0;
    double weight = 0;
    for (const uint32_t row : rows) {
      total += found.weights[row] * std::abs(found.errors[row]);
      weight += found.weights[row];
    }
    return total / weight;
  };
  const double least = std::max(mean_error(found.rows) / 1000, 1e-300);
  const size_t count = found.rows.size();
  const auto points =
      std::clamp<size_t>(static_cast<size_t>(std::sqrt(static_cast<double>(count)) / 6), 1, 24);
  for (size_t point = 0; point < points; ++point) {
    const size_t begin = count * point / points;
    const auto own = std::span(found.rows).subspan(begin, count * (point + 1) / points - begin);
    calibration.margins.push_back(found.margins[own[own.size() / 2]]);
    calibration.log_spreads.push_back(maths::log(std::max(mean_error(own), least)));
  }
}

// Learns the log of the errors' mean size, by the gamma deviance.
class SpreadFit {
 public:
  SpreadFit(const Errors& found, const Settings& settings, const TrainingInputs& inputs,
            const Interrupt& interrupt)
      : found_(found),
        booster_(settings, inputs, nullptr, interrupt),
        start_(booster_.margins(-1)) {}

  [[nodiscard]] Values margins() {
    Values margins = booster_.margins(-1);
    for (size_t row = 0; row < margins.size(); ++row) margins[row] -= start_[row];
    return margins;
  }

  void step(Values margins) {
    Values hessians(margins.size());
    for (size_t row = 0; row < margins.size(); ++row) {
      const bool counts = found_.weights[row] > 0;
      const double ratio = counts ? size_over(row, margins[row]) : 1;
      margins[row] = 1 - ratio;
      hessians[row] = counts ? (1 + ratio) / 2 : 0;
    }
    booster_.step(margins, hessians, false);
  }

  // Leaves the held-out rows' margins at the best round in `best_margins`, and returns that round.
  uint32_t train_to_best(Values& best_margins) {
    constexpr uint32_t kMostRounds = 200;
    constexpr uint32_t kPatience = 12;
    std::vector<uint32_t> held = found_.rows;
    std::erase_if(held,
                  [weights = booster_.weights(0)](uint32_t row) { return weights[row] == 0; });
    uint32_t best = 0;
    double lowest = maths::kInfinity;
    for (uint32_t round = 0; round <= std::min(kMostRounds, best + kPatience); ++round) {
      Values now = margins();
      double loss = 0;
      for (const uint32_t row : held)
        loss += found_.weights[row] * (size_over(row, now[row]) + now[row]);
      if (loss < lowest) {
        lowest = loss;
        best = round;
        for (const uint32_t row : held) best_margins[row] = now[row];
      }
      step(std::move(now));
    }
    return best;
  }

  ModelPtr finish() { return booster_.finish(); }

 private:
  [[nodiscard]] double size_over(size_t row, double margin) const {
    return std::abs(found_.errors[row]) * maths::exp(-margin);
  }

  const Errors& found_;
  Booster booster_;
  Values start_;  // the rows' base margins, which are not this model's
};

double mean_weight(const Errors& found) {
  double weight = 0;
  for (const uint32_t row : found.rows) weight += found.weights[row];
  return weight / static_cast<double>(found.rows.size());
}

Settings spread_settings(const Settings& settings, double weight) {
  const Params params = parse_params(settings);
  return merge_settings(resource_settings(params.given),
                        {{"objective", "custom"},
                         {"learning_rate", "0.1"},
                         {"max_depth", "4"},
                         {"colsample_bynode", "0.6"},
                         {"min_child_weight", format_number(20 * weight)},
                         {"reg_lambda", format_number(20 * weight)},
                         {"seed", concat(params.seed ^ 1)},
                         {"target_statistics", concat(params.target_statistics)},
                         {"max_bin", concat(params.max_bin)},
                         {"max_categories", concat(params.max_categories)},
                         {"missing", format_number(params.missing)},
                         {"absent_is_missing", params.absent_is_missing ? "true" : "false"},
                         {"spill_dir", params.spill_dir}});
}

// At evenly spaced shares of the rows' weight.
Values ranked_scores(Errors& found) {
  std::ranges::sort(found.rows, {},
                    [&](uint32_t row) { return std::pair(found.errors[row], row); });
  double total = 0;
  for (const uint32_t row : found.rows) total += found.weights[row];
  const auto count = static_cast<double>(std::min(kMostScores, found.rows.size()));
  Values scores;
  double passed = 0;
  for (const uint32_t row : found.rows) {
    passed += found.weights[row];
    while (static_cast<double>(scores.size()) + 0.5 < passed / total * count)
      scores.push_back(found.errors[row]);
  }
  return scores;
}

}  // namespace

Calibrator::Calibrator(FitRequest& request) : interrupt_(request.interrupt) {
  const Params params = request.params();
  if (request.custom_objective || request.inputs.peers ||
      (request.start && request.start->tree_count() > 0)) {
    throw InvalidArgument(
        concat("intervals cannot be calibrated ",
               request.custom_objective ? "for a custom objective"
               : request.inputs.peers
                   ? "on a cluster"
                   : "when training goes on from a model, whose trees may have seen any row"));
  }
  if (!params.objective.empty()) check_objective(params.objective, 1);
  const RawData* raw = std::get_if<RawData>(&request.inputs.training);
  rows_ = raw != nullptr ? raw->table->rows
                         : std::get<DatasetPtr>(request.inputs.training)->layout.rows;
  limit_ = params.memory_limit;
  if (limit_ == 0) return;
  const uint64_t left = limit_ - std::min(limit_ - 1, extra_bytes(rows_));
  request.settings = merge_settings(request.settings, {{"memory_limit", concat(left)}});
}

void Calibrator::follow(const Booster& booster) {
  check_objective(booster.objective(), booster.outputs());
  settings_ = booster.given();
  if (limit_ != 0)
    settings_ = merge_settings(settings_, {{"memory_limit", concat(limit_ - rows_ * kRowBytes)}});
  const TrainingInputs own = booster.inputs();
  inputs_ = {.training = own.training, .was_raw = own.was_raw, .replaced = own.replaced};
}

ModelPtr Calibrator::calibrated(const Model& model) const {
  constexpr uint32_t kFolds = 3;
  const Reservation counted(std::make_shared<Budget>(), Space::host, rows_ * kRowBytes);
  Errors found = held_out_errors(model, settings_, inputs_, rows_, interrupt_);
  Calibration calibration;
  fit_spread_by_margin(found, calibration);
  for (const uint32_t row : found.rows) {
    found.errors[row] *=
        maths::exp(-calibration.log_spread_at(std::exchange(found.margins[row], 0)));
  }

  const Settings settings = spread_settings(settings_, mean_weight(found));
  uint32_t rounds = 0;
  for (uint32_t fold = 0; fold < kFolds; ++fold) {
    rounds += SpreadFit(found, settings, fold_of(inputs_, kFolds, fold), interrupt_)
                  .train_to_best(found.margins);
  }
  SpreadFit whole(found, settings, inputs_, interrupt_);
  for (uint32_t round = 0; round < rounds / kFolds; ++round) whole.step(whole.margins());
  const ModelParts trained = whole.finish()->parts();
  ModelParts spread = spread_model_of(model.schema);
  std::tie(spread.statistics, spread.trees, spread.tree_weights) =
      std::tie(trained.statistics, trained.trees, trained.tree_weights);
  calibration.spread = std::make_shared<const Model>(spread);

  for (const uint32_t row : found.rows) found.errors[row] *= maths::exp(-found.margins[row]);
  calibration.scores = ranked_scores(found);
  calibration.lowest = found.any_negative_label ? -maths::kInfinity : 0;
  calibration.highest = link_of(model.objective) == Link::sigmoid ? 1 : maths::kInfinity;
  ModelParts parts = model.parts();
  parts.calibration = std::make_shared<const Calibration>(std::move(calibration));
  return std::make_shared<const Model>(parts);
}

OutOfMemory Calibrator::added_to(const OutOfMemory& shortage) const {
  if (shortage.on_device || limit_ == 0) return shortage;
  return {false, shortage.needed + extra_bytes(rows_), limit_,
          concat("Calibrating intervals takes ", format_bytes(extra_bytes(rows_)),
                 " of that. Raise memory_limit.")};
}

void Calibrator::add_to(Plan& whole, const FitRequest& request) const {
  const Bytes more{extra_bytes(rows_)};
  whole.peak = whole.peak + more;
  whole.least = whole.least + more;
  whole.items.push_back({"calibrating intervals", more});
  if (whole.peak.device == 0) return;
  // On a GPU each fit takes the place of the last. Automatic settings have planned for hold-outs.
  TrainingInputs inputs = request.inputs;
  inputs.evals.clear();
  inputs.holdout_rows.clear();
  std::vector<Settings> fits{spread_settings(request.settings, 1)};
  if (request.rounds) fits.push_back(request.settings);
  for (const Settings& settings : fits) {
    const Plan fold = plan(settings, fold_of(inputs, kErrorFolds, 0), nullptr, interrupt_);
    whole.peak.device = std::max(whole.peak.device, fold.peak.device);
    whole.least.device = std::max(whole.least.device, fold.least.device);
    whole.fits = whole.fits && fold.fits;
  }
}

}  // namespace leanboost
