// Each operation of the CUDA tree engine against the CPU's, on codes made up here.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "backend/node_rules.hpp"
#include "base/error.hpp"
#include "binning/bin_writer.hpp"
#include "binning/layout.hpp"
#include "cpu/cpu.hpp"
#include "cuda/cuda.hpp"
#ifdef LB_CUDA_ON_HOST
#include "controls.hpp"
#endif

namespace leanboost {
namespace {

struct Kind {
  uint32_t copies = 1;
  uint32_t codes = 1;
  bool has_missing = false;
  bool categorical = false;
  double common_share = 0;  // of the rows, which have `common_code`
  uint32_t common_code = 0;
};

const std::vector<Kind> kEveryKind{{3, 256, true},
                                   {2, 40},
                                   {1, 700, true},
                                   {5, 2},
                                   {2, 3, true},
                                   {2, 11},
                                   {1, 1},
                                   {1, 3, true, true},
                                   {1, 13, true, true},
                                   {1, 90, false, true},
                                   {1, 5000, true, true},
                                   {36, 30, false, false, 0.96, 7},
                                   {2, 20, true, false, 0.95, 0},
                                   {2, 50, true, true, 0.94, 3}};

struct Trial {
  std::vector<Kind> kinds = kEveryKind;
  uint32_t rows = 700;
  uint32_t workspaces = 1;
  uint32_t depth = 4;
  Placement placement = Placement::host;
  uint64_t page_bytes = 0;
  int64_t min_rows = 0;
  bool extras = false;  // weights, sampling, masks, constraints and bounds
  bool symmetric = false;
  bool column_copy = false;
  bool saturated = false;  // every gradient is near the largest
};

// A set of rows, laid out on the host as a BinStore lays them out.
struct Codes {
  BinLayout layout;
  std::vector<uint8_t> cells;
  std::vector<uint64_t> offsets{0};
  std::vector<uint32_t> entries;
  std::vector<Kind> kinds;  // per feature
  uint64_t seed;

  [[nodiscard]] uint32_t at(uint64_t row, size_t feature) const {
    const Kind& kind = kinds[feature];
    const uint64_t hash = mix64(seed + (row << 20) + feature);
    return uniform(hash) < kind.common_share ? kind.common_code : uint32_t(hash) % kind.codes;
  }

  Codes(const std::vector<Kind>& all, uint64_t rows, uint64_t seed) : seed(mix64(seed)) {
    for (const Kind& kind : all) kinds.insert(kinds.end(), kind.copies, kind);
    std::vector<FeatureBins> features;
    std::vector<uint64_t> listed;
    for (const Kind& kind : kinds) {
      uint64_t others = 0;
      for (uint64_t row = 0; row < rows && kind.common_share > 0; ++row) {
        others += at(row, features.size()) != kind.common_code ? 1 : 0;
      }
      listed.push_back(kind.common_share > 0 ? others : rows);
      features.push_back({.codes = kind.codes,
                          .common_code = kind.common_code,
                          .has_missing = kind.has_missing,
                          .categorical = kind.categorical});
    }
    layout = make_layout(rows, features, listed);
    cells.resize(rows * layout.dense_row_bytes);
    for (uint64_t row = 0; row < rows; ++row) {
      for (size_t index = 0; index < kinds.size(); ++index) put(row, index);
      offsets.push_back(entries.size());
    }
  }

  void put(uint64_t row, size_t index) {
    const FeatureBins& feature = layout.features[index];
    const uint32_t code = at(row, index);
    if (feature.storage == Storage::sparse) {
      if (code != feature.common_code) entries.push_back(feature.first_entry + code);
    } else if (feature.storage != Storage::constant) {
      const Group& group = layout.groups[feature.group];
      uint8_t* cell = &cells[layout.rows * group.bytes_before + row * group.row_bytes() +
                             size_t{feature.column} * group.cell_bytes];
      cell[0] |= code << feature.shift;
      if (group.cell_bytes == 2) cell[1] = code >> 8;
    }
  }

