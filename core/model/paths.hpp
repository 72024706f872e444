// What TreeSHAP (backend/shap.hpp) needs to know of the trees that does not depend on the row.
#pragma once
#include <cstdint>
#include <vector>

namespace leanboost {

struct Forest;

// The edge into a node. Edges on a path are named by the depth that they lead to, from 1.
struct Edge {
  double share;   // of the parent's cover
  double before;  // the product of the shares of the edges above that split on the same feature
  uint32_t parent;
  uint32_t earlier;  // the nearest of those edges; 0 if there is none
};

// Integrals over [0, 1] are taken this many points at a time.
constexpr int kPassPoints = 4;

// Some of the points of a Gauss-Legendre rule.
struct Pass {
  double point[kPassPoints];       // NOLINT(modernize-avoid-c-arrays): read by kernels
  double weight[kPassPoints];      // NOLINT(modernize-avoid-c-arrays)
  double g_off_path[kPassPoints];  // NOLINT(modernize-avoid-c-arrays): -1 / (1 - point)
};

struct TreePaths {
  double expected;  // what the tree adds to the margin, averaged by cover
  uint32_t first_pass;
  uint32_t passes;
};

struct Paths {
  explicit Paths(const Forest& forest);

  [[nodiscard]] uint64_t bytes() const;

  std::vector<TreePaths> trees;
  std::vector<Edge> edges;  // one per node, from each tree's first_node
  std::vector<Pass> passes;
};

}  // namespace leanboost
