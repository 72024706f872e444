// The contents of a JSON text. Each binding reads and writes the text with its language's library.
#pragma once
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace leanboost {

// The bindings refuse deeper nesting, which they follow by recursion.
constexpr int kMaxDocumentDepth = 2000;

// The readers throw FormatError, naming the key, where they do not find what they are asked for.
struct Document {
  // True and false are integers. `reals` is a list whose numbers are written with a decimal point.
  enum class Kind : uint8_t { null, integer, real, text, list, reals, object };

  Kind kind = Kind::null;
  double value = std::numeric_limits<double>::quiet_NaN();
  std::string text;
  std::vector<double> numbers;  // a list's numbers, with NaN for null
  std::vector<Document> items;  // a list's other items, or an object's members
  std::string key;              // of a member

  static Document of_integer(double number);
  static Document of_text(std::string text);
  static Document of_numbers(std::vector<double> numbers, Kind kind = Kind::list);
  void append(Document item);
  // Gives the member, which is valid until the next is added.
  Document& add(std::string_view name, Document member);
  Document& add_text(std::string_view name, std::string member);
  Document& add_object(std::string_view name);

  [[nodiscard]] const Document* find(std::string_view name) const;
  [[nodiscard]] const Document& operator[](std::string_view name) const;
  // A number, or a text that is one.
  [[nodiscard]] double number() const;
  [[nodiscard]] uint32_t count(uint64_t most = UINT32_MAX) const { return whole(number(), most); }
  [[nodiscard]] double number_at(size_t index) const;
  [[nodiscard]] uint32_t count_at(size_t index) const { return whole(number_at(index)); }
  // Checks that a number from this value is a whole one from 0 to `most`.
  [[nodiscard]] uint32_t whole(double number, uint64_t most = UINT32_MAX) const;
  // The numbers in a text, such as "[1,2]" or "1||2", between any of the `separators`.
  [[nodiscard]] std::vector<double> numbers_in_text(std::string_view separators) const;
};

}  // namespace leanboost
