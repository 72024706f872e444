// The features that one tree may use: a sample for the tree, of that for each level, and of that
// for each node. Each is a function of the tree's key and the node's path alone.
#pragma once
#include <vector>

#include "params/params.hpp"

namespace leanboost {

class FeatureSampler {
 public:
  // Whether any mask could leave a feature out.
  static bool is_needed(const Params& params);

  FeatureSampler(const Params& params, uint32_t features, uint64_t tree_key);

  // A bit per feature; empty where is_needed() is false.
  [[nodiscard]] const std::vector<uint32_t>& tree_mask() const { return tree_mask_; }
  [[nodiscard]] std::vector<uint32_t> node_mask(uint32_t depth, uint64_t path);

 private:
  using Features = std::vector<uint32_t>;
  [[nodiscard]] Features sample(const Features& from, double share, uint64_t key) const;
  [[nodiscard]] std::vector<uint32_t> mask_of(const Features& features) const;

  const Params* params_;
  uint32_t features_;
  uint64_t tree_key_;
  Features tree_;
  std::vector<uint32_t> tree_mask_;
  std::vector<Features> levels_;
};

}  // namespace leanboost
