// The one loop of training: it steps, scores, stops and finishes. A fit, a trial, a fold, an
// interval's calibration, stepwise training and a forecast are each made of Runs.
#pragma once
#include <memory>

#include "fit/custom.hpp"
#include "fit/stopping.hpp"

namespace leanboost {

struct RunOptions {
  std::vector<StoppingRule> stopping;
  // The evaluation sets to score after each round: of those that there are, these.
  size_t first_scored = 0;
  size_t end_scored = SIZE_MAX;
  // The scores go into the model's history, and finish() drops the rounds after the best.
  bool records = false;
};

class Run {
 public:
  // `start` is null, or a model to go on from.
  Run(const Params& params, const TrainingInputs& inputs, ModelPtr start, Interrupt interrupt,
      RunOptions options = {});
  // Goes on with a Booster that has its data.
  Run(std::shared_ptr<Booster> booster, RunOptions options);

  [[nodiscard]] const std::shared_ptr<Booster>& booster() const { return booster_; }
  [[nodiscard]] bool has_stopped() const { return stopped_; }
  [[nodiscard]] std::optional<BestRound> best() const { return stopping_.best(); }

  // Scores the model as it is, for the stopping rules to see.
  std::vector<Score> score(const CustomFunctions& custom = {});
  // Adds a round, and scores it. Under a stopping rule, the rounds before it are the ones to beat.
  std::vector<Score> step(const CustomFunctions& custom = {});

  // Steps until the model has `rounds`, a rule stops the run, or `after_round` returns false.
  using AfterRound = std::function<bool(const std::vector<Score>&)>;
  Run& train(uint32_t rounds, const CustomFunctions& custom = {},
             const AfterRound& after_round = {});

  // Frees the training cache, and gives the model with its ending.
  ModelPtr finish() { return booster_->finish(); }

 private:
  std::shared_ptr<Booster> booster_;
  RunOptions options_;
  Stopping stopping_;
  bool stopped_ = false;
};

}  // namespace leanboost
