// The model file, described in docs/model-format.md. Equal models give equal bytes.
#pragma once
#include <string>
#include <string_view>

#include "model/model.hpp"

namespace leanboost {

std::string serialize(const Model& model);
// Throws FormatError, saying whether the bytes are not a model, truncated, altered or too new.
ModelPtr deserialize(std::string_view bytes);

// Atomic: a failed or killed save leaves the old file whole. Both throw FileError.
void save_model(const Model& model, const std::string& path);
ModelPtr load_model(const std::string& path);

}  // namespace leanboost