  [[nodiscard]] BinStore store(const Job& job, Placement placement) const {
    BinStore store(job, layout, placement);
    BinWriter writer(job, layout, store);
    writer.write_cells(0, layout.rows, cells.data(), Space::host);
    if (layout.sparse_codes == 0) return store;
    writer.write_entries(0, entries.size(), entries.data(), Space::host);
    writer.write_offsets(0, offsets.size(), offsets.data());
    return store;
  }
};

struct Problem {
  Trial trial;
  std::array<Codes, 2> sets;
  std::vector<Gradient> gradients;  // [workspace][row]
  std::vector<float> weights;
  std::vector<uint32_t> keys;
  std::vector<int8_t> monotones;
  double total_weight = 0;

  explicit Problem(const Trial& trial)
      : trial(trial), sets{Codes(trial.kinds, trial.rows, 1), Codes(trial.kinds, 150, 2)} {
    const size_t features = sets[0].kinds.size();
    for (uint32_t workspace = 0; workspace < trial.workspaces; ++workspace) {
      for (uint32_t row = 0; row < trial.rows; ++row) {
        double g = uniform(hash_of(workspace, row)) - 0.5;
        for (size_t feature = 0; feature < features && !trial.saturated; ++feature) {
          const auto effect = [&](uint32_t of) {
            return uniform(hash_of(feature, sets[0].at(of % trial.rows, feature)));
          };
          // Less another row's, so that the gradients are centred.
          if (feature % trial.workspaces == workspace) g += effect(row) - effect(row + 1);
        }
        if (workspace == 1 && row == 0)
          g = 1e7;  // starves the other rows, so this workspace is wide
        const auto h = float(0.5 + uniform(hash_of(row)));
        gradients.push_back(trial.saturated ? Gradient{1.99F, 1.99F} : Gradient{float(g), h});
      }
    }
    total_weight = trial.rows;
    if (!trial.extras) return;
    for (uint32_t row = 0, key = 0; row < trial.rows; ++row) {
      weights.push_back(row % 7 == 3 ? 0 : 0.25F * float(1 + row % 5));
      keys.push_back(weights.back() > 0 ? key++ : 0);
    }
    total_weight = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (const Kind& kind : sets[0].kinds) {
      monotones.push_back(int8_t(kind.categorical ? 0 : int(monotones.size() % 3) - 1));
    }
  }
};

constexpr uint32_t kBatch = 16;

Job job_on(bool gpu) {
  return {.device = gpu ? cuda::open_device(0) : nullptr, .spill_dir = testing::TempDir()};
}

// One engine, with all that it refers to.
struct Rig {
  Job job;
  DeviceScope scope{job.device.get()};
  std::vector<BinStore> stores;
  std::vector<Buffer> buffers;
  std::optional<Arena> arena;
  std::unique_ptr<TreeEngine> engine;
  const Gradient* gradients;

  Rig(const Problem& problem, bool gpu) : job(job_on(gpu)), gradients(place(problem.gradients)) {
    const Trial& trial = problem.trial;
    EngineShape shape{.workspaces = trial.workspaces,
                      .slots = 2 * kBatch,
                      .batch = kBatch,
                      .max_nodes = 2U << trial.depth,
                      .max_set_codes = 40U << trial.depth,
                      .max_cat_threshold = 40,
                      .counts_rows = trial.min_rows > 1,
                      .feature_masks = trial.extras,
                      .symmetric = trial.symmetric,
                      .page_bytes = gpu ? trial.page_bytes : 0,
                      .column_copy = gpu && trial.column_copy};
    for (const Codes& codes : problem.sets) {
      shape.sets.push_back({&codes.layout, gpu ? trial.placement : Placement::host});
      stores.push_back(codes.store(job, shape.sets.back().placement));
    }
    const SplitRules rules{.lambda = 1,
                           .alpha = trial.extras ? 0.1 : 0,
                           .min_child_weight = 1,
                           .min_rows = trial.min_rows,
                           .max_cat_to_onehot = 4,
                           .max_cat_threshold = shape.max_cat_threshold};
    const EngineInput input{{stores.data(), &stores[1]}, place(problem.weights),
                            place(problem.keys),         problem.total_weight,
                            problem.monotones,           rules};
    Arena measured(job.space());
    (gpu ? cuda::lay_out_tree_engine : cpu::lay_out_tree_engine)(measured, shape);
    arena.emplace(job, measured);
    engine = (gpu ? cuda::make_tree_engine : cpu::make_tree_engine)(job, *arena, shape, input);
    EXPECT_TRUE(arena->bytes() == measured.bytes());
  }

