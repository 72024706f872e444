#include "platform/spill_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "base/error.hpp"

namespace leanboost {

SpillFile::SpillFile(std::string folder, uint64_t bytes)
    : folder_(std::move(folder)), bytes_(bytes) {
  if (folder_.empty()) {
    const char* temporary = std::getenv("TMPDIR");
    folder_ = temporary != nullptr && *temporary != '\0' ? temporary : "/tmp";
  }
  // Writing past this limit would end the process with a signal.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur) fail(EFBIG);
  std::string path = folder_ + "/leanboost-XXXXXX";
  descriptor_ = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor_ < 0) fail(errno);
  unlink(path.c_str());
  mapping_ = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, descriptor_, 0);
  if (mapping_ != MAP_FAILED) return;
  const int error = errno;
  close(descriptor_);
  fail(error);
}

SpillFile::~SpillFile() {
  munmap(mapping_, bytes_);
  close(descriptor_);
}

void SpillFile::write(uint64_t offset, const void* data, uint64_t bytes) {
  for (uint64_t done = 0; done < bytes;) {
    const ssize_t written = pwrite(descriptor_, static_cast<const char*>(data) + done, bytes - done,
                                   static_cast<off_t>(offset + done));
    if (written < 0 && errno != EINTR) fail(errno);
    if (written > 0) done += static_cast<uint64_t>(written);
  }
}

void SpillFile::evict() const { madvise(mapping_, bytes_, MADV_DONTNEED); }

void SpillFile::fail(int error) const {
  throw FileError(concat("cannot spill ", format_bytes(bytes_), " of binned rows to '", folder_,
                         "': ", std::generic_category().message(error),
                         ". Choose another spill_dir or raise memory_limit."));
}

}  // namespace leanboost
