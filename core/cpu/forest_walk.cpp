#include "cpu/forest_walk.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace leanboost::cpu {
namespace {

// A step waits on two loads and a comparison, so this many walks are kept under way at once.
constexpr uint32_t kTogether = 8;

// Moves each row from its node in `at` to its leaf, without a branch that depends on the row. All
// rows take the first `steps` steps; after that only those on a shrinking list go on, so a few
// long paths cost only the rows that take them.
template <Cases kCases, class Rows>
void descend(const TreeView tree, const Rows values, size_t rows, uint32_t steps, bool all_end,
             uint32_t* __restrict at) {
  for (; steps > 0; --steps) {
#pragma GCC unroll 4
    for (size_t row = 0; row < rows; ++row) at[row] = tree.step<kCases>(at[row], values, row);
  }
  if (all_end) return;
  std::array<uint16_t, kTopRows> under_way;
  size_t count = 0;
  for (size_t row = 0; row < rows; ++row) {
    under_way[count] = static_cast<uint16_t>(row);
    count += !tree.is_leaf(at[row]);
  }
  while (count > 0) {
    for (size_t i = 0; i < count; ++i) {
      at[under_way[i]] = tree.step<kCases>(at[under_way[i]], values, under_way[i]);
    }
    const size_t before = std::exchange(count, 0);
    for (size_t i = 0; i < before; ++i) {
      const uint16_t row = under_way[i];
      under_way[count] = row;
      count += !tree.is_leaf(at[row]);
    }
  }
}

void record(const TreeView tree, Work work, const WalkRows& rows, const uint32_t* leaves,
            double* __restrict sums) {
  if (work == Work::leaves) {
    std::copy_n(leaves, rows.count, sums);
  } else if (tree.term_begin == nullptr) {
    for (size_t row = 0; row < rows.count; ++row) sums[row] += tree.constant_of(leaves[row]);
  } else {
    std::visit(
        [&](const auto values) {
          for (size_t row = 0; row < rows.count; ++row) {
            sums[row] += tree.margin_of(leaves[row], values, row);
          }
        },
        rows.source);
  }
}

}  // namespace

void walk_rows(const TreeRun& run, Work work, const WalkRows& rows, const TopRanks* ranks,
               const TreeTop* tops) {
  const auto* decoded = std::get_if<Values>(&rows.source);
  if (decoded != nullptr && ranks == nullptr && rows.count < kTogether) {
    for (size_t row = 0; row < rows.count; ++row) {
      walk_row<kTogether>(run, work, {decoded->data + row, decoded->stride},
                          {rows.sums.data + row, rows.sums.stride});
    }
    return;
  }
  std::array<uint32_t, kTopRows> at;
  std::array<uint8_t, kTopRows> exits;
  for (uint32_t index = 0; index < run.count; ++index) {
    const TreeHead& head = run.heads[index];
    double* sums = rows.sums.of(work == Work::leaves ? index : head.output);
    uint32_t steps = head.common_depth;
    bool all_end = steps == head.depth;
    if (ranks != nullptr && tops[index].splits > 0) {
      const TreeTop& top = tops[index];
      ranks->find_exits(top, exits.data());
      if (top.whole && work == Work::margins) {
        const double* margins = &ranks->tops.exit_margins[top.first_exit];
#pragma GCC unroll 8
        for (size_t row = 0; row < rows.count; ++row) sums[row] += margins[exits[row]];
        continue;
      }
      const uint32_t* nodes = &ranks->tops.exit_nodes[top.first_exit];
      for (size_t row = 0; row < rows.count; ++row) at[row] = nodes[exits[row]];
      steps = top.common_depth;
      all_end = top.whole;
    } else {
      std::fill_n(at.begin(), rows.count, 0);
    }
    std::visit(
        [&]<class Rows>(const Rows values) {
          auto* walk =
              rows.has_missing ? descend<Cases::missing, Rows> : descend<Cases::numbers, Rows>;
          if (head.has_sets) walk = descend<Cases::levels, Rows>;
          walk(run.view(index), values, rows.count, steps, all_end, at.data());
        },
        rows.source);
    record(run.view(index), work, rows, at.data(), sums);
  }
}

}  // namespace leanboost::cpu
