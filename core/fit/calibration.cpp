#include "fit/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "binning/subset.hpp"
#include "fit/run.hpp"
#include "objectives/declaration.hpp"
#include "params/roles.hpp"
#include "prepare/plan_run.hpp"
#include "prepare/prepared_data.hpp"

namespace leanboost {
namespace {

constexpr std::string_view kItem = "calibrating intervals";
constexpr uint64_t kRowBytes = 72;         // of the errors and the arrays of a round, at their most
constexpr uint64_t kCopyBytes = 24;        // of those, for a copy of the bins, where one is made
constexpr uint64_t kWidestCopiedRow = 52;  // likewise, where there are many rows and few errors
constexpr uint64_t kHoldoutBytes = 16;  // that a fold's fit takes for a row beyond the model's own
constexpr uint64_t kSpreadBytes = uint64_t{2} << 20;  // for the spread model's trees and cells

constexpr uint32_t kFolds = 5;
constexpr size_t kLeastErrors = 10;
constexpr size_t kEnoughErrors = 10'000;
constexpr size_t kMostScores = 4095;

// From this many rows, calibrating takes less time than the fit: one repeat, on a share of the
// rows, and a spread model that goes through a set share of the rows that the fit's rounds do.
constexpr uint64_t kManyRows = 50'000;
constexpr double kShareOfManyRows = 0.5;
constexpr uint64_t kRowsPerError = 8;
constexpr size_t kMostErrors = 20'000;
constexpr uint64_t kFitToSpread = 40;

// Fewer than this cannot spare half for a spread model.
constexpr size_t kErrorsToHalve = 400;

void check_objective(std::string_view name, uint32_t outputs) {
  const ObjectiveKind kind = find_objective(name).kind;
  if (outputs == 1 && (kind == ObjectiveKind::regression || kind == ObjectiveKind::probability))
    return;
  throw InvalidArgument(
      concat("intervals are for a regression of one number, but this model has ",
             outputs == 1 ? concat("the objective ", name) : concat(outputs, " outputs")));
}

// Adds the rows that a run holds out, or evenly spaced ones among them.
template <class Weight>
void add_rows(std::span<const Weight> weights, size_t most, Errors& errors) {
  std::vector<bool> known(weights.size());
  for (const HeldOutError& each : errors) known[each.row] = true;
  const uint64_t held = weights.size() - std::ranges::count(weights, 0);
  for (uint64_t row = 0, seen = 0; row < weights.size(); ++row) {
    if (weights[row] == 0 || known[row] || seen++ * most % held >= most) continue;
    errors.push_back({static_cast<uint32_t>(row), static_cast<float>(weights[row])});
  }
}

// Narrow rows train faster from a copy than among rows of weight zero, to the same bits.
bool is_worth_copying(const Params& params, const TrainingInputs& inputs) {
  const Dataset& all = *outline_of(inputs.training).dataset;
  return inputs.device == DeviceChoice{} && !params.linear_tree &&
         all.layout.bytes() + all.targets.shape.bytes() <= kWidestCopiedRow * all.layout.rows;
}

// Puts copies of the training rows and of the errors' rows in place of a split.
TrainingInputs copied_sides(const Params& params, TrainingInputs inputs, size_t most,
                            Errors& errors, const Interrupt& interrupt) {
  const DatasetPtr all = std::get<DatasetPtr>(inputs.training);
  std::vector<uint32_t> training;
  {
    const PreparedData data(params, inputs, nullptr, interrupt);
    add_rows<float>({data.roles->view.held_out_weights, all->layout.rows}, most, errors);
    for (uint32_t row = 0; row < all->layout.rows; ++row) {
      if (data.roles->training.weight(row) != 0) training.push_back(row);
    }
  }
  std::vector<uint32_t> scored;
  for (const HeldOutError& each : errors) scored.push_back(each.row);
  Job job = open_run(params, inputs, interrupt);
  const auto copy = [&](std::span<const uint32_t> rows) {
    DatasetPtr own = subset_of(job, *all, rows, UINT64_MAX, Placement::host);
    inputs.beside.back().bytes = inputs.beside.back().bytes - own->bytes();
    return own;
  };
  inputs.training = copy(training);
  inputs.evals = {{"held out", copy(scored)}};
  inputs.beside.push_back({"bins", all->bytes()});
  return with_split(std::move(inputs), {});
}

// Errors often grow with the prediction, which trees on few rows would be slow to learn.
void fit_spread_by_margin(Errors& errors, Calibration& calibration) {
  std::ranges::sort(errors, {}, [](const auto& each) { return std::pair(each.margin, each.row); });
  const auto mean_error = [](std::span<const HeldOutError> some) {
    double total = 0;
    double weight = 0;
    for (const HeldOutError& each : some) {
      total += each.weight * std::abs(each.error);
      weight += each.weight;
    }
    return total / weight;
  };
  const double least = std::max(mean_error(errors) / 1000, 1e-300);
  const size_t count = errors.size();
  const auto points =
      std::clamp<size_t>(static_cast<size_t>(std::sqrt(static_cast<double>(count)) / 6), 1, 24);
  for (size_t point = 0; point < points; ++point) {
    const size_t begin = count * point / points;
    const auto own = std::span(errors).subspan(begin, count * (point + 1) / points - begin);
    calibration.margins.push_back(own[own.size() / 2].margin);
    calibration.log_spreads.push_back(maths::log(std::max(mean_error(own), least)));
  }
  for (HeldOutError& each : errors) {
    each.error *= maths::exp(-calibration.log_spread_at(std::exchange(each.margin, 0)));
  }
}

// At evenly spaced shares of the rows' weight.
std::vector<double> ranked_scores(Errors& errors) {
  std::ranges::sort(errors, {}, [](const auto& each) { return std::pair(each.error, each.row); });
  double total = 0;
  for (const HeldOutError& each : errors) total += each.weight;
  const auto count = static_cast<double>(std::min(kMostScores, errors.size()));
  std::vector<double> scores;
  double passed = 0;
  for (const HeldOutError& each : errors) {
    passed += each.weight;
    while (static_cast<double>(scores.size()) + 0.5 < passed / total * count)
      scores.push_back(each.error);
  }
  return scores;
}

}  // namespace

void make_room_for_intervals(FitRequest& request) {
  if (request.custom_objective || (request.start && request.start->tree_count() > 0)) {
    throw InvalidArgument(
        concat("intervals cannot be calibrated ",
               request.custom_objective
                   ? "for a custom objective"
                   : "when training goes on from a model, whose trees may have seen any row"));
  }
  if (!request.params.objective.empty()) check_objective(request.params.objective, 1);
  const uint64_t rows = outline_of(request.inputs.training).rows;
  request.inputs.beside.push_back({kItem, {rows * (kRowBytes + kHoldoutBytes) + kSpreadBytes}});
}

void add_calibration(Plan& whole, const FitRequest& request) {
  if (whole.peak.device == 0) return;
  TrainingInputs inputs = with_split(request.inputs, request.inputs.split.inner(1.0 / kFolds, 0));
  inputs.evals.clear();
  // Automatic settings have planned for hold-outs.
  std::vector<Params> runs{spread_params(request.in_force(), 1)};
  if (request.rounds) runs.push_back(request.params);
  for (const Params& params : runs) {
    const Plan fold = plan(params, inputs, nullptr, request.interrupt);
    whole.peak.device = std::max(whole.peak.device, fold.peak.device);
    whole.least.device = std::max(whole.least.device, fold.least.device);
    whole.fits = whole.fits && fold.fits;
  }
}

Calibrator::Calibrator(const Booster& booster, Interrupt interrupt)
    : interrupt_(std::move(interrupt)),
      inputs_(booster.inputs()),
      schedule_{{0, booster.params()}} {
  const Params& params = schedule_[0].second;
  check_objective(params.objective, booster.outputs());
  inputs_.evals.clear();
  if (!inputs_.split.is_sealed) inputs_.split = {};
  // From here on the runs count their own hold-outs and trees.
  std::erase_if(inputs_.beside, [](const PlanItem& item) { return item.name == kItem; });
  inputs_.beside.push_back({kItem, {booster.rows(-1) * kRowBytes}});
  if (params.device_memory_limit == 0 || inputs_.device == DeviceChoice{}) return;
  Plan needs{.peak = {0, 1}};
  add_calibration(needs,
                  {.params = params, .inputs = inputs_, .rounds = 0, .interrupt = interrupt_});
  if (needs.least.device <= params.device_memory_limit) return;
  throw OutOfMemory(true, needs.least.device, params.device_memory_limit,
                    "Calibrating intervals needs that much. Raise device_memory_limit.");
}

void Calibrator::follow(const Booster& booster) {
  Params params = booster.params();
  if (!is_same(params, schedule_.back().second))
    schedule_.emplace_back(booster.rounds(), std::move(params));
}

void Calibrator::add_errors(RowSplit split, uint32_t rounds, Errors& errors) const {
  const Params& params = schedule_[0].second;
  const TargetView targets = outline_of(inputs_.training).dataset->targets.view();
  const bool many = targets.rows >= kManyRows;
  const size_t most =
      many ? std::min<uint64_t>(kMostErrors, targets.rows / kRowsPerError) : targets.rows;
  const size_t first = errors.size();
  const bool copies = many && is_worth_copying(schedule_.back().second, inputs_);
  split.keeps_rows_whole = true;  // each has one error
  TrainingInputs inputs = with_split(inputs_, std::move(split));
  if (copies) inputs = copied_sides(params, std::move(inputs), most, errors, interrupt_);
  Run run(params, inputs, nullptr, interrupt_, {.end_scored = 0});
  if (!copies) add_rows<double>(run.booster()->weights(0), most, errors);
  for (const auto& [round, changed] : schedule_) {
    if (round < rounds) run.train(round).booster()->set_params(changed);
  }
  const std::vector<double> margins = run.train(rounds).booster()->margins(0);
  const double intercept = run.booster()->model()->intercept[0];
  const ModelPtr model = run.finish();
  const Link link = link_of(model->objective);
  for (size_t at = first; at < errors.size(); ++at) {
    HeldOutError& each = errors[at];
    each.margin = margins[copies ? at : each.row] + (model->intercept[0] - intercept);
    each.error = targets.label(each.row) - link_value(link, each.margin);
  }
}

ModelPtr Calibrator::calibrated(const Model& model) const {
  const Params& params = schedule_.back().second;
  const TargetView targets = outline_of(inputs_.training).dataset->targets.view();
  const bool many = targets.rows >= kManyRows;
  const Reservation counted(std::make_shared<Budget>(), Space::host,
                            targets.rows * (kRowBytes - (many              ? kWidestCopiedRow
                                                         : params.has_time ? kCopyBytes
                                                                           : 0)));
  const double share = many && !params.has_time ? kShareOfManyRows : 1.0 / kFolds;
  Errors errors;
  for (uint32_t fold = 0;
       fold < (many || params.has_time ? 1 : kFolds) && errors.size() < kEnoughErrors; ++fold) {
    add_errors(inputs_.split.inner(share, fold), model.rounds(), errors);
  }
  if (errors.size() < kLeastErrors) {
    throw InvalidArgument(concat("intervals need at least ", kLeastErrors,
                                 " rows to hold out, but there are ", errors.size()));
  }
  Calibration calibration;
  fit_spread_by_margin(errors, calibration);

  ModelPtr trained;
  if (!many && !params.has_time) {
    trained = fit_spread_in_folds(errors, params, inputs_, interrupt_);
  } else if (errors.size() >= kErrorsToHalve) {
    const uint64_t rounds =
        many ? model.rounds() * targets.rows / (kFitToSpread * errors.size()) : UINT32_MAX;
    trained =
        fit_spread_on_half(errors, params, inputs_, std::clamp<uint64_t>(rounds, 2, UINT32_MAX),
                           targets.rows * kCopyBytes, interrupt_);
  }
  ModelParts spread = spread_model_of(model.schema);
  if (trained) {
    const ModelParts own = trained->parts();
    std::tie(spread.statistics, spread.trees, spread.tree_weights) =
        std::tie(own.statistics, own.trees, own.tree_weights);
  }
  calibration.spread = std::make_shared<const Model>(spread);
  calibration.scores = ranked_scores(errors);
  calibration.lowest = 0;
  for (uint64_t row = 0; row < targets.rows; ++row) {
    if (targets.label(row) < 0 && targets.weight(row) > 0) calibration.lowest = -maths::kInfinity;
  }
  calibration.highest = link_of(model.objective) == Link::sigmoid ? 1 : maths::kInfinity;
  ModelParts parts = model.parts();
  parts.calibration = std::make_shared<const Calibration>(std::move(calibration));
  return std::make_shared<const Model>(parts);
}

}  // namespace leanboost