  template <class T>
  const T* place(const std::vector<T>& values) {
    const Buffer& buffer = buffers.emplace_back(job, job.space(), values.size() * sizeof(T));
    job.copy(buffer.data(), values.data(), buffer.bytes());
    return buffer.data<T>();
  }
};

// Grows trees layer by layer, and writes down every answer that the engine gives.
class LayerDriver {
 public:
  std::vector<std::string> answers;
  std::vector<TreeRoot> roots;
  std::vector<Split> splits;

  LayerDriver(const Problem& problem, bool gpu)
      : problem_(problem), trial_(problem.trial), rig_(problem, gpu), trees_(trial_.workspaces) {
    begin();
    for (uint32_t depth = 0; depth < trial_.depth; ++depth) split_layer(depth);
    finish();
  }

 private:
  struct Open {
    uint32_t workspace;
    uint32_t node;
    Child state;
  };

  template <class... Parts>
  void note(const Parts&... parts) {
    answers.push_back((concat(parts, " ") + ...));
  }

  void note_leaves(const uint32_t* leaves, uint64_t rows) {
    std::vector<uint32_t> copy(rows);
    rig_.job.copy(copy.data(), leaves, rows * sizeof(uint32_t));
    uint64_t hash = 0;
    for (const uint32_t leaf : copy) hash = mix64(hash + leaf + 1);
    note("leaves", hash);
  }

  // The second workspace's tree uses only the first few features, so whole tiles sit out.
  FeatureMask mask_for(uint32_t workspace, std::optional<uint32_t> node) {
    if (!trial_.extras) return {};
    std::vector<uint32_t>& mask = masks_.emplace_back((problem_.sets[0].kinds.size() + 31) / 32);
    for (size_t word = 0; word < mask.size(); ++word) {
      mask[word] = workspace != 1 ? UINT32_MAX : word == 0 ? 31 : 0;
      if (node) mask[word] &= hash_of(*node, word) | hash_of(word, *node, workspace);
    }
    return mask;
  }

  Child child_for(uint32_t workspace, uint32_t node, Sum total, bool search) {
    return {total, trial_.extras ? Bounds{-0.6, 0.5} : Bounds{}, mask_for(workspace, node), search};
  }

  void begin() {
    std::vector<TreeStart> starts;
    for (uint32_t workspace = 0; workspace < trial_.workspaces; ++workspace) {
      starts.push_back({rig_.gradients + size_t{workspace} * trial_.rows, 5 + workspace,
                        trial_.extras ? 0xE0000000 : UINT32_MAX, 9 + workspace,
                        mask_for(workspace, {}), trial_.symmetric});
    }
    roots.resize(starts.size());
    rig_.engine->begin(starts, roots);
    std::vector<Expansion> expansions;
    for (uint32_t workspace = 0; workspace < trial_.workspaces; ++workspace) {
      const TreeRoot& root = roots[workspace];
      note("root", root.rows, root.range.g, root.range.h, root.range.weighted_g,
           root.range.weighted_h, root.scale.g_unit(), root.total.g, root.total.h, root.total.rows);
      trees_[workspace].tree.nodes.emplace_back();
      expansions.push_back({.workspace = workspace, .rows = {0, root.rows}, .is_root = true});
      expansions.back().slots[0] = workspace;
      expansions.back().children[0] = child_for(workspace, 0, root.total, true);
    }
    expand(expansions, std::vector<uint32_t>(expansions.size()));
  }

