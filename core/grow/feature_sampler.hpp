// The features that one tree may use: a sample for the tree, of that for each layer, and of that
// for each node. Each is a function of the tree's key and the node's path alone.
// Columns are drawn, so a column's statistics come and go together.
#pragma once
#include <span>
#include <vector>

#include "binning/dataset.hpp"

namespace leanboost {

// A bit per feature, set for those of these columns.
std::vector<uint32_t> mask_of_columns(std::span<const uint32_t> columns, const Survey& data);

class FeatureSampler {
 public:
  // Whether any mask could leave a feature out.
  static bool is_needed(const Params& params);

  FeatureSampler(const Params& params, const Survey& data, uint64_t tree_key);

  // A bit per feature; empty where is_needed() is false.
  [[nodiscard]] const std::vector<uint32_t>& tree_mask() const { return tree_mask_; }
  [[nodiscard]] std::vector<uint32_t> node_mask(uint32_t depth, uint64_t path);

 private:
  using Features = std::vector<uint32_t>;
  [[nodiscard]] Features sample(const Features& from, double share, uint64_t key) const;

  const Params* params_;
  const Survey* data_;
  uint64_t tree_key_;
  Features tree_;
  std::vector<uint32_t> tree_mask_;
  std::vector<Features> layers_;
};

}  // namespace leanboost
