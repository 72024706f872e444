// Rows in sorted order, for ranking, risk sets and areas under curves. Rows of weight zero come
// after all others, so that no other row's position depends on them.
#pragma once
#include <array>
#include <bit>

#include "objectives/executor.hpp"
#include "objectives/link.hpp"
#include "table/targets.hpp"

namespace leanboost::loss {

constexpr uint64_t kLastKey = UINT64_MAX;  // that of a row of weight zero

// Valid from one operation's start to its end.
struct OrderScratch {
  Pairs pairs;
  Pairs spare;
  std::array<double*, 5> columns{};  // a number per row; each operation says how many it needs
  double* scan = nullptr;
  uint32_t* starts = nullptr;  // per group, and one more
  double* per_group = nullptr;
};

// The first position in [low, high) where `test` holds, given that it then holds to the end.
template <class Test>
LB_SHARED uint64_t first_where(uint64_t low, uint64_t high, const Test& test) {
  while (low < high) {
    const uint64_t middle = (low + high) / 2;
    if (test(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

// The first and the last position that has the same key as `at`.
LB_SHARED uint64_t first_tied(const uint64_t* keys, uint64_t at) {
  if (at == 0 || keys[at - 1] != keys[at]) return at;
  return first_where(0, at, [&](uint64_t other) { return keys[other] == keys[at]; });
}

LB_SHARED uint64_t last_tied(const uint64_t* keys, uint64_t count, uint64_t at) {
  if (at + 1 == count || keys[at + 1] != keys[at]) return at;
  return first_where(at, count, [&](uint64_t other) { return keys[other] != keys[at]; }) - 1;
}

// What rows are sorted by: their margins, or without those their labels.
struct SortValue {
  const double* margins = nullptr;
  const double* offsets = nullptr;  // taken from the margins
  bool step = false;                // only whether the margin is above zero
  bool magnitude = false;           // the label without its sign
};

struct FillKeys {
  TargetView targets;
  SortValue by;
  Pairs pairs;

  LB_SHARED void operator()(uint64_t row) const {
    double value = by.margins != nullptr ? by.margins[row] : targets.label(row);
    if (by.offsets != nullptr) value -= by.offsets[row];
    if (by.step) value = link_value(Link::step, value);
    if (by.magnitude) value = maths::abs(value);
    pairs.keys[row] = targets.weight(row) > 0 ? ~key_of<uint64_t>(value) : kLastKey;
    pairs.rows[row] = static_cast<uint32_t>(row);
  }
};

// Largest first, and ties in the rows' own order.
template <class Executor>
Pairs sort_rows(Executor& executor, OrderScratch& scratch, const TargetView& targets,
                SortValue by) {
  executor.for_each(targets.rows, FillKeys{targets, by, scratch.pairs});
  executor.sort(scratch.pairs, scratch.spare, targets.rows, 64);
  return scratch.pairs;
}

// Rows by group, and within each as sort_rows has them. Rows of weight zero are in group `count`.
struct Ranked {
  const uint64_t* groups;  // by position
  const uint32_t* rows;    // by position
  const uint32_t* starts;  // each group's first position
  uint32_t count;
};

struct KeyByGroup {
  TargetView targets;
  Pairs pairs;
  uint32_t groups;

  LB_SHARED void operator()(uint64_t at) const {
    const uint32_t row = pairs.rows[at];
    const auto ends_later = [&](uint64_t group) { return targets.group_begin[group + 1] > row; };
    pairs.keys[at] = pairs.keys[at] == kLastKey ? groups : first_where(0, groups - 1, ends_later);
  }
};

struct FindStarts {
  const uint64_t* groups;
  uint64_t rows;
  uint32_t* starts;

  LB_SHARED void operator()(uint64_t group) const {
    const auto reached = [&](uint64_t at) { return groups[at] >= group; };
    starts[group] = static_cast<uint32_t>(first_where(0, rows, reached));
  }
};

// Rows without groups are one group.
template <class Executor>
Ranked rank_rows(Executor& executor, OrderScratch& scratch, const TargetView& targets,
                 SortValue by) {
  const uint32_t groups = std::max(targets.groups, 1U);
  sort_rows(executor, scratch, targets, by);
  executor.for_each(targets.rows, KeyByGroup{targets, scratch.pairs, groups});
  if (groups > 1) {
    executor.sort(scratch.pairs, scratch.spare, targets.rows, std::bit_width(groups));
  }
  executor.for_each(groups + 1, FindStarts{scratch.pairs.keys, targets.rows, scratch.starts});
  return {scratch.pairs.keys, scratch.pairs.rows, scratch.starts, groups};
}

}  // namespace leanboost::loss
