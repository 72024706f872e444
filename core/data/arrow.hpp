#pragma once
#include <memory>

#include "data/table.hpp"

struct ArrowArrayStream;

namespace leanboost {

// Takes over a stream of record batches (Arrow's C stream interface) and reads its arrays in place.
// A stream of any other type is one column without a name.
// Throws InvalidArgument naming a column whose type cannot be a feature, once that column is read.
std::shared_ptr<Table> import_arrow(ArrowArrayStream* stream);

}  // namespace leanboost
