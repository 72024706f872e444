// The part of automatic settings that follows from the data's shape alone.
#pragma once
#include <vector>

#include "objectives/objective.hpp"

namespace leanboost {

struct DataFacts {
  uint64_t rows = 0;           // of positive weight
  uint64_t distinct_rows = 0;  // among them, where the others are copies, which count as weight
  uint64_t units = 0;          // what a hold-out deals: ranking groups, or else rows
  uint64_t columns = 0;
  uint32_t classes = 0;
  double total_weight = 0;  // with scale_pos_weight
  bool has_margins = false;
  bool goes_on = false;  // from a model, whose kind of leaves stays
  Task task;
};

struct AutoSettings {
  Params params;       // the caller's over the automatic ones, at the final rate
  std::string metric;  // that judges trials: the loss that is being trained
  // Others that may suit a table with little noise. The plan for `params` covers them.
  std::vector<Params> rivals;
  // Trials learn faster than the final fit, and their rounds are scaled up to match.
  double trial_rate = 0;
  uint32_t most_trial_rounds = 0;
  uint32_t folds = 0;  // 0: too little data to validate on
  double holdout_share = 0;
};

AutoSettings auto_settings_for(const Params& given, const DataFacts& facts);

}  // namespace leanboost
