#include "cpu/tree_walk.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace leanboost::cpu {

TreeWalk::TreeWalk(Simd simd, const CodeSource& source, const BinTree& tree)
    : simd_(simd), source_(source), tree_(tree) {
  static constexpr std::array<uint8_t, 2> kNothing{};
  constexpr size_t kMostSides = 1 << 19;
  steps_.reserve(tree.nodes.size());
  for (const BinNode& node : tree.nodes) {
    Step& step = steps_.emplace_back(Step{{}, node.left});
    if (node.left == 0) {
      step.test.cells = kNothing.data();
      step.test.span = 1;
      step.left = static_cast<uint32_t>(steps_.size() - 1);
      continue;
    }
    const FeatureBins& feature = source.layout->features[node.rule.feature];
    const bool dense = feature.storage == Storage::column || feature.storage == Storage::packed;
    if (!dense || (feature.categorical && sides_.size() > kMostSides)) {
      quick_ = false;
      continue;
    }
    step.test = {source, node.rule, true};
    if (!feature.categorical) continue;
    step.sides = static_cast<uint32_t>(sides_.size() + 1);
    step.shift = feature.shift;
    sides_.resize(sides_.size() + feature.codes, 1);
    uint8_t* right = &sides_[step.sides - 1];
    for (uint32_t i = 0; i < node.rule.bound; ++i) right[tree.sets[node.rule.set + i]] = 0;
    if (feature.has_missing) right[0] = node.rule.missing_left ? 0 : 1;
  }
  // A split of the sweep costs every row about a fiftieth of a step.
  plan_sweep(0, source.by_column == nullptr ? 0 : tree.nodes.size() <= 255 ? 16 : 6);
}

void TreeWalk::plan_sweep(uint32_t node, uint32_t layers) {
  const Step& step = steps_[node];
  const CellTest& test = step.test;
  // A test that no code passes, or that all do, has no form as bytes.
  const bool as_bytes = test.cells != nullptr && test.stride == 1 && step.sides == 0 &&
                        test.mask <= 0xFF && test.span > 0 && test.lowest + test.span <= 0x100;
  if (layers == 0 || step.left == node || !as_bytes) return exits_.push_back(node);
  const size_t own = swept_.size();
  const size_t from = exits_.size();
  swept_.push_back(
      {test.cells, static_cast<uint8_t>(test.mask), static_cast<uint8_t>(test.lowest + 0x80),
       static_cast<int8_t>(static_cast<int>(test.span) - 0x81), static_cast<uint8_t>(from), 0});
  plan_sweep(step.left, layers - 1);
  swept_[own].skip = static_cast<uint8_t>(exits_.size() - from);
  plan_sweep(step.left + 1, layers - 1);
}

void TreeWalk::sweep(uint64_t first_row, uint8_t* states) const {
  in_vectors(simd_, [&](auto bytes) {
    constexpr size_t kVectors = 8;
    using Bytes = Vector<uint8_t, bytes>;
    using Signed = Vector<int8_t, bytes>;
    for (size_t done = 0; done < kBlock; done += kVectors * bytes) {
      Bytes own[kVectors] = {};  // NOLINT(modernize-avoid-c-arrays): std::array drops attributes
      for (const Swept split : swept_) {
        const auto* cells = reinterpret_cast<const Bytes*>(split.cells + first_row + done);
#pragma GCC unroll 8
        for (size_t i = 0; i < kVectors; ++i) {
          const auto code = reinterpret_cast<Signed>((cells[i] & split.mask) - split.lowest);
          const Bytes moved = code > split.last ? own[i] + split.skip : own[i];
          own[i] = own[i] == split.from ? moved : own[i];
        }
      }
      for (size_t i = 0; i < kVectors; ++i) reinterpret_cast<Bytes*>(states + done)[i] = own[i];
    }
  });
}

// The rows step in turn, without branches, so that their loads overlap.
void TreeWalk::descend(uint64_t first_row, uint16_t* listed, size_t count, uint32_t* at) const {
  const Step* steps = steps_.data();
  const auto all_the_way = [&](const auto& goes_right) {
    while (count > 0) {
      for (size_t i = 0; i < count; ++i) {
        const uint32_t node = at[listed[i]];
        at[listed[i]] = steps[node].left + (goes_right(node, first_row + listed[i]) ? 1 : 0);
      }
      const size_t before = std::exchange(count, 0);
      for (size_t i = 0; i < before; ++i) {
        const uint16_t row = listed[i];
        listed[count] = row;
        count += steps[at[row]].left != at[row] ? 1 : 0;
      }
    }
  };
  if (quick_ && sides_.empty()) {
    return all_the_way([steps](uint32_t node, uint64_t row) {
      return steps[node].test.goes_right(steps[node].test.cell(row));
    });
  }
  all_the_way([&](uint32_t node, uint64_t row) {
    const Step& step = steps[node];
    if (step.test.cells == nullptr) {
      const Rule& rule = tree_.nodes[node].rule;
      const FeatureBins& feature = source_.layout->features[rule.feature];
      return !goes_left(rule, feature, tree_.sets.data(),
                        source_.view.code(feature, source_.layout->groups.data(), row));
    }
    const uint16_t cell = step.test.cell(row);
    if (step.sides == 0) return step.test.goes_right(cell);
    return sides_[step.sides - 1 + ((cell & step.test.mask) >> step.shift)] != 0;
  });
}

void TreeWalk::locate(uint64_t begin, uint64_t end, uint32_t* leaves) const {
  alignas(64) std::array<uint8_t, kBlock> states{};
  std::array<uint16_t, kBlock> listed;  // NOLINT(*-member-init)
  const uint32_t* exits = exits_.data();
  for (uint64_t first = begin; first < end; first += kBlock) {
    const size_t count = std::min<uint64_t>(kBlock, end - first);
    uint32_t* __restrict at = leaves + first;
    if (!swept_.empty()) sweep(first, states.data());
#pragma GCC unroll 8
    for (size_t i = 0; i < count; ++i) at[i] = exits[states[i]];
    if (is_swept()) continue;
    for (size_t i = 0; i < kBlock; ++i) listed[i] = static_cast<uint16_t>(i);
    descend(first, listed.data(), count, at);
  }
}

void TreeWalk::locate_flagged(uint64_t begin, uint64_t end, uint32_t flag, uint32_t* leaves) const {
  std::array<uint16_t, kBlock> listed;  // NOLINT(*-member-init)
  std::array<uint32_t, kBlock> at;      // NOLINT(*-member-init)
  for (uint64_t first = begin; first < end; first += kBlock) {
    const size_t rows = std::min<uint64_t>(kBlock, end - first);
    size_t count = 0;
    for (size_t i = 0; i < rows; ++i) {
      listed[count] = static_cast<uint16_t>(i);
      count += leaves[first + i] == flag ? 1 : 0;
    }
    at.fill(0);
    descend(first, listed.data(), count, at.data());
    for (size_t i = 0; i < rows; ++i) leaves[first + i] |= at[i];
  }
}

}  // namespace leanboost::cpu
