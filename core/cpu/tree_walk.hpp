// Finds rows' leaves from their codes.
//
// Where the bins are kept by column, the top of the tree is swept: each split in turn is put to a
// whole block of rows, many to an instruction. A row's state is a byte, the number of the first
// exit below the node that it has reached, as in model/tree_tops.hpp. From its exit it walks.
#pragma once
#include <span>
#include <vector>

#include "cpu/partition.hpp"

namespace leanboost::cpu {

class TreeWalk {
 public:
  // The source and the tree must outlive it.
  TreeWalk(Simd simd, const CodeSource& source, const BinTree& tree);

  // Whether no step has to search for a code, and whether the sweep leaves nothing to walk.
  [[nodiscard]] bool is_quick() const { return quick_; }
  [[nodiscard]] bool is_swept() const { return exits_.size() * 2 > steps_.size(); }

  // Sets leaves[row] to the leaf of each row from `begin` to `end`.
  void locate(uint64_t begin, uint64_t end, uint32_t* leaves) const;
  // The same for the rows whose entries are `flag`, which stays set.
  void locate_flagged(uint64_t begin, uint64_t end, uint32_t flag, uint32_t* leaves) const;

 private:
  static constexpr uint32_t kBlock = kColumnSlack;

  // A leaf's test always passes, and its `left` is itself. A null test means the general rule.
  struct Step {
    CellTest test;
    uint32_t left = 0;
    uint32_t sides = 0;  // for a set of levels: one more than where its flags start in `sides_`
    uint32_t shift = 0;
  };

  // Rows in state `from` go right, and on by `skip`, if (cell & mask) - lowest > last as int8.
  struct Swept {
    const uint8_t* cells;
    uint8_t mask;
    uint8_t lowest;
    int8_t last;
    uint8_t from;
    uint8_t skip;
  };

  void plan_sweep(uint32_t node, uint32_t layers);
  void sweep(uint64_t first_row, uint8_t* states) const;
  // Moves the rows first_row + listed[i] on from their nodes in `at`, to their leaves.
  void descend(uint64_t first_row, uint16_t* listed, size_t count, uint32_t* at) const;

  Simd simd_;
  const CodeSource& source_;
  const BinTree& tree_;
  std::vector<Step> steps_;
  std::vector<uint8_t> sides_;
  std::vector<Swept> swept_;
  std::vector<uint32_t> exits_;
  bool quick_ = true;
};

}  // namespace leanboost::cpu
