// Linear leaves. Three passes over the rows serve a batch of nodes: each feature's range, its mean,
// and the Gram matrix of the centred features, scaled by their ranges to fit in fixed point. Means
// are weighted by the hessian, so the slopes are independent of the leaf's constant, which stays.
#pragma once
#include <vector>

#include "binning/dataset.hpp"
#include "model/linear_leaf.hpp"
#include "objectives/executor.hpp"
#include "objectives/gradient.hpp"
#include "objectives/leaves.hpp"
#include "objectives/sums.hpp"

namespace leanboost::loss {

constexpr uint32_t kNoFeature = UINT32_MAX;
constexpr uint32_t kMaxLinearTerms = 16;  // that a leaf is fitted with

// A node's cells in the last pass: its hessian, its row count, and for each term the gradient's
// product with it followed by its row of the Gram matrix's lower triangle. Earlier passes use two
// cells per term.
constexpr uint64_t linear_cells(uint64_t terms) { return 2 + terms * (terms + 3) / 2; }

struct LinearScratch {
  uint32_t batch = 0;  // nodes
  uint32_t terms = 0;
  uint64_t* table = nullptr;
  LinearTerm* host_frames = nullptr;
  uint64_t* host_table = nullptr;  // these two on a GPU only
  LinearTerm* frames = nullptr;
};

// The columns that terms may use, and how far a term may carry a row.
struct LinearRules {
  const std::vector<bool>& numeric;  // per feature
  const Cuts& cuts;
  double largest_term;  // after the learning rate
};

// The host's side. A node's frames are terms that map each of its features into [-1, 1], and
// hold its range in the node.
class LinearBatch {
 public:
  LinearBatch(const LinearScratch& scratch, const LinearRules& rules, Tree& tree);

  // Moves to the next nodes and picks their features. False when none are left.
  bool next();
  [[nodiscard]] uint32_t first() const { return first_; }
  [[nodiscard]] uint32_t count() const { return count_; }

  [[nodiscard]] uint32_t used_terms() const { return used_terms_; }

  void set_ranges(const uint64_t* table);
  void set_centres(const uint64_t* table);
  // Appends the nodes' terms to the tree.
  void solve(const uint64_t* table, const GradientScale& scale, double lambda, double rate);

 private:
  template <class Visit>
  void for_each_frame(const uint64_t* table, const Visit& visit);
  void pick_features(uint32_t node, LinearTerm* frames) const;
  [[nodiscard]] LinearTerm term_of(const LinearTerm& frame, double slope) const;

  const LinearScratch& scratch_;
  LinearRules rules_;
  Tree& tree_;
  std::vector<uint32_t> parents_;
  uint32_t first_ = 0;
  uint32_t count_ = 0;
  uint32_t used_terms_ = 0;
};

struct LinearRows {
  TargetView targets;
  const Gradient* gradients;
  const uint32_t* leaves;
  const double* values;
};

struct LargestGradient : LinearRows {
  using Result = Largest;

  LB_SHARED void operator()(uint64_t row, Largest& largest) const {
    if ((leaves[row] & kSatOut) == 0)
      largest.merge({maths::abs(gradients[row].g), gradients[row].h});
  }
};

struct LinearPass : LinearRows {
  GradientScale scale;
  uint32_t terms;
  uint32_t first;
  uint32_t count;
  const LinearTerm* frames;

  uint32_t used_terms;  // by any of the nodes. The others take as many steps, which add nothing.

  // One row, if it took part in a node of the batch.
  struct View {
    const LinearTerm* frames = nullptr;
    uint32_t terms = 0;
    uint64_t cell = 0;
  };

  [[nodiscard]] LB_SHARED View view(uint64_t row) const {
    const uint64_t node = leaves[row] - first;  // past the batch if it has the kSatOut bit
    if (node >= count) return {};
    return {frames + node * terms, used_terms, node * linear_cells(terms)};
  }
  [[nodiscard]] LB_SHARED double value(const LinearTerm& frame, uint64_t row) const {
    const uint32_t feature = frame.feature == kNoFeature ? 0 : frame.feature;
    return values[feature * targets.rows + row];
  }
  [[nodiscard]] LB_SHARED static uint64_t mask_of(bool kept) { return 0 - uint64_t{kept}; }
  [[nodiscard]] LB_SHARED double framed(const LinearTerm& frame, uint64_t row) const {
    const double x = value(frame, row);
    const uint64_t kept = mask_of(term_applies(x) & (frame.slope != 0));
    return bits_as<double>(bits_as<uint64_t>(term_value(frame, x)) & kept);
  }
  // Rounded before it is weighted, as GradientScale::widen does.
  [[nodiscard]] LB_SHARED double weighted(double scaled, uint64_t row) const {
    return round_small(scaled) * (targets.weight(row) * scale.wide_weight);
  }
};

struct TallyRanges : LinearPass {
  static constexpr Merge kMerge = Merge::keep_largest;

