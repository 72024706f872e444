// Finds a feature's level for a typed value, from whatever container either of them came.
#pragma once
#include <array>
#include <atomic>
#include <optional>
#include <string>
#include <unordered_map>

#include "model/schema.hpp"
#include "table/levels.hpp"

namespace leanboost {

struct LevelMatch {
  enum class Fault : uint8_t { none, kind, zone, ambiguous };

  std::optional<std::string_view> label;  // as the feature would have it; nothing if missing
  std::optional<uint32_t> code;           // nothing for a new level
  Fault fault = Fault::none;
};

// A value matches the level of its own label. Where one side is text and the other is not, it also
// matches a level that spells it: TRUE matches "TRUE", and a date its ISO text. A number
// matches the one level that rounds to the same float. Any number of threads may use it. The
// feature must outlive it.
class LevelMatcher {
 public:
  // Without an index, the levels are searched in turn, which is quicker for a few rows.
  LevelMatcher(const Feature& feature, bool indexed);
  LevelMatcher(const LevelMatcher&) = delete;
  LevelMatcher& operator=(const LevelMatcher&) = delete;
  ~LevelMatcher();

  [[nodiscard]] LevelMatch match(const Column& column, size_t row, double missing,
                                 LabelText& room) const;
  // The code of the number with this label.
  [[nodiscard]] std::optional<uint32_t> find_number(std::string_view label) const;
  // Whether some level spells a number; and whether, logicals included, a number could be one.
  [[nodiscard]] bool has_numbers() const;
  [[nodiscard]] bool takes_numbers() const;
  // Throws InvalidArgument for a match that has a fault. `name` is the column's.
  [[noreturn]] void refuse(const LevelMatch& match, ValueKind given, const std::string& name) const;

 private:
  // The levels that spell values of one kind.
  struct Readings {
    std::unordered_map<std::string, uint32_t> codes;  // by rounded_label
    bool any_own = false;                             // not counting logicals as numbers
    bool local_times = false;
    bool long_integers = false;  // that no double holds
  };

  [[nodiscard]] std::optional<uint32_t> find(std::string_view label) const;
  [[nodiscard]] Readings read_levels_as(ValueKind kind) const;
  [[nodiscard]] Readings read_fractions() const;
  [[nodiscard]] LevelMatch match_float(std::string_view label) const;
  [[nodiscard]] const Readings& readings(ValueKind kind) const;
  [[nodiscard]] LevelMatch match_reading(std::string_view label, ValueKind kind) const;
  [[nodiscard]] LevelMatch match_text(std::string_view text, LabelText& room) const;
  [[nodiscard]] LevelMatch match_value(std::string_view label, ValueKind kind, bool zoned) const;
  [[nodiscard]] std::optional<uint32_t> find_by_count(const Column& column, size_t row) const;

  const Feature& feature_;
  std::optional<LevelIndex> index_;
  // By ValueKind, with read_fractions() in the place of `unknown`. Each is made on first use.
  // Threads that arrive together each make it, and one wins.
  mutable std::array<std::atomic<const Readings*>, 8> readings_{};
};

// Orders levels by the values that they spell, so that "1e+05" stands where 100000 would, and a
// model does not depend on whether its numbers came as a factor.
void sort_levels(std::span<std::string> levels);

}  // namespace leanboost
