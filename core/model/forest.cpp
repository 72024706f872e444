#include "model/forest.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>
#include <utility>

#include "model/paths.hpp"
#include "model/tree_tops.hpp"

namespace leanboost {
namespace {

constexpr uint32_t kUnused = UINT32_MAX;

// Fills `features`, and returns each feature's slot.
std::vector<uint32_t> assign_slots(const ModelParts& model, std::vector<uint32_t>& features) {
  std::vector<uint32_t> slots(model.schema->features.size(), kUnused);
  for (const auto& tree : model.trees) {
    for (const Node& node : tree->nodes) {
      if (!node.is_leaf()) slots[node.feature] = 0;
    }
    for (const LinearTerm& term : tree->terms) slots[term.feature] = 0;
  }
  for (uint32_t feature = 0; feature < slots.size(); ++feature) {
    if (slots[feature] == kUnused) continue;
    slots[feature] = static_cast<uint32_t>(features.size());
    features.push_back(feature);
  }
  return slots;
}

using StatisticSlots = std::map<std::pair<uint32_t, uint8_t>, uint32_t>;  // by feature and number

// Gives a slot and a table to each statistic that some tree uses.
StatisticSlots assign_look_ups(const std::vector<uint32_t>& slots, Forest& forest) {
  StatisticSlots used;
  forest.slot_features = forest.features;
  for (const auto& tree : forest.model.trees) {
    for (const Node& node : tree->nodes) {
      if (node.statistic != kNoStatistic) used[{node.feature, node.statistic}] = 0;
    }
  }
  for (auto& [key, slot] : used) {
    const ColumnStatistics& column = *statistics_of(forest.model.statistics.get(), key.first);
    slot = static_cast<uint32_t>(forest.slots());
    forest.slot_features.push_back(column.feature);
    forest.look_ups.push_back({forest.tables.size(), column.levels, slots[column.feature]});
    const std::span<const float> table = column.table(key.second);
    forest.tables.insert(forest.tables.end(), table.begin(), table.end());
  }
  return used;
}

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

ForestNode pack(const Tree& tree, uint32_t number, const std::vector<uint32_t>& slots,
                const StatisticSlots& statistics, std::vector<uint32_t>& sets) {
  const auto holding = [](uint32_t payload) {
    return bits_as<double>(ForestNode::kLeafBits | payload);
  };
  const Node& node = tree.nodes[number];
  if (node.is_leaf()) return {holding(bits_as<uint32_t>(node.value)), 0, number};
  uint32_t slot = node.statistic == kNoStatistic ? slots[node.feature]
                                                 : statistics.at({node.feature, node.statistic});
  slot |= (node.missing_left ? 0 : ForestNode::kMissingRight);
  if (node.set == kNoSet) return {node.threshold, slot, node.left};
  return {holding(add_set(&tree.sets[node.set], sets)), slot | ForestNode::kCategorical, node.left};
}

void measure_depths(const Tree& tree, TreeHead& head) {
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
      reach[node.left + right] = reach[number] * cover_share(tree, node, right);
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

}  // namespace

double cover_share(const Tree& tree, const Node& parent, bool right) {
  const auto cover = [&](bool side) -> double {
    const float stored = tree.nodes[parent.left + side].cover;
    return stored > 0 ? std::min(stored, std::numeric_limits<float>::max()) : 0;
  };
  const double total = cover(false) + cover(true);
  return total > 0 ? cover(right) / total : 0.5;
}

Forest::Forest(const ModelParts& model) : model(model) {
  const std::vector<uint32_t> slots = assign_slots(model, features);
  const StatisticSlots statistics = assign_look_ups(slots, *this);
  size_t all_nodes = 0;
  for (const auto& tree : model.trees) all_nodes += tree->nodes.size();
  storage.reserve(all_nodes);
  heads.reserve(model.trees.size() + 1);

  uint64_t first_node = 0;
  for (size_t index = 0; index < model.trees.size(); ++index) {
    const Tree& tree = *model.trees[index];
    TreeHead head{storage.size(),
                  first_node,
                  model.tree_weights[index],
                  static_cast<uint32_t>(tree.nodes.size()),
                  static_cast<uint32_t>(tree.terms.size()),
                  model.output_of(index)};
    measure_depths(tree, head);
    std::vector<uint32_t> sets;
    for (uint32_t node = 0; node < head.nodes; ++node) {
      storage.push_back(pack(tree, node, slots, statistics, sets));
    }
    std::vector<LinearTerm> terms = tree.terms;
    for (LinearTerm& term : terms) term.feature = slots[term.feature];
    append(storage, terms, terms.empty() ? std::vector<uint32_t>() : tree.term_begin, sets);
    head.has_sets = !sets.empty();
    heads.push_back(head);
    first_node += head.nodes;
  }
  heads.push_back({storage.size(), first_node});
  storage.shrink_to_fit();
}

Forest::~Forest() = default;

const Paths& Forest::paths() const {
  return paths_.get([this] { return Paths(*this); });
}

const TreeTops& Forest::tops() const {
  return tops_.get([this] { return TreeTops(*this); });
}

const TreeTops* Forest::tops_after(size_t rows) const {
  constexpr uint64_t kRowsToRepay = 8192;
  return tops_.is_built() || (rows_without_tops_ += rows) >= kRowsToRepay ? &tops() : nullptr;
}

}  // namespace leanboost
