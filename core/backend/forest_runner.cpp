#include "backend/forest_runner.hpp"

#include <algorithm>
#include <array>

#include "backend/shap.hpp"

namespace leanboost {

size_t ForestQuery::stack_cells() const {
  if (!layout.explains()) return 0;
  uint32_t depth = 0;
  for (size_t tree = first_tree; tree < end_tree; ++tree) {
    depth = std::max(depth, forest.heads[tree].depth);
  }
  return shap_stack_cells(depth);
}

double forest_steps(const Forest& forest, const SumLayout& layout, size_t begin_tree,
                    size_t stop_tree) {
  const uint64_t nodes = forest.heads[stop_tree].first_node - forest.heads[begin_tree].first_node;
  const double width = forest.model.vector_leaves ? layout.outputs : 1;
  if (!layout.explains()) return (7.5 + width / 2) * static_cast<double>(stop_tree - begin_tree);
  return (layout.work == Work::interactions ? 8 : 4) * width * static_cast<double>(nodes);
}

size_t ForestQuery::end_of_run(size_t begin_tree, double most_steps) const {
  size_t count = end_tree - begin_tree;
  while (count > 1 && steps(begin_tree, begin_tree + count) > most_steps) count /= 2;
  return begin_tree + count;
}

void ForestQuery::read_base(Range rows, uint32_t output, double* to) const {
  const double intercept = forest.model.intercept[output];
  if (base_margin.empty()) {
    std::fill_n(to, rows.size(), intercept);
    return;
  }
  read_numbers(base_margin[output], {rows.begin, rows.size()}, 0, kMissing, to);
  std::array<double, 256> run{};
  for (size_t done = 0; !offset.empty() && done < rows.size(); done += run.size()) {
    const size_t count = std::min(run.size(), rows.size() - done);
    read_numbers(offset[output], {rows.begin + done, count}, 0, kMissing, run.data());
    for (size_t i = 0; i < count; ++i) to[done + i] += run[i];
  }
  for (size_t i = 0; adds_intercept && i < rows.size(); ++i) to[i] += intercept;
}

}  // namespace leanboost
