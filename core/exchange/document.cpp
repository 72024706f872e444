#include "exchange/document.hpp"

#include <charconv>
#include <utility>

#include "base/error.hpp"
#include "base/from_text.hpp"
#include "model/validate.hpp"

namespace leanboost {

Document Document::of_integer(double number) { return {Kind::integer, number}; }

Document Document::of_text(std::string text) {
  return {.kind = Kind::text, .text = std::move(text)};
}

Document Document::of_numbers(std::vector<double> numbers, Kind kind) {
  return {.kind = kind, .numbers = std::move(numbers)};
}

void Document::append(Document item) {
  if (item.kind <= Kind::real) {
    numbers.push_back(item.value);
  } else {
    items.push_back(std::move(item));
  }
}

Document& Document::add(std::string_view name, Document member) {
  member.key = name;
  return items.emplace_back(std::move(member));
}

Document& Document::add_text(std::string_view name, std::string member) {
  return add(name, of_text(std::move(member)));
}

Document& Document::add_object(std::string_view name) { return add(name, {Kind::object}); }

const Document* Document::find(std::string_view name) const {
  for (const Document& member : items) {
    if (member.key == name) return &member;
  }
  return nullptr;
}

const Document& Document::operator[](std::string_view name) const {
  const Document* member = find(name);
  if (member == nullptr) refuse_model(concat("it lacks \"", name, "\""));
  return *member;
}

double Document::number() const {
  if (kind == Kind::integer || kind == Kind::real) return value;
  const std::vector<double> found = numbers_in_text("");
  if (found.size() != 1) refuse_model(concat("\"", key, "\" is not a number"));
  return found[0];
}

double Document::number_at(size_t index) const {
  if (index >= numbers.size()) refuse_model(concat("\"", key, "\" has too few numbers"));
  return numbers[index];
}

uint32_t Document::whole(double number, uint64_t most) const {
  if (!(number >= 0 && number <= static_cast<double>(most)) ||
      static_cast<uint32_t>(number) != number) {
    refuse_model(concat("\"", key, "\" holds ", number, ", not a whole number from 0 to ", most));
  }
  return static_cast<uint32_t>(number);
}

std::vector<double> Document::numbers_in_text(std::string_view separators) const {
  std::vector<double> found;
  size_t at = 0;
  while ((at = text.find_first_not_of(separators, at)) != std::string::npos) {
    const auto read = from_text(text.data() + at, text.data() + text.size(), found.emplace_back());
    if (read.ec != std::errc()) refuse_model(concat("\"", key, "\" does not hold numbers"));
    at = read.ptr - text.data();
  }
  return found;
}

}  // namespace leanboost
