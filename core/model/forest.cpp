#include "model/forest.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>
#include <unordered_map>
#include <utility>

#include "model/held_bytes.hpp"
#include "model/paths.hpp"
#include "model/tree_tops.hpp"

namespace leanboost {
namespace {

using Trees = std::span<const std::shared_ptr<const Tree>>;

// Each feature that some tree uses has a channel, and so has each of their statistics that one
// does.
class Channels {
 public:
  // Fills the forest's lists of them.
  Channels(Trees trees, Forest& forest) {
    for (const auto& tree : trees) {
      for (const Node& node : tree->nodes) {
        if (node.is_leaf()) continue;
        of_feature_[node.feature] = 0;
        if (node.statistic != kNoStatistic) of_statistic_[{node.feature, node.statistic}] = 0;
      }
      for (const LinearTerm& term : tree->terms) of_feature_[term.feature] = 0;
    }
    forest.features.reserve(of_feature_.size());
    for (const auto& used : of_feature_) forest.features.push_back(used.first);
    std::ranges::sort(forest.features);
    for (uint32_t channel = 0; channel < forest.features.size(); ++channel) {
      of_feature_[forest.features[channel]] = channel;
    }
    forest.channel_features = forest.features;
    for (auto& [key, channel] : of_statistic_) channel = add_look_up(key.first, key.second, forest);
    forest.tables.shrink_to_fit();
  }

  [[nodiscard]] uint32_t of(uint32_t feature, uint8_t statistic = kNoStatistic) const {
    return statistic == kNoStatistic ? of_feature_.at(feature)
                                     : of_statistic_.at({feature, statistic});
  }

 private:
  uint32_t add_look_up(uint32_t feature, uint8_t statistic, Forest& forest) const {
    const ColumnStatistics& column = *statistics_of(forest.model.statistics.get(), feature);
    forest.look_ups.push_back({forest.tables.size(), column.levels, of(feature)});
    forest.look_up_statistics.push_back(statistic);
    const std::span<const float> table = column.of(statistic);
    forest.tables.insert(forest.tables.end(), table.begin(), table.end());
    forest.channel_features.push_back(feature);
    return static_cast<uint32_t>(forest.channels() - 1);
  }

