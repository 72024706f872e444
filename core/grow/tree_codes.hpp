// Between a model's trees, in real values, and the same trees in one Dataset's codes.
#pragma once
#include <optional>

#include "backend/bin_tree.hpp"
#include "binning/dataset.hpp"
#include "model/tree.hpp"

namespace leanboost {

// The splits alone: values, gains and covers are left at zero.
Tree in_values(const BinTree& tree, const Survey& data);

// Nothing if a threshold is not one of the cuts, as in a tree grown on other data.
std::optional<BinTree> in_codes(const Tree& tree, const Survey& data);

}  // namespace leanboost
