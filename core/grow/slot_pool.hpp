// Which node's histogram each slot holds. When slots run short, the nodes with the fewest rows lose
// theirs, since they cost least to build again.
#pragma once
#include <cstddef>
#include <cstdint>
#include <vector>

namespace leanboost {

class SlotPool {
 public:
  explicit SlotPool(uint32_t slots);

  // Frees every slot.
  void clear();
  // Evicts until `count` slots are free. There must be that many that are free or parked.
  void make_room(size_t count);
  // The slot most lately freed, which is likeliest to be in cache.
  uint32_t take();
  void free(uint32_t slot) { free_.push_back(slot); }
  // Keeps a taken slot for a node. Eviction sets *owner, which must not move, to kNoSlot.
  void park(uint32_t slot, uint32_t* owner, uint64_t rows);
  // Takes back the slot that *owner names, and clears *owner. kNoSlot if it was evicted.
  uint32_t claim(uint32_t* owner);

 private:
  struct Parked {
    uint32_t* owner = nullptr;
    uint64_t rows = 0;
  };
  std::vector<Parked> parked_;  // by slot
  std::vector<uint32_t> free_;
};

}  // namespace leanboost
