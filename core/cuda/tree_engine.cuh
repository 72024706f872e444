// The tree engine's host side. Each operation writes its tasks into the mailbox, sends it, queues
// its kernels and waits once. On a cluster it also waits for what it sums over the workers.
#pragma once
#include "cuda/bin_pages.cuh"
#include "cuda/mailbox.cuh"
#include "cuda/tree_kernels.cuh"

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
  Split elect() override;
  void probe(const Rule& rule, std::span<const uint16_t> set, std::span<Probe> probes) override;
  const uint32_t* locate(size_t set, const BinTree& tree) override;

 private:
  struct Batch;

  void upload_tables(const EngineInput& input);
  // Sets a flag per tile, and returns how many are set.
  uint32_t mark_active_tiles(FeatureMask features, std::span<uint8_t> active) const;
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
  TreeArrays arrays_;
  TreeTables tables_;
  SearchSettings settings_;
  Mailbox mail_;
  BinPages pages_;
  std::vector<Workspace> workspaces_;
  double active_share_ = 1;
};

}  // namespace leanboost::cuda
