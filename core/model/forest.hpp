// A model's trees, laid out for prediction. Like the model, it is not counted as working memory.
#pragma once
#include <atomic>
#include <vector>

#include "model/lazy.hpp"
#include "model/model.hpp"
#include "model/walk.hpp"

namespace leanboost {

struct Paths;     // model/paths.hpp
struct TreeTops;  // model/tree_tops.hpp

struct Forest {
  explicit Forest(const ModelParts& model);
  ~Forest();

  [[nodiscard]] TreeRun run(size_t begin, size_t end) const {
    return {heads.data() + begin, static_cast<uint32_t>(end - begin),
            storage.data() + heads[begin].offset};
  }

  [[nodiscard]] size_t slots() const { return slot_features.size(); }
  // The slot that holds a slot's column.
  [[nodiscard]] uint32_t column_slot(uint32_t slot) const {
    return slot < features.size() ? slot : look_ups[slot - features.size()].slot;
  }

  // What explanations and large batches need besides. Each is built on first use.
  [[nodiscard]] const Paths& paths() const;
  [[nodiscard]] const TreeTops& tops() const;
  // Notes that so many rows could use the tops. Null until enough have to repay building them.
  [[nodiscard]] const TreeTops* tops_after(size_t rows) const;

  const ModelParts& model;
  std::vector<uint32_t> features;  // by slot: those that some tree uses, ascending
  // The slots after those hold statistics, each looked up from the level codes in an earlier slot.
  std::vector<LookUp> look_ups;
  std::vector<float> tables;
  std::vector<uint32_t> slot_features;  // by slot, of either kind
  std::vector<TreeHead> heads;          // with one more, whose offset and first_node mark the end
  std::vector<ForestNode> storage;

 private:
  Lazy<Paths> paths_;
  Lazy<TreeTops> tops_;
  mutable std::atomic<uint64_t> rows_without_tops_{0};
};

// The part of its parent's cover that the left or right child has; half if neither has any.
double cover_share(const Tree& tree, const Node& parent, bool right);

}  // namespace leanboost
