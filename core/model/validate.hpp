#pragma once
#include "model/model.hpp"

namespace leanboost {

// Throws FormatError unless the parts fit together, so that whatever reads them may trust them.
void validate_structure(const ModelParts& model);
// The same of a model that training made, whose numbers may have overflowed.
void validate_structure(const Model& model);

// Throws FormatError unless the settings are ones that a model stores, and name its objective.
void validate_settings(const ModelHead& model);

// Throws FormatError giving `fault` as the reason.
[[noreturn]] void refuse_model(std::string_view fault);

}  // namespace leanboost
