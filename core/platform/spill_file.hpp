#pragma once
#include <cstdint>
#include <string>
#include <system_error>

#include "base/error.hpp"

namespace leanboost {

// `given` or, if that is empty, the temporary folder. Where that lives in memory, it is the first
// of /var/tmp, the home folder and the working folder that does not; FileError if all do.
std::string spill_folder(std::string given);

// A private file with no name, so it is gone after any exit, mapped whole for reading. Throws
// FileError for a folder that cannot hold it.
class SpillFile {
 public:
  // `folder` is as for spill_folder().
  SpillFile(std::string folder, uint64_t bytes);
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;
  ~SpillFile();

  void write(uint64_t offset, const void* data, uint64_t bytes);
  [[nodiscard]] const uint8_t* data() const { return static_cast<const uint8_t*>(mapping_); }
  // Drops what was read from the process's memory.
  void evict() const;

 private:
  [[noreturn]] void fail(std::error_code error) const {
    throw FileError(concat("cannot spill ", format_bytes(bytes_), " of binned rows to '", folder_,
                           "': ", error.message(),
                           ". Choose another spill_dir or raise memory_limit."));
  }

  std::string folder_;
  uint64_t bytes_;
  intptr_t file_ = -1;
  void* mapping_ = nullptr;
};

}  // namespace leanboost
