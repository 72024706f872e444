// Which of the training set's rows a run trains on, and which it holds out.
#pragma once
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace leanboost {

// Row numbers from 0.
struct Fold {
  std::vector<uint32_t> test;
  std::vector<uint32_t> train;  // empty: all the others before `train_end`
  uint64_t train_end = UINT64_MAX;
};

// The held-out rows are the run's last evaluation set: a seeded share (see holdout.hpp), or else
// the fold's test rows. With both, the share is of the fold's training rows.
struct RowSplit {
  double share = 0;
  std::shared_ptr<const Fold> fold;
  std::string name = "validation";
  uint32_t part = 0;  // shares with other numbers here have no row in common
  // The fold's test rows are for scoring alone, so no setting is chosen by them.
  bool is_sealed = false;
  // The hold-out only serves to choose settings. Some of its rows then read their levels as
  // unknown, as some training rows do, so that the choice suits new levels too.
  bool is_trial = false;
  // Otherwise a share takes part of the count in each row of a frequency table.
  bool keeps_rows_whole = false;

  [[nodiscard]] bool holds_out() const { return share != 0 || fold; }
  // For a further run that holds out a share of all but the sealed rows.
  [[nodiscard]] RowSplit inner(double inner_share, uint32_t inner_part) const {
    return {inner_share, is_sealed ? fold : nullptr, "an inner hold-out", inner_part, is_sealed};
  }
};

}  // namespace leanboost
