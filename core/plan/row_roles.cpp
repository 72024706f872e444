#include "plan/row_roles.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "base/exact_sum.hpp"
#include "base/hash.hpp"
#include "cluster/cluster.hpp"

namespace leanboost {
namespace {

void hold_out_listed(const TargetView& targets, const TrainingInputs& inputs, int first_row,
                     const RoleView& roles) {
  const auto checked = [&](uint32_t row) {
    if (row < targets.rows) return row;
    throw InvalidArgument(concat("a hold-out names row ", uint64_t{row} + first_row,
                                 ", but there are ", targets.rows, " rows"));
  };
  for (const uint32_t row : inputs.holdout_rows) {
    roles.held_out_weights[checked(row)] = targets.weight(checked(row));
    roles.training_weights[row] = 0;
  }
  if (inputs.training_rows.empty()) return;
  std::fill_n(roles.training_weights, targets.rows, 0.0F);
  for (const uint32_t row : inputs.training_rows) {
    roles.training_weights[checked(row)] = targets.weight(checked(row));
  }
}

// Holds out a share of each stratum's units, and leaves each at least one to train on. A unit is a
// ranking group, or else a row; a stratum is a class, or else everything. Under has_time the last
// units are held out.
void hold_out_share(const Job& job, const Targets& own, uint32_t classes,
                    const TrainingInputs& inputs, const Params& params, const RoleView& roles) {
  const TargetView targets = own.view();
  const double share = inputs.holdout_fraction;
  if (!(share > 0 && share < 1)) {
    throw InvalidArgument(concat("the share to hold out must be between 0 and 1, not ", share));
  }
  const bool grouped = targets.groups > 0;
  if (params.has_time) classes = 0;
  const auto for_each_unit = [&](const OwnPartition& rows, const auto& visit) {
    for (uint64_t unit = rows.begin; unit < (grouped ? targets.groups : rows.end); ++unit) {
      const uint64_t begin = grouped ? targets.group_begin[unit] : unit;
      const uint64_t end = grouped ? targets.group_begin[unit + 1] : unit + 1;
      uint64_t row = begin;
      while (row < end && targets.weight(row) == 0) ++row;
      if (row == end) continue;
      visit(begin, end, grouped || classes == 0 ? 0 : static_cast<size_t>(targets.label(row)));
    }
  };
  std::vector<uint64_t> sizes(std::max(classes, 1U));
  for_each_unit({.end = targets.rows},
                [&](uint64_t /*begin*/, uint64_t /*end*/, size_t stratum) { ++sizes[stratum]; });
  reduce_cells<uint64_t>(job, sizes);
  constexpr ptrdiff_t kHands = 3;
  std::vector<uint64_t> deal;  // what each stratum's hands still take, then the next unit's key
  double owed = 0.5;           // carries each stratum's rounding over to the next
  uint64_t held = 0;
  for (const uint64_t size : sizes) {
    owed += share * static_cast<double>(size);
    const auto due = static_cast<uint64_t>(std::max(owed, held == 0 ? 1.0 : 0.0));
    const uint64_t taken = std::min(due, std::max<uint64_t>(size, 1) - 1);
    owed -= static_cast<double>(taken);
    held += taken;
    const uint64_t earlier = std::min(taken * inputs.holdout_part, size - taken);
    deal.insert(deal.end(), {size - taken - earlier, taken, earlier});
  }
  uint64_t& key = deal.emplace_back(0);
  in_row_order(job, own.row_share, deal, [&](const OwnPartition& rows) {
    std::vector<Dealer> dealers;
    for (auto hands = deal.begin(); dealers.size() < sizes.size(); hands += kHands) {
      dealers.emplace_back(std::vector(hands, hands + kHands));
    }
    for_each_unit(rows, [&](uint64_t begin, uint64_t end, size_t stratum) {
      const double draw = params.has_time ? 0 : uniform(hash_of(params.seed, Draw::folds, key++));
      if (dealers[stratum].deal(draw) != 1) return;
      std::swap_ranges(roles.training_weights + begin, roles.training_weights + end,
                       roles.held_out_weights + begin);
    });
    auto hands = deal.begin();
    for (const Dealer& dealer : dealers) hands = std::ranges::copy(dealer.hands(), hands).out;
  });
}

}  // namespace

RoleView::RoleView(std::byte* data, const RunShape& shape) {
  if (shape.has_keys()) keys = reinterpret_cast<uint32_t*>(data);
  if (!shape.holds_out) return;
  training_weights = reinterpret_cast<float*>(data) + shape.training.rows;
  held_out_weights = training_weights + shape.training.rows;
}

RowRoles::RowRoles(const Job& job, const RunShape& shape, const Targets& targets,
                   const TrainingInputs& inputs)
    : buffer(job, Space::host, shape.role_bytes()),
      view(buffer.data(), shape),
      training(targets.view()),
      total_weight(static_cast<double>(targets.shape.all_rows())),
      is_trial(inputs.is_trial) {
  const uint64_t rows = training.rows;
  if (shape.holds_out) {
    for (uint64_t row = 0; row < rows; ++row) view.training_weights[row] = training.weight(row);
    std::fill_n(view.held_out_weights, rows, 0.0F);
    if (inputs.holdout_rows.empty()) {
      const size_t classes =
          shape.task.multiclass ? shape.task.outputs : targets.classes.labels.size();
      hold_out_share(job, targets, static_cast<uint32_t>(classes), inputs, *shape.params, view);
    } else {
      hold_out_listed(training, inputs, targets.first_row, view);
    }
    training.weights = view.training_weights;
    for (const bool trains : {true, false}) {
      const float* side = trains ? view.training_weights : view.held_out_weights;
      const bool any = std::any_of(side, side + rows, [](float weight) { return weight > 0; });
      if (any_worker(job, any)) continue;
      throw InvalidArgument(
          concat("the hold-out leaves no row to ", trains ? "train" : "validate", " on"));
    }
  }
  if (shape.has_keys()) rank_rows(job, targets.row_share, training.weights, view.keys);
  if (!shape.training.weighted) return;
  ExactSum total;
  for (uint64_t row = 0; row < rows; ++row) total.add(training.weights[row]);
  total_weight = exact_total(job, total);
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
