// The sections of a model file, without the header and checksums around them.
#pragma once
#include <array>
#include <string_view>

#include "model/bytes.hpp"
#include "model/model.hpp"

namespace leanboost {

struct Section {
  std::string_view tag;  // four letters
  void (*write)(const Model&, ByteWriter&);
  void (*read)(ByteReader&, ModelParts&);
};

// In the order of the file.
const std::array<Section, 6>& model_sections();

}  // namespace leanboost
