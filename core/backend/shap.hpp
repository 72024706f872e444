// Exact path-dependent TreeSHAP, in time linear in a tree's nodes, for both devices.
//
// For each feature on the path to a leaf of value v, let z be the product of the cover shares of
// its edges, and o be 1 if the row follows them all, else 0. With f(t) = z (1 - t) + o t, C the
// product of every feature's f, and g = (o - z) / f, the leaf gives feature i the Shapley value
//
//   the integral over [0, 1] of v C g_i,   and the pair i, j half the integral of v C g_i g_j.
//
// These are polynomials, so a Gauss-Legendre rule takes them exactly. An edge multiplies C by a
// ratio and changes its feature's g by some amount, for all the leaves below it alike. So one
// depth-first tour carries C down, carries the sum of v C up, and credits that sum, times the
// change in g, to each edge's feature. Ratios are never negative and no divisor is below t or
// 1 - t, so neither deep trees nor zero covers need care.
//
// The tour is the same for every row. The CPU takes many rows along it, in vectors; a GPU thread
// takes one, and reads from tables all that does not depend on the row. Each row's sums see the
// same operations in the same order.
#pragma once
#include "backend/forest_sums.hpp"
#include "model/paths.hpp"

#if defined(__CUDACC__)
#define LB_EACH_ROW
#elif defined(__clang__)
#define LB_EACH_ROW _Pragma("clang loop vectorize(assume_safety)")
#else
#define LB_EACH_ROW _Pragma("GCC ivdep")
#endif

namespace leanboost {

// The rows being explained. All three arrays start at the first of them.
struct ShapRows {
  Values values;
  Sums sums;
  Sums stack;  // shap_stack_cells() cells of scratch
  size_t count;
};

// The path information of a TreeRun, from its first tree on.
struct PathRun {
  const TreePaths* trees;
  const Edge* edges;
  const Pass* passes;        // all of them
  const uint32_t* features;  // by channel
};

// What an edge does at one point to a row that stays with its feature's edges, or leaves them here.
struct alignas(16) EdgeTerms {
  double stay_ratio;
  double leave_ratio;
  double stay_change;
  double leave_change;
};

struct PassTerms {
  EdgeTerms at[kPassPoints];  // NOLINT(modernize-avoid-c-arrays): read by kernels
};

LB_SHARED EdgeTerms edge_terms(const Edge& edge, const Pass& pass, int q) {
  const double z = edge.before * edge.share;
  const double t = pass.point[q];
  const double f = z * (1 - t) + t;
  const double f_before = edge.before * (1 - t) + t;
  const double inverse = 1 / (f * f_before);
  const double over_f_before = inverse * f;
  const double g_before = (1 - edge.before) * over_f_before;
  return {.stay_ratio = f * over_f_before,
          .leave_ratio = z * (1 - t) * over_f_before,
          .stay_change = (1 - z) * (inverse * f_before) - g_before,
          .leave_change = pass.g_off_path[q] - g_before};
}

// What a tree with vector leaves adds to the output that it is viewed from, averaged by cover.
LB_SHARED double expected_of_output(const TreeView& tree, const Edge* edges, uint32_t nodes) {
  double sum = 0;
  for (uint32_t leaf = 0; leaf < nodes; ++leaf) {
    if (!tree.is_leaf(leaf)) continue;
    double reach = 1;
    for (uint32_t node = leaf; node != 0; node = edges[node].parent) reach *= edges[node].share;
    sum += reach * tree.constant_of(leaf);
  }
  return sum;
}

// A tour asks its guide for those two, for the rows that follow an edge, and whether it is to find
// interactions. This one works all out as it goes, which costs little when many rows share it.
struct PlainGuide {
  bool interactions;

