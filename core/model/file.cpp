// save_model and load_model.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <climits>
#include <system_error>

#include "base/error.hpp"
#include "model/format.hpp"

namespace leanboost {
namespace {

// Takes a system call's result, and throws FileError if it failed.
class Checker {
 public:
  Checker(std::string_view verb, const std::string& path) : verb_(verb), path_(path) {
    if (path.find('\0') != std::string::npos) {
      throw FileError(concat("cannot ", verb, " the model: its path holds a null character"));
    }
  }

  template <class Result>
  Result operator()(Result result) const {
    if (result < 0) fail(errno);
    return result;
  }

  [[noreturn]] void fail(int code) const {
    throw FileError(concat("cannot ", verb_, " the model file \"", path_,
                           "\": ", std::generic_category().message(code)));
  }

 private:
  std::string_view verb_;
  const std::string& path_;
};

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
std::string follow_links(std::string path, const Checker& check) {
  for (int links = 0; links < 40; ++links) {
    std::string target(PATH_MAX, '\0');
    const ssize_t length = readlink(path.c_str(), target.data(), target.size());
    if (length <= 0) return path;
    target.resize(length);
    path = target[0] == '/' ? target : directory_of(path).append(target);
  }
  check.fail(ELOOP);
}

void write_all(int file, std::string_view bytes, const Checker& check) {
  while (!bytes.empty()) {
    const ssize_t written = write(file, bytes.data(), bytes.size());
    if (written >= 0 || errno != EINTR) bytes.remove_prefix(check(written));
  }
}

// Reads until `bytes` has `wanted` or the file ends. It grows only as data arrives.
void read_up_to(int file, std::string& bytes, uint64_t wanted, const Checker& check) {
  while (bytes.size() < wanted) {
    const size_t held = bytes.size();
    bytes.resize(std::min<uint64_t>(wanted, held + (1U << 20)));
    const ssize_t got = read(file, bytes.data() + held, bytes.size() - held);
    bytes.resize(held + (got < 0 && errno == EINTR ? 0 : check(got)));
    if (got == 0) return;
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

void save_bytes(std::string_view bytes, const std::string& path) {
  const Checker check("write", path);
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {  // a pipe or a device must not be replaced
    const Descriptor stream(check(open(path.c_str(), O_WRONLY | O_CLOEXEC)));
    return write_all(stream.number, bytes, check);
  }
  if (exists) check(access(path.c_str(), W_OK));

  const std::string target = follow_links(path, check);
  const std::string directory = directory_of(target);
  std::string temporary;
  const Descriptor file(check(create_temporary(directory, exists ? 0600 : 0666, temporary)));
  try {
    write_all(file.number, bytes, check);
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

void save_model(const Model& model, const std::string& path) { save_bytes(serialize(model), path); }

ModelPtr load_model(const std::string& path) {
  const Checker check("read", path);
  const Descriptor file(check(open(path.c_str(), O_RDONLY | O_CLOEXEC)));
  try {
    std::string bytes;
    read_up_to(file.number, bytes, kModelHeaderBytes, check);
    read_up_to(file.number, bytes, serialized_length(bytes), check);
    read_up_to(file.number, bytes, bytes.size() + 1, check);  // shows anything after the end
    return deserialize(bytes);
  } catch (const FormatError& error) {
    throw FormatError(concat("cannot load \"", path, "\": ", error.what()));
  }
}

}  // namespace leanboost
