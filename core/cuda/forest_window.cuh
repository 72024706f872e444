#pragma once
#include "backend/forest_runner.hpp"
#include "cuda/forest_kernels.cuh"

namespace leanboost::cuda {

// The trees that are on the device: all of a query's if they fit, and otherwise a slice at a time.
class ForestWindow {
 public:
  // What these trees take.
  static size_t bytes_for(const ForestQuery& query, size_t begin, size_t end) {
    const TreeHead& first = query.forest.heads[begin];
    const TreeHead& last = query.forest.heads[end];
    const size_t walk =
        (last.offset - first.offset) * sizeof(ForestNode) + (end - begin) * sizeof(TreeHead);
    const size_t paths =
        (last.first_node - first.first_node) * sizeof(Edge) + (end - begin) * sizeof(TreePaths);
    return query.layout.explains() ? walk + paths : walk;
  }

  ForestWindow() = default;
  // `room` holds at least the query's largest tree.
  ForestWindow(std::byte* room, size_t bytes) : room_(room), bytes_(bytes) {}

  // Brings in the slice that starts at `tree`, unless that tree is there. Returns the slice's end.
  // With `floats`, its thresholds are narrowed.
  size_t show(Gpu& gpu, const ForestQuery& query, size_t tree, bool floats) {
    if (tree >= begin_ && tree < end_ && floats == narrowed_) return end_;
    narrowed_ = floats;
    begin_ = end_ = tree;
    while (end_ < query.end_tree && bytes_for(query, begin_, end_ + 1) <= bytes_) ++end_;
    const Forest& forest = query.forest;
    const TreeHead& first = forest.heads[begin_];
    const TreeHead& last = forest.heads[end_];
    std::byte* next = room_;
    const auto upload = [&]<class T>(const T* from, size_t count) {
      const auto* placed = reinterpret_cast<const T*>(next);
      gpu.upload(next, from, count * sizeof(T));
      next += count * sizeof(T);
      return placed;
    };
    storage_ = upload(&forest.storage[first.offset], last.offset - first.offset);
    heads_ = upload(&first, end_ - begin_);
    if (floats) {
      narrow_thresholds(gpu, run(forest, begin_, end_), reinterpret_cast<ForestNode*>(room_));
    }
    if (query.layout.explains()) {
      edges_ = upload(&query.paths->edges[first.first_node], last.first_node - first.first_node);
      tree_paths_ = upload(&query.paths->trees[begin_], end_ - begin_);
    }
    return end_;
  }

  // Of trees that are shown.
  [[nodiscard]] TreeRun run(const Forest& forest, size_t begin, size_t end) const {
    return {heads_ + (begin - begin_), static_cast<uint32_t>(end - begin),
            storage_ + (forest.heads[begin].offset - forest.heads[begin_].offset)};
  }
  [[nodiscard]] PathRun paths(const Forest& forest, size_t begin, const Pass* passes,
                              const uint32_t* features) const {
    return {tree_paths_ + (begin - begin_),
            edges_ + (forest.heads[begin].first_node - forest.heads[begin_].first_node), passes,
            features};
  }

 private:
  std::byte* room_ = nullptr;
  size_t bytes_ = 0;
  size_t begin_ = 0;
  size_t end_ = 0;
  bool narrowed_ = false;
  const ForestNode* storage_ = nullptr;
  const TreeHead* heads_ = nullptr;
  const Edge* edges_ = nullptr;
  const TreePaths* tree_paths_ = nullptr;
};

}  // namespace leanboost::cuda
