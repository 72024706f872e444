// Universal Binary JSON, in the subset that XGBoost's .ubj files use.
#pragma once
#include "exchange/document.hpp"

namespace leanboost {

// Whether the bytes start as an object of it does, and so not as JSON or a leanboost model.
bool is_ubjson(std::string_view bytes);
// Throws FormatError.
Document read_ubjson(std::string_view bytes);
// XGBoost reads only lengths of 64 bits and lists that are counted. Reals are written as floats.
std::string write_ubjson(const Document& document);

}  // namespace leanboost
