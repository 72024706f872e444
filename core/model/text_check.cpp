#include "model/text_check.hpp"

#include <bit>

#include "base/error.hpp"

namespace leanboost {
namespace {

// How many bytes at the start are whole characters.
size_t valid_bytes(std::string_view text) {
  size_t at = 0;
  while (at < text.size()) {
    const auto lead = static_cast<uint8_t>(text[at]);
    const auto length = static_cast<size_t>(std::countl_one(lead));
    if (length == 1 || length > 4 || at + length > text.size()) break;
    uint32_t code = lead & 0x7FU >> length;
    for (size_t next = at + 1; next < at + length; ++next) {
      if ((text[next] & 0xC0) != 0x80) return at;
      code = code << 6 | (text[next] & 0x3F);
    }
    const uint32_t least = length == 0 ? 0 : length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
    if (code < least || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) break;
    at += length == 0 ? 1 : length;
  }
  return at;
}

template <class... Parts>
void check(std::string_view text, const Parts&... subject) {
  if (const size_t valid = valid_bytes(text); valid < text.size()) {
    throw InvalidArgument(concat(subject..., " is not valid UTF-8 after '", text.substr(0, valid),
                                 "'. Declare its encoding, or give one when reading the file"));
  }
}

}  // namespace

void check_utf8(const Schema& schema, const Classes& classes) {
  for (const uint32_t column : schema.features.described_columns()) {
    const Feature& feature = schema.features[column];
    check(feature.name, "the name of column ", column + 1, " (counting from 1)");
    for (const std::string& level : feature.levels) {
      check(level, "a level of column ", column + 1, " (counting from 1)");
    }
  }
  for (const std::string& label : classes.labels) check(label, "a class label");
}

}  // namespace leanboost
