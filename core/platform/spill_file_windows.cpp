#include <utility>

#include "platform/spill_file.hpp"
#include "platform/windows.hpp"

namespace leanboost {

std::string spill_folder(std::string given) {
  if (!given.empty()) return given;
  std::error_code error;
  const std::u8string temporary = std::filesystem::temp_directory_path(error).u8string();
  if (error) throw FileError("there is no temporary folder to spill to. Give a spill_dir.");
  return {temporary.begin(), temporary.end()};
}

SpillFile::SpillFile(std::string folder, uint64_t bytes)
    : folder_(spill_folder(std::move(folder))), bytes_(bytes) {
  // No other process can open it, and it goes with the last handle, however this one ends.
  std::filesystem::path name;
  HANDLE file = create_temporary(from_utf8(folder_), FILE_FLAG_DELETE_ON_CLOSE, name);
  if (file == INVALID_HANDLE_VALUE) fail(last_error());
  file_ = reinterpret_cast<intptr_t>(file);
  HANDLE section =
      CreateFileMappingW(file, nullptr, PAGE_READWRITE, static_cast<DWORD>(bytes >> 32),
                         static_cast<DWORD>(bytes), nullptr);
  if (section != nullptr) mapping_ = MapViewOfFile(section, FILE_MAP_READ, 0, 0, 0);
  const std::error_code error = last_error();
  if (section != nullptr) CloseHandle(section);
  if (mapping_ != nullptr) return;
  CloseHandle(file);
  fail(error);
}

SpillFile::~SpillFile() {
  UnmapViewOfFile(mapping_);
  CloseHandle(reinterpret_cast<HANDLE>(file_));
}

void SpillFile::write(uint64_t offset, const void* data, uint64_t bytes) {
  if (!write_at(reinterpret_cast<HANDLE>(file_), offset, {static_cast<const char*>(data), bytes})) {
    fail(last_error());
  }
}

// Unlocking pages that are not locked takes them out of the working set.
void SpillFile::evict() const { VirtualUnlock(mapping_, bytes_); }

}  // namespace leanboost
