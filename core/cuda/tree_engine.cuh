// The tree engine's host side. Each operation writes its tasks into the mailbox, sends it, queues
// its kernels and waits once. On a cluster it also waits for what it sums over the workers.
#pragma once
#include "cuda/bin_pages.cuh"
#include "cuda/mailbox.cuh"
#include "cuda/tree_layers.cuh"

namespace leanboost::cuda {

class GpuTreeEngine final : public TreeEngine {
 public:
  GpuTreeEngine(Job& job, Arena& arena, const EngineShape& shape, const EngineInput& input);
  GpuTreeEngine(const GpuTreeEngine&) = delete;
  GpuTreeEngine& operator=(const GpuTreeEngine&) = delete;
  ~GpuTreeEngine() override { gpu_.drain(); }

  void begin(std::span<const TreeStart> starts, std::span<TreeRoot> roots) override;
  void expand(std::span<Expansion> expansions) override;
  void finish(std::span<FinishedTree> trees) override;
  [[nodiscard]] uint32_t most_layers(uint32_t trees) const override;
  void begin_layers(std::span<const TreeStart> starts, std::span<TreeRoot> roots,
                    const LayerPlan& plan) override;
  [[nodiscard]] LayerNode layer_answer(uint32_t workspace, uint32_t layer,
                                       uint32_t position) const override;
  Split elect() override;
  void probe(uint32_t workspace, std::span<Probe> probes) override;
  const uint32_t* locate(size_t set, const BinTree& tree) override;

 private:
  struct Batch;

  void upload_tables(const EngineInput& input);
  // Sets a flag per tile, and returns how many are set.
  uint32_t mark_active_tiles(FeatureMask features, std::span<uint8_t> active) const;
  // Ends the answer with the tasks.
  std::span<StartTask> write_starts(std::span<const TreeStart> starts);
  // Sends the message, and has the trees' rows sampled.
  void send_starts(std::span<StartTask> tasks);
  void read_roots(std::span<StartTask> tasks, std::span<TreeRoot> roots);
  void queue_layer(uint32_t layer, const TreeStart& start);
  void partition_and_build(Tasks<NodeTask> nodes, uint32_t tiles, const uint16_t* sets,
                           const BuildBatch& batch);
  // The levels that a split sends left. `found` has those of a split on many.
  [[nodiscard]] std::vector<uint16_t> levels_of(const Split& split, const uint16_t* found) const;
  // Returns each tree's sums, in the mailbox.
  std::vector<const int64_t*> walk(std::span<const FinishedTree> trees);
  void enclose_tree(const BinLayout& layout, const BinTree& tree, WalkTask& walk);

  // A node's rows lie in one of its workspace's two orders, and its children's in the other.
  [[nodiscard]] uint32_t* order(uint32_t workspace, bool second) const;
  [[nodiscard]] bool in_second_order(uint32_t workspace, Rows rows) const;
  void set_order(uint32_t workspace, Rows rows, bool second) const;

  // `rule` is null for a node that is not split.
  NodeTask node_task(uint32_t workspace, Rows rows, const Rule* rule, uint32_t& tiles) const;
  void plan_builds(Batch& batch, const Expansion& expansion, const NodeTask& node,
                   std::span<SearchTask> searches) const;
  void write_tasks(Batch& batch, std::span<const Expansion> expansions);
  void sum_over_workers(Batch& batch);
  void read_answers(const Batch& batch, std::span<Expansion> expansions) const;

  [[nodiscard]] uint64_t slot_cells() const { return arrays_.plane_cells * arrays_.planes; }

  template <class Task>
  [[nodiscard]] Tasks<Task> on_device(std::span<Task> tasks) const {
    return {mail_.on_device(tasks.data()), static_cast<uint32_t>(tasks.size())};
  }

  Job& job_;
  Gpu& gpu_;
  std::vector<BinnedShape> sets_;
  const BinLayout& layout_;
  bool symmetric_;  // the trees in the making; before any, whether some may be
  double total_weight_;
  uint64_t max_nodes_;
  SplitRules rules_;
  TreeArrays arrays_;
  TreeTables tables_;
  SearchRoom room_;
  Mailbox mail_;
  BinPages pages_;
  std::vector<Workspace> workspaces_;
  std::span<const uint8_t> active_;  // in the message that starts the trees
  double active_share_ = 1;
  bool some_wide_;  // of the latest trees

  // Of the last begin_layers(), in the mailbox.
  Layers layers_;
  std::span<LayerAnswer> answers_;
  std::span<uint16_t> answer_levels_;
  std::span<const int64_t> finished_sums_;  // empty unless it finished the trees
};

}  // namespace leanboost::cuda
