// The orders in which nodes are split.
#include <algorithm>
#include <queue>

#include "grow/grower.hpp"

namespace leanboost {
namespace {

// One tree's splits under a leaf limit. They are committed strictly in order, by gain or by depth,
// whatever was expanded ahead, so the tree equals the one made a split at a time.
class Turns {
 public:
  Turns(GrowingTree& growing, const Params& params)
      : growing_(growing),
        by_gain_(params.grow_policy == GrowPolicy::lossguide),
        most_leaves_(params.max_leaves),
        splits_left_(params.max_leaves - 1) {
    offer(growing[0]);
  }

  // Commits splits until the next needs its children searched. Returns that one, or null at the
  // end.
  GrowingNode* advance() {
    while (splits_left_ > 0 && !queue_.empty()) {
      GrowingNode& next = *queue_.front().node;
      if (next.left == 0 && splits_left_ > 1) return &next;
      if (next.left == 0) growing_.make_children(next);
      std::pop_heap(queue_.begin(), queue_.end());
      queue_.pop_back();
      next.committed = true;
      --splits_left_;
      offer(growing_[next.left]);
      offer(growing_[next.left + 1]);
    }
    return nullptr;
  }

  // The nodes not yet expanded that would be committed next if no better ones turned up.
  [[nodiscard]] std::vector<GrowingNode*> likely(size_t most) const {
    // The splits that are sure to come must always have room.
    const uint64_t spare = (kSpeculation - 1) * most_leaves_;
    most =
        std::clamp<uint64_t>(spare - std::min<uint64_t>(spare, growing_.size() / 2 + 1), 1, most);
    std::vector<GrowingNode*> found;
    std::priority_queue<Entry> ahead(queue_.begin(), queue_.end());
    uint64_t arrivals = arrivals_;
    for (uint32_t turn = 1; turn < splits_left_ && !ahead.empty() && found.size() < most; ++turn) {
      GrowingNode* node = ahead.top().node;
      ahead.pop();
      if (node->left == 0) found.push_back(node);
      for (uint32_t side = 0; node->left != 0 && side < 2; ++side) {
        GrowingNode& child = growing_[node->left + side];
        if (child.split.splits()) ahead.push({by_gain_ ? child.split.gain : 0, arrivals++, &child});
      }
    }
    return found;
  }

 private:
  struct Entry {
    double gain;
    uint64_t arrival;
    GrowingNode* node;

    bool operator<(const Entry& other) const {
      return gain != other.gain ? gain < other.gain : arrival > other.arrival;
    }
  };

  void offer(GrowingNode& node) {
    if (!node.split.splits()) return;
    queue_.push_back({by_gain_ ? node.split.gain : 0, arrivals_++, &node});
    std::push_heap(queue_.begin(), queue_.end());
  }

  GrowingTree& growing_;
  bool by_gain_;
  uint64_t most_leaves_;
  uint32_t splits_left_;
  uint64_t arrivals_ = 0;
  std::vector<Entry> queue_;  // a heap of the committed tree's leaves that can split
};

}  // namespace

// The latest nodes go first, so few histograms wait however deep the tree is. With a batch as wide
// as a layer, that is layer by layer.
void Grower::grow_every_split() {
  std::vector<Request> waiting;
  const auto offer = [&](GrowingNode& node) {
    node.committed = node.split.splits();
    if (node.committed && open_children(node)) waiting.push_back({&node, true});
  };
  for (GrowingTree& growing : leaders()) {
    for (size_t index = 0, made = growing.size(); index < made; ++index) {
      if (growing[index].left == 0) offer(growing[index]);
    }
  }
  std::vector<Request> batch;
  while (!waiting.empty()) {
    const size_t rest = waiting.size() - std::min<size_t>(waiting.size(), options_.batch);
    batch.assign(waiting.begin() + static_cast<ptrdiff_t>(rest), waiting.end());
    waiting.resize(rest);
    expand(batch);
    for (const Request& request : batch) {
      offer(growing_[request.node->workspace][request.node->left]);
      offer(growing_[request.node->workspace][request.node->left + 1]);
    }
  }
}

void Grower::grow_in_turn() {
  std::vector<Turns> trees;
  for (GrowingTree& growing : leaders()) trees.emplace_back(growing, params_);
  const size_t each = std::max<size_t>(1, options_.batch / trees.size());
  std::vector<Request> batch;
  for (bool busy = true; busy; expand(batch)) {
    busy = false;
    batch.clear();
    for (Turns& turns : trees) {
      GrowingNode* next = turns.advance();
      if (next == nullptr) continue;
      busy = true;
      for (GrowingNode* node : options_.speculate ? turns.likely(each) : std::vector{next}) {
        if (open_children(*node)) batch.push_back({node, true});
      }
    }
  }
}

// Each layer has one rule, elected by its nodes. A node that the rule would not split, for want of
// rows or of gain, sits the layer out and votes in the next.
void Grower::grow_symmetric() {
  GrowingTree& growing = growing_[0];
  std::vector<Request> requests;
  if (growing.may_split(growing[0])) requests.push_back({&growing[0], false});
  std::vector<uint32_t> used;
  for (uint32_t layer = 0; !requests.empty(); ++layer) {
    std::vector<uint32_t> features = growing.sampler().node_mask(layer, layer);
    constraints_.restrict_to_path(used, features);
    expand(requests, &features);
    Split split = engine_.elect();
    if (split.score == kNoScore) return;
    used.push_back(split.feature);

    std::vector<GrowingNode*> voters;
    for (const Request& request : requests) {
      for (uint32_t side = 0; side < (request.split ? 2 : 1); ++side) {
        GrowingNode& node = request.split ? growing[request.node->left + side] : *request.node;
        if (growing.may_split(node)) voters.push_back(&node);
      }
    }
    const FeatureBins& feature = data_.layout.features[split.feature];
    std::vector<uint16_t> set;
    if (feature.categorical) set = one_hot_set(feature, split.position);
    const auto probe_all = [&](bool missing_left) {
      Rule rule = rule_of(split, feature, set.size());
      rule.missing_left = missing_left;
      std::vector<Probe> probes;
      for (const GrowingNode* node : voters) probes.push_back({node->rows, rule, set});
      probe(0, probes);
      return probes;
    };
    const std::vector<Probe> lefts = probe_all(split.missing_left);
    const std::vector<Probe> others = feature.has_missing ? probe_all(!split.missing_left) : lefts;

    const bool last = layer + 1 == params_.max_depth;
    bool any = false;
    requests.clear();
    for (size_t i = 0; i < voters.size(); ++i) {
      GrowingNode& node = *voters[i];
      split.left = lefts[i].left;
      split.has_missing = !(split.left - others[i].left).empty();
      growing.propose(node, split, set);
      node.committed = node.split.splits();
      any = any || node.committed;
      if ((!node.committed || open_children(node)) && !last)
        requests.push_back({&node, node.committed});
    }
    if (!any) return;
  }
}

}  // namespace leanboost