  void expand(std::vector<Expansion>& expansions, const std::vector<uint32_t>& first_nodes) {
    if (!expansions.empty()) rig_.engine->expand(expansions);
    open_.clear();
    for (size_t index = 0; index < expansions.size(); ++index) {
      Expansion& expansion = expansions[index];
      for (uint32_t side = 0; side < (expansion.is_root ? 1 : 2); ++side) {
        open_.push_back({expansion.workspace, first_nodes[index] + side, expansion.children[side]});
      }
    }
    if (trial_.symmetric) elect();
    for (Open& open : open_) {
      std::ranges::sort(open.state.levels);
      const Split& best = open.state.best;
      note("node", open.node, open.state.rows.begin, open.state.rows.count, best.score,
           best.feature, best.position, int{best.missing_left}, int{best.has_missing}, best.left.g,
           best.left.h, best.left.rows);
      for (const uint16_t level : open.state.levels) answers.back() += concat(level, ",");
      if (best.score != kNoScore) splits.push_back(best);
    }
  }

  void elect() {
    const Split split = rig_.engine->elect();
    if (split.score == kNoScore) return;
    const FeatureBins& feature = problem_.sets[0].layout.features[split.feature];
    std::vector<uint16_t> set;
    if (feature.categorical) set = one_hot_set(feature, split.position);
    std::vector<Probe> probes;
    for (const Open& open : open_)
      probes.push_back({open.state.rows, rule_of(split, feature, set.size()), set});
    rig_.engine->probe(0, probes);
    for (size_t index = 0; index < open_.size(); ++index) {
      Child& state = open_[index].state;
      const Sum left = probes[index].left;
      if (!state.search || left.h == 0 || left.h == state.total.h) continue;
      state.best = split;
      state.best.left = left;
      state.levels = set;
    }
  }

  // Some parents count as evicted, and some children are not searched.
  void split_layer(uint32_t depth) {
    const std::vector<Open> parents = open_;
    std::vector<uint32_t> free_slots(size_t{2} * kBatch);
    std::iota(free_slots.begin(), free_slots.end(), 0);
    for (const Open& open : parents) {
      if (open.state.best.score != kNoScore) std::erase(free_slots, open.state.slot);
    }
    std::vector<Expansion> expansions;
    std::vector<uint32_t> first_nodes;
    for (const auto& [workspace, node, state] : parents) {
      FinishedTree& finished = trees_[workspace];
      BinTree& tree = finished.tree;
      const bool is_split = state.best.score != kNoScore;
      if (!is_split || depth + 1 == trial_.depth) finished.segments.push_back({state.rows, node});
      if (!is_split) continue;
      const FeatureBins& feature = problem_.sets[0].layout.features[state.best.feature];
      const Rule rule = rule_of(state.best, feature, state.levels.size());
      const auto left = uint32_t(tree.nodes.size());
      tree.nodes[node] = {rule, left};
      tree.nodes[node].rule.set = tree.sets.size();
      tree.nodes.resize(left + 2);
      tree.sets.insert(tree.sets.end(), state.levels.begin(), state.levels.end());
      if (depth + 1 == trial_.depth) continue;
      first_nodes.push_back(left);
      expansions.push_back(
          {workspace,
           state.rows,
           false,
           rule,
           state.levels,
           {state.slot, free_slots[expansions.size()]},
           node % 3 != 2,
           {child_for(workspace, left, state.best.left, node % 4 != 2),
            child_for(workspace, left + 1, state.total - state.best.left, node % 4 != 3)}});
    }
    if (!expansions.empty()) return expand(expansions, first_nodes);
    open_.clear();
  }

  void finish() {
    rig_.engine->finish(trees_);
    for (const FinishedTree& tree : trees_) {
      for (const Sum& sum : tree.sums) note("sum", sum.g, sum.h, sum.rows);
      note_leaves(tree.leaves, trial_.rows);
    }
    for (const size_t set : {1, 0}) {
      note_leaves(rig_.engine->locate(set, trees_.back().tree), problem_.sets[set].layout.rows);
    }
  }