  std::unordered_map<uint32_t, uint32_t> of_feature_;
  std::map<std::pair<uint32_t, uint8_t>, uint32_t> of_statistic_;  // by feature and number
};

// `set` is as Tree::sets has it. Returns where its LevelSet starts.
uint32_t add_set(const uint32_t* set, std::vector<uint32_t>& words) {
  const auto start = static_cast<uint32_t>(words.size());
  const uint32_t count = set[1];
  const uint32_t* codes = set + 2;
  const uint32_t bitmap_words = count == 0 ? 0 : codes[count - 1] / 32 + 1;
  const bool bitmap = bitmap_words <= uint64_t{count} + 32;
  words.insert(words.end(), {set[0], bitmap ? 1U : 0U, bitmap ? bitmap_words : count});
  if (!bitmap) {
    words.insert(words.end(), codes, codes + count);
    return start;
  }
  words.resize(words.size() + bitmap_words);
  for (uint32_t i = 0; i < count; ++i) {
    words[start + kSetHeader + codes[i] / 32] |= 1U << codes[i] % 32;
  }
  return start;
}

ForestNode pack(const Tree& tree, uint32_t number, uint32_t earlier_leaves,
                const Channels& channels, std::vector<uint32_t>& sets) {
  const auto holding = [](uint32_t payload) {
    return bits_as<double>(ForestNode::kLeafBits | payload);
  };
  const Node& node = tree.nodes[number];
  if (node.is_leaf()) {
    return {holding(tree.vectors.empty() ? bits_as<uint32_t>(node.value) : earlier_leaves), 0,
            number};
  }
  uint32_t channel = channels.of(node.feature, node.statistic);
  channel |= (node.missing_left ? 0 : ForestNode::kMissingRight);
  if (node.set == kNoSet) return {node.threshold, channel, node.left};
  return {holding(add_set(&tree.sets[node.set], sets)), channel | ForestNode::kCategorical,
          node.left};
}

void measure_depths(const Tree& tree, size_t index, Forest& forest) {
  TreeHead& head = forest.heads[index];
  // Stepping every row stays cheaper than keeping a list while this part of them is under way.
  constexpr double kWorthStepping = 0.5;
  std::vector<uint32_t> depths(tree.nodes.size());
  std::vector<double> reach(tree.nodes.size(), 1);
  std::vector<double> going_on;  // by depth, the part of the rows that is at a split
  for (size_t number = 0; number < tree.nodes.size(); ++number) {
    const Node& node = tree.nodes[number];
    if (node.is_leaf()) continue;
    if (going_on.size() == depths[number]) going_on.push_back(0);
    going_on[depths[number]] += reach[number];
    for (const bool right : {false, true}) {
      depths[node.left + right] = depths[number] + 1;
      reach[node.left + right] = reach[number] * forest.cover_share(index, node.left, right);
    }
  }
  head.depth = static_cast<uint32_t>(going_on.size());
  head.common_depth = static_cast<uint32_t>(std::count_if(
      going_on.begin(), going_on.end(), [](double part) { return part >= kWorthStepping; }));
  if (head.common_depth + 1 == head.depth) ++head.common_depth;
}

// Appends the arrays end to end, padded to whole nodes.
template <class... Items>
void append(std::vector<ForestNode>& storage, const std::vector<Items>&... arrays) {
  const size_t start = storage.size();
  storage.resize(start + divide_up(((arrays.size() * sizeof(Items)) + ...), sizeof(ForestNode)));
  auto* to = reinterpret_cast<std::byte*>(storage.data() + start);
  const auto copy = [&to](const void* from, size_t bytes) {
    if (bytes != 0) std::memcpy(to, from, bytes);
    to += bytes;
  };
  (copy(arrays.data(), arrays.size() * sizeof(Items)), ...);
}

void add_tree(const Tree& tree, double weight, const Channels& channels, Forest& forest) {
  const size_t index = forest.heads.size();
  TreeHead& head = forest.heads.emplace_back(TreeHead{
      forest.storage.size(), forest.covers.size(), weight, static_cast<uint32_t>(tree.nodes.size()),
      static_cast<uint32_t>(tree.terms.size()), forest.model.output_of(index)});
  head.width = static_cast<uint16_t>(tree.width());
  std::vector<uint32_t> sets;
  for (uint32_t number = 0, leaves = 0; number < head.nodes; ++number) {
    const Node& node = tree.nodes[number];
    forest.storage.push_back(pack(tree, number, leaves, channels, sets));
    leaves += node.is_leaf() ? 1 : 0;
    forest.covers.push_back(node.cover);
    if (!node.is_leaf()) forest.notes[forest.note_of(index, node.left)] = {node.value, node.gain};
  }
  std::vector<LinearTerm> terms = tree.terms;
  for (LinearTerm& term : terms) term.feature = channels.of(term.feature);
  append(forest.storage, terms, terms.empty() ? std::vector<uint32_t>() : tree.term_begin,
         tree.vectors, sets);
  forest.linear.push_back(!tree.term_begin.empty());
  head.has_sets = !sets.empty();
  measure_depths(tree, index, forest);
}

}  // namespace

Forest::Forest(const ModelHead& model, Trees trees, std::span<const double> weights)
    : model(model) {
  const Channels channels(trees, *this);
  size_t all_nodes = 0;
  for (const auto& tree : trees) all_nodes += tree->nodes.size();
  storage.reserve(all_nodes);
  covers.reserve(all_nodes);
  notes.resize((all_nodes - trees.size()) / 2);
  heads.reserve(trees.size() + 1);
  for (size_t index = 0; index < trees.size(); ++index) {
    add_tree(*trees[index], weights[index], channels, *this);
  }
  heads.push_back({storage.size(), all_nodes});
  storage.shrink_to_fit();
  cache_.emplace(bytes());
}

double Forest::cover_share(size_t tree, uint32_t left, bool right) const {
  const auto cover = [&](bool side) -> double {
    const float stored = covers[heads[tree].first_node + left + side];
    return stored > 0 ? std::min(stored, std::numeric_limits<float>::max()) : 0;
  };
  const double total = cover(false) + cover(true);
  return total > 0 ? cover(right) / total : 0.5;
}

uint64_t Forest::bytes() const {
  return held_bytes(features, look_ups, tables, channel_features, heads, storage, covers, notes);
}

std::shared_ptr<const Paths> Forest::paths() const {
  if (auto kept = cache_->find().paths) return kept;
  auto built = std::make_shared<const Paths>(*this);
  cache_->keep({.paths = built});
  return built;
}

std::shared_ptr<const TreeTops> Forest::tops() const {
  if (auto kept = cache_->find().tops) return kept;
  auto built = std::make_shared<const TreeTops>(*this);
  cache_->keep({.tops = built});
  rows_without_tops_ = 0;
  return built;
}

std::shared_ptr<const TreeTops> Forest::tops_after(size_t rows) const {
  constexpr uint64_t kRowsToRepay = 8192;
  if (auto kept = cache_->find().tops) return kept;
  return (rows_without_tops_ += rows) >= kRowsToRepay ? tops() : nullptr;
}

}  // namespace leanboost
