// Little-endian fields, written and read one at a time so that no padding reaches a file.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/portable.hpp"
#include "model/validate.hpp"

namespace leanboost {

// The format that is written. Every earlier one is read too.
constexpr uint32_t kFormatVersion = 2;

// The CRC-32 of zlib and PNG.
uint32_t crc32_of(std::string_view bytes);

template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 8, uint64_t,
                                  std::conditional_t<sizeof(T) == 4, uint32_t, uint8_t>>;

class ByteWriter {
 public:
  // Every NaN is written as the same one.
  template <class T>
  void put(T value) {
    auto bits = bits_as<BitsOf<T>>(value);
    if constexpr (std::is_floating_point_v<T>) {
      constexpr uint64_t kNaN = sizeof(T) == 8 ? 0x7FF8000000000000ULL : 0x7FC00000U;
      if (value != value) bits = static_cast<BitsOf<T>>(kNaN);
    }
    for (size_t i = 0; i < sizeof(T); ++i) bytes += static_cast<char>(uint64_t{bits} >> 8 * i);
  }

  void put(const std::string& text) {
    put_count(text.size());
    bytes += text;
  }

  template <class T>
  void put(const std::vector<T>& items) {
    put_count(items.size());
    for (const T& item : items) put(item);
  }

  void put_count(size_t count) {
    if (count > UINT32_MAX) refuse_model("a text or list is too long to store");
    put(static_cast<uint32_t>(count));
  }

  std::string bytes;
};

// Throws FormatError rather than read past the end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes, uint32_t version = kFormatVersion)
      : rest_(bytes), version_(version) {}

  // The format of the file that the bytes are from.
  [[nodiscard]] uint32_t version() const { return version_; }

  std::string_view take(uint64_t bytes) {
    if (bytes > rest_.size()) refuse_model("a field runs past the end of its section");
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(bytes);
    return taken;
  }

  template <class T>
  T get() {
    if constexpr (std::is_same_v<T, std::string>) {
      return std::string(take(get<uint32_t>()));
    } else {
      const std::string_view field = take(sizeof(T));
      uint64_t bits = 0;
      for (size_t i = 0; i < sizeof(T); ++i) {
        bits |= uint64_t{static_cast<uint8_t>(field[i])} << 8 * i;
      }
      if (std::is_same_v<T, bool> && bits > 1) refuse_model("a flag is neither 0 nor 1");
      return bits_as<T>(static_cast<BitsOf<T>>(bits));
    }
  }

  // A count of items that each take at least `least_bytes`, so it is safe to allocate them.
  size_t get_count(size_t least_bytes) {
    const size_t count = get<uint32_t>();
    if (count > rest_.size() / least_bytes) refuse_model("a list is longer than its section");
    return count;
  }

  template <class T>
  std::vector<T> get_list() {
    std::vector<T> items(get_count(std::is_same_v<T, std::string> ? 4 : sizeof(T)));
    for (T& item : items) item = get<T>();
    return items;
  }

  [[nodiscard]] bool done() const { return rest_.empty(); }

 private:
  std::string_view rest_;
  uint32_t version_;
};

}  // namespace leanboost
