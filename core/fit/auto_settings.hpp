// The part of automatic settings that follows from the data's shape alone.
#pragma once
#include <cmath>
#include <string>

#include "fit/tree_kinds.hpp"

namespace leanboost {

struct AutoSettings {
  Params params;       // the caller's over the automatic ones, at the usual rate
  std::string metric;  // that judges trials: the loss that is being trained
  Rivals rivals;
  // Trials learn faster than the final fit, and their rounds are scaled up to match.
  double trial_rate = 0;
  uint32_t most_trial_rounds = 0;
  uint32_t folds = 0;  // 0: too little data to validate on
  double holdout_share = 0;
  double lead_to_win = 0;        // a share of what is at stake
  double affordable_rounds = 0;  // of the trials and the model together
  // What one unit of the log likelihood is in the folds' summed losses: so much, or so large a
  // share of their mean. Both are 0 where the loss stands for no likelihood.
  double nat = 0;
  double nat_share = 0;
  double most_usual_loss = HUGE_VAL;  // for that share; a wild label can make the mean far more
  double held_out_cases = 0;          // in one fold
  bool widens_quantiles = false;      // the trials are to set deviation_factor

  // The deviation_factor that leaves as many new rows beyond the quantiles as they should have.
  [[nodiscard]] double quantile_factor(double tail_ratio, double folds_run) const;
  [[nodiscard]] std::vector<std::string> trial_metrics() const;  // `metric` is the last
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
