#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#ifdef __linux__
#include <linux/magic.h>
#include <sys/vfs.h>
#endif

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "base/error.hpp"
#include "platform/spill_file.hpp"

namespace leanboost {
namespace {

std::error_code code_of(int error) { return {error, std::generic_category()}; }

bool lives_in_memory([[maybe_unused]] const char* folder) {
#ifdef __linux__
  struct statfs system{};
  if (statfs(folder, &system) != 0) return false;
  const auto type = static_cast<uint32_t>(system.f_type);
  return type == TMPFS_MAGIC || type == RAMFS_MAGIC;
#else
  return false;
#endif
}

}  // namespace

std::string spill_folder(std::string given) {
  if (!given.empty()) return given;
  const char* temporary = std::getenv("TMPDIR");
  if (temporary == nullptr || *temporary == '\0') temporary = "/tmp";
  if (!lives_in_memory(temporary)) return temporary;
  for (const char* other : std::array<const char*, 3>{"/var/tmp", std::getenv("HOME"), "."}) {
    if (other != nullptr && access(other, W_OK) == 0 && !lives_in_memory(other)) return other;
  }
  throw FileError(concat("cannot spill to '", temporary,
                         "', which lives in memory. Give a "
                         "spill_dir on a disk, or raise memory_limit."));
}

SpillFile::SpillFile(std::string folder, uint64_t bytes)
    : folder_(spill_folder(std::move(folder))), bytes_(bytes) {
  // Writing past this limit would end the process with a signal.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur)
    fail(code_of(EFBIG));
  std::string path = folder_ + "/leanboost-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) fail(code_of(errno));
  file_ = descriptor;
  unlink(path.c_str());
  mapping_ = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, descriptor, 0);
  if (mapping_ != MAP_FAILED) return;
  const int error = errno;
  close(descriptor);
  fail(code_of(error));
}

SpillFile::~SpillFile() {
  munmap(mapping_, bytes_);
  close(static_cast<int>(file_));
}

void SpillFile::write(uint64_t offset, const void* data, uint64_t bytes) {
  for (uint64_t done = 0; done < bytes;) {
    const ssize_t written = pwrite(static_cast<int>(file_), static_cast<const char*>(data) + done,
                                   bytes - done, static_cast<off_t>(offset + done));
    if (written < 0 && errno != EINTR) fail(code_of(errno));
    if (written > 0) done += static_cast<uint64_t>(written);
  }
}

void SpillFile::evict() const { madvise(mapping_, bytes_, MADV_DONTNEED); }

}  // namespace leanboost
