#include "fit/cross_validation.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "fit/automatic.hpp"
#include "runtime/runtime.hpp"

namespace leanboost {
namespace {

std::vector<Fold> deal_folds(const FitRequest& request, const CvOptions& options) {
  const Dataset& data = *std::get<DatasetPtr>(request.inputs.training);
  const Params params = request.params();
  const bool classifies = !data.targets.classes.labels.empty() ||
                          (!params.objective.empty() &&
                           label_rules({{"objective", params.objective}}, nullptr).classes);
  Job job{.threads = threads_of(params), .interrupt = request.interrupt};
  return make_folds(job, data,
                    {.count = options.count,
                     .stratified = options.stratified.value_or(
                         classifies && data.targets.shape.label_columns == 1),
                     .shuffle = options.shuffle,
                     .seed = options.seed.value_or(params.seed),
                     .groups = options.groups});
}

std::vector<uint32_t> training_rows(const Fold& fold, uint64_t rows) {
  if (!fold.train.empty()) return fold.train;
  std::vector<bool> tested(rows);
  for (const uint32_t row : fold.test) tested[row] = true;
  std::vector<uint32_t> others;
  for (uint32_t row = 0; row < rows; ++row) {
    if (!tested[row]) others.push_back(row);
  }
  return others;
}

void check_folds(const std::vector<Fold>& folds, uint64_t rows) {
  const auto is_bad = [rows](const Fold& fold) {
    const auto beyond = [rows](uint32_t row) { return row >= rows; };
    return fold.test.empty() || std::ranges::any_of(fold.test, beyond) ||
           std::ranges::any_of(fold.train, beyond);
  };
  if (!folds.empty() && std::ranges::none_of(folds, is_bad)) return;
  throw InvalidArgument("cross-validation needs folds, each with rows of the data to test on");
}

struct FoldRun {
  Settings settings;
  uint32_t rounds = 0;
  ModelPtr model;
  std::vector<Score> latest;
};

class CrossValidation {
 public:
  CrossValidation(const FitRequest& request, const CustomFunctions& custom, const CvHooks& hooks,
                  CvResult& result)
      : request_(request),
        custom_(custom),
        hooks_(hooks),
        result_(result),
        progress_(request.progress),
        stopping_(request.stopping) {
    for (const Fold& fold : result.folds) runs_.push_back(settle(fold));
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
      least_block = std::max(least_block, rule.rounds);
    const bool may_stop = stopping_.is_on() || hooks_.after_round;
    do {
      const uint32_t done = result_.rounds_run;
      const uint32_t block = std::max(least_block, done / 2);
      run_block(done, may_stop && block < rounds - done ? done + block : rounds);
    } while (!over_ && result_.rounds_run < rounds);
    finish();
  }

 private:
  FoldRun settle(const Fold& fold) {
    if (request_.rounds) return {request_.settings, *request_.rounds};
    FitRequest own = request_;
    own.inputs.evals.clear();
    own.inputs.training_rows =
        training_rows(fold, std::get<DatasetPtr>(own.inputs.training)->layout.rows);
    const uint32_t rounds = choose_settings(own, progress_);
    return {own.settings, rounds};
  }

  [[nodiscard]] std::shared_ptr<Booster> resume(size_t fold) const {
    TrainingInputs inputs = request_.inputs;
    inputs.holdout_rows = result_.folds[fold].test;
    inputs.holdout_name = "test";
    inputs.training_rows = result_.folds[fold].train;
    const FoldRun& run = runs_[fold];
    return std::make_shared<Booster>(run.settings, inputs, run.model, request_.interrupt);
  }

  void run_block(uint32_t begin, uint32_t end) {
    std::vector<std::vector<std::vector<Score>>> scores;  // by round, then fold
    for (size_t fold = 0; fold < runs_.size(); ++fold) {
      FoldRun& run = runs_[fold];
      // A hook may keep the Booster, but not its training cache.
      const std::shared_ptr<Booster> booster =
          !run.model || begin < run.rounds ? resume(fold) : nullptr;
      const auto reset = [](Booster* used) { used->reset(); };
      const std::unique_ptr<Booster, decltype(reset)> guard(booster.get(), reset);
      for (uint32_t round = begin; round < end && !over_; ++round) {
        if (round < run.rounds) {
          if (hooks_.before_step) hooks_.before_step(booster);
          add_round(*booster, custom_);
          progress_.count_round();
          run.latest = score_sets(*booster, custom_);
        }
        if (fold == 0) scores.emplace_back();
        scores[round - begin].push_back(run.latest);
        if (fold + 1 == runs_.size()) summarise(scores[round - begin]);
      }
      if (booster) run.model = booster->model();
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
    if (!means.empty() && means.back().maximize) lowest_.observe(round, means);
    result_.stopped = stopping_.observe(round, means);
    const bool asked = hooks_.after_round && hooks_.after_round(round, means, deviations);
    over_ = result_.stopped || asked;
  }

  void finish() {
    progress_.close();
    const std::optional<BestRound> best = stopping_.is_on() ? stopping_.best() : lowest_.best();
    result_.best_rounds = best ? best->round + 1 : result_.rounds_run;
    result_.could_stop = stopping_.is_on();
    const uint32_t kept = stopping_.is_on() ? result_.best_rounds : result_.rounds_run;
    truncate_history(result_.mean, kept);
    truncate_history(result_.sd, kept);
    for (size_t fold = 0; fold < runs_.size(); ++fold) {
      ModelPtr& model = runs_[fold].model;
      if (kept < model->rounds()) {
        model = std::make_shared<const Model>(first_rounds(model->parts(), kept));
      }
      if (parse_params(model->settings).match_total) model = resume(fold)->finish();
      result_.models.push_back(model);
    }
    result_.settings = runs_.front().settings;
  }

  const FitRequest& request_;
  const CustomFunctions& custom_;
  const CvHooks& hooks_;
  CvResult& result_;
  ProgressLine progress_;
  EarlyStopping stopping_;
  EarlyStopping lowest_{{StoppingRule{}}};  // only finds the best round
  std::vector<FoldRun> runs_;
  bool over_ = false;
};

}  // namespace

CvResult cross_validate(FitRequest request, CvOptions options, const CustomFunctions& custom,
                        const CvHooks& hooks) {
  request.inputs.evals = {{"train"}};
  const bool shuffles = options.folds.empty() && options.shuffle && !options.seed;
  request.settings = with_seed(request.settings, nullptr, shuffles, request.draw_seed);
  complete(request);
  CvResult result;
  result.folds = options.folds.empty() ? deal_folds(request, options) : std::move(options.folds);
  check_folds(result.folds, std::get<DatasetPtr>(request.inputs.training)->layout.rows);
  CrossValidation(request, custom, hooks, result).run();
  return result;
}

}  // namespace leanboost
