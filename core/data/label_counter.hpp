#pragma once
#include <memory>
#include <string_view>
#include <vector>

#include "memory/budget.hpp"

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
  bool add(std::string_view label, uint64_t weight);

  [[nodiscard]] HashRange range() const { return range_; }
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
  void index_labels();
  void narrow();
  void grow(size_t entries, size_t text);

  Reservation reservation_;
  uint64_t most_bytes_;
  HashRange range_;
  std::vector<char> text_;
  std::vector<Entry> entries_;
  std::vector<uint32_t> table_;  // open addressing: an index plus one, or 0
};

}  // namespace leanboost
