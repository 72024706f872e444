#include "exchange/ubjson.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <iterator>
#include <utility>

#include "base/error.hpp"

namespace leanboost {
namespace {

using Kind = Document::Kind;

static_assert(std::endian::native == std::endian::little);

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  Document whole() {
    Document document = value(take(1)[0], 0);
    if (!rest_.empty()) throw FormatError("the UBJSON model has bytes after its end");
    return document;
  }

 private:
  std::string_view take(size_t count) {
    if (count > rest_.size()) throw FormatError("the UBJSON model is truncated");
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  bool skip(char marker) { return rest_.starts_with(marker) && !take(1).empty(); }

  template <class T>
  double number() {
    std::array<char, sizeof(T)> bytes{};
    std::ranges::reverse_copy(take(sizeof(T)), bytes.begin());
    return static_cast<double>(std::bit_cast<T>(bytes));
  }

  double number(char marker) {
    switch (marker) {
      case 'i':
        return number<int8_t>();
      case 'U':
        return number<uint8_t>();
      case 'I':
        return number<int16_t>();
      case 'u':
        return number<uint16_t>();
      case 'l':
        return number<int32_t>();
      case 'm':
        return number<uint32_t>();
      case 'L':
        return number<int64_t>();
      case 'M':
        return number<uint64_t>();
      case 'd':
        return number<float>();
      case 'D':
        return number<double>();
      default:
        throw FormatError("the UBJSON model is damaged: it has an unknown marker");
    }
  }

  // Each item takes a byte at least.
  size_t length() {
    const double count = number(take(1)[0]);
    if (count >= 0 && count <= static_cast<double>(rest_.size())) return static_cast<size_t>(count);
    throw FormatError("the UBJSON model is truncated");
  }

  Document list(int depth) {
    Document items{Kind::list};
    if (skip('$')) {
      const char marker = take(1)[0];
      if (!skip('#')) throw FormatError("the UBJSON model is damaged: a typed list has no count");
      items.numbers.resize(length());
      for (double& each : items.numbers) each = number(marker);
    } else if (skip('#')) {
      for (size_t left = length(); left > 0; --left) items.append(value(take(1)[0], depth));
    } else {
      while (!skip(']')) items.append(value(take(1)[0], depth));
    }
    return items;
  }

  Document value(char marker, int depth) {
    constexpr int kMostDepth = 64;
    if (depth > kMostDepth) throw FormatError("the model is nested too deeply");
    if (marker == 'Z') return {};
    if (marker == 'T' || marker == 'F') return Document::of_integer(marker == 'T' ? 1 : 0);
    if (marker == 'S') return Document::of_text(std::string(take(length())));
    if (marker == '[') return list(depth + 1);
    if (marker != '{') return {Kind::real, number(marker)};
    Document members{Kind::object};
    while (!skip('}')) {
      const std::string_view key = take(length());
      members.add(key, value(take(1)[0], depth + 1));
    }
    return members;
  }

  std::string_view rest_;
};

template <class T>
void put(std::string& out, char marker, T number) {
  const auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(number);
  out += marker;
  std::ranges::reverse_copy(bytes, std::back_inserter(out));
}

void put_length(std::string& out, size_t length) { put(out, 'L', uint64_t{length}); }

void put_integer(std::string& out, double number) {
  if (number >= INT8_MIN && number <= INT8_MAX) return put(out, 'i', static_cast<int8_t>(number));
  if (number >= INT32_MIN && number <= INT32_MAX)
    return put(out, 'l', static_cast<int32_t>(number));
  put(out, 'L', static_cast<int64_t>(number));
}

void put_value(std::string& out, const Document& document) {
  if (document.kind == Kind::integer) return put_integer(out, document.value);
  if (document.kind == Kind::text) {
    put_length(out += 'S', document.text.size());
    out += document.text;
  } else if (document.kind == Kind::object) {
    out += '{';
    for (const Document& member : document.items) {
      put_length(out, member.key.size());
      put_value(out += member.key, member);
    }
    out += '}';
  } else {
    put_length(out += "[#", document.numbers.size() + document.items.size());
    for (const double number : document.numbers) {
      document.kind == Kind::reals ? put(out, 'd', static_cast<float>(number))
                                   : put_integer(out, number);
    }
    for (const Document& item : document.items) put_value(out, item);
  }
}

}  // namespace

bool is_ubjson(std::string_view bytes) {
  return bytes.size() > 1 && bytes[0] == '{' &&
         std::string_view("iUIlL").find(bytes[1]) != std::string_view::npos;
}

Document read_ubjson(std::string_view bytes) { return Reader(bytes).whole(); }

std::string write_ubjson(const Document& document) {
  std::string out;
  put_value(out, document);
  return out;
}

}  // namespace leanboost
