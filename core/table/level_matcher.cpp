#include "table/level_matcher.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "table/periods.hpp"

namespace leanboost {
namespace {

using Fault = LevelMatch::Fault;

constexpr uint32_t kAmbiguous = UINT32_MAX;
constexpr size_t kLongDigits = 16;  // as 2^53 has
// One of these has several spellings even in one language, so text matches text by its value.
constexpr std::array kSpeltKinds{ValueKind::moment, ValueKind::duration, ValueKind::interval};

bool is_typed(ValueKind kind) { return kind > ValueKind::text; }

// Whether it may be an integer that was rounded.
bool is_long_double(const Column& column, std::string_view label) {
  return (column.values ? *column.values : column).type == CellType::f64 &&
         (label.size() >= kLongDigits || label.find('e') != std::string_view::npos) &&
         std::abs(parse_number(label).value_or(0)) >= 0x1p53;
}

// Empty if the level is the label of what it spells.
std::string sort_key(std::string_view level) {
  LabelText room;
  auto label = parse_number(level) ? respell(level, ValueKind::number, room)
                                   : respell(level, ValueKind::logical, room);
  for (const ValueKind kind : kSpeltKinds) {
    if (!label) label = respell(level, kind, room);
  }
  return label && label != level ? std::string(*label) : std::string();
}

}  // namespace

LevelMatcher::LevelMatcher(const Feature& feature, bool indexed) : feature_(feature) {
  if (indexed) index_.emplace(feature.levels);
}

LevelMatcher::~LevelMatcher() {
  for (const auto& each : readings_) delete each.load();
}

std::optional<uint32_t> LevelMatcher::find(std::string_view label) const {
  if (index_) return index_->find(label);
  const auto level = std::ranges::find(feature_.levels, label);
  if (level == feature_.levels.end()) return {};
  return static_cast<uint32_t>(level - feature_.levels.begin());
}

LevelMatcher::Readings LevelMatcher::read_levels_as(ValueKind kind) const {
  Readings all;
  std::array<LabelText, 2> rooms;
  for (uint32_t code = 0; code < feature_.levels.size(); ++code) {
    const std::string& level = feature_.levels[code];
    const auto label = respell(level, kind, rooms[0]);
    if (!label) continue;
    const auto [entry, added] = all.codes.emplace(rounded_label(*label, kind, rooms[1]), code);
    if (!added) entry->second = kAmbiguous;
    all.any_own = all.any_own || kind != ValueKind::number || parse_number(level);
    all.local_times = all.local_times || is_local_time(level);
  }
  return all;
}

// The levels that are fractional numbers, by the label of their float.
LevelMatcher::Readings LevelMatcher::read_fractions() const {
  Readings all;
  LabelText room;
  for (uint32_t code = 0; code < feature_.levels.size(); ++code) {
    const std::string& level = feature_.levels[code];
    if (level.find_first_of(".e") == std::string::npos) {
      const auto whole = level.size() < kLongDigits ? std::nullopt : parse_number_label(level);
      all.long_integers = all.long_integers || (whole && number_label(whole->value, room) != level);
      continue;
    }
    const auto number = parse_number(level);
    if (!number || !share_a_float(*number, *number)) continue;
    const auto [entry, added] =
        all.codes.emplace(number_label(static_cast<float>(*number), room), code);
    if (!added) entry->second = kAmbiguous;
  }
  return all;
}

LevelMatch LevelMatcher::match_float(std::string_view label) const {
  const auto number = parse_number(label);
  if (!number || !share_a_float(*number, *number)) return {label};
  LabelText room;
  const std::string_view rounded = number_label(static_cast<float>(*number), room);
  const auto own = rounded == label ? std::nullopt : find(rounded);
  const auto& codes = readings(ValueKind::unknown).codes;
  const auto found = codes.empty() ? codes.end() : codes.find(std::string(rounded));
  if (found == codes.end()) return {label, own};
  if (found->second == kAmbiguous || own.value_or(found->second) != found->second) {
    return {label, {}, Fault::ambiguous};
  }
  return {label, found->second};
}

const LevelMatcher::Readings& LevelMatcher::readings(ValueKind kind) const {
  std::atomic<const Readings*>& place = readings_.at(static_cast<size_t>(kind));
  const Readings* known = place.load(std::memory_order_acquire);
  if (known != nullptr) return *known;
  auto made = std::make_unique<const Readings>(kind == ValueKind::unknown ? read_fractions()
                                                                          : read_levels_as(kind));
  return place.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
}

LevelMatch LevelMatcher::match_reading(std::string_view label, ValueKind kind) const {
  const auto& codes = readings(kind).codes;
  if (codes.empty()) return {label};
  LabelText room;
  const auto found = codes.find(std::string(rounded_label(label, kind, room)));
  if (found == codes.end()) return {label};
  if (found->second == kAmbiguous) return {label, {}, Fault::ambiguous};
  return {label, found->second};
}

LevelMatch LevelMatcher::match_text(std::string_view text, LabelText& room) const {
  if (const auto code = find(text)) return {text, code};
  const ValueKind own = feature_.level_kind;
  LabelText spelt;
  if (!is_typed(own)) {
    for (const ValueKind kind : kSpeltKinds) {
      if (const auto label = respell(text, kind, spelt)) {
        return {text, match_reading(*label, kind).code};
      }
    }
    return {text};
  }
  const auto respelt = respell(text, own, spelt);
  if (!respelt) return {text, {}, Fault::kind};
  const std::string_view label(room.data(), respelt->copy(room.data(), room.size()));
  if (const auto code = find(label)) return {label, code};
  return own == ValueKind::number ? match_reading(label, own) : LevelMatch{label};
}

LevelMatch LevelMatcher::match_value(std::string_view label, ValueKind kind, bool zoned) const {
  const ValueKind own = feature_.level_kind;
  if (zoned && !is_typed(own) && readings(kind).local_times) return {label, {}, Fault::zone};
  if (const auto code = find(label); code || kind == own || feature_.levels.empty()) {
    return {label, code};
  }
  LevelMatch match = match_reading(label, kind);
  if (match.code || readings(kind).any_own) return match;
  const bool is_flag = kind == ValueKind::number && (label == "0" || label == "1");
  if (is_flag && !readings(ValueKind::logical).codes.empty()) {
    return {logical_label(label == "1")};
  }
  // Format 1 recorded some times as their counts of seconds.
  if (own == ValueKind::unknown && is_time(kind) && readings(ValueKind::number).any_own)
    return match;
  return {label, {}, Fault::kind};
}

// A time's level in format 1, unless pandas held it in a categorical.
std::optional<uint32_t> LevelMatcher::find_by_count(const Column& column, size_t row) const {
  if (column.values) {
    const auto index = dictionary_index(column, row);
    return index ? find_by_count(*column.values, *index) : std::nullopt;
  }
  if (column.kind < ValueKind::moment || column.ends) return {};
  LabelText room;
  const auto label =
      read_label(column.from_arrow_periods ? as_ordinals(column) : column, row, kMissing, room);
  return label ? find(*label) : std::nullopt;
}

LevelMatch LevelMatcher::match(const Column& column, size_t row, double missing,
                               LabelText& room) const {
  const bool untyped = feature_.level_kind == ValueKind::unknown;
  // In format 1, `missing` did not reach into categories.
  const auto label = read_level(column, row, untyped && column.values ? kMissing : missing, room);
  if (!label) return {};
  const ValueKind kind = value_kind(column);
  if (kind == ValueKind::text) return match_text(*label, room);
  if (const auto code = untyped ? find_by_count(column, row) : std::nullopt) return {label, code};
  if (is_long_double(column, *label) && readings(ValueKind::unknown).long_integers) {
    return {label, {}, Fault::ambiguous};
  }
  const LevelMatch match =
      match_value(*label, kind, (column.values ? *column.values : column).zoned);
  const bool is_new_number = kind == ValueKind::number && !match.code && match.label == label;
  return is_new_number && match.fault == Fault::none ? match_float(*label) : match;
}

std::optional<uint32_t> LevelMatcher::find_number(std::string_view label) const {
  const ValueKind own = feature_.level_kind;
  if (const auto code = find(label); code || own == ValueKind::number) return code;
  return match_reading(label, ValueKind::number).code;
}

bool LevelMatcher::has_numbers() const {
  return std::ranges::any_of(
      feature_.levels, [](const std::string& level) { return parse_number(level).has_value(); });
}

bool LevelMatcher::takes_numbers() const {
  LabelText room;
  return feature_.levels.empty() ||
         std::ranges::any_of(feature_.levels, [&](const std::string& level) {
           return respell(level, ValueKind::number, room).has_value();
         });
}

void LevelMatcher::refuse(const LevelMatch& match, ValueKind given, const std::string& name) const {
  const std::string value = match.label ? quoted_label(*match.label) : "";
  if (match.fault == Fault::ambiguous) {
    throw InvalidArgument(concat(name, " holds ", value, ", which several of the feature's levels ",
                                 "spell; give the column the type that it had in training"));
  }
  const std::string example =
      feature_.levels.empty() ? "" : concat(", such as ", quoted_label(feature_.levels.front()));
  if (match.fault == Fault::zone) {
    throw InvalidArgument(concat(name, " holds times in a zone, but the feature's levels are text ",
                                 "that names no zone", example,
                                 "; write the times as text, as they were in training"));
  }
  throw InvalidArgument(
      concat(name, " holds ", kind_name(given), match.label ? concat(", such as ", value) : "",
             ", but the feature's levels are ", kind_name(feature_.level_kind), example,
             "; give the values that training saw, not their codes ", "or another form of them"));
}

void sort_levels(std::span<std::string> levels) {
  std::vector<std::pair<std::string, std::string>> keyed;
  if (std::ranges::all_of(levels, [](const auto& level) { return sort_key(level).empty(); })) {
    std::ranges::sort(levels);
    return;
  }
  keyed.reserve(levels.size());
  for (std::string& level : levels) {
    std::string key = sort_key(level);
    keyed.emplace_back(std::move(key), std::move(level));
  }
  std::ranges::sort(keyed, {}, [](const auto& entry) {
    using Pair = std::pair<std::string_view, std::string_view>;
    return Pair(entry.first.empty() ? entry.second : entry.first, entry.second);
  });
  for (size_t index = 0; index < levels.size(); ++index) {
    levels[index] = std::move(keyed[index].second);
  }
}

}  // namespace leanboost
