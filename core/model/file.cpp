// save_model and load_model.
#include <algorithm>
#include <system_error>

#include "base/error.hpp"
#include "model/format.hpp"
#include "platform/files.hpp"

namespace leanboost {
namespace {

// Runs work on a file, and reports the system's refusal as a FileError.
template <class Work>
auto on_file(std::string_view verb, const std::string& path, const Work& work) {
  if (path.find('\0') != std::string::npos) {
    throw FileError(concat("cannot ", verb, " the model: its path holds a null character"));
  }
  try {
    return work();
  } catch (const std::system_error& error) {
    throw FileError(
        concat("cannot ", verb, " the model file \"", path, "\": ", error.code().message()));
  }
}

// Reads until `bytes` has `wanted` or the file ends. It grows only as data arrives.
void read_up_to(const InputFile& file, std::string& bytes, uint64_t wanted) {
  for (size_t got = 1; got > 0 && bytes.size() < wanted;) {
    const size_t held = bytes.size();
    bytes.resize(std::min<uint64_t>(wanted, held + (1U << 20)));
    got = file.read(bytes.data() + held, static_cast<uint32_t>(bytes.size() - held));
    bytes.resize(held + got);
  }
}

}  // namespace

void save_bytes(std::string_view bytes, const std::string& path) {
  on_file("write", path, [&] { replace_file(path, bytes); });
}

void save_model(const Model& model, const std::string& path) { save_bytes(serialize(model), path); }

ModelPtr load_model(const std::string& path) {
  try {
    return on_file("read", path, [&] {
      const InputFile file(path);
      std::string bytes;
      read_up_to(file, bytes, kModelHeaderBytes);
      read_up_to(file, bytes, serialized_length(bytes));
      read_up_to(file, bytes, bytes.size() + 1);  // shows anything after the end
      return deserialize(bytes);
    });
  } catch (const FormatError& error) {
    throw FormatError(concat("cannot load \"", path, "\": ", error.what()));
  }
}

}  // namespace leanboost
