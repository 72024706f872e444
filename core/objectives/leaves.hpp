#pragma once
#include <cstdint>

namespace leanboost {

// A row's leaf is its node number in the tree, with this bit set if the row had no part in growing
// that tree: it was not sampled, or has weight zero.
constexpr uint32_t kSatOut = 1U << 31;

}  // namespace leanboost
