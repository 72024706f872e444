// How XGBoost's format numbers a column's levels, and how it stores their labels.
#pragma once
#include <string>
#include <vector>

#include "exchange/document.hpp"
#include "model/schema.hpp"

namespace leanboost {

using Labels = std::vector<std::string>;  // a column's levels, by their codes in the other library

// The codes are those of the training table's factor or categorical, which is what a reader that
// ignores labels will be given. Failing that they are the model's own, but small whole numbers are
// their own codes, so that a matrix of them serves as it is. With `numbers_are_codes` such numbers
// are so even in a categorical.
struct LevelCodes {
  LevelCodes(const Schema& schema, uint32_t column, bool numbers_are_codes);

  Labels labels;                // by code
  std::vector<uint32_t> codes;  // by the model's level
  bool are_numbers = false;     // every label is its own code
};

// The "cats" of a model, by which XGBoost recodes a data frame's categories.
Document write_labels(const Schema& schema, const std::vector<LevelCodes>& columns);

// One column's part of them. Throws InvalidArgument for labels that cannot be read exactly.
DeclaredLevels read_labels(const Document& encoding, size_t column, bool only_ascii);

}  // namespace leanboost
