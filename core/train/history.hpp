// The record of scores, and early stopping by it.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "model/model.hpp"

namespace leanboost {

struct Score {
  std::string set;
  std::string metric;
  double value = 0;
  bool maximize = false;
};

// Sets the score of a round, dropping any later ones. A series with a gap starts again.
Series& record_score(std::vector<Series>& history, const Score& score, uint32_t round);

// Drops what was recorded from round `rounds` on.
void truncate_history(std::vector<Series>& history, uint32_t rounds);

// The earliest round with the best score. NaN is the worst.
uint32_t best_round_of(const Series& series, bool maximize);

// Throws InvalidArgument if early stopping is on and there is no score to judge by.
void check_can_stop(const Params& params, bool has_scores);

// The model's first rounds, with its trees weighted as they were then: as in `weights`, if given.
ModelParts first_rounds(ModelParts model, uint32_t rounds, const std::vector<double>* weights = {});

}  // namespace leanboost
