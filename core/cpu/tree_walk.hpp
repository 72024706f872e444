#pragma once
#include <span>
#include <vector>

#include "cpu/partition.hpp"

namespace leanboost::cpu {

// Finds rows' leaves from their codes. The source and the tree must outlive it.
class TreeWalk {
 public:
  TreeWalk(const CodeSource& source, const BinTree& tree);

  // Sets leaves[row] to each row's leaf, with `flags` added.
  void locate(std::span<const uint32_t> rows, uint32_t flags, uint32_t* leaves) const;

 private:
  // A leaf's test always passes, and its `left` is itself. A null test means the general rule.
  struct Step {
    CellTest test;
    uint32_t left;
  };

  const CodeSource& source_;
  const BinTree& tree_;
  std::vector<Step> steps_;
};

}  // namespace leanboost::cpu
