#include "fit/cross_validation.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace leanboost {
namespace {

// Adds one round's scores, by fold, to the result. Returns whether to stop.
bool summarise(const std::vector<std::vector<Score>>& folds, uint32_t round, const Params& params,
               const CvHooks& hooks, CvResult& result) {
  std::vector<Score> means = folds.front();
  check_can_stop(params, !means.empty());
  std::vector<double> deviations;
  const Series* last = nullptr;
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
    record_score(result.sd, {mean.set, mean.metric, deviations.back()}, round);
    last = &record_score(result.mean, mean, round);
  }
  bool stop = hooks.after_round && hooks.after_round(round, means, deviations);
  if (params.early_stopping_rounds > 0) {
    const uint32_t best = best_round_of(*last, params.maximize.value_or(means.back().maximize));
    result.best_round = best;
    stop = stop || round - best >= params.early_stopping_rounds;
  }
  return stop;
}

}  // namespace

// Where the run may stop early, the folds take turns in blocks of rounds. Going on from a model
// gives the same bits as not stopping, so the blocks change nothing but the time.
CvResult cross_validate(const Settings& settings, const DatasetPtr& dataset,
                        const std::vector<Fold>& folds, uint32_t rounds, const CvHooks& hooks,
                        const Interrupt& interrupt) {
  const auto no_test = [](const Fold& fold) { return fold.test.empty(); };
  if (folds.empty() || std::any_of(folds.begin(), folds.end(), no_test)) {
    throw InvalidArgument("cross-validation needs folds, each with rows to test on");
  }
  const Params params = parse_params(settings);
  const Settings fold_settings = merge_settings(settings, {{"early_stopping_rounds", "0"}});
  const bool may_stop = params.early_stopping_rounds > 0 || hooks.after_round;
  CvResult result;
  result.models.resize(folds.size());
  uint32_t done = 0;
  for (bool stop = false; !stop; stop = stop || done == rounds) {
    const uint32_t begin = done;
    const uint32_t block = std::max({16U, params.early_stopping_rounds, done / 2});
    const uint32_t end = may_stop && block < rounds - begin ? begin + block : rounds;
    std::vector<std::vector<std::vector<Score>>> scores;  // by round, then fold
    for (size_t fold = 0; fold < folds.size(); ++fold) {
      Booster booster(fold_settings,
                      {.training = dataset,
                       .evals = {{"train"}},
                       .holdout_rows = folds[fold].test,
                       .holdout_name = "test",
                       .training_rows = folds[fold].train},
                      result.models[fold], interrupt);
      for (uint32_t round = begin; round < end && !stop; ++round) {
        hooks.step ? hooks.step(booster) : booster.step();
        if (fold == 0) scores.emplace_back();
        auto& so_far = scores[round - begin];
        so_far.push_back(hooks.evaluate ? hooks.evaluate(booster) : booster.evaluate());
        if (fold + 1 == folds.size()) stop = summarise(so_far, done++, params, hooks, result);
      }
      result.models[fold] = booster.finish();
    }
  }
  const uint32_t kept = result.best_round ? *result.best_round + 1 : done;
  truncate_history(result.mean, kept);
  truncate_history(result.sd, kept);
  for (ModelPtr& model : result.models) {
    model = std::make_shared<const Model>(first_rounds(model->parts(), kept));
  }
  return result;
}

}  // namespace leanboost
