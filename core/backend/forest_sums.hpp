// What prediction adds up for a row, and how that becomes its result, on either device.
#pragma once
#include <cstddef>
#include <cstdint>

#include "model/walk.hpp"
#include "objectives/link.hpp"

namespace leanboost {

enum class Work : uint8_t { margins, leaves, contributions, interactions };

// What is made of the margins after the link.
enum class Verdict : uint8_t {
  none,
  largest,       // one cell: the first output with the largest value
  positive,      // 1 above zero, else 0
  both_classes,  // two cells from one: 1 - p and p
};

// A row's sums are cells, in the order that its result has them.
struct SumLayout {
  Work work = Work::margins;
  Link link = Link::identity;
  Verdict verdict = Verdict::none;
  uint32_t outputs = 1;
  uint32_t columns = 0;  // of the model's schema
  size_t cells = 1;
  size_t result_cells = 1;  // the first of the cells
  size_t output_step = 1;
  size_t first_step = 0;   // between the columns of a contribution, or a pair's first columns
  size_t second_step = 0;  // between a pair's second columns

  [[nodiscard]] LB_SHARED bool explains() const { return work >= Work::contributions; }
  [[nodiscard]] LB_SHARED size_t cell(uint32_t output, uint32_t first, uint32_t second) const {
    return output * output_step + first * first_step + second * second_step;
  }
  // Where the intercept or base margin goes.
  [[nodiscard]] LB_SHARED size_t base_cell(uint32_t output) const {
    return cell(output, columns, columns);
  }
};

// Row r's cell c is at [c * stride + r].
struct Sums {
  double* data;
  size_t stride;

  [[nodiscard]] LB_SHARED double* of(size_t cell) const { return data + cell * stride; }
};

// Turns the margins of the row at `sums.data` into its result.
LB_SHARED void finish_margins(const SumLayout& layout, Sums sums) {
  apply_link(layout.link, sums.data, layout.outputs, sums.stride);
  if (layout.verdict == Verdict::largest) {
    uint32_t best = 0;
    for (uint32_t k = 1; k < layout.outputs; ++k) best = *sums.of(k) > *sums.of(best) ? k : best;
    *sums.data = best;
  } else if (layout.verdict == Verdict::positive) {
    apply_link(Link::step, sums.data, layout.outputs, sums.stride);
  } else if (layout.verdict == Verdict::both_classes) {
    *sums.of(1) = *sums.data;
    *sums.data = 1 - *sums.data;
  }
}

struct GoesRight {
  LB_SHARED bool operator()(const ForestNode& node, const uint32_t* sets, double x) const {
    return goes_right(node, sets, x);
  }
};

// Takes the row at `values.data` and `sums.data` through the trees, adding to its margins or
// noting its leaves from cell 0 on. Each step waits for two loads, so `kGroup` trees go together.
// `Row` is Values, or anything else with its at().
template <uint32_t kGroup, class Row = Values, class Test = GoesRight>
LB_SHARED void walk_row(const TreeRun& run, Work work, Row values, Sums sums, Test right = {}) {
  for (uint32_t first = 0; first < run.count; first += kGroup) {
    const ForestNode* nodes[kGroup];  // NOLINT(modernize-avoid-c-arrays): also device code
    const uint32_t* sets[kGroup];     // NOLINT(modernize-avoid-c-arrays)
    uint32_t at[kGroup] = {};         // NOLINT(modernize-avoid-c-arrays)
    uint32_t steps = 0;
    for (uint32_t i = 0; i < kGroup; ++i) {
      const uint32_t tree = lesser(first + i, run.count - 1);
      const TreeView view = run.view(tree);
      nodes[i] = view.nodes;
      sets[i] = view.sets;
      steps = greater(steps, run.heads[tree].common_depth);
    }
    for (; steps > 0; --steps) {
      for (uint32_t i = 0; i < kGroup; ++i) {
        const ForestNode node = nodes[i][at[i]];
        at[i] = node.left + right(node, sets[i], values.at(node.channel(), 0));
      }
    }
#ifdef __CUDA_ARCH__
#pragma unroll  // or, for some cards, the arrays lie in local memory
#endif
    for (uint32_t i = 0; i < kGroup; ++i) {
      if (first + i >= run.count) continue;
      const TreeView view = run.view(first + i);
      uint32_t leaf = at[i];
      while (!view.is_leaf(leaf)) {
        const ForestNode& node = nodes[i][leaf];
        leaf = node.left + right(node, sets[i], values.at(node.channel(), 0));
      }
      if (work == Work::leaves) {
        *sums.of(first + i) = leaf;
      } else if (view.width > 0) {
        const float* vector = view.vector_of(leaf);
        for (uint32_t k = 0; k < view.width; ++k) *sums.of(k) += view.weight * vector[k];
      } else {
        *sums.of(run.heads[first + i].output) += view.margin_of(leaf, values, 0);
      }
    }
  }
}

}  // namespace leanboost
