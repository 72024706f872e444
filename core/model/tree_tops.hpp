// The top of each tree, in a form that lets one instruction take 64 rows through a split.
//
// A top is up to 255 of a tree's well visited splits. Its exits, the nodes just below
// it, are numbered from the left. A row's state is one byte, the first exit under the node it has
// reached, so a split only has to say: rows in state `from` that go right move on by `skip` exits.
// Values are first ranked among the tops' thresholds, which makes them bytes too. A level is
// looked up in tables, each of which gives a byte with its side at seven splits.
#pragma once
#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/rank_search.hpp"

namespace leanboost {

struct Forest;

// Up to 255 ascending thresholds on one channel. A value's rank is how many of them it reaches.
struct Ladder {
  uint32_t channel;
  RankSearch search;
  size_t first_rung;  // into TreeTops::rungs and TreeTops::keys, the search's two arrays
};

struct SideTable {
  uint32_t channel;
  uint32_t levels;  // any other level, and a missing one, has the byte after theirs
  size_t first;     // into TreeTops::sides
};

struct TopSplit {
  // Twice the ladder, plus 1 if missing values go right. After those, one for each SideTable.
  uint32_t column;
  uint8_t mask;  // the bits of the column that count
  uint8_t rank;  // higher ranks go right
  uint8_t from;
  uint8_t skip;
};

struct TreeTop {
  size_t first_split;
  size_t first_exit;
  uint32_t splits;        // 0: the tree is better walked from its root
  uint32_t common_depth;  // as TreeHead's, from the exits on
  bool whole;             // every exit is a leaf of one number
};

struct TreeTops {
  explicit TreeTops(const Forest& forest);

  [[nodiscard]] uint64_t bytes() const;

  std::vector<TreeTop> trees;
  std::vector<TopSplit> splits;  // parents before children
  std::vector<uint32_t> exit_nodes;
  std::vector<double> exit_margins;
  std::vector<Ladder> ladders;  // by channel
  std::vector<double> rungs;
  std::vector<float> keys;
  std::vector<SideTable> side_tables;  // by channel
  std::vector<uint8_t> sides;
  double steps_saved = 0;    // per row, over all trees, less what the tops' own splits cost
  double search_layers = 0;  // over all ladders
};

}  // namespace leanboost
