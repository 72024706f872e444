// The record of scores, and going back to an earlier round.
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
  std::optional<bool> maximize;  // unset: not known
};

// Sets the score of a round, dropping any later ones. A series with a gap starts again.
Series& record_score(std::vector<Series>& history, const Score& score, uint32_t round);

// Drops what was recorded from round `rounds` on.
void truncate_history(std::vector<Series>& history, uint32_t rounds);

// The model's first rounds, with its trees weighted as they were then: as in `weights`, if given.
ModelParts first_rounds(ModelParts model, uint32_t rounds, const std::vector<double>* weights = {});

}  // namespace leanboost
