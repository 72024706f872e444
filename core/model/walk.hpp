// A tree in the form that prediction walks, and the steps that both devices take through it.
#pragma once
#include <cstddef>
#include <cstdint>

#include "base/portable.hpp"
#include "model/linear_leaf.hpp"

namespace leanboost {

// Nodes keep their numbers in the model. A leaf is its own left child and has a NaN for a
// threshold, so a row that reaches it stays there, and walks need no test for the end.
struct alignas(16) ForestNode {
  static constexpr uint32_t kMissingRight = 1U << 31;
  static constexpr uint32_t kCategorical = 1U << 30;
  static constexpr uint32_t kChannelMask = kCategorical - 1;
  static constexpr uint64_t kLeafBits = 0x7FF8000000000000ULL;

  // The low half holds a leaf's value, or its place among vector leaves; or at a categorical split,
  // where its LevelSet starts.
  double threshold;
  uint32_t
      channel_and_flags;  // the channel is the feature's place among those that the forest uses
  uint32_t left;

  [[nodiscard]] LB_SHARED uint32_t channel() const { return channel_and_flags & kChannelMask; }
  [[nodiscard]] LB_SHARED bool missing_right() const { return channel_and_flags >= kMissingRight; }
  [[nodiscard]] LB_SHARED bool categorical() const {
    return (channel_and_flags & kCategorical) != 0;
  }
  [[nodiscard]] LB_SHARED uint32_t payload() const {
    return static_cast<uint32_t>(bits_as<uint64_t>(threshold));
  }
  [[nodiscard]] LB_SHARED float value() const { return bits_as<float>(payload()); }
};

// The words of a set of levels: these three, then a bitmap or, where that would be mostly empty,
// the ascending codes.
enum LevelSet : uint32_t { kKnownLevels, kIsBitmap, kSetWords, kSetHeader };

LB_SHARED bool set_holds(const uint32_t* set, uint32_t code) {
  const uint32_t* words = set + kSetHeader;
  uint32_t count = set[kSetWords];
  if (set[kIsBitmap] != 0) return code / 32 < count && (words[code / 32] >> code % 32 & 1) != 0;
  for (; count > 1; count -= count / 2) words += words[count / 2] <= code ? count / 2 : 0;
  return *words == code;
}

// What a walk has to allow for. Each includes those before it, and costs more.
enum class Cases { numbers, missing, levels };

template <Cases kCases = Cases::levels>
LB_SHARED bool goes_right(const ForestNode& node, const uint32_t* sets, double x) {
  if (kCases == Cases::levels && node.categorical()) {
    const uint32_t* set = sets + node.payload();
    if (!(x >= 0 && x < set[kKnownLevels])) return node.missing_right();
    return !set_holds(set, static_cast<uint32_t>(x));
  }
  const bool above = x >= node.threshold;
  if (kCases == Cases::numbers) return above;
  return above | ((x != x) & node.missing_right());  // NOLINT(misc-redundant-expression)
}

// A tree's arrays lie end to end from `offset`: nodes, then for a linear tree its terms and their
// starts, then any vectors, then its sets.
struct TreeHead {
  uint64_t offset;      // in units of ForestNode
  uint64_t first_node;  // the count of nodes in earlier trees
  double weight;
  uint32_t nodes;
  uint32_t terms;
  uint32_t output;
  uint32_t depth;
  uint32_t common_depth;  // most rows have reached a leaf after this many steps
  uint16_t width;         // of its leaves' vectors, or 0
  bool has_sets;
};

// Decoded rows: row r's value for channel s is at [s * stride + r]. NaN is missing.
struct Values {
  const double* data;
  size_t stride;

  [[nodiscard]] LB_SHARED double at(uint32_t channel, size_t row) const {
    return data[channel * stride + row];
  }
};

struct TreeView {
  const ForestNode* nodes;
  const LinearTerm* terms;     // their features are channels
  const uint32_t* term_begin;  // null unless the tree has terms
  const uint32_t* sets;
  double weight;
  uint32_t width;
  const float* vectors;  // from the output that constant_of() reads

  LB_SHARED TreeView(const TreeHead& head, const ForestNode* start)
      : nodes(start),
        terms(reinterpret_cast<const LinearTerm*>(start + head.nodes)),
        term_begin(head.terms == 0 ? nullptr
                                   : reinterpret_cast<const uint32_t*>(terms + head.terms)),
        sets(head.terms == 0 ? reinterpret_cast<const uint32_t*>(terms)
                             : term_begin + head.nodes + 1),
        weight(head.weight),
        width(head.width),
        vectors(reinterpret_cast<const float*>(sets)) {
    sets += size_t{width} * ((head.nodes + 1) / 2);
  }

  [[nodiscard]] LB_SHARED bool is_leaf(uint32_t node) const { return nodes[node].left == node; }

  // `Rows` is Values, or anything else with its at().
  template <Cases kCases = Cases::levels, class Rows>
  [[nodiscard]] LB_SHARED uint32_t step(uint32_t from, Rows values, size_t row) const {
    const ForestNode& node = nodes[from];
    return node.left + goes_right<kCases>(node, sets, values.at(node.channel(), row));
  }

  [[nodiscard]] LB_SHARED uint32_t leaf_of(Values values, size_t row, uint32_t node = 0) const {
    while (!is_leaf(node)) node = step(node, values, row);
    return node;
  }

  // What the leaf adds to the margin, apart from any linear terms.
  [[nodiscard]] LB_SHARED double constant_of(uint32_t leaf) const {
    return weight * static_cast<double>(width == 0 ? nodes[leaf].value() : *vector_of(leaf));
  }
  [[nodiscard]] LB_SHARED const float* vector_of(uint32_t leaf) const {
    return vectors + size_t{nodes[leaf].payload()} * width;
  }

  // What the leaf adds to the row's margin.
  template <class Rows>
  [[nodiscard]] LB_SHARED double margin_of(uint32_t leaf, Rows values, size_t row) const {
    if (term_begin == nullptr) return constant_of(leaf);
    return weight * linear_leaf_value(nodes[leaf].value(), terms + term_begin[leaf],
                                      terms + term_begin[leaf + 1],
                                      [&](uint32_t channel) { return values.at(channel, row); });
  }
};

// Consecutive trees, on either device.
struct TreeRun {
  const TreeHead* heads;
  uint32_t count;
  const ForestNode* storage;  // the first tree's nodes

  [[nodiscard]] LB_SHARED TreeView view(uint32_t tree) const {
    return {heads[tree], storage + (heads[tree].offset - heads[0].offset)};
  }
};

}  // namespace leanboost
