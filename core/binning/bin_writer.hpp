#pragma once
#include "binning/bin_store.hpp"

namespace leanboost {

// Fills a new BinStore. A source may be on the job's GPU unless the store is spilled.
class BinWriter {
 public:
  BinWriter(const Job& job, const BinLayout& layout, BinStore& store)
      : job_(job), layout_(layout), store_(store) {}

  [[nodiscard]] Placement placement() const { return store_.placement(); }
  // The store's own cells, to write in place. Null if it is spilled.
  [[nodiscard]] uint8_t* cells() const;

  // Stores `rows` rows that are laid out as a BinView of that many.
  void write_cells(uint64_t first_row, uint64_t rows, const uint8_t* cells, Space from);
  void write_entries(uint64_t first, uint64_t count, const uint32_t* entries, Space from);
  void write_offsets(uint64_t first_row, uint64_t count, const uint64_t* offsets);

 private:
  const Job& job_;
  const BinLayout& layout_;
  BinStore& store_;
};

}  // namespace leanboost
