#include "prepare/holdout.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "cluster/cluster.hpp"

namespace leanboost {
namespace {

// A stratum's units are dealt into three hands: those after this part, this part, and those before.
constexpr ptrdiff_t kHands = 3;
constexpr uint32_t kHeldOut = 1;

// Each part makes up for the rounding of those before it, so a rare class is in some part.
std::vector<uint64_t> hands_for(const std::vector<uint64_t>& sizes, const Holdout& holdout) {
  std::vector<uint64_t> hands(kHands * sizes.size());
  for (uint32_t part = 0; part <= holdout.part; ++part) {
    double owed = 0.5;  // carries each stratum's rounding over to the next
    uint64_t held = 0;
    auto own = hands.begin();
    for (const uint64_t size : sizes) {
      const uint64_t dealt = own[kHeldOut] + own[kHeldOut + 1];
      owed += holdout.share * (part + 1) * static_cast<double>(size) - static_cast<double>(dealt);
      const auto due = static_cast<uint64_t>(std::max(owed, held == 0 ? 1.0 : 0.0));
      const uint64_t taken = std::min(due, std::max<uint64_t>(size, 1) - 1);
      owed -= static_cast<double>(taken);
      held += taken;
      const uint64_t earlier = std::min(dealt, size - taken);
      own = std::ranges::copy(std::array{size - taken - earlier, taken, earlier}, own).out;
    }
  }
  return hands;
}

std::vector<Dealer> dealers_of(const std::vector<uint64_t>& hands, size_t strata) {
  std::vector<Dealer> dealers;
  for (auto own = hands.begin(); dealers.size() < strata; own += kHands) {
    dealers.emplace_back(std::vector(own, own + kHands));
  }
  return dealers;
}

// A unit is a ranking group, or else a row.
void deal_in_order(const Job& job, const Targets& own, const Holdout& holdout, float* training,
                   float* held_out) {
  const TargetView targets = own.view();
  const bool grouped = targets.groups > 0;
  const auto for_each_unit = [&](const OwnPartition& rows, const auto& visit) {
    for (uint64_t unit = rows.begin; unit < (grouped ? targets.groups : rows.end); ++unit) {
      const uint64_t begin = grouped ? targets.group_begin[unit] : unit;
      const uint64_t end = grouped ? targets.group_begin[unit + 1] : unit + 1;
      if (std::all_of(training + begin, training + end, [](float w) { return w == 0; })) continue;
      visit(begin, end, holdout.classes == 0 ? 0 : static_cast<size_t>(targets.label(begin)));
    }
  };
  std::vector<uint64_t> sizes(std::max(holdout.classes, 1U));
  for_each_unit({.end = targets.rows},
                [&](uint64_t /*begin*/, uint64_t /*end*/, size_t stratum) { ++sizes[stratum]; });
  reduce_cells<uint64_t>(job, sizes);
  std::vector<uint64_t> state = hands_for(sizes, holdout);
  uint64_t& number = state.emplace_back(0);  // of the next unit
  in_row_order(job, own.row_share, state, [&](const OwnPartition& rows) {
    std::vector<Dealer> dealers = dealers_of(state, sizes.size());
    for_each_unit(rows, [&](uint64_t begin, uint64_t end, size_t stratum) {
      const uint64_t hash = hash_of(holdout.seed, Draw::folds, number++);
      if (dealers[stratum].deal(holdout.last_rows ? 0 : uniform(hash)) != kHeldOut) return;
      std::swap_ranges(training + begin, training + end, held_out + begin);
    });
    auto hands = state.begin();
    for (const Dealer& dealer : dealers) hands = std::ranges::copy(dealer.hands(), hands).out;
  });
}

// Keys are hashed into a fixed number of buckets, and those are dealt, so the rows of a unit need
// be neither adjacent nor on one worker.
void deal_by_key(const Job& job, const TargetView& targets, const Holdout& holdout,
                 const uint32_t* keys, float* training, float* held_out) {
  const size_t strata = std::max(holdout.classes, 1U);
  const size_t each = std::max<size_t>(8, 16384 / strata);
  const auto bucket_of = [&](uint64_t row) {
    const size_t stratum = holdout.classes == 0 ? 0 : static_cast<size_t>(targets.label(row));
    return stratum * each + hash_of(holdout.seed, Draw::folds, keys[row]) % each;
  };
  std::vector<uint64_t> buckets(strata * each);  // whether each is used, then whether held out
  for (uint64_t row = 0; row < targets.rows; ++row) {
    if (training[row] > 0) buckets[bucket_of(row)] = 1;
  }
  reduce_cells<uint64_t>(job, buckets, Combine::keep_largest);
  std::vector<uint64_t> sizes(strata);
  for (size_t bucket = 0; bucket < buckets.size(); ++bucket)
    sizes[bucket / each] += buckets[bucket];
  std::vector<Dealer> dealers = dealers_of(hands_for(sizes, holdout), strata);
  for (size_t bucket = 0; bucket < buckets.size(); ++bucket) {
    if (buckets[bucket] != 0 && dealers[bucket / each].deal(0) != kHeldOut) buckets[bucket] = 0;
  }
  for (uint64_t row = 0; row < targets.rows; ++row) {
    if (training[row] > 0 && buckets[bucket_of(row)] != 0) std::swap(training[row], held_out[row]);
  }
}

// Holding out a whole row would leave its pattern with only the other labels to learn from. So what
// the row counts is dealt, in at most so many equal lots.
void deal_counts(uint64_t rows, float unit, const Holdout& holdout, const uint32_t* keys,
                 float* training, float* held_out) {
  constexpr float kMostLots = 1024;
  for (uint64_t row = 0; row < rows; ++row) {
    const auto lots = static_cast<uint32_t>(std::min(std::round(training[row] / unit), kMostLots));
    uint32_t held = 0;
    for (uint32_t lot = 0; lot < lots; ++lot) {
      const double draw = uniform(hash_of(holdout.seed, Draw::folds, keys[row], lot));
      held += static_cast<uint32_t>(draw / holdout.share) == holdout.part ? 1 : 0;
    }
    if (held == 0) continue;
    held_out[row] = training[row] / static_cast<float>(lots) * static_cast<float>(held);
    training[row] = training[row] / static_cast<float>(lots) * static_cast<float>(lots - held);
  }
}

}  // namespace

Units find_units(Job& job, const Dataset& data, const float* weights, uint32_t* keys) {
  const Targets& targets = data.targets;
  const TargetView view = targets.view();
  Units units{{}, true};
  if (targets.shape.has_holdout_keys) {
    std::copy_n(targets.holdout_keys.data<uint32_t>(), view.rows, keys);
  } else {
    const EqualRows equal = find_equal_rows(job, data, weights, keys);
    units = {equal, equal.distinct_rows.has_value()};
    if (!units.keyed) return units;
  }
  // A ranking group goes with its hold-out group, or with the copies of all its rows.
  for (uint32_t group = 0; group < view.groups; ++group) {
    const std::span rows(keys + view.group_begin[group], keys + view.group_begin[group + 1]);
    if (!units.distinct_rows &&
        std::ranges::adjacent_find(rows, std::not_equal_to()) != rows.end()) {
      throw InvalidArgument("holdout_groups must be the same for all the rows of a ranking group");
    }
    const uint32_t key =
        units.distinct_rows ? std::accumulate(rows.begin(), rows.end(), 0U) : rows.front();
    std::ranges::fill(rows, key);
  }
  return units;
}

Units hold_out_share(Job& job, const Dataset& data, const Holdout& holdout, float* training,
                     float* held_out, uint32_t* keys) {
  const TargetShape& shape = data.targets.shape;
  if (!(holdout.share > 0 && holdout.share < 1)) {
    throw InvalidArgument(
        concat("the share to hold out must be between 0 and 1, not ", holdout.share));
  }
  if (holdout.last_rows && shape.has_holdout_keys) {
    refuse_time_with_groups();
  }
  Holdout dealt = holdout;
  if (holdout.last_rows || shape.groups > 0 || shape.has_holdout_keys) dealt.classes = 0;
  const Units units = holdout.last_rows ? Units{} : find_units(job, data, training, keys);
  if (units.weight_per_count > 0 && !holdout.keeps_rows_whole) {
    deal_counts(data.targets.view().rows, units.weight_per_count, holdout, keys, training,
                held_out);
  } else if (units.keyed) {
    deal_by_key(job, data.targets.view(), dealt, keys, training, held_out);
  } else {
    deal_in_order(job, data.targets, dealt, training, held_out);
  }
  return units;
}

void refuse_time_with_groups() {
  throw InvalidArgument(
      "has_time holds out the last rows, and holdout_groups or groups whole groups: give only one");
}

Dealer::Dealer(std::vector<uint64_t> hands)
    : hands_(std::move(hands)), left_(std::accumulate(hands_.begin(), hands_.end(), uint64_t{0})) {}

uint32_t Dealer::deal(double draw) {
  auto place = static_cast<uint64_t>(draw * static_cast<double>(left_--));
  uint32_t hand = 0;
  while (place >= hands_[hand]) place -= hands_[hand++];
  --hands_[hand];
  return hand;
}

}  // namespace leanboost
