#include "exchange/level_codes.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "exchange/assemble.hpp"
#include "model/validate.hpp"
#include "table/levels.hpp"

namespace leanboost {
namespace {

using Numbers = std::vector<double>;

// XGBoost numbers the types of integers from here, by width and then signed before unsigned.
constexpr int kFirstIntegerType = 9;

// The labels as numbers, or nothing unless all are integers that doubles hold.
Numbers as_integers(const Labels& labels) {
  Numbers numbers;
  for (const std::string& label : labels) {
    int64_t number = 0;
    std::from_chars(label.data(), label.data() + label.size(), number);
    if (concat(number) != label || std::abs(static_cast<double>(number)) >= 0x1p53) return {};
    numbers.push_back(static_cast<double>(number));
  }
  return numbers;
}

const DeclaredLevels* declared_of(const Schema& schema, uint32_t column) {
  const auto found = schema.container.declared.find(column);
  return found != schema.container.declared.end() ? &found->second : nullptr;
}

int8_t signed_byte(char byte) { return static_cast<int8_t>(byte); }

Document write_integers(Numbers values, const DeclaredLevels* declared) {
  const bool typed = declared != nullptr && declared->integer_bytes != 0;
  const int width = typed ? std::countr_zero(declared->integer_bytes) : 3;
  Document encoding{Document::Kind::object};
  encoding.add("type", Document::of_integer(kFirstIntegerType + 2 * width +
                                            (typed && !declared->is_signed ? 1 : 0)));
  encoding.add("values", Document::of_numbers(std::move(values)));
  return encoding;
}

Document write_texts(const Labels& labels) {
  Numbers offsets(labels.empty() ? 0 : 1);
  Numbers bytes;
  for (const std::string& label : labels) {
    for (const char byte : label) bytes.push_back(signed_byte(byte));
    offsets.push_back(static_cast<double>(bytes.size()));
  }
  Document encoding{Document::Kind::object};
  encoding.add("offsets", Document::of_numbers(std::move(offsets)));
  encoding.add("values", Document::of_numbers(std::move(bytes)));
  return encoding;
}

}  // namespace

LevelCodes::LevelCodes(const Schema& schema, uint32_t column, bool numbers_are_codes) {
  const Labels& levels = schema.features[column].levels;
  const DeclaredLevels* declared = declared_of(schema, column);
  if (declared != nullptr) labels = declared->labels;
  const Labels listed = labels;
  const LevelIndex index(listed);
  for (const std::string& level : levels) {
    const auto code = index.find(level);
    codes.push_back(code.value_or(labels.size()));
    if (!code) labels.push_back(level);
  }
  const Numbers numbers = as_integers(labels);
  if (numbers.empty() || std::ranges::min(numbers) < 0 || std::ranges::max(numbers) >= kNoLevel) {
    return;
  }
  const auto count = static_cast<size_t>(std::ranges::max(numbers)) + 1;
  const ValueKind kind = schema.features[column].level_kind;
  are_numbers =
      declared == nullptr ||
      (numbers_are_codes && (kind == ValueKind::number || declared->integer_bytes != 0)) ||
      (count == numbers.size() && std::ranges::is_sorted(numbers));
  if (!are_numbers) return;
  for (uint32_t& code : codes) code = static_cast<uint32_t>(numbers[code]);
  labels.clear();
  while (labels.size() < count) labels.push_back(concat(labels.size()));
}

Document write_labels(const Schema& schema, const std::vector<LevelCodes>& columns) {
  Document encodings{Document::Kind::list};
  Numbers segments{0};
  Numbers sorted;
  for (uint32_t column = 0; column < columns.size(); ++column) {
    const Labels& labels = columns[column].labels;
    const bool is_text = schema.features[column].level_kind == ValueKind::text;
    const Numbers values = is_text ? Numbers() : as_integers(labels);
    std::vector<uint32_t> order(labels.size());
    std::iota(order.begin(), order.end(), 0U);
    std::ranges::sort(order, [&](uint32_t a, uint32_t b) {
      if (!values.empty()) return values[a] < values[b];
      return std::ranges::lexicographical_compare(labels[a], labels[b], {}, signed_byte,
                                                  signed_byte);
    });
    sorted.insert(sorted.end(), order.begin(), order.end());
    segments.push_back(static_cast<double>(sorted.size()));
    encodings.append(values.empty() ? write_texts(labels)
                                    : write_integers(values, declared_of(schema, column)));
  }
  Document all{Document::Kind::object};
  all.add("enc", std::move(encodings));
  all.add("feature_segments", Document::of_numbers(std::move(segments)));
  all.add("sorted_idx", Document::of_numbers(std::move(sorted)));
  return all;
}

DeclaredLevels read_labels(const Document& encoding, size_t column, bool only_ascii) {
  const auto refuse = [column](std::string_view fault) {
    refuse_import(concat("the levels of column ", column + 1, " (counting from 1) ", fault,
                         ". Give them in 'levels', in the order of their codes"));
  };
  DeclaredLevels own;
  const Document& values = encoding["values"];
  const Document* offsets = encoding.find("offsets");
  if (offsets == nullptr) {
    const uint32_t type = encoding["type"].count() - kFirstIntegerType;
    if (type >= 8) refuse("are of an unknown type");
    own.integer_bytes = static_cast<uint8_t>(1U << type / 2);
    own.is_signed = type % 2 == 0;
    for (double value : values.numbers) {
      // UBJSON has the bits of unsigned numbers in signed ones.
      if (value < 0 && !own.is_signed) value += std::ldexp(1.0, 8 * own.integer_bytes);
      if (!(std::abs(value) < 0x1p53)) refuse("are too large to read exactly");
      own.labels.push_back(concat(static_cast<int64_t>(value)));
    }
    return own;
  }
  size_t at = 0;
  for (size_t level = 1; level < offsets->numbers.size(); ++level) {
    std::string& label = own.labels.emplace_back();
    for (; at < offsets->count_at(level); ++at) {
      const double byte = values.number_at(at);
      if (!(byte >= -128 && byte < 128)) refuse_model("a label is not made of bytes");
      if (byte < 0 && only_ascii) refuse("are not all ASCII, which XGBoost garbles before 3.4");
      label += static_cast<char>(static_cast<int8_t>(byte));
    }
  }
  return own;
}

}  // namespace leanboost
