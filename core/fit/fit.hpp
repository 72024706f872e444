// One fit from start to end. R and Python drive its rounds, so that callbacks stay in their
// language:
//
//   Fit fit(request);  // the objective, the seed, any trials, the bins and the training cache
//   for (uint32_t round = 0; round < fit.rounds() && !fit.has_stopped(); ++round) {
//     std::vector<Score> scores = fit.step(custom);
//   }
//   ModelPtr model = fit.finish();
#pragma once
#include <memory>

#include "fit/calibration.hpp"
#include "fit/run.hpp"

namespace leanboost {

class Fit {
 public:
  // Keeps nothing of the request but what the training cache needs.
  explicit Fit(FitRequest request);

  // The rounds to add, as given or chosen, unless early stopping ends the fit sooner.
  [[nodiscard]] uint32_t rounds() const { return rounds_; }
  // What the caller should be told, or empty.
  [[nodiscard]] const std::string& warning() const { return warning_; }
  [[nodiscard]] const std::shared_ptr<Booster>& booster() const { return run_->booster(); }

  // Adds a round, and gives the scores of each set.
  std::vector<Score> step(const CustomFunctions& custom = {});
  [[nodiscard]] bool has_stopped() const { return run_->has_stopped(); }

  // Frees the training cache, and gives the model up to its best round. The rounds of the model
  // that the fit went on from are always kept.
  ModelPtr finish();
  // Frees the training cache, however the fit has ended.
  void close();

 private:
  ProgressLine progress_;
  std::unique_ptr<Run> run_;
  std::optional<Calibrator> calibrator_;
  uint32_t rounds_ = 0;
  std::string warning_;
};

// The most memory that the fit can need, its trials included. It draws no seed.
Plan plan_fit(FitRequest request);

}  // namespace leanboost
