#include "table/partitions.hpp"

#include <algorithm>
#include <cmath>

#include "table/levels.hpp"

namespace leanboost {
namespace {

bool is_integer(std::string_view text) {
  const size_t digits = text.size() - (text.starts_with('-') ? 1 : 0);
  return digits <= 18 && text.find_first_not_of("-0123456789") == std::string_view::npos &&
         parse_number_label(text);
}

bool is_double(std::string_view text) {
  if (text.ends_with(".0")) text.remove_suffix(2);
  const auto number = parse_number_label(text);
  return number && std::abs(number->value) < 0x1p53;
}

bool is_logical(std::string_view text) {
  LabelText room;
  return text.size() > 3 && !parse_number(text) && respell(text, ValueKind::logical, room);
}

bool is_date(std::string_view text) { return text.size() == 10 && parse_moment(text); }

bool has_nanoseconds(std::string_view text) {
  const std::string_view fraction = text.substr(std::min(text.find('.'), text.size() - 1) + 1);
  return std::min(fraction.find_first_not_of("0123456789"), fraction.size()) > 6;
}

}  // namespace

std::string_view partition_type(std::span<const std::string> texts) {
  if (std::ranges::all_of(texts, is_integer)) return "int64";
  if (std::ranges::all_of(texts, is_double)) return "double";
  if (std::ranges::all_of(texts, is_logical)) return "bool";
  if (std::ranges::all_of(texts, is_date)) return "date32";
  const auto is_time = [](std::string_view text) { return parse_moment(text).has_value(); };
  if (!std::ranges::all_of(texts, is_time)) return "string";
  const bool fine = std::ranges::any_of(texts, has_nanoseconds);
  if (std::ranges::all_of(texts, is_local_time)) return fine ? "timestamp[ns]" : "timestamp[us]";
  if (std::ranges::any_of(texts, is_local_time)) return "string";
  return fine ? "timestamp[ns] UTC" : "timestamp[us] UTC";
}

}  // namespace leanboost
