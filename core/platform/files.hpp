// Whole files, by paths in UTF-8. Failures are std::system_error.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>

namespace leanboost {

// Atomic: a failed or killed call leaves the old file whole.
void replace_file(const std::string& path, std::string_view bytes);

class InputFile {
 public:
  explicit InputFile(const std::string& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  // How many bytes it read, up to `most`; 0 at the end.
  size_t read(char* bytes, uint32_t most) const;

 private:
  intptr_t handle_;
};

}  // namespace leanboost
