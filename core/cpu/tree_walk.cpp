#include "cpu/tree_walk.hpp"

#include <algorithm>
#include <array>

namespace leanboost::cpu {

TreeWalk::TreeWalk(const CodeSource& source, const BinTree& tree) : source_(source), tree_(tree) {
  static constexpr std::array<uint8_t, 2> kNothing{};
  steps_.reserve(tree.nodes.size());
  for (const BinNode& node : tree.nodes) {
    Step step{{}, node.left};
    if (node.left == 0) {
      step.test.cells = kNothing.data();
      step.test.span = 1;
      step.left = static_cast<uint32_t>(steps_.size());
    } else if (CellTest::serves(source.layout->features[node.rule.feature])) {
      step.test = {source, node.rule, false};
    }
    steps_.push_back(step);
  }
}

// Several rows walk in step, without branches, so that their loads overlap.
void TreeWalk::locate(std::span<const uint32_t> rows, uint32_t flags, uint32_t* leaves) const {
  constexpr size_t kTogether = 16;
  const auto general = [this](uint32_t node, uint32_t row) {
    const Rule& rule = tree_.nodes[node].rule;
    const FeatureBins& feature = source_.layout->features[rule.feature];
    return !goes_left(rule, feature, tree_.sets.data(),
                      source_.view.code(feature, source_.layout->groups.data(), row));
  };
  for (size_t done = 0; done < rows.size(); done += kTogether) {
    const size_t count = std::min(kTogether, rows.size() - done);
    std::array<uint32_t, kTogether> at{};
    for (uint32_t moved = 1; moved != 0;) {
      moved = 0;
      for (size_t i = 0; i < count; ++i) {
        const Step& step = steps_[at[i]];
        const uint32_t row = rows[done + i];
        const bool right = step.test.cells != nullptr ? step.test.goes_right(step.test.cell(row))
                                                      : general(at[i], row);
        const uint32_t next = step.left + (right ? 1 : 0);
        moved |= next ^ at[i];
        at[i] = next;
      }
    }
    for (size_t i = 0; i < count; ++i) leaves[rows[done + i]] = at[i] | flags;
  }
}

}  // namespace leanboost::cpu
