// DART: each round is fitted without some of the earlier trees, and shares their weight.
#pragma once
#include <span>
#include <vector>

#include "params/params.hpp"

namespace leanboost {

// The trees that sit out the next round, given the weights of all so far. None without DART.
std::vector<size_t> choose_dropped(const Params& params, uint32_t round,
                                   std::span<const double> weights);

// Scales the dropped trees down, and appends the weights of a round of `added` trees.
void add_round_weights(const Params& params, std::span<const size_t> dropped, size_t added,
                       std::vector<double>& weights);

// The weights as they stood after `rounds` rounds under these parameters.
std::vector<double> weights_after(const Params& params, uint32_t rounds, size_t trees_per_round);

}  // namespace leanboost
