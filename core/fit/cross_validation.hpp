#pragma once
#include <functional>
#include <optional>
#include <vector>

#include "train/booster.hpp"

namespace leanboost {

// Row numbers from 0.
struct Fold {
  std::vector<uint32_t> test;
  std::vector<uint32_t> train;  // empty: all the others
};

struct FoldOptions {
  uint32_t count = 3;
  bool stratified = false;  // by label
  bool shuffle = true;
  uint64_t seed = 0;
  std::optional<Column> groups;  // equal values share a fold, as a ranking group's rows always do
};

std::vector<Fold> make_folds(const Dataset& dataset, const FoldOptions& options);

struct CvHooks {
  // Adds one round. Unset: Booster::step().
  std::function<void(Booster&)> step;
  // Scores the sets "train" and "test". Unset: Booster::evaluate().
  std::function<std::vector<Score>(Booster&)> evaluate;
  // Told each round's mean and standard deviation over the folds, in order. True stops the run.
  std::function<bool(uint32_t round, const std::vector<Score>& mean, const std::vector<double>& sd)>
      after_round;
};

struct CvResult {
  std::vector<Series> mean;  // up to the best round, if early stopping is on
  std::vector<Series> sd;
  std::optional<uint32_t> best_round;
  std::vector<ModelPtr> models;  // one per fold
};

// The folds take turns over the one Dataset, so the run needs the memory of one fit.
CvResult cross_validate(const Settings& settings, const DatasetPtr& dataset,
                        const std::vector<Fold>& folds, uint32_t rounds, const CvHooks& hooks = {},
                        const Interrupt& interrupt = {});

}  // namespace leanboost
