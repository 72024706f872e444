// Class labels and their codes. `weights` may be null; a row of weight zero needs no class.
#pragma once
#include <optional>

#include "model/schema.hpp"
#include "table/argument.hpp"

namespace leanboost {

// `code_kind` is TargetInput's.
Classes find_classes(const Argument& labels, std::optional<LabelKind> code_kind,
                     const float* weights);

void code_classes(const Argument& labels, std::optional<LabelKind> code_kind, const float* weights,
                  const Classes& classes, float* codes);

}  // namespace leanboost
