#include "grow/feature_sampler.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "base/maths.hpp"

namespace leanboost {

bool FeatureSampler::is_needed(const Params& params) {
  return params.colsample_bytree < 1 || params.colsample_bylevel < 1 ||
         params.colsample_bynode < 1 || !params.feature_weights.empty() ||
         !params.interaction_constraints.empty();
}

FeatureSampler::FeatureSampler(const Params& params, const Survey& data, uint64_t tree_key)
    : params_(&params), data_(&data), tree_key_(tree_key) {
  if (!is_needed(params)) return;
  for (uint32_t feature = 0; feature < data.schema->features.size(); ++feature) {
    if (params.feature_weights.empty() || params.feature_weights.values[feature] > 0) {
      tree_.push_back(feature);
    }
  }
  tree_ = sample(tree_, params.colsample_bytree, hash_of(tree_key, Draw::tree_features));
  tree_mask_ = mask_of_columns(tree_, data);
}

std::vector<uint32_t> FeatureSampler::node_mask(uint32_t depth, uint64_t path) {
  if (tree_mask_.empty() || (params_->colsample_bylevel >= 1 && params_->colsample_bynode >= 1)) {
    return tree_mask_;
  }
  if (params_->colsample_bylevel >= 1) depth = 0;
  while (layers_.size() <= depth) {
    layers_.push_back(sample(tree_, params_->colsample_bylevel,
                             hash_of(tree_key_, Draw::layer_features, layers_.size())));
  }
  return mask_of_columns(sample(layers_[depth], params_->colsample_bynode,
                                hash_of(tree_key_, Draw::node_features, path)),
                         *data_);
}

// Each feature draws a waiting time, shorter the greater its weight, and the first to arrive win.
FeatureSampler::Features FeatureSampler::sample(const Features& from, double share,
                                                uint64_t key) const {
  const auto count = std::max<size_t>(1, share * static_cast<double>(from.size()) + 1e-9);
  if (count >= from.size()) return from;
  const std::vector<double>& weights = params_->feature_weights.values;
  std::vector<std::pair<double, uint32_t>> arrivals;
  arrivals.reserve(from.size());
  for (const uint32_t feature : from) {
    const double draw = uniform(mix64(key + 0x9E3779B97F4A7C15ULL * feature));
    arrivals.emplace_back(weights.empty() ? draw : -maths::log(1 - draw) / weights[feature],
                          feature);
  }
  std::nth_element(arrivals.begin(), arrivals.begin() + static_cast<ptrdiff_t>(count),
                   arrivals.end());
  Features chosen(count);
  for (size_t i = 0; i < count; ++i) chosen[i] = arrivals[i].second;
  return chosen;
}

std::vector<uint32_t> mask_of_columns(std::span<const uint32_t> columns, const Survey& data) {
  std::vector<uint32_t> mask(divide_up<size_t>(data.layout.features.size(), 32));
  for (const uint32_t column : columns) mask[column / 32] |= 1U << column % 32;
  size_t feature = data.schema->features.size();
  for (const uint32_t column : data.extra_columns) {
    mask[feature / 32] |= (mask[column / 32] >> column % 32 & 1) << feature % 32;
    ++feature;
  }
  return mask;
}

}  // namespace leanboost
