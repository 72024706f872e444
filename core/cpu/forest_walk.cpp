#include "cpu/forest_walk.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace leanboost::cpu {
namespace {

// A step waits on two loads and a comparison, so this many walks are kept under way at once.
constexpr uint32_t kTogether = 8;

// TreeView::step, but with no branch on whether a split is of levels, which rows meet at random. A
// split of numbers is put to the tree's first set, and that answer dropped.
template <Cases kCases, class Rows>
LB_ALWAYS_INLINE uint32_t step(const TreeView& tree, uint32_t from, Rows values, size_t row) {
  if constexpr (kCases != Cases::levels) return tree.step<kCases>(from, values, row);
  const ForestNode& node = tree.nodes[from];
  const double x = values.at(node.channel(), row);
  const uint32_t of_levels = node.categorical() ? 1 : 0;
  const uint32_t* set = tree.sets + (node.payload() & (0 - of_levels));
  if ((of_levels & ~set[kIsBitmap]) != 0) return tree.step(from, values, row);
  // Its low bits hold a whole number below 2^32, and for NaN the high ones differ too.
  const uint64_t code = bits_as<uint64_t>(x + 0x1p52) - bits_as<uint64_t>(0x1p52);
  const uint32_t known = code < set[kKnownLevels] ? 1 : 0;
  const uint64_t in_words = code / 32 < set[kSetWords] ? 1 : 0;
  const uint32_t held = set[(kSetHeader + code / 32) & (0 - in_words)] >> code % 32 & in_words;
  const uint32_t by_level = (known & ~held) | (~known & node.channel_and_flags >> 31);
  // A split of levels has NaN for its threshold.
  const uint32_t by_number = goes_right<Cases::missing>(node, nullptr, x) ? 1 : 0;
  return node.left + (by_number | (by_level & of_levels));
}

// Moves each row from its node in `at` to its leaf, without a branch that depends on the row. All
// rows take the first `steps` steps; after that only those on a shrinking list go on, so a few
// long paths cost only the rows that take them.
template <Cases kCases, class Rows>
void descend(const TreeView tree, const Rows values, size_t rows, uint32_t steps, bool all_end,
             uint32_t* __restrict at) {
  for (; steps > 0; --steps) {
#pragma GCC unroll 4
    for (size_t row = 0; row < rows; ++row) at[row] = step<kCases>(tree, at[row], values, row);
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
      at[under_way[i]] = step<kCases>(tree, at[under_way[i]], values, under_way[i]);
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
  } else if (tree.width > 0) {
    std::array<uint32_t, kTopRows> places;  // NOLINT(*-member-init)
    for (size_t row = 0; row < rows.count; ++row) places[row] = tree.nodes[leaves[row]].payload();
    for (size_t k = 0; k < tree.width; ++k, sums += rows.sums.stride) {
      const float* values = tree.vectors + k;
#pragma GCC unroll 4
      for (size_t row = 0; row < rows.count; ++row)
        sums[row] += tree.weight * values[size_t{places[row]} * tree.width];
    }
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
