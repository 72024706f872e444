#include "model/statistics.hpp"

#include <algorithm>

namespace leanboost {

const ColumnStatistics* statistics_of(const Statistics* all, uint32_t feature) {
  if (all == nullptr) return nullptr;
  const auto found = std::ranges::lower_bound(*all, feature, {}, &ColumnStatistics::feature);
  return found != all->end() && found->feature == feature ? &*found : nullptr;
}

}  // namespace leanboost
