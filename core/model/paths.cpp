#include "model/paths.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "model/forest.hpp"
#include "model/held_bytes.hpp"

namespace leanboost {
namespace {

// The integrand has a factor z (1 - t) + o t, with z and o in [0, 1], for each feature on a path.
// Half as many points as factors are exact. On long paths fewer do: the product of d factors is at
// most cosh(a)^d on the ellipse of parameter a around [0, 1], so n points err by about
// exp(-2 n^2 / d), which is below the rounding of doubles once n^2 >= 24 d.
uint32_t passes_for(uint32_t features) {
  const auto enough = static_cast<uint32_t>(std::ceil(std::sqrt(24.0 * features)));
  return divide_up<uint32_t>(std::min(divide_up(features, 2U), enough), kPassPoints);
}

// A first guess that, unlike libm's, is the same on every machine. For angles up to pi.
double rough_cosine(double angle) {
  double term = 1;
  double sum = 1;
  for (int order = 2; order <= 30; order += 2) {
    term *= -angle * angle / (order * (order - 1));
    sum += term;
  }
  return sum;
}

// The points are the roots of a Legendre polynomial, found by Newton's method.
void add_rule(uint32_t count, std::vector<Pass>& passes) {
  const uint32_t points = count * kPassPoints;
  for (uint32_t index = 0; index < points; ++index) {
    double x = rough_cosine(std::numbers::pi * (index + 0.75) / (points + 0.5));
    double slope = 0;
    for (int step = 0; step < 6; ++step) {
      double lower = 1;
      double value = x;
      for (uint32_t degree = 2; degree <= points; ++degree) {
        const double next = ((2.0 * degree - 1) * x * value - (degree - 1.0) * lower) / degree;
        lower = value;
        value = next;
      }
      slope = points * (lower - x * value) / ((1 - x) * (1 + x));
      x -= value / slope;
    }
    if (index % kPassPoints == 0) passes.emplace_back();
    const double point = (1 - x) / 2;
    passes.back().point[index % kPassPoints] = point;
    passes.back().g_off_path[index % kPassPoints] = -1 / (1 - point);
    passes.back().weight[index % kPassPoints] = 1 / ((1 - x) * (1 + x) * slope * slope);
  }
}

class Tracer {
 public:
  explicit Tracer(const Forest& forest) : forest_(forest), nearest_(forest.features.size()) {}

  // Fills the tree's edges, and returns the most features that any path splits on.
  uint32_t trace(size_t tree, const TreeView& view, Edge* edges) {
    uint32_t most = 0;
    uint32_t features = 0;
    uint32_t node = 0;
    edges[0] = {1, 1, 0, 0};
    path_.assign(1, 0);
    const auto channel_of = [&](uint32_t split) {
      return forest_.column_channel(view.nodes[split].channel());
    };
    const auto enter = [&](uint32_t parent, bool right) {
      uint32_t& nearest = nearest_[channel_of(parent)];
      const Edge& earlier = edges[path_[nearest]];
      node = view.nodes[parent].left + right;
      edges[node] = {forest_.cover_share(tree, node - right, right), earlier.before * earlier.share,
                     parent, nearest};
      if (nearest == 0) most = std::max(most, ++features);
      nearest = static_cast<uint32_t>(path_.size());
      path_.push_back(node);
    };
    for (bool descending = true; descending || node != 0;) {
      if (descending) {
        descending = !view.is_leaf(node);
        if (descending) enter(node, false);
        continue;
      }
      const Edge& edge = edges[node];
      nearest_[channel_of(edge.parent)] = edge.earlier;
      if (edge.earlier == 0) --features;
      path_.pop_back();
      descending = node == view.nodes[edge.parent].left;
      node = edge.parent;
      if (descending) enter(node, true);
    }
    return most;
  }

 private:
  const Forest& forest_;
  std::vector<uint32_t> nearest_;  // by channel, the depth of the path's last edge on it
  std::vector<uint32_t> path_;     // by depth, the node
};

double expected_value(const TreeView& view, const Edge* edges, uint32_t nodes) {
  std::vector<double> reach(nodes, 1);
  double sum = 0;
  for (uint32_t node = 0; node < nodes; ++node) {
    reach[node] = reach[edges[node].parent] * edges[node].share;
    if (view.is_leaf(node)) sum += reach[node] * view.constant_of(node);
  }
  return sum;
}

}  // namespace

Paths::Paths(const Forest& forest) : edges(forest.heads.back().first_node) {
  const TreeRun run = forest.run(0, forest.tree_count());
  Tracer tracer(forest);
  std::map<uint32_t, uint32_t> rules;  // from a count of passes to the first of them
  trees.reserve(run.count);
  for (uint32_t index = 0; index < run.count; ++index) {
    const TreeView view = run.view(index);
    Edge* own = edges.data() + run.heads[index].first_node;
    const uint32_t count = passes_for(tracer.trace(index, view, own));
    const auto [rule, added] = rules.try_emplace(count, static_cast<uint32_t>(passes.size()));
    if (added) add_rule(count, passes);
    trees.push_back({expected_value(view, own, run.heads[index].nodes), rule->second, count});
  }
}

uint64_t Paths::bytes() const { return held_bytes(trees, edges, passes); }

}  // namespace leanboost
