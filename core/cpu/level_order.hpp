#pragma once
#include <cstdint>
#include <span>

namespace leanboost::cpu {

struct Level {
  double key;
  uint32_t code;
};

// Copies the levels, whose codes ascend, to `room`, with `each` at either end in level_before's
// order.
std::span<const Level> order_ends(std::span<const Level> levels, size_t each, Level* room);

}  // namespace leanboost::cpu
