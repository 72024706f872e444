// Which rows a share that is held out takes.
#pragma once
#include <vector>

#include "binning/equal_rows.hpp"

namespace leanboost {

// Leaves in `keys` a number that the rows of one unit share, if units are more than single rows and
// ranking groups: if the data has hold-out groups, or copies of rows. `weights` may be null.
struct Units : EqualRows {
  bool keyed = false;
};
Units find_units(Job& job, const Dataset& data, const float* weights, uint32_t* keys);

struct Holdout {
  double share = 0;
  uint32_t part = 0;     // shares with other numbers here have no row in common
  uint32_t classes = 0;  // to stratify by
  uint64_t seed = 0;
  bool last_rows = false;
  bool keeps_rows_whole = false;
};

// Moves the weights of a share of each stratum's units from `training` to `held_out`, and leaves
// each stratum at least one unit to train on. `keys` is scratch, with room for each row.
Units hold_out_share(Job& job, const Dataset& data, const Holdout& holdout, float* training,
                     float* held_out, uint32_t* keys);

[[noreturn]] void refuse_time_with_groups();

// Deals items into hands of set sizes, each arrangement as likely as any other, in one pass.
class Dealer {
 public:
  explicit Dealer(std::vector<uint64_t> hands);
  // The hand that the next item goes to. `draw` is in [0, 1).
  uint32_t deal(double draw);
  // How many more each hand takes.
  [[nodiscard]] const std::vector<uint64_t>& hands() const { return hands_; }

 private:
  std::vector<uint64_t> hands_;
  uint64_t left_ = 0;
};

}  // namespace leanboost