  const Problem& problem_;
  const Trial& trial_;
  Rig rig_;
  std::vector<FinishedTree> trees_;
  std::vector<std::vector<uint32_t>> masks_;
  std::vector<Open> open_;
};

struct Outcome {
  std::vector<TreeRoot> roots;
  size_t splits;
};

Outcome expect_same(const Trial& trial) {
  const Problem problem(trial);
  const LayerDriver expected(problem, false);
  const std::vector<std::string> answers = LayerDriver(problem, true).answers;
  const auto [ours, theirs] = std::ranges::mismatch(answers, expected.answers);
  EXPECT_EQ(ours == answers.end() ? "" : *ours, theirs == expected.answers.end() ? "" : *theirs);
  return {expected.roots, expected.splits.size()};
}

TEST(TreeEngine, EachKindOfFeatureAlone) {
  for (Kind kind : kEveryKind) {
    SCOPED_TRACE(concat(kind.codes, " codes"));
    if (kind.common_share > 0) kind.copies = 70;  // enough to be worth listing
    const Codes codes({kind}, 700, 1);
    EXPECT_EQ(codes.layout.sparse_codes > 0, kind.common_share > 0);
    EXPECT_EQ(expect_same({.kinds = {kind}, .depth = 3}).splits > 1, kind.codes > 1);
  }
}

TEST(TreeEngine, EveryRowWidthAndAlignment) {
  for (const uint32_t columns : {1, 2, 3, 5, 7, 12, 16, 17, 22, 31, 32, 33}) {
    SCOPED_TRACE(columns);
    expect_same({.kinds = {{columns, 300}, {columns, 60, true}}, .rows = 301, .depth = 2});
  }
}

TEST(TreeEngine, NarrowAndWideTreesTogether) {
  for (const int64_t min_rows : {0, 40}) {
    const Outcome outcome =
        expect_same({.rows = 6001, .workspaces = 3, .min_rows = min_rows, .extras = min_rows > 0});
    EXPECT_TRUE(outcome.roots[0].scale.narrow);
    EXPECT_FALSE(outcome.roots[1].scale.narrow);
    EXPECT_GT(outcome.splits, 15);
  }
}

TEST(TreeEngine, PartitionsFromACopyByColumn) {
  expect_same({.column_copy = true});
  for (const uint32_t columns : {5, 50, 100}) {
    expect_same({.kinds = {{columns, 60, true}}, .rows = 2500, .depth = 3, .column_copy = true});
  }
}

// The root's sums need 64 bits, and those of the nodes below it come to fit in 32.
TEST(TreeEngine, NodesOnBothSidesOfTheRowsThatFitIn32Bits) {
  const std::vector<Kind> kinds{{2, 40, true}, {2, 3}, {9, 30, false, false, 0.98, 7}};
  for (const int64_t min_rows : {0, 40}) {
    EXPECT_TRUE(
        expect_same({.kinds = kinds, .rows = 150'000, .min_rows = min_rows}).roots[0].scale.narrow);
  }
}

// On Turing these do not fit in shared memory unless they are folded, and the last not in one pass.
TEST(TreeEngine, FoldedHistograms) {
  for (const Kind& kind : {Kind{21, 256}, Kind{19, 500}, Kind{3, 3000}}) {
    for (const int64_t min_rows : {0, 5}) {
      expect_same(
          {.kinds = {kind}, .rows = 4500, .workspaces = 2, .depth = 2, .min_rows = min_rows});
    }
  }
}

TEST(TreeEngine, TheMostLevels) {
  EXPECT_GT(expect_same({.kinds = {{1, 65536, true, true}}, .depth = 2}).splits, 1);
}

TEST(TreeEngine, ManyFeatures) {
  const std::vector<Kind> kinds{{2000, 2}, {3000, 20, false, false, 0.97, 0}};
  EXPECT_GT(expect_same({.kinds = kinds, .rows = 100, .depth = 2}).splits, 1);
}

TEST(TreeEngine, SymmetricVotes) {
  EXPECT_GT(expect_same({.symmetric = true}).splits, 4);
  EXPECT_GT(expect_same({.rows = 6001, .min_rows = 9, .extras = true, .symmetric = true}).splits,
            4);
}

TEST(TreeEngine, PagesChangeNothing) {
  for (const Placement placement : {Placement::pinned, Placement::host, Placement::spilled}) {
    expect_same({.workspaces = 2, .placement = placement, .page_bytes = 5000, .extras = true});
  }
  expect_same(
      {.rows = 5000, .placement = Placement::pinned, .page_bytes = 50000, .symmetric = true});
  expect_same({.rows = 40, .page_bytes = 1});
  expect_same({.placement = Placement::device, .page_bytes = 5000});
  expect_same({.placement = Placement::spilled});
}

TEST(TreeEngine, OneRowAndNoFeatureToSplit) {
  expect_same({.rows = 1});
  expect_same({.kinds = {{3, 1}}, .symmetric = true});
}

TEST(TreeEngine, GradientsThatAreNotFiniteReachTheRange) {
  for (const float bad : {HUGE_VALF, -NAN}) {
    Problem problem({.kinds = {{1, 20}}});
    problem.gradients[333].g = bad;
    Rig rig(problem, true);
    const TreeStart start{rig.gradients};
    TreeRoot root;
    rig.engine->begin({&start, 1}, {&root, 1});
    EXPECT_FALSE(root.range.is_finite());
  }
}

TEST(TreeEngine, TakesEightBytesARow) {
  const auto device_bytes = [](uint64_t rows) {
    const BinLayout layout = make_layout(rows, std::vector<FeatureBins>(100, {.codes = 63}),
                                         std::vector<uint64_t>(100, rows));
    Arena arena(Space::device);
    cuda::lay_out_tree_engine(arena, {.sets = {{&layout, Placement::device}},
                                      .slots = 256,
                                      .batch = 128,
                                      .max_nodes = 1021,
                                      .counts_rows = true});
    return arena.bytes().device;
  };
  EXPECT_EQ(device_bytes(34'000'000) - device_bytes(2'000'000), 8 * 32'000'000);
  EXPECT_LT(device_bytes(34'000'000), 320'000'000);
}

#ifdef LB_CUDA_ON_HOST
class EmulatedTreeEngine : public testing::Test {
  void TearDown() override { cuda_on_host::controls() = {}; }
};

// One block then has over 2^17 rows of one code, whose sums pass 32 bits.
TEST_F(EmulatedTreeEngine, NarrowSumsAreFlushedInTime) {
  cuda_on_host::controls().processors = 1;
  const Trial trial{
      .kinds = {{1, 256, false, false, 0.8, 0}}, .rows = 1'400'000, .depth = 1, .saturated = true};
  EXPECT_TRUE(expect_same(trial).roots[0].scale.narrow);
}

TEST_F(EmulatedTreeEngine, AHopperWithProtectedMemory) {
  cuda_on_host::controls() = {.processors = 132, .protect_memory = true, .shared_bytes = 227 << 10};
  expect_same({.rows = 9000, .workspaces = 2, .depth = 3, .extras = true});
  expect_same({.depth = 3, .page_bytes = 9000});
}

TEST_F(EmulatedTreeEngine, EachOperationWaitsOnce) {
  const Problem problem({});
  Rig rig(problem, true);
  const cuda_on_host::Usage before = cuda_on_host::usage();
  const TreeStart start{rig.gradients};
  TreeRoot root;
  rig.engine->begin({&start, 1}, {&root, 1});
  Expansion expansion{.rows = {0, root.rows}, .rule = {0, 100}, .slots = {0, 1}};
  expansion.children[0].search = true;
  rig.engine->expand({&expansion, 1});
  EXPECT_EQ(cuda_on_host::usage().waits - before.waits, 2);
  // Partition and prepare; histograms of two-byte, one-byte and sparse features; search, search of
  // many levels, and choose.
  EXPECT_EQ(cuda_on_host::usage().launches - before.launches, 2 + (2 + 3 + 3));
}

TEST_F(EmulatedTreeEngine, EachFailedCallIsAnErrorThatLeavesNothing) {
  const Problem problem({.kinds = {{2, 20}}, .rows = 60, .depth = 2, .page_bytes = 70});
  int64_t& countdown = cuda_on_host::controls().calls_until_failure;
  int errors = 0;
  for (int64_t calls = 0; countdown < 0; ++calls) {
    countdown = calls;
    try {
      const LayerDriver driver(problem, true);
    } catch (const DeviceError& error) {
      EXPECT_NE(std::string(error.what()).find(" failed: injected failure"), std::string::npos);
      ++errors;
    }
    const cuda_on_host::Usage usage = cuda_on_host::usage();
    ASSERT_EQ(usage.device_bytes + usage.pinned_bytes + usage.handles, 0) << calls;
  }
  EXPECT_GT(errors, 50);
}
#endif

}  // namespace
}  // namespace leanboost
