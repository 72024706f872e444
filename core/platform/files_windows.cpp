#include <atomic>

#include "base/error.hpp"
#include "platform/files.hpp"
#include "platform/windows.hpp"

namespace leanboost {
namespace {

void check(bool succeeded) {
  if (!succeeded) throw std::system_error(last_error());
}

HANDLE as_handle(intptr_t handle) { return reinterpret_cast<HANDLE>(handle); }

}  // namespace

HANDLE create_temporary(const std::filesystem::path& folder, DWORD flags,
                        std::filesystem::path& name) {
  static std::atomic<uint64_t> serial{0};
  for (;;) {
    name = folder / concat(".leanboost-", GetCurrentProcessId(), "-", serial++, ".tmp");
    HANDLE file = CreateFileW(name.c_str(), GENERIC_READ | GENERIC_WRITE, 0, nullptr, CREATE_NEW,
                              flags, nullptr);
    if (file != INVALID_HANDLE_VALUE || GetLastError() != ERROR_FILE_EXISTS) return file;
  }
}

void replace_file(const std::string& path, std::string_view bytes) {
  const std::filesystem::path target = from_utf8(path);
  std::filesystem::path temporary;
  HANDLE file = create_temporary(target.parent_path(), FILE_ATTRIBUTE_NORMAL, temporary);
  check(file != INVALID_HANDLE_VALUE);
  const bool written = write_at(file, 0, bytes) && FlushFileBuffers(file) != 0;
  std::error_code error = last_error();
  CloseHandle(file);
  if (written) {
    constexpr DWORD kFlags = MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH;
    if (MoveFileExW(temporary.c_str(), target.c_str(), kFlags) != 0) return;
    error = last_error();
  }
  DeleteFileW(temporary.c_str());
  throw std::system_error(error);
}

InputFile::InputFile(const std::string& path)
    : handle_(reinterpret_cast<intptr_t>(
          CreateFileW(from_utf8(path).c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE,
                      nullptr, OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, nullptr))) {
  check(as_handle(handle_) != INVALID_HANDLE_VALUE);
}

InputFile::~InputFile() { CloseHandle(as_handle(handle_)); }

size_t InputFile::read(char* bytes, uint32_t most) const {
  DWORD got = 0;
  check(ReadFile(as_handle(handle_), bytes, most, &got, nullptr) != 0);
  return got;
}

}  // namespace leanboost
