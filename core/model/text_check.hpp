#pragma once
#include "model/schema.hpp"

namespace leanboost {

// Throws InvalidArgument for a name or a label that is not UTF-8, which no other language could
// read from the model.
void check_utf8(const Schema& schema, const Classes& classes);

}  // namespace leanboost
