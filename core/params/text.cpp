#include "params/text.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

#include "base/from_text.hpp"

namespace leanboost::text {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";
constexpr std::string_view kPunctuation = ",[]()\"";

template <class Value>
std::optional<Value> read_all(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Value value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = from_text(text.data(), end, value);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

// Each `take` moves `rest` past what it reads, and past the spaces before that.
bool take(std::string_view& rest, char wanted) {
  rest.remove_prefix(std::min(rest.find_first_not_of(kSpaces), rest.size()));
  if (!rest.starts_with(wanted)) return false;
  rest.remove_prefix(1);
  return true;
}

// The bracket that will close the one taken, or 0 if none is next.
char take_opening(std::string_view& rest) {
  if (take(rest, '[')) return ']';
  return take(rest, '(') ? ')' : '\0';
}

bool take_closing(std::string_view& rest, char closing) {
  return closing != '\0' ? take(rest, closing) : trim(rest).empty();
}

std::optional<std::string> take_item(std::string_view& rest) {
  if (!take(rest, '"')) {
    const size_t length = std::min(rest.find_first_of(kPunctuation), rest.size());
    const std::string_view item = trim(rest.substr(0, length));
    rest.remove_prefix(length);
    if (item.empty()) return std::nullopt;
    return std::string(item);
  }
  std::string item;
  for (size_t i = 0; i < rest.size(); ++i) {
    if (rest[i] == '"') {
      rest.remove_prefix(i + 1);
      return item;
    }
    if (rest[i] == '\\' && i + 1 < rest.size()) ++i;
    item += rest[i];
  }
  return std::nullopt;
}

// Up to and including `closing`. A last comma is allowed, as in Python's "(1,)".
std::optional<List> take_items(std::string_view& rest, char closing) {
  List items;
  while (!take_closing(rest, closing)) {
    auto item = take_item(rest);
    if (!item) return std::nullopt;
    items.push_back(std::move(*item));
    if (take(rest, ',')) continue;
    if (!take_closing(rest, closing)) return std::nullopt;
    break;
  }
  return items;
}

}  // namespace

std::string_view trim(std::string_view text) {
  const size_t first = text.find_first_not_of(kSpaces);
  if (first == std::string_view::npos) return text.substr(0, 0);
  return text.substr(first, text.find_last_not_of(kSpaces) - first + 1);
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return std::ranges::equal(a, b, {}, lower, lower);
}

std::optional<double> read_number(std::string_view text) {
  const auto number = read_all<double>(text);
  if (!number) return std::nullopt;
  if (std::isnan(*number)) return std::numeric_limits<double>::quiet_NaN();
  return *number == 0 ? 0.0 : *number;  // one zero, so that equal values have equal text
}

std::optional<uint64_t> read_bits(std::string_view text) {
  if (const auto bits = read_all<uint64_t>(text)) return bits;
  if (const auto value = read_all<int64_t>(text)) return static_cast<uint64_t>(*value);
  const auto number = read_number(text);
  if (!number || *number != std::floor(*number)) return std::nullopt;
  if (*number <= -0x1p63 || *number >= 0x1p64) return std::nullopt;
  if (*number < 0) return static_cast<uint64_t>(static_cast<int64_t>(*number));
  return static_cast<uint64_t>(*number);
}

std::optional<bool> read_flag(std::string_view text) {
  if (equal_ignoring_case(trim(text), "true")) return true;
  if (equal_ignoring_case(trim(text), "false")) return false;
  const auto bits = read_bits(text);
  if (!bits || *bits > 1) return std::nullopt;
  return *bits == 1;
}

std::optional<uint64_t> read_bytes(std::string_view text) {
  if (const auto exact = read_all<uint64_t>(text)) return exact;
  if (read_number(text) == std::numeric_limits<double>::infinity()) return 0;
  constexpr std::pair<std::string_view, double> kUnits[] = {
      {"", 1},         {"B", 1},        {"kB", 1e3},     {"MB", 1e6},    {"GB", 1e9},
      {"TB", 1e12},    {"k", 1e3},      {"M", 1e6},      {"G", 1e9},     {"T", 1e12},
      {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}};
  const size_t length = text.find_last_of("0123456789.") + 1;
  const auto amount = read_number(text.substr(0, length));
  if (!amount) return std::nullopt;
  for (const auto& [unit, size] : kUnits) {
    if (!equal_ignoring_case(trim(text.substr(length)), unit)) continue;
    const double bytes = *amount * size;
    if (bytes == 0 || (bytes >= 1 && bytes < 0x1p64)) {
      return static_cast<uint64_t>(std::round(bytes));
    }
  }
  return std::nullopt;
}

std::optional<List> read_list(std::string_view text) {
  const char closing = take_opening(text);
  auto items = take_items(text, closing);
  if (!trim(text).empty()) return std::nullopt;
  return items;
}

std::optional<std::vector<List>> read_lists(std::string_view text) {
  std::string_view ahead = text;
  char outer = take_opening(ahead);
  if (std::string_view probe = ahead; take_opening(probe) != '\0') {
    text = ahead;
  } else {
    outer = '\0';
  }
  std::vector<List> lists;
  while (!take_closing(text, outer)) {
    const char closing = take_opening(text);
    if (closing == '\0') return std::nullopt;
    auto items = take_items(text, closing);
    if (!items) return std::nullopt;
    if (!items->empty()) lists.push_back(std::move(*items));
    if (take(text, ',')) continue;
    if (!take_closing(text, outer)) return std::nullopt;
    break;
  }
  if (!trim(text).empty()) return std::nullopt;
  return lists;
}

std::string write_list(std::span<const std::string> items) {
  std::string text;
  for (const std::string& item : items) {
    if (!text.empty()) text += ',';
    if (!item.empty() && trim(item) == item &&
        item.find_first_of(kPunctuation) == std::string::npos) {
      text += item;
      continue;
    }
    text += '"';
    for (const char c : item) {
      if (c == '"' || c == '\\') text += '\\';
      text += c;
    }
    text += '"';
  }
  return text;
}

}  // namespace leanboost::text
