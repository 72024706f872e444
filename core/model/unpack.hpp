#pragma once
#include "model/forest.hpp"

namespace leanboost {

// The tree that was packed, but for the fields that mean nothing at a node of their kind.
Tree unpack_tree(const Forest& forest, size_t index);

}  // namespace leanboost
