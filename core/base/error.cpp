#include "base/error.hpp"

#include <array>
#include <charconv>

namespace leanboost {
namespace {

std::string shortage(bool on_device, uint64_t needed, uint64_t available, std::string_view advice) {
  const std::string_view usual = on_device
                                     ? "Raise device_memory_limit, free the GPU or use the CPU."
                                     : "Raise memory_limit or free some memory.";
  return concat("out of ", on_device ? "device" : "host", " memory: ", needed, " bytes (",
                format_bytes(needed), ") needed, ", available, " bytes (", format_bytes(available),
                ") available. ", advice.empty() ? usual : advice);
}

}  // namespace

OutOfMemory::OutOfMemory(bool on_device, uint64_t needed, uint64_t available,
                         std::string_view advice)
    : Error(shortage(on_device, needed, available, advice)),
      on_device(on_device),
      needed(needed),
      available(available) {}

std::string format_number(double value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

std::string format_bytes(uint64_t bytes) {
  constexpr std::array kUnits{" B", " kB", " MB", " GB", " TB", " PB", " EB"};
  auto amount = static_cast<double>(bytes);
  size_t unit = 0;
  for (; amount >= 1000; ++unit) amount /= 1000;
  std::array<char, 32> text{};
  char* end = std::to_chars(text.data(), text.data() + text.size(), amount,
                            std::chars_format::fixed, unit == 0 ? 0 : 2)
                  .ptr;
  return std::string(text.data(), end) + kUnits[unit];
}

}  // namespace leanboost
