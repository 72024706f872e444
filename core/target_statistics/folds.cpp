#include "target_statistics/folds.hpp"

#include <array>
#include <optional>

#include "base/hash.hpp"
#include "cluster/cluster.hpp"

namespace leanboost {
namespace {

constexpr uint64_t kRowsPerPoll = 1 << 16;

// Where each run of rows after the first starts. The first has nothing before it, so it is short.
constexpr std::array<double, kFolds - 1> kTimeStarts{0.1, 0.25, 0.45, 0.7};

// Gives each unit among `rows`, a ranking group or else a row, the fold of its first row that
// trains. fold_of(row) is called for every row that does.
template <class FoldOf>
void deal(Job& job, const TargetView& training, const OwnPartition& rows, RowFold* folds,
          const FoldOf& fold_of) {
  const bool grouped = training.groups > 0;
  for (uint64_t unit = rows.begin; unit < (grouped ? training.groups : rows.end); ++unit) {
    if (unit % kRowsPerPoll == 0) job.interrupt.poll();
    const uint64_t end = grouped ? training.group_begin[unit + 1] : unit + 1;
    std::optional<RowFold> shared;
    for (uint64_t row = grouped ? training.group_begin[unit] : unit; row < end; ++row) {
      folds[row] = {};
      if (training.weight(row) == 0) continue;
      const RowFold own = fold_of(row);
      folds[row] = shared ? *shared : shared.emplace(own);
    }
  }
}

void deal_in_order(Job& job, const FoldInputs& inputs, RowFold* folds) {
  const TargetView& training = inputs.training;
  uint64_t own = 0;
  for (uint64_t row = 0; row < training.rows; ++row) own += training.weight(row) > 0 ? 1 : 0;
  const auto all = static_cast<double>(total_of(job, own));
  uint64_t earlier = 0;
  in_row_order(job, inputs.targets.row_share, {&earlier, 1}, [&](const OwnPartition& rows) {
    deal(job, training, rows, folds, [&](uint64_t /*row*/) {
      const auto fold = std::ranges::upper_bound(kTimeStarts, static_cast<double>(earlier++) / all);
      return RowFold{static_cast<uint16_t>(fold - kTimeStarts.begin())};
    });
  });
}

}  // namespace

void deal_folds(Job& job, const FoldInputs& inputs, RowFold* folds) {
  if (inputs.has_time) return deal_in_order(job, inputs, folds);
  const uint64_t salt = hash_of(inputs.seed, Draw::statistic_folds);
  const uint32_t* keys = inputs.targets.shape.has_holdout_keys
                             ? inputs.targets.holdout_keys.data<uint32_t>()
                             : inputs.keys;
  deal(job, inputs.training, {.end = inputs.training.rows}, folds, [&](uint64_t row) {
    const uint64_t hash = hash_of(salt, keys != nullptr ? keys[row] : row);
    return RowFold{static_cast<uint16_t>(hash % kFolds), static_cast<uint16_t>(hash >> 51)};
  });
  for (uint64_t row = 0; inputs.is_trial && keys != nullptr && row < inputs.training.rows; ++row) {
    if (folds[row].fold == kNoFold) folds[row].draw = hash_of(salt, keys[row], kNoFold) >> 51;
  }
}

}  // namespace leanboost
