// Class labels and their codes. `weights` may be null; a row of weight zero needs no class.
#pragma once
#include <optional>

#include "model/schema.hpp"
#include "table/argument.hpp"
#include "table/targets.hpp"

namespace leanboost {

// The one rule for whether a column of labels holds classes. On a cluster it is collective.
bool are_classes(const Argument& labels, LabelIntent intent);

// `code_kind` is TargetInput's.
Classes find_classes(const Argument& labels, std::optional<LabelKind> code_kind,
                     const float* weights);

void code_classes(const Argument& labels, std::optional<LabelKind> code_kind, const float* weights,
                  const Classes& classes, float* codes);

// For each column of labels, the weight of each code. On a cluster it is collective.
std::vector<std::vector<double>> class_factors(const Job& job, const Targets& targets,
                                               const ClassWeights& weights);

}  // namespace leanboost
