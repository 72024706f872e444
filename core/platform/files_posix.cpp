#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <climits>
#include <system_error>

#include "base/error.hpp"
#include "platform/files.hpp"

namespace leanboost {
namespace {

[[noreturn]] void fail(int code) { throw std::system_error(code, std::generic_category()); }

// Takes a system call's result, and throws if it failed.
template <class Result>
Result check(Result result) {
  if (result < 0) fail(errno);
  return result;
}

struct Descriptor {
  explicit Descriptor(int number) : number(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number >= 0) close(number);
  }
  int number;
};

// With its final slash; empty for the working directory.
std::string directory_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

// The file that `path` leads to, which need not exist.
std::string follow_links(std::string path) {
  for (int links = 0; links < 40; ++links) {
    std::string target(PATH_MAX, '\0');
    const ssize_t length = readlink(path.c_str(), target.data(), target.size());
    if (length <= 0) return path;
    target.resize(length);
    path = target[0] == '/' ? target : directory_of(path).append(target);
  }
  fail(ELOOP);
}

void write_all(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file, bytes.data(), bytes.size());
    if (written >= 0 || errno != EINTR) bytes.remove_prefix(check(written));
  }
}

// Creates a file in `directory` under a name that nothing else has.
int create_temporary(const std::string& directory, mode_t mode, std::string& name) {
  static std::atomic<uint64_t> serial{0};
  for (;;) {
    name = concat(directory, ".leanboost-", getpid(), "-", serial++, ".tmp");
    const int file = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file >= 0 || errno != EEXIST) return file;
  }
}

}  // namespace

void replace_file(const std::string& path, std::string_view bytes) {
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {  // a pipe or a device must not be replaced
    const Descriptor stream(check(open(path.c_str(), O_WRONLY | O_CLOEXEC)));
    return write_all(stream.number, bytes);
  }
  if (exists) check(access(path.c_str(), W_OK));

  const std::string target = follow_links(path);
  const std::string directory = directory_of(target);
  std::string temporary;
  const Descriptor file(check(create_temporary(directory, exists ? 0600 : 0666, temporary)));
  try {
    write_all(file.number, bytes);
    if (exists) {
      // Not every user may keep the owner, nor every file system the mode.
      [[maybe_unused]] const int refused = fchown(file.number, old.st_uid, old.st_gid);
      fchmod(file.number, old.st_mode & 07777);
    }
    check(fsync(file.number));
    check(rename(temporary.c_str(), target.c_str()));
  } catch (...) {
    unlink(temporary.c_str());
    throw;
  }
  // Makes the rename survive a power cut, where the directory can be opened.
  const Descriptor folder(open((directory + ".").c_str(), O_RDONLY | O_CLOEXEC));
  if (folder.number >= 0) fsync(folder.number);
}

InputFile::InputFile(const std::string& path)
    : handle_(check(open(path.c_str(), O_RDONLY | O_CLOEXEC))) {}

InputFile::~InputFile() { close(static_cast<int>(handle_)); }

size_t InputFile::read(char* bytes, uint32_t most) const {
  for (;;) {
    const ssize_t got = ::read(static_cast<int>(handle_), bytes, most);
    if (got >= 0 || errno != EINTR) return check(got);
  }
}

}  // namespace leanboost
