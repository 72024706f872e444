#include "grow/slot_pool.hpp"

#include <algorithm>
#include <utility>

#include "backend/tree_engine.hpp"

namespace leanboost {

SlotPool::SlotPool(uint32_t slots) : parked_(slots) { clear(); }

void SlotPool::clear() {
  free_.clear();
  for (size_t slot = parked_.size(); slot-- > 0;) {
    parked_[slot] = {};
    free_.push_back(static_cast<uint32_t>(slot));
  }
}

void SlotPool::make_room(size_t count) {
  if (free_.size() >= count) return;
  std::vector<std::pair<uint64_t, uint32_t>> by_rows;
  for (uint32_t slot = 0; slot < parked_.size(); ++slot) {
    if (parked_[slot].owner != nullptr) by_rows.emplace_back(parked_[slot].rows, slot);
  }
  const auto last = by_rows.begin() + static_cast<ptrdiff_t>(count - free_.size());
  std::nth_element(by_rows.begin(), last, by_rows.end());
  for (auto at = by_rows.begin(); at != last; ++at) free(claim(parked_[at->second].owner));
}

uint32_t SlotPool::take() {
  const uint32_t slot = free_.back();
  free_.pop_back();
  return slot;
}

void SlotPool::park(uint32_t slot, uint32_t* owner, uint64_t rows) {
  parked_[slot] = {owner, rows};
  *owner = slot;
}

uint32_t SlotPool::claim(uint32_t* owner) {
  const uint32_t slot = std::exchange(*owner, kNoSlot);
  if (slot != kNoSlot) parked_[slot] = {};
  return slot;
}

}  // namespace leanboost
