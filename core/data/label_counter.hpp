#pragma once
#include <memory>
#include <string_view>
#include <vector>

#include "memory/budget.hpp"

namespace leanboost {

// Distinct labels with their weights, stored end to end. What it counts never shrinks, so the peak
// of several that grow at once does not depend on their timing.
class LabelCounter {
 public:
  explicit LabelCounter(std::shared_ptr<Budget> budget);

  // Returns whether the label is new.
  bool add(std::string_view label, uint64_t weight);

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

  [[nodiscard]] size_t place_of(std::string_view label) const;
  void grow(size_t entries, size_t text);

  Reservation reservation_;
  std::vector<char> text_;
  std::vector<Entry> entries_;
  std::vector<uint32_t> table_;  // open addressing: an index plus one, or 0
};

}  // namespace leanboost
