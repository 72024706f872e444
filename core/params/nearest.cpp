#include "params/nearest.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

namespace leanboost {
namespace {

constexpr size_t kLongestText = 64;

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

// Insertions, deletions, replacements and swaps of neighbours that turn one text into the other.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1), old(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t differs = lower(a[i - 1]) != lower(b[j - 1]) ? 1 : 0;
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + differs});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string_view nearest_name(std::string_view name, std::span<const std::string_view> candidates) {
  name = name.substr(0, kLongestText);
  std::string_view nearest;
  size_t least = SIZE_MAX;
  for (const std::string_view candidate : candidates) {
    size_t cost = 2 * edit_distance(name, candidate);
    // A name with a piece left off is nearer than its count of edits says.
    if (cost > 3 && name.size() >= 4 && candidate.find(name) != std::string_view::npos) cost = 3;
    if (cost < least) {
      least = cost;
      nearest = candidate;
    }
  }
  // A name that shares little with any is not a slip for one of them.
  return least <= std::max<size_t>(3, 2 * name.size() / 3) ? nearest : std::string_view();
}

std::string quote(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string quoted = "'";
  for (const unsigned char byte : text.substr(0, kLongestText)) {
    if (byte >= ' ' && byte <= '~') {
      quoted += static_cast<char>(byte);
    } else {
      quoted += {'\\', 'x', kHex[byte / 16], kHex[byte % 16]};
    }
  }
  return quoted + (text.size() > kLongestText ? "...'" : "'");
}

}  // namespace leanboost
