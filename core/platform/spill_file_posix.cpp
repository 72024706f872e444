#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "base/error.hpp"
#include "platform/spill_file.hpp"

namespace leanboost {
namespace {

std::error_code code_of(int error) { return {error, std::generic_category()}; }

}  // namespace

SpillFile::SpillFile(std::string folder, uint64_t bytes)
    : folder_(std::move(folder)), bytes_(bytes) {
  if (folder_.empty()) {
    const char* temporary = std::getenv("TMPDIR");
    folder_ = temporary != nullptr && *temporary != '\0' ? temporary : "/tmp";
  }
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
