#pragma once
#include <cstdint>
#include <vector>

namespace leanboost {

// What the vectors' own arrays take up.
template <class... Items>
uint64_t held_bytes(const std::vector<Items>&... arrays) {
  return ((arrays.capacity() * sizeof(Items)) + ...);
}

}  // namespace leanboost
