// The model file, described in docs/model-format.md. Equal models give equal bytes.
#pragma once
#include <string>
#include <string_view>

#include "model/model.hpp"

namespace leanboost {

constexpr size_t kModelHeaderBytes = 28;

// The length of the whole model that starts with `bytes`, of which only the header is read. Throws
// as deserialize does.
uint64_t serialized_length(std::string_view bytes);

// An object, in a pickle or an RDS file, also keeps its schema's Container.
enum class SavedAs : uint8_t { file, object };

// Throws FormatError for a model that could not be read back, such as one with an infinite leaf.
std::string serialize(const Model& model, SavedAs form = SavedAs::file);
// Throws FormatError, saying whether the bytes are not a model, truncated, altered or too new.
ModelPtr deserialize(std::string_view bytes);

// Atomic: a failed or killed save leaves the old file whole. All throw FileError.
void save_bytes(std::string_view bytes, const std::string& path);
void save_model(const Model& model, const std::string& path);
ModelPtr load_model(const std::string& path);

}  // namespace leanboost
