#include "train/dropout.hpp"

#include <algorithm>
#include <numeric>

#include "base/hash.hpp"

namespace leanboost {

std::vector<size_t> choose_dropped(const Params& params, uint32_t round,
                                   std::span<const double> weights) {
  const auto draw = [&](uint64_t what) {
    return uniform(hash_of(params.seed, Draw::dropout, round, what));
  };
  std::vector<size_t> dropped;
  if (params.booster != BoosterKind::dart || weights.empty() || draw(0) < params.skip_drop) {
    return dropped;
  }
  const auto count = static_cast<double>(weights.size());
  const double mean = std::accumulate(weights.begin(), weights.end(), 0.0) / count;
  const auto odds = [&](size_t tree) {
    return params.sample_type == DropSampling::weighted ? weights[tree] / mean : 1;
  };
  for (size_t tree = 0; tree < weights.size(); ++tree) {
    if (draw(2 + tree) < params.rate_drop * odds(tree)) dropped.push_back(tree);
  }
  if (!dropped.empty() || !params.one_drop) return dropped;
  size_t tree = 0;
  for (double left = draw(1) * count; tree + 1 < weights.size() && left >= odds(tree); ++tree) {
    left -= odds(tree);
  }
  return {tree};
}

void add_round_weights(const Params& params, std::span<const size_t> dropped, size_t added,
                       std::vector<double>& weights) {
  const double rate = params.learning_rate / static_cast<double>(added);
  const double peers =
      params.normalize_type == DropScaling::tree ? static_cast<double>(dropped.size()) : 1;
  for (const size_t tree : dropped) weights[tree] *= peers / (peers + rate);
  weights.insert(weights.end(), added, dropped.empty() ? 1 : 1 / (peers + rate));
}

std::vector<double> weights_after(const Params& params, uint32_t rounds, size_t trees_per_round) {
  std::vector<double> weights;
  for (uint32_t round = 0; round < rounds; ++round) {
    add_round_weights(params, choose_dropped(params, round, weights), trees_per_round, weights);
  }
  return weights;
}

void DropoutGrid::follow(const ModelParts& model) {
  largest_leaves_.resize(std::min(largest_leaves_.size(), model.trees.size()));
  while (largest_leaves_.size() < model.trees.size()) {
    float largest = 0x1p-100F;
    for (const Node& node : model.trees[largest_leaves_.size()]->nodes) {
      if (node.is_leaf()) largest = std::max(largest, std::abs(node.value));
    }
    largest_leaves_.push_back(largest);
  }
  const auto first_round = std::span(largest_leaves_).first(model.trees_per_round());
  step_ = std::ldexp(1.0, std::ilogb(std::ranges::max(first_round)) - 38);
}

bool DropoutGrid::is_exact(const ModelParts& model, std::span<const double> from,
                           std::span<const double> to) const {
  std::vector<double> bounds = model.intercept;
  for (double& bound : bounds) bound = std::abs(bound);
  for (size_t tree = 0; tree < to.size(); ++tree) {
    const double weight = std::abs(to[tree]) + (tree < from.size() ? std::abs(from[tree]) : 0);
    bounds[model.output_of(tree)] += weight * largest_leaves_[tree];
  }
  return std::ranges::max(bounds) < 0x1p52 * step_;
}

}  // namespace leanboost
