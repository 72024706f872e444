// Which rows' labels a training row's statistics may see, and which rows train as an unknown level.
#pragma once
#include <algorithm>

#include "memory/job.hpp"
#include "table/targets.hpp"

namespace leanboost {

constexpr uint32_t kFolds = 5;
// In place of a fold, for rows whose labels no statistic has seen.
constexpr uint32_t kNoFold = kFolds;

// Trees must learn what to do with a level that they have never seen, so about two rows of each
// level, and at most a fifth, train as unknown.
inline double hidden_share(double level_rows) { return std::min(0.2, 2 / level_rows); }

struct RowFold {
  uint16_t fold : 3 = kNoFold;
  // One draw serves all columns, so that two columns that name the same thing are hidden together.
  uint16_t draw : 13 = (1U << 13) - 1;  // which hides nothing

  [[nodiscard]] bool hides(double level_rows) const {
    return draw + 0.5 < hidden_share(level_rows) * 0x1p13;
  }
};

struct FoldInputs {
  const Targets& targets;
  TargetView training;             // with the weights that training uses
  const uint32_t* keys = nullptr;  // as in RoleView
  uint64_t seed = 0;
  bool has_time = false;  // folds are runs of rows, in order, rather than drawn
  bool is_trial = false;  // rows that do not train may be hidden too
};

// Writes each row's fold. A ranking group's rows share one, as do those of a hold-out group
// unless has_time. On a cluster it is collective.
void deal_folds(Job& job, const FoldInputs& inputs, RowFold* folds);

}  // namespace leanboost
