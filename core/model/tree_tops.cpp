#include "model/tree_tops.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "model/forest.hpp"
#include "model/held_bytes.hpp"

namespace leanboost {
namespace {

constexpr size_t kMostSplits = 255;
constexpr size_t kMostRungs = 255;
constexpr uint32_t kMostLevels = 4096;
constexpr uint32_t kSplitsPerTable = 7;  // which leaves out the sign
// What a split of a top costs a row, in steps of a walk.
constexpr double kSplitCost = 0.012;

// A tree's top, before thresholds have ranks.
struct Choice {
  std::vector<uint32_t> nodes;  // parents before children
  double steps_saved = 0;
  double unfinished = 0;  // the part of the rows whose exit is not a leaf
};

Choice choose(const Forest& forest, size_t tree) {
  const TreeView view = forest.view(tree);
  Choice choice;
  std::vector<std::pair<double, uint32_t>> open{{1, 0}};  // the part of the rows at each node
  // A tree that fits is taken whole, as that spares the search for rows left under way.
  const double least_reach = forest.heads[tree].nodes <= 2 * kMostSplits + 1 ? 0 : kSplitCost / 2;
  for (size_t next = 0; next < open.size(); ++next) {
    const auto [reach, number] = open[next];
    const ForestNode& node = view.nodes[number];
    if (view.is_leaf(number)) continue;
    const bool untabled =
        node.categorical() && view.sets[node.payload() + kKnownLevels] > kMostLevels;
    if (untabled || choice.nodes.size() == kMostSplits || reach < least_reach) {
      choice.unfinished += reach;
      continue;
    }
    choice.nodes.push_back(number);
    choice.steps_saved += reach - kSplitCost;
    open.emplace_back(reach * forest.cover_share(tree, node.left, false), node.left);
    open.emplace_back(reach * forest.cover_share(tree, node.left, true), node.left + 1);
  }
  return choice.steps_saved < 0.5 ? Choice() : choice;
}

void add_ladder(uint32_t channel, std::span<const double> thresholds, TreeTops& tops) {
  const size_t first = tops.rungs.size();
  tops.rungs.resize(first + RankSearch::items(thresholds.size()));
  tops.keys.resize(tops.rungs.size());
  const RankSearch search(thresholds, &tops.rungs[first], &tops.keys[first]);
  tops.ladders.push_back({channel, search, first});
  tops.search_layers += search.layers();
}

// The distinct thresholds that the tops have on each channel, and the ladders that hold them.
class Ranking {
 public:
  Ranking(const TreeRun& run, size_t channels, const std::vector<Choice>& choices, TreeTops& tops)
      : thresholds_(channels), first_ladder_(channels), next_bit_(channels) {
    std::vector<SideTable> wanted(channels);  // `first` counts the splits
    for (uint32_t tree = 0; tree < run.count; ++tree) {
      for (const uint32_t number : choices[tree].nodes) {
        const ForestNode& node = run.view(tree).nodes[number];
        if (!node.categorical()) {
          thresholds_[node.channel()].push_back(node.threshold);
          continue;
        }
        SideTable& own = wanted[node.channel()];
        own = {node.channel(),
               std::max(own.levels, run.view(tree).sets[node.payload() + kKnownLevels]),
               own.first + 1};
      }
    }
    for (uint32_t channel = 0; channel < channels; ++channel) {
      std::vector<double>& all = thresholds_[channel];
      std::sort(all.begin(), all.end());
      all.erase(std::unique(all.begin(), all.end()), all.end());
      first_ladder_[channel] = tops.ladders.size();
      next_bit_[channel] = tops.side_tables.size() * kSplitsPerTable;
      for (size_t held = 0; held < wanted[channel].first; held += kSplitsPerTable) {
        tops.side_tables.push_back({channel, wanted[channel].levels, tops.sides.size()});
        tops.sides.resize(tops.sides.size() + wanted[channel].levels + 1);
      }
      for (size_t first = 0; first < all.size(); first += kMostRungs) {
        add_ladder(channel, {&all[first], std::min(kMostRungs, all.size() - first)}, tops);
      }
    }
  }

