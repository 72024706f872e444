#include "model/bytes.hpp"

#include <array>

namespace leanboost {
namespace {

// Table k carries a byte's remainder past k more bytes, so eight can be taken at once.
constexpr auto kRemainders = [] {
  std::array<std::array<uint32_t, 256>, 8> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t remainder = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1 ^ (remainder & 1) * 0xEDB88320U;
      table[byte] = remainder;
    }
  }
  return tables;
}();

}  // namespace

uint32_t crc32_of(std::string_view bytes) {
  uint32_t crc = UINT32_MAX;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    const uint64_t carried = crc;
    crc = 0;
    for (size_t i = 0; i < 8; ++i) {
      crc ^= kRemainders[7 - i][static_cast<uint8_t>(bytes[i] ^ carried >> 8 * i)];
    }
  }
  for (const char byte : bytes) crc = kRemainders[0][static_cast<uint8_t>(byte ^ crc)] ^ crc >> 8;
  return ~crc;
}

}  // namespace leanboost
