#pragma once
#include <memory>
#include <string_view>
#include <vector>

#include "memory/budget.hpp"
#include "table/levels.hpp"

namespace leanboost {

// Of hash_label, both ends included.
struct HashRange {
  uint64_t first = 0;
  uint64_t last = UINT64_MAX;
};

// Distinct labels with their weights, stored end to end. What it counts never shrinks, so the peak
// of several that grow at once does not depend on their timing.
class LabelCounter {
 public:
  // Counts only the labels in `range`. Rather than grow past `most_bytes`, it gives up the upper
  // part of that range, and forgets the labels there.
  explicit LabelCounter(std::shared_ptr<Budget> budget, uint64_t most_bytes = kUnlimited,
                        HashRange range = {});

  // Returns whether the label is new.
  bool add(std::string_view label, uint64_t weight) {
    return add(label, hash_label(label), weight);
  }
  bool add(std::string_view label, uint64_t hash, uint64_t weight);
  // Whether labels of this hash are counted. If so, it starts to fetch what add() will read.
  [[nodiscard]] bool expect(uint64_t hash) const {
    const bool counted = hash - range_.first <= range_.last - range_.first;
    leanboost::prefetch(&table_[counted ? hash & (table_.size() - 1) : 0]);
    return counted;
  }

  [[nodiscard]] HashRange range() const { return range_; }
  [[nodiscard]] uint64_t most_bytes() const { return most_bytes_; }
  [[nodiscard]] uint64_t bytes() const { return reservation_.bytes(); }
  [[nodiscard]] size_t size() const { return entries_.size(); }
  [[nodiscard]] std::string_view label(size_t index) const {
    const uint64_t begin = index == 0 ? 0 : entries_[index - 1].end;
    return {text_.data() + begin, entries_[index].end - begin};
  }
  [[nodiscard]] uint64_t weight(size_t index) const { return entries_[index].weight; }

 private:
  struct Entry {
    uint64_t end;
    uint64_t weight;
  };

  [[nodiscard]] size_t place_of(std::string_view label, uint64_t hash) const;
  [[nodiscard]] static uint64_t bytes_for(size_t entries, size_t text);
  [[nodiscard]] uint32_t tag_of(uint64_t hash) const {
    return static_cast<uint32_t>(hash & ~(table_.size() - 1));
  }
  void index_labels();
  void narrow();
  void grow(size_t entries, size_t text);

  Reservation reservation_;
  uint64_t most_bytes_;
  HashRange range_;
  std::vector<char> text_;
  std::vector<Entry> entries_;
  // Open addressing. 0, or an index plus one under the bits of its hash that its place does not
  // give.
  std::vector<uint32_t> table_;
};

}  // namespace leanboost
