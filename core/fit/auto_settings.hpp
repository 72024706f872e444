// The part of automatic settings that follows from the data's shape alone.
#pragma once
#include <optional>
#include <vector>

#include "objectives/objective.hpp"

namespace leanboost {

struct DataFacts {
  uint64_t rows = 0;             // of positive weight
  uint64_t distinct_rows = 0;    // among them, where the others are copies, which count as weight
  uint64_t events = UINT64_MAX;  // among them, those without the usual label, if that is 0 or 1
  uint64_t units = 0;            // what a hold-out deals: ranking groups, or else rows
  uint64_t columns = 0;
  uint32_t classes = 0;
  double total_weight = 0;      // with scale_pos_weight
  double weight_per_count = 0;  // above 0 in a frequency table
  bool has_weights = false;
  bool has_fractions = false;  // among the labels, which then count nothing
  // The most of any column that has no more than most_levels_for_sets(). Unset: not yet known.
  std::optional<uint64_t> levels;
  bool has_margins = false;
  bool goes_on = false;  // from a model, whose kind of leaves stays
  Task task;
};

uint64_t most_levels_for_sets(const DataFacts& facts);

// Other kinds of tree that the trials may choose.
struct Rivals {
  // The target_statistics that leaves more columns to sets of levels, and the share of the gain
  // that it must win by.
  std::optional<uint32_t> for_sets;
  double lead_of_sets = 0;
  std::optional<Params> smooth;           // shallow, with random thresholds
  std::optional<Params> for_few_signals;  // among many columns
  std::vector<Params> for_little_noise;
  std::vector<Params> for_detail;  // where the smooth one loses clearly
  bool may_halve_depth = false;    // of one that has won
};

struct AutoSettings {
  Params params;       // the caller's over the automatic ones, at the usual rate
  std::string metric;  // that judges trials: the loss that is being trained
  Rivals rivals;
  // Trials learn faster than the final fit, and their rounds are scaled up to match.
  double trial_rate = 0;
  uint32_t most_trial_rounds = 0;
  uint32_t folds = 0;  // 0: too little data to validate on
  double holdout_share = 0;
  double affordable_rounds = 0;  // of the trials and the model together
  // What one unit of the log likelihood is in the folds' summed losses: so much, or so large a
  // share of their mean. Both are 0 where the loss stands for no likelihood.
  double nat = 0;
  double nat_share = 0;

  [[nodiscard]] double trial_rate_of(const Params& kind) const;
};

AutoSettings auto_settings_for(const Params& given, const DataFacts& facts);

// What the trials found.
struct Verdict {
  Params params;
  uint32_t rounds = 0;  // at the trials' rate; 0 if there was nothing to validate on
};

// Of the final fit.
struct Schedule {
  double rate = 0;
  double rounds = 0;
};
Schedule schedule_for(const AutoSettings& automatic, const Params& given, const Verdict& verdict);

}  // namespace leanboost