  template <class Cells>
  LB_SHARED void operator()(uint64_t row, const Cells& cells) const {
    const View own = view(row);
    for (uint64_t i = 0; i < own.terms; ++i) {
      const double x = value(own.frames[i], row);
      const uint64_t kept = mask_of(term_applies(x) & (own.frames[i].feature != kNoFeature));
      cells.put(own.cell + 2 * i, key_of<uint64_t>(x) & kept);
      cells.put(own.cell + 2 * i + 1, key_of<uint64_t>(-x) & kept);
    }
  }
};

struct TallyCentres : LinearPass {
  static constexpr Merge kMerge = Merge::add;

  template <class Cells>
  LB_SHARED void operator()(uint64_t row, const Cells& cells) const {
    const View own = view(row);
    const double h = gradients[row].h * scale.wide_h;
    const auto whole =
        static_cast<uint64_t>(static_cast<int64_t>(own.terms == 0 ? 0 : weighted(h, row)));
    for (uint64_t i = 0; i < own.terms; ++i) {
      put_fixed(cells, own.cell + 2 * i, weighted(h * framed(own.frames[i], row), row));
      cells.put(own.cell + 2 * i + 1, whole & mask_of(term_applies(value(own.frames[i], row))));
    }
  }
};

struct TallyGram : LinearPass {
  static constexpr Merge kMerge = Merge::add;

  template <class Cells>
  LB_SHARED void operator()(uint64_t row, const Cells& cells) const {
    const View own = view(row);
    if (own.terms == 0) return;
    const double g = gradients[row].g * scale.wide_g;
    const double h = gradients[row].h * scale.wide_h;
    uint64_t cell = own.cell;
    put_fixed(cells, cell++, weighted(h, row));
    // Far more rows than any leaf needs, and few enough for a cluster's sum.
    put_fixed(cells, cell++, maths::clamp<double>(targets.weight(row), 1, 0x1p20));
    const double weight = targets.weight(row) * scale.wide_weight;
#ifdef __CUDA_ARCH__
    // There an array would lie in local memory.
    const auto z = [&](uint32_t i) { return framed(own.frames[i], row); };
#else
    double known[kMaxLinearTerms];
    for (uint32_t i = 0; i < own.terms; ++i) known[i] = framed(own.frames[i], row);
    const auto z = [&](uint32_t i) { return known[i]; };
#endif
    for (uint32_t i = 0; i < own.terms; ++i) {
      put_fixed(cells, cell++, round_small(g * z(i)) * weight);
      for (uint32_t j = 0; j <= i; ++j) {
        put_fixed(cells, cell++, round_small(h * z(i) * z(j)) * weight);
      }
    }
  }
};

template <class Executor>
void fit_linear_leaves(Executor& executor, const LinearScratch& scratch, const LinearRows& rows,
                       double total_weight, double lambda, double rate, LinearBatch batch) {
  const Largest largest = executor.reduce(rows.targets.rows, LargestGradient{rows});
  const GradientRange range{static_cast<float>(std::max(largest.first, 0.0)),
                            static_cast<float>(std::max(largest.second, 0.0))};
  const GradientScale scale(range, total_weight);
  while (batch.next()) {
    const auto pass = [&] {
      const uint64_t frames = uint64_t{batch.count()} * scratch.terms;
      return LinearPass{rows,
                        scale,
                        scratch.terms,
                        batch.first(),
                        batch.count(),
                        executor.stage(scratch.host_frames, frames, scratch.frames),
                        batch.used_terms()};
    };
    const auto tally = [&](const auto& functor) {
      const uint64_t cells = batch.count() * linear_cells(scratch.terms);
      executor.tally(rows.targets.rows, functor, scratch.table, cells);
      return executor.fetch(scratch.table, cells, scratch.host_table);
    };
    batch.set_ranges(tally(TallyRanges{pass()}));
    batch.set_centres(tally(TallyCentres{pass()}));
    batch.solve(tally(TallyGram{pass()}), scale, lambda, rate);
  }
}

}  // namespace leanboost::loss
