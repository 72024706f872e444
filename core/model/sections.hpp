// The sections of a model file, without the header and checksums around them.
#pragma once
#include <span>
#include <string_view>

#include "model/bytes.hpp"
#include "model/model.hpp"

namespace leanboost {

struct Section {
  std::string_view tag;  // four letters
  void (*write)(const Model&, ByteWriter&);
  void (*read)(ByteReader&, ModelParts&);
  bool (*is_needed)(const Model&) = nullptr;  // null: every file has it
  bool only_in_objects = false;               // see SavedAs
};

// In the order of the file.
std::span<const Section> model_sections();

}  // namespace leanboost
