#pragma once
#include <memory>

#include "table/table.hpp"

struct ArrowArrayStream;
struct ArrowSchema;

namespace leanboost {

// Takes over a stream of record batches (Arrow's C stream interface) and reads its arrays in place.
// A stream of any other type is one column without a name.
// Throws InvalidArgument naming a column whose type cannot be a feature, once that column is read.
// The columns named in `left_out` are not part of the table.
std::shared_ptr<Table> import_arrow(ArrowArrayStream* stream,
                                    std::span<const std::string> left_out = {});

struct ArrowFields {
  std::vector<std::string> names;
  std::vector<Column> types;  // without rows; a type that cannot be read is left as the default
};

// The columns that import_arrow would find in records of this schema, which is only borrowed.
ArrowFields describe_arrow(const ArrowSchema& schema);

}  // namespace leanboost
