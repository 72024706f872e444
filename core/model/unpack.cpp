#include "model/unpack.hpp"

#include <bit>

namespace leanboost {
namespace {

// Appends a LevelSet as Tree::sets has it.
void unpack_set(const uint32_t* set, std::vector<uint32_t>& sets) {
  const size_t start = sets.size();
  sets.insert(sets.end(), {set[kKnownLevels], 0});
  for (uint32_t word = 0; word < set[kSetWords]; ++word) {
    uint32_t held = set[kSetHeader + word];
    if (set[kIsBitmap] == 0) {
      sets.push_back(held);
      continue;
    }
    for (; held != 0; held &= held - 1) sets.push_back(32 * word + std::countr_zero(held));
  }
  sets[start + 1] = static_cast<uint32_t>(sets.size() - start - 2);
}

}  // namespace

Tree unpack_tree(const Forest& forest, size_t index) {
  const TreeHead& head = forest.heads[index];
  const TreeView view = forest.view(index);
  Tree tree{std::vector<Node>(head.nodes)};
  for (uint32_t number = 0; number < head.nodes; ++number) {
    const ForestNode& packed = view.nodes[number];
    Node& node = tree.nodes[number];
    node.cover = forest.covers[head.first_node + number];
    if (view.is_leaf(number)) {
      node.value = head.width == 0 ? packed.value() : 0;
      continue;
    }
    const SplitNote& note = forest.notes[forest.note_of(index, packed.left)];
    node.value = note.value;
    node.gain = note.gain;
    node.left = packed.left;
    node.missing_left = !packed.missing_right();
    node.feature = forest.channel_features[packed.channel()];
    if (packed.channel() >= forest.features.size()) {
      node.statistic = forest.look_up_statistics[packed.channel() - forest.features.size()];
    }
    if (packed.categorical()) {
      node.set = static_cast<uint32_t>(tree.sets.size());
      unpack_set(view.sets + packed.payload(), tree.sets);
    } else {
      node.threshold = packed.threshold;
    }
  }
  tree.vectors.assign(view.vectors, view.vectors + head.width * tree.leaves());
  tree.terms.assign(view.terms, view.terms + head.terms);
  for (LinearTerm& term : tree.terms) term.feature = forest.features[term.feature];
  if (head.terms > 0) {
    tree.term_begin.assign(view.term_begin, view.term_begin + head.nodes + 1);
  } else if (forest.linear[index]) {
    tree.term_begin.resize(head.nodes + 1);
  }
  return tree;
}

}  // namespace leanboost
