// Exact weighted quantiles of many leaves at once, by radix selection: each pass over the rows
// tallies weight by the next digit of the residual, among rows that match the digits found so far.
// Nothing is sorted, and no scratch grows with the rows.
//
// Among n rows the quantile alpha lies at rank alpha * (n + 1), between two ranks that are both
// selected. A row counts for its weight over WeightSummary::unit, so a weight of 2 is two rows.
// An L1 penalty on the value moves that rank towards the rank of zero, and no further.
#pragma once
#include <cmath>

#include "objectives/executor.hpp"
#include "objectives/leaves.hpp"
#include "objectives/pointwise.hpp"
#include "objectives/sums.hpp"

namespace leanboost::loss {

// A column of labels, less any margins, as one leaf or, with leaves, as a tree's residuals. Those
// are rounded to floats, as leaf values are, which halves the passes.
struct Residuals {
  TargetView targets;
  uint32_t column = 0;
  const uint32_t* leaves = nullptr;
  const double* margins = nullptr;

  [[nodiscard]] int key_bits() const { return leaves != nullptr ? 32 : 64; }
  [[nodiscard]] LB_SHARED uint64_t key(uint64_t row) const {
    const double label = targets.label(row, column);
    if (leaves == nullptr)
      return key_of<uint64_t>(margins != nullptr ? label - margins[row] : label);
    return key_of<uint32_t>(narrow(label - margins[row]));
  }
  [[nodiscard]] LB_SHARED double value(uint64_t key) const {
    if (leaves == nullptr) return value_of_key<double>(key);
    return value_of_key<float>(static_cast<uint32_t>(key));
  }
};

// Among n rows, alpha * (n + 1) + shift. A leaf with fewer than |shift| rows has no such rank,
// and gets 0.
struct Rank {
  double alpha;
  double shift = 0;
};

// One leaf's search for its two ranks.
struct Selection {
  uint64_t found[2];   // the key's leading digits
  uint64_t wanted[2];  // the weight to pass among keys that start so; 0 for an empty leaf
  double fraction;     // how far the quantile lies from the first rank to the second
  int sign;            // that the value keeps under a penalty, or kAtZero; without one, 0
};
constexpr int kAtZero = 2;

struct QuantileScratch {
  uint64_t* table = nullptr;
  uint64_t cells = 0;
  Selection* selections = nullptr;
  double* values = nullptr;

  // Enough for two bits a pass at the least, and eight where that is small.
  static uint64_t cells_for(uint64_t leaves, uint64_t rows) {
    return std::max(8 * leaves, std::min({2 * kDigits * leaves, 8 * rows, kPrivateCells}));
  }
};

struct SelectionPass {
  Residuals residuals;
  QuantileScratch scratch;
  Rank place;
  double penalty;  // in ranks
  double weight_scale;
  double unit;  // scaled
  bool first;
  int shift;
  int bits;

  // While a leaf's two searches agree, they share the first's cells.
  [[nodiscard]] LB_SHARED uint64_t cells_of(uint64_t leaf, int search) const {
    return (2 * leaf + search) << bits;
  }
};

struct TallyDigits : SelectionPass {
  static constexpr Merge kMerge = Merge::add;

  template <class Cells>
  LB_SHARED void operator()(uint64_t row, const Cells& cells) const {
    const uint32_t leaf = residuals.leaves != nullptr ? residuals.leaves[row] : 0;
    const float weight = residuals.targets.weight(row);
    if ((leaf & kSatOut) != 0 || weight == 0) return;
    const uint64_t key = residuals.key(row) >> shift;
    int search = 0;
    if (!first) {
      const Selection& selection = scratch.selections[leaf];
      search = key >> bits == selection.found[0] ? 0 : 1;
      if (key >> bits != selection.found[search]) return;
    }
    put_fixed(cells, cells_of(leaf, search) + (key & ((1U << bits) - 1)),
              greater(weight * weight_scale, 1.0));
  }
};

struct ChooseDigits : SelectionPass {
  [[nodiscard]] LB_SHARED Selection start(uint64_t leaf) const {
    double total = 0;
    double negative = 0;  // a key's first bit is its sign
    for (uint32_t digit = 0; digit < 1U << bits; ++digit) {
      if (digit == 1U << (bits - 1)) negative = total;
      total += fixed_value(scratch.table[cells_of(leaf, 0) + digit]);
    }
    double rank = place.alpha * (total / unit + 1) + place.shift;
    const double beyond_zero = rank - (negative / unit + 0.5);
    const int sign = penalty == 0 ? 0 : beyond_zero > 0 ? 1 : -1;
    rank -= sign * penalty;
    const double below = ::floor(rank);
    Selection selection{{0, 0}, {0, 0}, rank - below, sign};
    if (sign != 0 && sign * beyond_zero <= penalty) selection.sign = kAtZero;
    if (total < maths::abs(place.shift) * unit) selection.sign = kAtZero;
    for (int search = 0; search < 2; ++search) {
      const double wanted = lesser(greater((below + search) * unit, 1.0), total);
      selection.wanted[search] = static_cast<uint64_t>(wanted);
    }
    return selection;
  }

  LB_SHARED void operator()(uint64_t leaf) const {
    Selection selection = first ? start(leaf) : scratch.selections[leaf];
    const bool agree = selection.found[0] == selection.found[1];
    for (int search = 0; search < 2; ++search) {
      const uint64_t* cell = scratch.table + cells_of(leaf, agree ? 0 : search);
      uint32_t digit = 0;
      while (cell[digit] < selection.wanted[search]) selection.wanted[search] -= cell[digit++];
      selection.found[search] = selection.found[search] << bits | digit;
    }
    scratch.selections[leaf] = selection;
    if (shift > 0) return;
    const double low = residuals.value(selection.found[0]);
    const double high = residuals.value(selection.found[1]);
    const double value = low + selection.fraction * (high - low);
    const bool at_zero = selection.sign == kAtZero || selection.sign * value < 0;
    scratch.values[leaf] = selection.wanted[0] == 0 ? maths::kNaN : at_zero ? 0 : value;
  }
};

// Sets scratch.values for each leaf number below `leaves`: NaN for one that has no rows. The
// values minimise the weighted pinball loss plus `penalty` times their size.
template <class Executor>
void select_quantiles(Executor& executor, const Residuals& residuals, uint64_t leaves, Rank rank,
                      const WeightSummary& weights, const QuantileScratch& scratch,
                      double penalty = 0) {
  int bits = kDigitBits;
  while ((2 * leaves << bits) > scratch.cells) --bits;
  // All weights together stay exact in a double.
  const double scale = scale_below(weights.total.value(), 52, 200);
  const double unit = std::max(weights.unit * scale, 1.0);
  SelectionPass pass{residuals, scratch, rank, penalty * scale / unit,
                     scale,     unit,    true, residuals.key_bits(),
                     bits};
  for (; pass.shift > 0; pass.first = false) {
    pass.bits = std::min(bits, pass.shift);
    pass.shift -= pass.bits;
    executor.tally(residuals.targets.rows, TallyDigits{pass}, scratch.table,
                   2 * leaves << pass.bits);
    executor.for_each(leaves, ChooseDigits{pass});
  }
}

}  // namespace leanboost::loss
