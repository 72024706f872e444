#include "binning/stray_tokens.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/error.hpp"
#include "binning/scanner.hpp"
#include "table/stream.hpp"

namespace leanboost {
namespace {

// With fewer distinct numbers, levels serve as well as numbers would.
constexpr size_t kLeastNumbers = 10;
constexpr size_t kMostTokens = 8;
constexpr size_t kLongestToken = 64;

bool marks_a_gap(std::string_view token) {
  constexpr std::array<std::string_view, 7> kWords{"",     "na",  "nan",    "null",
                                                   "none", "nil", "missing"};
  std::string letters;
  for (const unsigned char letter : token) {
    if (letter >= 0x80 || std::isalnum(letter) != 0) {
      letters += static_cast<char>(std::tolower(letter));
    }
  }
  return std::ranges::find(kWords, letters) != kWords.end();
}

// The digits of a number with signs or separators, as in "$1,234.50", "(12,5)" and "7 %".
std::optional<std::string> bare_number(std::string_view text) {
  if (text.size() > kLongestToken) return {};
  std::string bare(text);
  for (const std::string_view sign :
       {"$", "%", ",", "(", ")", "\u20ac", "\u00a3", "\u00a5", "\u2212", "\u00a0", "\u202f", "'"}) {
    for (size_t at = bare.find(sign); at != std::string::npos; at = bare.find(sign))
      bare.erase(at, sign.size());
  }
  // Spaces alone may be those of a telephone number.
  if (bare.size() == text.size() && text.find('.') == std::string_view::npos) return {};
  if (text.find('(') == std::string_view::npos) std::erase(bare, ' ');  // not in "(555) 123"
  return parse_number(bare) ? std::optional(bare) : std::nullopt;
}

// What goes with the number in "4 kg", "4.2kg", "$4.2K" or "USD 4.20". Codes such as "12A" and
// "shop 12" have none.
std::string unit_of(std::string_view text) {
  const size_t begin = std::min(text.find_first_of("0123456789"), text.size());
  const size_t end = std::min(text.find_first_not_of(".,0123456789", begin), text.size());
  const std::string_view number = text.substr(begin, end - begin);
  std::string_view before = text.substr(0, begin);
  if (before.ends_with('-') || before.ends_with('+')) before.remove_suffix(1);
  const std::string_view after = text.substr(end);
  const bool is_measure =
      number.find('.') != std::string_view::npos || (before.empty() && after.starts_with(' '));
  if (!is_measure || number.ends_with('.') || !(parse_number(number) || bare_number(number)))
    return "";
  return concat(before, after);
}

void note(std::vector<double>& distinct, double number) {
  if (distinct.size() < kLeastNumbers && std::ranges::find(distinct, number) == distinct.end()) {
    distinct.push_back(number);
  }
}

}  // namespace

void TextProfile::add(std::string_view text) {
  if (words_ || std::ranges::find(tokens_, text) != tokens_.end()) return;
  const auto number = parse_number(text);
  if (const auto bare = number ? std::nullopt : bare_number(text)) {
    formatted_ = true;
    // Commas may also part the ends of an interval, or the items of a list.
    if (text.find(',') == std::string_view::npos) return add(*bare);
    std::string pointed(text);
    pointed[text.find(',')] = '.';
    const auto decimal = parse_number(pointed);
    lists_ = lists_ || !decimal;
    if (decimal) note(decimal_commas_, *decimal);
    return;
  }
  if (const std::string unit = number ? "" : unit_of(text); !unit.empty()) {
    formatted_ = true;
    if (std::ranges::find(tokens_, unit) == tokens_.end()) add_token(unit);
    // A number before its unit counts as a plain one does. "v1.2" may as well be a name.
    const std::string_view first = text.substr(0, text.find_first_not_of("-.0123456789"));
    if (first.find('.') != std::string_view::npos && parse_number(first)) add(first);
    return;
  }
  if (!number) return add_token(text);
  note(numbers_, *number);
  fractions_ = fractions_ || text.find('.') != std::string_view::npos;
  zero_padded_ = zero_padded_ || (text.size() > 1 && text[0] == '0' && text[1] != '.');
  shortest_ = std::min(shortest_, text.size());
  longest_ = std::max(longest_, text.size());
}

void TextProfile::add_token(std::string_view text) {
  words_ = tokens_.size() == kMostTokens || text.size() > kLongestToken;
  if (!words_) tokens_.emplace_back(text);
}

// Whole numbers may as well be identifiers, so they must not look like postcodes, and their tokens
// must be the usual marks of a gap. With no token, they are levels if they can serve as such.
bool TextProfile::is_numbers(bool pooled) const {
  if (words_) return false;
  if ((formatted_ && pooled) || (decimal_commas_.size() == kLeastNumbers && !lists_)) return true;
  if (numbers_.size() < kLeastNumbers) return false;
  if (fractions_) return true;
  if (zero_padded_ || (shortest_ == longest_ && shortest_ >= 4)) return false;
  return tokens_.empty() ? pooled : std::ranges::all_of(tokens_, marks_a_gap);
}

void refuse_numbers_as_text(Job& job, const Table& table, uint32_t column,
                            const RowWeights& weights, int first_row) {
  const auto refusal = [&](std::string_view token, std::string_view gaps) {
    return InvalidArgument(concat(
        column_name(table, column), " is numbers written as text", token,
        ". To read it as numbers, convert it", gaps, ": as.numeric() in ",
        "R, pandas.to_numeric(errors=\"coerce\") in Python. To read it as levels, make it a ",
        "factor or a categorical, or give it \"c\" in feature_types."));
  };
  for_each_batch(job, table, {&column, 1}, [&](const Batch& batch, size_t first) {
    job.interrupt.poll();
    const auto* frame = std::get_if<Frame>(&batch);
    LabelText room;
    for (size_t row = 0; frame != nullptr && row < frame->rows; ++row) {
      const auto text = read_level(frame->columns[column], row, kMissing, room);
      if (!text || parse_number(*text) || weights.weight(first + row) == 0) continue;
      throw refusal(concat(", but has ", quoted_label(*text), " in row ", first + row + first_row),
                    bare_number(*text)        ? " without its signs and separators"
                    : !unit_of(*text).empty() ? " without its units"
                                              : " so that such tokens are missing");
    }
  });
  throw refusal("", "");
}

}  // namespace leanboost
