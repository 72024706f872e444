#pragma once
#include <memory>

#include "model/schema.hpp"

namespace leanboost {

// An equal schema without its plain features. While it lives, every equal schema gives that same
// object, so a list of models of one table holds its names and levels once.
std::shared_ptr<const Schema> shared_schema(std::shared_ptr<const Schema> schema);

}  // namespace leanboost
