// "Did you mean ...?" for misspelt parameters, choices, objectives and metrics.
#pragma once
#include <span>
#include <string>
#include <string_view>

namespace leanboost {

// The candidate fewest edits away from `name`, ignoring case; the first of them on a tie. Empty
// only if there are no candidates.
// Empty if none is near.
std::string_view nearest_name(std::string_view name, std::span<const std::string_view> candidates);

// The user's `text` in single quotes, fit for a message: cut short if long, and with bytes that are
// not printable ASCII written as \xNN.
std::string quote(std::string_view text);

}  // namespace leanboost
