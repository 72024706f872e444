// What the files for Windows share.
#pragma once
#define WIN32_LEAN_AND_MEAN
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

namespace leanboost {

inline std::filesystem::path from_utf8(const std::string& path) {
  return std::u8string(path.begin(), path.end());
}

inline std::error_code last_error() {
  return {static_cast<int>(GetLastError()), std::system_category()};
}

inline bool write_at(HANDLE file, uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    OVERLAPPED place{};
    place.Offset = static_cast<DWORD>(offset);
    place.OffsetHigh = static_cast<DWORD>(offset >> 32);
    DWORD written = 0;
    const auto count = static_cast<DWORD>(std::min<size_t>(bytes.size(), 1U << 30));
    if (WriteFile(file, bytes.data(), count, &written, &place) == 0) return false;
    offset += written;
    bytes.remove_prefix(written);
  }
  return true;
}

// Creates a file in `folder` under a name that nothing else has.
HANDLE create_temporary(const std::filesystem::path& folder, DWORD flags,
                        std::filesystem::path& name);

}  // namespace leanboost
