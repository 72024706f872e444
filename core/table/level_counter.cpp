#include "table/level_counter.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace leanboost {

LabelCounter::LabelCounter(std::shared_ptr<Budget> budget, uint64_t most_bytes, HashRange range)
    : reservation_(std::move(budget), Space::host, 0), most_bytes_(most_bytes), range_(range) {
  grow(4, 32);
}

size_t LabelCounter::place_of(std::string_view label, uint64_t hash) const {
  const size_t mask = table_.size() - 1;
  size_t at = hash & mask;
  for (; table_[at] != 0; at = (at + 1) & mask) {
    if (tag_of(table_[at]) == tag_of(hash) && this->label((table_[at] & mask) - 1) == label) break;
  }
  return at;
}

// Half as much again covers an old array while it is copied.
uint64_t LabelCounter::bytes_for(size_t entries, size_t text) {
  return (entries * (sizeof(Entry) + 2 * sizeof(uint32_t)) + text) * 3 / 2;
}

void LabelCounter::index_labels() {
  const size_t mask = table_.size() - 1;
  std::array<uint64_t, 64> hashes;
  for (size_t first = 0; first < size(); first += hashes.size()) {
    const size_t count = std::min(hashes.size(), size() - first);
    for (size_t i = 0; i < count; ++i) {
      hashes[i] = hash_label(label(first + i));
      leanboost::prefetch(&table_[hashes[i] & mask]);
    }
    for (size_t i = 0; i < count; ++i) {
      size_t at = hashes[i] & mask;
      while (table_[at] != 0) at = (at + 1) & mask;
      table_[at] = tag_of(hashes[i]) | static_cast<uint32_t>(first + i + 1);
    }
  }
}

void LabelCounter::grow(size_t entries, size_t text) {
  reservation_.resize(bytes_for(entries, text));
  text_.reserve(text);
  entries_.reserve(entries);
  if (table_.size() == 2 * entries) return;
  table_.assign(2 * entries, 0);
  index_labels();
}

void LabelCounter::narrow() {
  range_.last = range_.first + (range_.last - range_.first) / 3 * 2;
  size_t kept = 0;
  uint64_t begin = 0;
  uint64_t end = 0;
  for (const Entry entry : entries_) {
    const std::string_view label(text_.data() + begin, entry.end - begin);
    begin = entry.end;
    if (hash_label(label) > range_.last) continue;
    std::char_traits<char>::move(text_.data() + end, label.data(), label.size());
    end += label.size();
    entries_[kept++] = {end, entry.weight};
  }
  entries_.resize(kept);
  text_.resize(end);
  std::fill(table_.begin(), table_.end(), 0);
  index_labels();
}

bool LabelCounter::add(std::string_view label, uint64_t hash, uint64_t weight) {
  while (hash >= range_.first && hash <= range_.last) {
    const size_t at = place_of(label, hash);
    if (table_[at] != 0) {
      entries_[(table_[at] & (table_.size() - 1)) - 1].weight += weight;
      return false;
    }
    const size_t room = table_.size() / 2;
    const size_t end = text_.size() + label.size();
    if (size() < room && end <= text_.capacity()) {
      text_.insert(text_.end(), label.begin(), label.end());
      entries_.push_back({end, weight});
      table_[at] = tag_of(hash) | static_cast<uint32_t>(size());
      return true;
    }
    const size_t entries = size() == room ? 2 * room : room;
    const size_t text = std::max(text_.capacity(), std::bit_ceil(end));
    // With only a few labels held, narrowing would make passes without end.
    const bool may_narrow = size() >= 64 && range_.first < range_.last;
    may_narrow&& bytes_for(entries, text) > most_bytes_ ? narrow() : grow(entries, text);
  }
  return false;
}

}  // namespace leanboost
