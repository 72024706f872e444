#include "fit/cross_validation.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "fit/automatic.hpp"
#include "fit/calibration.hpp"
#include "fit/run.hpp"
#include "params/roles.hpp"
#include "prepare/holdout.hpp"
#include "prepare/plan_run.hpp"
#include "prepare/survey_run.hpp"
#include "table/pieces.hpp"
#include "target_statistics/shape.hpp"

namespace leanboost {
namespace {

struct FoldRun {
  Params params;
  RowSplit split;
  uint32_t rounds = 0;
  std::optional<Run> run;  // from its first turn
  std::optional<Calibrator> calibrator;
  std::vector<Score> latest;
};

class CrossValidation {
 public:
  CrossValidation(FitRequest& request, const CustomFunctions& custom, const CvHooks& hooks,
                  CvResult& result)
      : request_(request),
        custom_(custom),
        hooks_(hooks),
        result_(result),
        progress_(request.progress),
        stopping_(request.stopping) {
    for (const auto& fold : result.folds) {
      request.inputs.split = {.fold = fold, .name = "test", .is_sealed = true};
      FitRequest own = request;
      const uint32_t rounds = request.rounds ? *request.rounds : choose_settings(own, progress_);
      runs_.push_back({own.params, own.inputs.split, rounds});
      request.inputs = own.inputs;  // any bins that it made serve the other folds
    }
  }

  // A hook may keep a Booster, but not its training cache.
  ~CrossValidation() {
    for (const FoldRun& fold : runs_) {
      if (fold.run) fold.run->booster()->reset();
    }
  }

  // Where the run may stop early, the folds take turns in blocks of rounds. Going on from a model
  // gives the same bits as not stopping, so the blocks change nothing but the time.
  void run() {
    uint32_t rounds = 0;
    uint64_t steps = 0;
    for (const FoldRun& fold : runs_) {
      rounds = std::max(rounds, fold.rounds);
      steps += fold.rounds;
    }
    if (hooks_.before_rounds && hooks_.before_rounds(rounds)) rounds = 0;
    progress_.begin_rounds(steps, true);
    uint32_t least_block = 16;
    for (const StoppingRule& rule : request_.stopping)
      least_block = std::max(least_block, static_cast<uint32_t>(rule.patience));
    const bool may_stop = stopping_.is_on() || hooks_.after_round;
    do {
      const uint32_t done = result_.rounds_run;
      const uint32_t block = std::max(least_block, done / 2);
      run_block(done, may_stop && block < rounds - done ? done + block : rounds);
    } while (!over_ && result_.rounds_run < rounds);
    finish();
  }

 private:
  Run& resume(FoldRun& fold) {
    const TrainingInputs inputs = with_split(request_.inputs, fold.split);
    if (fold.run) {
      fold.run->booster()->attach(inputs, request_.interrupt);
      return *fold.run;
    }
    Run& run = fold.run.emplace(fold.params, inputs, nullptr, request_.interrupt);
    request_.inputs = run.booster()->inputs();
    if (fold.params.intervals) fold.calibrator.emplace(*run.booster(), request_.interrupt);
    return run;
  }

  void run_block(uint32_t begin, uint32_t end) {
    std::vector<std::vector<std::vector<Score>>> scores;  // by round, then fold
    for (FoldRun& fold : runs_) {
      Run* run = !fold.run || begin < fold.rounds ? &resume(fold) : nullptr;
      for (uint32_t round = begin; round < end && !over_; ++round) {
        if (run != nullptr && round < fold.rounds) {
          if (hooks_.before_step) hooks_.before_step(run->booster());
          if (fold.calibrator) fold.calibrator->follow(*run->booster());
          fold.latest = run->step(custom_);
          progress_.count_round();
        }
        if (&fold == &runs_.front()) scores.emplace_back();
        scores[round - begin].push_back(fold.latest);
        if (&fold == &runs_.back()) summarise(scores[round - begin]);
      }
      if (run != nullptr) run->booster()->reset();
    }
  }

  // Adds one round's scores, by fold, to the result.
  void summarise(const std::vector<std::vector<Score>>& folds) {
    const uint32_t round = result_.rounds_run++;
    std::vector<Score> means = folds.front();
    std::vector<double> deviations;
    const auto count = static_cast<double>(folds.size());
    for (size_t index = 0; index < means.size(); ++index) {
      double sum = 0;
      double squares = 0;
      for (const std::vector<Score>& fold : folds) {
        if (fold.size() != means.size()) throw InvalidArgument("the folds gave different metrics");
        sum += fold[index].value;
      }
      Score& mean = means[index];
      mean.value = sum / count;
      for (const std::vector<Score>& fold : folds) {
        squares += (fold[index].value - mean.value) * (fold[index].value - mean.value);
      }
      deviations.push_back(std::sqrt(squares / count));
      record_score(result_.sd, {mean.set, mean.metric, deviations.back()}, round);
      record_score(result_.mean, mean, round);
    }
    if (!means.empty() && means.back().maximize) lowest_.observe(round + 1, means);
    result_.stopped = stopping_.observe(round + 1, means);
    const bool asked = hooks_.after_round && hooks_.after_round(round, means, deviations);
    over_ = result_.stopped || asked;
  }

