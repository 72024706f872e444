// Every failure is one of these. Each binding translates them in one place.
#pragma once
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace leanboost {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A bad parameter or bad data.
struct InvalidArgument : Error {
  using Error::Error;
};

// A handle used after reset() or close().
struct InvalidState : Error {
  using Error::Error;
};

// A truncated, altered or too-new model.
struct FormatError : Error {
  using Error::Error;
};

// A file that cannot be read or written, a full spill disk included.
struct FileError : Error {
  using Error::Error;
};

// No usable GPU, or a CUDA call that failed.
struct DeviceError : Error {
  using Error::Error;
};

struct OutOfMemory : Error {
  OutOfMemory(bool on_device, uint64_t needed, uint64_t available, std::string_view advice = {});
  bool on_device;
  uint64_t needed;
  uint64_t available;
};

// The shortest text that reads back as the same number, in any locale.
std::string format_number(double value);

// "1.50 GB": powers of 1,000, as memory limits are read.
std::string format_bytes(uint64_t bytes);

// Joins strings and numbers into a message.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  const auto append = [&text]<class Part>(const Part& part) {
    if constexpr (std::is_floating_point_v<Part>) {
      text += format_number(part);
    } else if constexpr (std::is_integral_v<Part> && !std::is_same_v<Part, char>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

}  // namespace leanboost
