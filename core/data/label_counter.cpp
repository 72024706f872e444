#include "data/label_counter.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "data/labels.hpp"

namespace leanboost {

LabelCounter::LabelCounter(std::shared_ptr<Budget> budget)
    : reservation_(std::move(budget), Space::host, 0) {
  grow(4, 32);
}

size_t LabelCounter::place_of(std::string_view label) const {
  const size_t mask = table_.size() - 1;
  size_t at = hash_label(label) & mask;
  while (table_[at] != 0 && this->label(table_[at] - 1) != label) at = (at + 1) & mask;
  return at;
}

void LabelCounter::grow(size_t entries, size_t text) {
  // Half as much again covers an old array while it is copied.
  reservation_.resize((entries * (sizeof(Entry) + 2 * sizeof(uint32_t)) + text) * 3 / 2);
  text_.reserve(text);
  entries_.reserve(entries);
  if (table_.size() == 2 * entries) return;
  table_.assign(2 * entries, 0);
  for (uint32_t index = 0; index < size(); ++index) table_[place_of(label(index))] = index + 1;
}

bool LabelCounter::add(std::string_view label, uint64_t weight) {
  size_t at = place_of(label);
  if (table_[at] != 0) {
    entries_[table_[at] - 1].weight += weight;
    return false;
  }
  const size_t room = table_.size() / 2;
  const size_t end = text_.size() + label.size();
  if (size() == room || end > text_.capacity()) {
    grow(size() == room ? 2 * room : room, std::max(text_.capacity(), std::bit_ceil(end)));
    at = place_of(label);
  }
  text_.insert(text_.end(), label.begin(), label.end());
  entries_.push_back({end, weight});
  table_[at] = static_cast<uint32_t>(size());
  return true;
}

}  // namespace leanboost