  void finish() {
    progress_.close();
    const std::optional<BestRound> best = stopping_.is_on() ? stopping_.best() : lowest_.best();
    result_.best_rounds = best ? best->rounds : result_.rounds_run;
    result_.could_stop = stopping_.is_on();
    const uint32_t kept = stopping_.is_on() ? result_.best_rounds : result_.rounds_run;
    truncate_history(result_.mean, kept);
    truncate_history(result_.sd, kept);
    for (FoldRun& fold : runs_) {
      Booster& booster = *fold.run->booster();
      ModelPtr model = booster.model();
      if (kept < model->rounds()) {
        booster.set_model(model =
                              std::make_shared<const Model>(first_rounds(model->parts(), kept)));
      }
      if (has_ending(model->params())) model = resume(fold).finish();
      result_.models.push_back(fold.calibrator ? fold.calibrator->calibrated(*model) : model);
    }
    result_.params = runs_.front().params;
  }

  FitRequest& request_;
  const CustomFunctions& custom_;
  const CvHooks& hooks_;
  CvResult& result_;
  ProgressLine progress_;
  Stopping stopping_;
  Stopping lowest_{{StoppingRule{}}};  // only finds the best round
  std::vector<FoldRun> runs_;
  bool over_ = false;
};

// Whether a fold's training rows are split again: to choose settings, calibrate or find statistics.
bool splits_within_folds(const FitRequest& request) {
  const Params params = request.in_force();
  const Features& features = outline_of(request.inputs.training).dataset->schema->features;
  return !request.rounds || params.intervals ||
         std::ranges::any_of(features,
                             [&](const Feature& each) { return wants_statistics(params, each); });
}

// Those splits must keep groups whole too.
void bin_with_groups(FitRequest& request, const Column& groups) {
  const DatasetPtr given = std::get<DatasetPtr>(request.inputs.training);
  RawData raw = raw_data_of(given);
  raw.targets.holdout_groups = groups;
  raw.targets.groups_are_keys = false;
  request.inputs.beside.push_back({kCallersDatasets, given->bytes()});
  Params params = resources_of(request.params).unset(&Params::device);
  params.spill_dir = request.params.spill_dir;
  const uint64_t held = total_of(request.inputs.beside).host;
  if (params.memory_limit != 0) params.memory_limit -= std::min(held, params.memory_limit - 1);
  request.inputs.training = make_dataset(raw, params, given, true, request.interrupt);
}

}  // namespace

bool has_copies(const FitRequest& request) {
  const Dataset& data = *outline_of(request.inputs.training).dataset;
  Job job = open_run(request.in_force().unset(&Params::device), request.inputs, request.interrupt);
  const Array<uint32_t> keys(job, data.layout.rows);
  const Units units = find_units(job, data, data.targets.view().weights, keys.data());
  return units.distinct_rows && *units.distinct_rows < data.layout.rows;
}

std::vector<Fold> folds_for(const FitRequest& request, CvOptions options) {
  const Params params = request.in_force();
  const Dataset& data = *outline_of(request.inputs.training).dataset;
  FoldOptions& dealing = options.dealing;
  dealing.seed = options.seed.value_or(params.seed);
  dealing.has_time = params.has_time;
  dealing.has_classes =
      data.targets.shape.label_columns == 1 &&
      (!data.targets.classes.labels.empty() ||
       label_rules(Params().set(&Params::objective, params.objective), nullptr).intent ==
           LabelIntent::classes_if_whole);
  Job job = open_run(Params(params).unset(&Params::device), request.inputs, request.interrupt);
  try {
    if (options.folds.empty()) return make_folds(job, data, dealing);
    if (dealing.count != 0 && dealing.count != options.folds.size()) {
      throw InvalidArgument(concat("nfold is ", dealing.count, ", but folds has ",
                                   options.folds.size(), "; give only one of them"));
    }
    for (Fold& fold : options.folds) {
      if (!params.has_time || fold.test.empty()) continue;
      fold.train_end = std::ranges::min(fold.test);
      if (fold.train_end == 0 && fold.train.empty()) {
        throw InvalidArgument(
            "under has_time, a fold that tests the first row has none to train on");
      }
    }
    check_folds(job, data.targets, options.folds, dealing);
  } catch (const OutOfMemory& error) {
    // The most that any way of dealing holds for a row, beside converted groups.
    const uint64_t dealing_bytes = std::max(error.needed, 18 * data.layout.rows + kPieceBytes);
    const uint64_t held = data.bytes().host;
    throw OutOfMemory(false, held + dealing_bytes, held + error.available,
                      "Dealing the folds needs that much. Raise memory_limit.");
  }
  return std::move(options.folds);
}

CvResult cross_validate(FitRequest request, CvOptions options, const CustomFunctions& custom,
                        const CvHooks& hooks) {
  request.inputs.evals = {{"train"}};
  const bool shuffles =
      options.folds.empty() && options.dealing.shuffle && !options.seed && !request.params.has_time;
  request.params = with_seed(request.params, nullptr, shuffles, request.draw_seed);
  CvResult result;
  const std::optional<Column> groups = options.dealing.groups;
  uint64_t bytes = 0;
  for (Fold& fold : folds_for(complete(request), std::move(options))) {
    bytes += (fold.test.size() + fold.train.size()) * sizeof(uint32_t);
    result.folds.push_back(std::make_shared<const Fold>(std::move(fold)));
  }
  const Reservation counted(std::make_shared<Budget>(), Space::host, bytes);
  request.inputs.beside.push_back({"the folds' rows", {bytes}});
  if (groups && splits_within_folds(request)) bin_with_groups(request, *groups);
  if (request.params.intervals) make_room_for_intervals(request);
  CrossValidation(request, custom, hooks, result).run();
  return result;
}

}  // namespace leanboost