  LB_SHARED static PassTerms terms(uint32_t /*node*/, uint32_t /*pass*/, const Edge& edge,
                                   const Pass& points) {
    PassTerms all;
    for (int q = 0; q < kPassPoints; ++q) all.at[q] = edge_terms(edge, points, q);
    return all;
  }
  // Hears of a split before the tour goes below it.
  LB_SHARED static void foresee(const ForestNode& /*split*/, uint32_t /*pass*/,
                                const ForestNode* /*nodes*/, const Edge* /*edges*/,
                                Values /*values*/) {}
  LB_SHARED static void add(double* to, double amount) { *to += amount; }
  LB_SHARED static double expected(uint32_t /*turn*/, const TreeView& tree, const Edge* edges,
                                   uint32_t nodes) {
    return expected_of_output(tree, edges, nodes);
  }
  // Sets `after` to `before` for the rows that go to that side, and to 0 for the others.
  LB_SHARED static void follow(const ForestNode& split, const uint32_t* sets, bool right,
                               const double* x, const double* before, double* after, size_t rows) {
    const double if_right = right ? 1 : 0;
    const double if_left = 1 - if_right;
    if (split.categorical()) {
      for (size_t row = 0; row < rows; ++row) {
        after[row] = before[row] * (goes_right(split, sets, x[row]) ? if_right : if_left);
      }
      return;
    }
    const double if_missing = split.missing_right() ? if_right : if_left;
    LB_EACH_ROW
    for (size_t row = 0; row < rows; ++row) {
      const double otherwise = x[row] < split.threshold ? if_left : if_missing;
      after[row] = before[row] * (x[row] >= split.threshold ? if_right : otherwise);
    }
  }
  LB_SHARED static bool followed(double flag) { return flag > 0; }
};

// What the stack holds for each depth: o, then C, the sum of v C and the change in g per point.
enum ShapCell : int {
  kFollowed,
  kProduct,
  kBelow = kProduct + kPassPoints,
  kChange = kBelow + kPassPoints,
  kShapCells = kChange + kPassPoints,
};

inline size_t shap_stack_cells(uint32_t depth) { return (size_t{depth} + 1) * kShapCells; }

template <class Guide>
class ShapTour {
 public:
  LB_SHARED ShapTour(const TreeRun& run, const PathRun& paths, uint32_t tree,
                     const SumLayout& layout, const ShapRows& rows, const Guide& guide)
      : tree_(run.view(tree)),
        edges_(paths.edges + (run.heads[tree].first_node - run.heads[0].first_node)),
        passes_(paths.passes),
        features_(paths.features),
        own_(paths.trees[tree]),
        nodes_(run.heads[tree].nodes),
        output_(run.heads[tree].output),
        layout_(layout),
        rows_(rows),
        guide_(guide) {}

  // Adds the tree's part to the rows' sums. Vector leaves take a turn for each output.
  LB_SHARED void explain() {
    for (uint32_t turn = 0; turn < greater(tree_.width, 1U); ++turn, ++output_, ++tree_.vectors) {
      const double expected =
          tree_.width == 0 ? own_.expected : guide_.expected(turn, tree_, edges_, nodes_);
      double* base = rows_.sums.of(layout_.base_cell(output_));
      for (size_t row = 0; row < rows_.count; ++row) base[row] += expected;
      for (uint32_t pass = 0; pass < own_.passes; ++pass) tour(pass);
    }
    output_ -= greater(tree_.width, 1U);
    if (tree_.term_begin != nullptr) credit_terms();
  }

 private:
  [[nodiscard]] LB_SHARED double* stack(uint32_t depth, int cell) const {
    return rows_.stack.of(size_t{depth} * kShapCells + cell);
  }
  [[nodiscard]] LB_SHARED double* sum(uint32_t channel, uint32_t other) const {
    return rows_.sums.of(layout_.cell(output_, features_[channel], features_[other]));
  }
  [[nodiscard]] LB_SHARED const ForestNode& above(uint32_t node) const {
    return tree_.nodes[edges_[node].parent];
  }

  LB_SHARED void tour(uint32_t number) const {
    const Pass& pass = passes_[own_.first_pass + number];
    for (size_t row = 0; row < rows_.count; ++row) stack(0, kFollowed)[row] = 1;
    for (int q = 0; q < kPassPoints; ++q) {
      for (size_t row = 0; row < rows_.count; ++row) {
        stack(0, kProduct + q)[row] = pass.weight[q];
        stack(0, kBelow + q)[row] = 0;
      }
    }
    uint32_t node = tree_.nodes[0].left;
    for (uint32_t depth = 1;;) {
      // These reads do not depend on each other, so a GPU waits for them all at once.
      const Edge edge = edges_[node];
      const PassTerms terms = guide_.terms(node, number, edge, pass);
      const bool is_leaf = tree_.is_leaf(node);
      if (!is_leaf) guide_.foresee(tree_.nodes[node], number, tree_.nodes, edges_, rows_.values);
      note_followers(node, edge, depth);
      descend(edge, terms, is_leaf ? tree_.constant_of(node) : 0, depth);
      if (!is_leaf) {
        node = tree_.nodes[node].left;
        ++depth;
        continue;
      }
      for (;; node = edges_[node].parent) {
        ascend(node, depth);
        if (node == above(node).left) break;
        if (--depth == 0) return;
      }
      ++node;
    }
  }

  LB_SHARED void note_followers(uint32_t node, const Edge& edge, uint32_t depth) const {
    const ForestNode split = tree_.nodes[edge.parent];
    const double* x = rows_.values.data + split.channel() * rows_.values.stride;
    guide_.follow(split, tree_.sets, node != split.left, x, stack(edge.earlier, kFollowed),
                  stack(depth, kFollowed), rows_.count);
  }

