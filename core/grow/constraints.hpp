// Monotone and interaction constraints, with the user's names and indices turned into features.
#pragma once
#include <array>
#include <span>
#include <vector>

#include "backend/split.hpp"
#include "binning/dataset.hpp"
#include "model/tree.hpp"
#include "params/params.hpp"

namespace leanboost {

struct Constraints {
  // Throws InvalidArgument for an unknown column, a list of the wrong length, or a monotone
  // categorical column. `data` must outlive it.
  Constraints(const Params& params, const Survey& data);

  [[nodiscard]] int monotone(uint32_t feature) const {
    return monotones.empty() ? 0 : monotones[feature];
  }
  // Clears the bit of each feature that may not join those already on a path.
  void restrict_to_path(std::span<const uint32_t> path, std::vector<uint32_t>& mask) const;
  // Brings refitted leaf weights back within the monotone constraints and `bounds`. Inner nodes get
  // the mean of their children by cover.
  void enforce(const Tree& tree, Bounds bounds, std::span<double> weights) const;

  const Survey& data;
  std::vector<int8_t> monotones;              // empty, or one per feature
  std::vector<std::vector<uint32_t>> groups;  // columns that may share a path, ascending
};

// The bounds of a split's two children, which meet halfway between their weights.
std::array<Bounds, 2> split_bounds(Bounds parent, int monotone, double left, double right);

}  // namespace leanboost
