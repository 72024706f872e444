#pragma once
#include <cstdint>
#include <limits>
#include <vector>

#include "base/portable.hpp"

namespace leanboost {

constexpr uint32_t kNoSet = UINT32_MAX;
constexpr uint8_t kNoStatistic = UINT8_MAX;

// A numeric split sends a value left if it is below the threshold; a categorical one, if its level
// is in the set. Missing values and unknown levels follow `missing_left`.
//
// A categorical column with statistics (model/statistics.hpp) has numeric splits on those instead.
struct Node {
  double threshold = 0;
  uint32_t feature = 0;
  uint32_t left = 0;      // 0 for a leaf; the right child is left + 1
  uint32_t set = kNoSet;  // for a categorical split, where its set starts in Tree::sets
  float value = 0;        // with the learning rate applied; inner nodes have one too
  float gain = 0;
  float cover = 0;  // the sum of hessians
  bool missing_left = false;
  uint8_t statistic = kNoStatistic;

  [[nodiscard]] LB_SHARED bool is_leaf() const { return left == 0; }
};

// One term of a linear leaf: slope * (x - centre), or nothing when x is missing or infinite.
struct LinearTerm {
  uint32_t feature = 0;
  double centre = 0;
  double slope = 0;
  // x is first held to this range.
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

struct Tree {
  std::vector<Node> nodes;  // breadth first, the root at 0
  // Each set is: how many levels the feature had then (later codes are unknown), how many are in
  // the set, and their codes, ascending.
  std::vector<uint32_t> sets;
  // For linear trees only: leaf i gives double(value) plus, in order, the terms from
  // term_begin[i] to term_begin[i + 1], where i is its node's number.
  std::vector<uint32_t> term_begin;
  std::vector<LinearTerm> terms;
  // For vector leaves only, in place of the nodes' values: each leaf in turn has one per output.
  std::vector<float> vectors;

  [[nodiscard]] size_t leaves() const { return (nodes.size() + 1) / 2; }
  // The values in each leaf's vector, or 0.
  [[nodiscard]] size_t width() const { return vectors.empty() ? 0 : vectors.size() / leaves(); }
};

}  // namespace leanboost
