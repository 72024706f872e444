// DART: each round is fitted without some of the earlier trees, and shares their weight.
#pragma once
#include <cmath>
#include <span>
#include <vector>

#include "model/model.hpp"

namespace leanboost {

// The trees that sit out the next round, given the weights of all so far. None without DART.
std::vector<size_t> choose_dropped(const Params& params, uint32_t round,
                                   std::span<const double> weights);

// Scales the dropped trees down, and appends the weights of a round of `added` trees.
void add_round_weights(const Params& params, std::span<const size_t> dropped, size_t added,
                       std::vector<double>& weights);

// The weights as they stood after `rounds` rounds under these parameters.
std::vector<double> weights_after(const Params& params, uint32_t rounds, size_t trees_per_round);

// DART weighs earlier trees anew in every round. If what each tree adds is rounded to a fine grid,
// sums are exact, so a margin can be adjusted for the trees that changed, and still be the one that
// summing all afresh would give. The grid is 2^-38 of the first round's largest leaf.
class DropoutGrid {
 public:
  // Takes note of the trees that it has not yet seen. The model has at least a round.
  void follow(const ModelParts& model);
  [[nodiscard]] double rounded(double value) const { return std::nearbyint(value / step_) * step_; }
  // Whether every sum on the way between these two sets of weights is exact.
  [[nodiscard]] bool is_exact(const ModelParts& model, std::span<const double> from,
                              std::span<const double> to) const;

 private:
  double step_ = 1;
  std::vector<float> largest_leaves_;  // by tree
};

}  // namespace leanboost
