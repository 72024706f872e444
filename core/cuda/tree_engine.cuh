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
  void expand(std::span<Family> families) override;
  void finish(std::span<FinishedTree> trees) override;
  Split elect() override;
  void probe(const Rule& rule, std::span<const uint16_t> set, std::span<Probe> probes) override;
  const uint32_t* locate(size_t set, const BinTree& tree) override;

 private:
  struct Expansion;

  void upload_tables(const EngineInput& input);
  // Sets a flag per tile, and returns how many are set.
  uint32_t mark_active_tiles(FeatureMask features, std::span<uint8_t> active) const;
  void enclose_tree(const BinLayout& layout, const BinTree& tree, WalkTask& walk);

  // A node's rows lie in one of its lane's two orders, and its children's in the other.
  [[nodiscard]] uint32_t* order(uint32_t lane, bool second) const;
  [[nodiscard]] bool in_second_order(uint32_t lane, Rows rows) const;
  void set_order(uint32_t lane, Rows rows, bool second) const;

  // `rule` is null for a node that is not split.
  NodeTask node_task(uint32_t lane, Rows rows, const Rule* rule, uint32_t& tiles) const;
  void plan_builds(Expansion& expansion, const Family& family, const NodeTask& node,
                   std::span<SearchTask> searches) const;
  void write_tasks(Expansion& expansion, std::span<const Family> families);
  void sum_over_workers(Expansion& expansion);
  void read_answers(const Expansion& expansion, std::span<Family> families) const;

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
  std::vector<Lane> lanes_;
  double active_share_ = 1;
};

}  // namespace leanboost::cuda
