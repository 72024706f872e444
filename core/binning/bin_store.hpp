#pragma once
#include <memory>
#include <vector>

#include "binning/bins.hpp"
#include "memory/buffer.hpp"

namespace leanboost {

enum class Placement { host, pinned, device, spilled };

struct RowRange {
  uint64_t begin = 0;
  uint64_t end = 0;
};

// The binned rows of a Dataset. Spilled cells and entries lie in an unlinked file that is mapped
// whole: a reader counts the bytes of one page, touches only that page, then calls evict().
// Sparse row offsets are never spilled.
class BinStore {
 public:
  BinStore();
  BinStore(const Job& job, const BinLayout& layout, Placement placement);
  BinStore(BinStore&&) noexcept;
  BinStore& operator=(BinStore&&) noexcept;
  ~BinStore();

  // What such a store holds.
  static Bytes bytes(const BinLayout& layout, Placement placement);

  [[nodiscard]] Placement placement() const;
  [[nodiscard]] BinView view() const;
  // Consecutive ranges whose cells, entries and offsets take at most `page_bytes`, and which have
  // at least one row. Not for a store on the device.
  [[nodiscard]] std::vector<RowRange> pages(uint64_t page_bytes) const;
  // Drops the spilled bytes that were touched from the process's memory.
  void evict() const;

 private:
  friend class BinWriter;
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace leanboost
