// The folds take turns over one Dataset, so the run needs the memory of one fit.
#pragma once
#include <functional>
#include <optional>
#include <vector>

#include "fit/custom.hpp"
#include "fit/request.hpp"
#include "prepare/folds.hpp"

namespace leanboost {

struct CvOptions {
  std::vector<Fold> folds;       // empty: they are dealt, as the rest says
  FoldOptions dealing;           // its seed, has_time and has_classes come from the request. Beside
                                 // listed folds, its count is theirs or 0
  std::optional<uint64_t> seed;  // in place of the parameter
};

// Each may be unset. Those that return true stop the run.
struct CvHooks {
  std::function<bool(uint32_t rounds)> before_rounds;
  // Once a round for each fold. The folds take turns in blocks of rounds.
  std::function<void(const std::shared_ptr<Booster>& fold)> before_step;
  // Told each round's mean and standard deviation over the folds, in order.
  std::function<bool(uint32_t round, const std::vector<Score>& mean, const std::vector<double>& sd)>
      after_round;
};

struct CvResult {
  Params params;  // given or chosen; if chosen, the first fold's
  std::vector<std::shared_ptr<const Fold>> folds;
  std::vector<ModelPtr> models;  // one per fold
  std::vector<Series> mean;      // up to the best round, under early stopping
  std::vector<Series> sd;
  uint32_t rounds_run = 0;
  // The rounds to train on all the rows: up to the best mean of the last metric on the test rows.
  // Where that metric's direction is not known, all of them.
  uint32_t best_rounds = 0;
  bool could_stop = false;  // early stopping was on
  bool stopped = false;     // and ended the run
};

// The request's training set is a Dataset, and it has no other.

// Whether some rows of its Dataset are copies, which dealt folds keep together.
bool has_copies(const FitRequest& request);

// The folds that the options list, checked, or else those that they deal.
std::vector<Fold> folds_for(const FitRequest& request, CvOptions options);

// With no round count each fold chooses from its own training rows, and one that has run its rounds
// keeps its last scores.
CvResult cross_validate(FitRequest request, CvOptions options, const CustomFunctions& custom = {},
                        const CvHooks& hooks = {});

}  // namespace leanboost
