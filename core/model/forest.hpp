// A model's trees, laid out for prediction. Like the model, it is not counted as working memory.
#pragma once
#include <vector>

#include "model/lazy.hpp"
#include "model/model.hpp"
#include "model/walk.hpp"

namespace leanboost {

struct Paths;   // model/paths.hpp
struct Crowns;  // model/crowns.hpp

struct Forest {
  explicit Forest(const ModelParts& model);
  ~Forest();

  [[nodiscard]] TreeRun run(size_t begin, size_t end) const {
    return {heads.data() + begin, static_cast<uint32_t>(end - begin),
            storage.data() + heads[begin].offset};
  }

  // What explanations and large batches need besides. Each is built on first use.
  [[nodiscard]] const Paths& paths() const;
  [[nodiscard]] const Crowns& crowns() const;

  const ModelParts& model;
  std::vector<uint32_t> features;  // by slot: those that some tree uses, ascending
  std::vector<TreeHead> heads;     // with one more, whose offset and first_node mark the end
  std::vector<ForestNode> storage;

 private:
  Lazy<Paths> paths_;
  Lazy<Crowns> crowns_;
};

// The part of its parent's cover that the left or right child has; half if neither has any.
double cover_share(const Tree& tree, const Node& parent, bool right);

}  // namespace leanboost