  // Takes the next bit of the channel's tables.
  TopSplit split_of_levels(const ForestNode& node, const uint32_t* sets, uint32_t from,
                           uint32_t skip, TreeTops& tops) {
    const size_t place = next_bit_[node.channel()]++;
    const SideTable& table = tops.side_tables[place / kSplitsPerTable];
    const auto bit = static_cast<uint8_t>(1U << place % kSplitsPerTable);
    for (uint32_t level = 0; level <= table.levels; ++level) {
      tops.sides[table.first + level] |= goes_right(node, sets, level) ? bit : 0;
    }
    return {static_cast<uint32_t>(2 * tops.ladders.size() + place / kSplitsPerTable), bit, 0x80,
            static_cast<uint8_t>(from), static_cast<uint8_t>(skip)};
  }

  [[nodiscard]] TopSplit split(const ForestNode& node, uint32_t from, uint32_t skip) const {
    const std::vector<double>& all = thresholds_[node.channel()];
    const size_t place = std::lower_bound(all.begin(), all.end(), node.threshold) - all.begin();
    const size_t ladder = first_ladder_[node.channel()] + place / kMostRungs;
    return {static_cast<uint32_t>(2 * ladder + node.missing_right()), 0xFF,
            static_cast<uint8_t>(place % kMostRungs), static_cast<uint8_t>(from),
            static_cast<uint8_t>(skip)};
  }

 private:
  std::vector<std::vector<double>> thresholds_;
  std::vector<size_t> first_ladder_;
  std::vector<size_t> next_bit_;
};

void add_top(const TreeHead& head, const TreeView& view, const Choice& choice, Ranking& ranking,
             TreeTops& tops) {
  const auto splits = static_cast<uint32_t>(choice.nodes.size());
  const auto passed = static_cast<uint32_t>(std::lround(choice.steps_saved + splits * kSplitCost));
  const uint32_t further = head.common_depth - std::min(head.common_depth, passed);
  TreeTop& top = tops.trees.emplace_back(TreeTop{tops.splits.size(), tops.exit_nodes.size(), splits,
                                                 choice.unfinished < 0.5 ? 0 : further,
                                                 head.terms == 0 && head.width == 0});
  if (splits == 0) return;
  tops.exit_nodes.resize(top.first_exit + splits + 1);
  tops.exit_margins.resize(top.first_exit + splits + 1);

  std::vector<uint32_t> exits_under(head.nodes, 1);
  for (auto node = choice.nodes.rbegin(); node != choice.nodes.rend(); ++node) {
    const uint32_t left = view.nodes[*node].left;
    exits_under[*node] = exits_under[left] + exits_under[left + 1];
  }
  std::vector<uint32_t> first_exit(head.nodes);
  for (const uint32_t number : choice.nodes) {
    const ForestNode& node = view.nodes[number];
    first_exit[node.left] = first_exit[number];
    first_exit[node.left + 1] = first_exit[number] + exits_under[node.left];
    const uint32_t from = first_exit[number];
    const uint32_t skip = exits_under[node.left];
    tops.splits.push_back(node.categorical()
                              ? ranking.split_of_levels(node, view.sets, from, skip, tops)
                              : ranking.split(node, from, skip));
    for (const uint32_t child : {node.left, node.left + 1}) {
      if (exits_under[child] > 1) continue;
      const size_t exit = top.first_exit + first_exit[child];
      tops.exit_nodes[exit] = child;
      if (view.is_leaf(child)) {
        tops.exit_margins[exit] = view.constant_of(child);
      } else {
        top.whole = false;
      }
    }
  }
}

}  // namespace

TreeTops::TreeTops(const Forest& forest) {
  const TreeRun run = forest.run(0, forest.tree_count());
  std::vector<Choice> choices;
  for (uint32_t tree = 0; tree < run.count; ++tree) {
    steps_saved += choices.emplace_back(choose(forest, tree)).steps_saved;
  }
  Ranking ranking(run, forest.channels(), choices, *this);
  for (uint32_t tree = 0; tree < run.count; ++tree) {
    add_top(run.heads[tree], run.view(tree), choices[tree], ranking, *this);
  }
}

uint64_t TreeTops::bytes() const {
  return held_bytes(trees, splits, exit_nodes, exit_margins, ladders, rungs, keys, side_tables,
                    sides);
}

}  // namespace leanboost
