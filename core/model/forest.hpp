// A model's trees, laid out for prediction, with all that is needed to unpack them again. Like the
// rest of the model, it is not counted as working memory.
#pragma once
#include <atomic>
#include <optional>
#include <span>
#include <vector>

#include "model/forest_cache.hpp"
#include "model/model.hpp"
#include "model/walk.hpp"

namespace leanboost {

// What a split has that prediction does not read.
struct SplitNote {
  float value;
  float gain;
};

struct Forest {
  // `model` must outlive it.
  Forest(const ModelHead& model, std::span<const std::shared_ptr<const Tree>> trees,
         std::span<const double> weights);

  [[nodiscard]] size_t tree_count() const { return heads.size() - 1; }
  [[nodiscard]] TreeRun run(size_t begin, size_t end) const {
    return {heads.data() + begin, static_cast<uint32_t>(end - begin),
            storage.data() + heads[begin].offset};
  }
  [[nodiscard]] TreeView view(size_t tree) const { return run(tree, tree + 1).view(0); }

  [[nodiscard]] size_t channels() const { return channel_features.size(); }
  // The channel that holds a channel's column.
  [[nodiscard]] uint32_t column_channel(uint32_t channel) const {
    return channel < features.size() ? channel : look_ups[channel - features.size()].channel;
  }

  // The part of a split's cover that its left or right child has; half if neither has any.
  [[nodiscard]] double cover_share(size_t tree, uint32_t left, bool right) const;
  // Where the split with this left child is in `notes`. Children come in pairs after the root.
  [[nodiscard]] size_t note_of(size_t tree, uint32_t left) const {
    return (heads[tree].first_node - tree + left) / 2;
  }
  [[nodiscard]] uint64_t bytes() const;

  // What explanations and large batches need besides. Each is built when it is not in the cache.
  [[nodiscard]] std::shared_ptr<const Paths> paths() const;
  [[nodiscard]] std::shared_ptr<const TreeTops> tops() const;
  // Notes that so many rows could use the tops. Null until enough have to repay building them.
  [[nodiscard]] std::shared_ptr<const TreeTops> tops_after(size_t rows) const;

  const ModelHead& model;
  std::vector<uint32_t> features;  // by channel: those that some tree uses, ascending
  // The channels after those hold statistics, each looked up from the level codes in an earlier
  // channel.
  std::vector<LookUp> look_ups;
  std::vector<float> tables;
  std::vector<uint32_t> channel_features;  // by channel, of either kind
  std::vector<TreeHead> heads;  // with one more, whose offset and first_node mark the end
  std::vector<ForestNode> storage;

  std::vector<uint8_t> look_up_statistics;  // which of its column's statistics each look-up is
  std::vector<float> covers;                // one per node, from each tree's first_node
  std::vector<SplitNote> notes;
  std::vector<bool> linear;  // by tree: it has Tree::term_begin, though perhaps no terms

 private:
  mutable std::optional<ForestCache> cache_;
  mutable std::atomic<uint64_t> rows_without_tops_{0};
};

}  // namespace leanboost