  // A row stays with the feature's edges, leaves them here, or has left them above.
  LB_SHARED void descend(const Edge& edge, const PassTerms& all, double value,
                         uint32_t depth) const {
    const double* before = stack(edge.earlier, kFollowed);
    const double* after = stack(depth, kFollowed);
    for (int q = 0; q < kPassPoints; ++q) {
      const EdgeTerms terms = all.at[q];
      const double* outer = stack(depth - 1, kProduct + q);
      double* product = stack(depth, kProduct + q);
      double* below = stack(depth, kBelow + q);
      double* change = stack(depth, kChange + q);
      LB_EACH_ROW
      for (size_t row = 0; row < rows_.count; ++row) {
        const bool stays = guide_.followed(after[row]);
        const bool came = guide_.followed(before[row]);
        const double off_ratio = came ? terms.leave_ratio : edge.share;
        const double off_change = came ? terms.leave_change : 0;
        const double c = outer[row] * (stays ? terms.stay_ratio : off_ratio);
        product[row] = c;
        below[row] = value * c;
        change[row] = stays ? terms.stay_change : off_change;
      }
    }
  }

  LB_SHARED void ascend(uint32_t node, uint32_t depth) const {
    const uint32_t channel = above(node).channel();
    for (int q = 0; q < kPassPoints; ++q) {
      const double* below = stack(depth, kBelow + q);
      double* outer = stack(depth - 1, kBelow + q);
      LB_EACH_ROW
      for (size_t row = 0; row < rows_.count; ++row) outer[row] += below[row];
    }
    add_products(stack(depth, kBelow), stack(depth, kChange), sum(channel, channel));
    if (guide_.interactions) credit_pairs(node, depth, channel);
  }

  LB_SHARED void credit_pairs(uint32_t node, uint32_t depth, uint32_t channel) const {
    for (int q = 0; q < kPassPoints; ++q) {
      double* below = stack(depth, kBelow + q);
      const double* change = stack(depth, kChange + q);
      LB_EACH_ROW
      for (size_t row = 0; row < rows_.count; ++row) below[row] *= change[row];
    }
    for (uint32_t layer = depth - 1; layer > 0; --layer) {
      node = edges_[node].parent;
      const uint32_t other = above(node).channel();
      if (features_[other] != features_[channel])
        add_products(stack(depth, kBelow), stack(layer, kChange), sum(channel, other));
    }
  }

  // `a` and `b` are each the first of a cell per point.
  LB_SHARED void add_products(const double* a, const double* b, double* to) const {
    const size_t stride = rows_.stack.stride;
    LB_EACH_ROW
    for (size_t row = 0; row < rows_.count; ++row) {
      double total = a[row] * b[row];
      for (int q = 1; q < kPassPoints; ++q) total += a[q * stride + row] * b[q * stride + row];
      guide_.add(to + row, total);
    }
  }

  LB_SHARED void credit_terms() const {
    for (size_t row = 0; row < rows_.count; ++row) {
      const uint32_t leaf = tree_.leaf_of(rows_.values, row);
      for (uint32_t i = tree_.term_begin[leaf]; i < tree_.term_begin[leaf + 1]; ++i) {
        const LinearTerm& term = tree_.terms[i];
        const double x = rows_.values.at(term.feature, row);
        if (!term_applies(x)) continue;
        sum(term.feature, term.feature)[row] += tree_.weight * term_value(term, x);
      }
    }
  }

  TreeView tree_;
  const Edge* edges_;
  const Pass* passes_;
  const uint32_t* features_;
  TreePaths own_;
  uint32_t nodes_;
  uint32_t output_;
  SumLayout layout_;
  ShapRows rows_;
  Guide guide_;
};

// The tours leave contributions on the diagonal, and each pair's integral split between its two
// cells. This gives both cells half of it, and takes that from the diagonal.
LB_SHARED void finish_interactions(const SumLayout& layout, const uint32_t* features,
                                   uint32_t channels, Sums sums, size_t rows) {
  for (uint32_t output = 0; output < layout.outputs; ++output) {
    for (uint32_t i = 0; i < channels; ++i) {
      double* first = sums.of(layout.cell(output, features[i], features[i]));
      for (uint32_t j = 0; j < i; ++j) {
        double* second = sums.of(layout.cell(output, features[j], features[j]));
        double* lower = sums.of(layout.cell(output, features[i], features[j]));
        double* upper = sums.of(layout.cell(output, features[j], features[i]));
        LB_EACH_ROW
        for (size_t row = 0; row < rows; ++row) {
          const double half = (lower[row] + upper[row]) / 2;
          lower[row] = upper[row] = half;
          first[row] -= half;
          second[row] -= half;
        }
      }
    }
  }
}

}  // namespace leanboost
