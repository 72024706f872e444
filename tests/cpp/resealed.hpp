#pragma once
#include "model/bytes.hpp"
#include "model/format.hpp"

namespace leanboost::test {

// Makes a model's header fit its bytes again.
inline std::string resealed(std::string bytes) {
  ByteWriter header{bytes.substr(0, 12)};
  header.put(uint64_t{bytes.size()});
  header.put(crc32_of(std::string_view(bytes).substr(kModelHeaderBytes)));
  header.put(crc32_of(header.bytes));
  return bytes.replace(0, kModelHeaderBytes, header.bytes);
}

}  // namespace leanboost::test
