// The end of a tree: each row's leaf, and each leaf's wide sums.
#include <algorithm>
#include <atomic>
#include <optional>

#include "cpu/tree_engine.hpp"
#include "cpu/tree_walk.hpp"

namespace leanboost::cpu {
namespace {

// A task's rows lie close together, so that what it reads and writes at random stays in cache.
constexpr uint64_t kRangeRows = 65536;
constexpr uint32_t kRun = 512;

void add_atomically(Sum& sum, Sum more) {
  std::atomic_ref(sum.g).fetch_add(more.g, std::memory_order_relaxed);
  std::atomic_ref(sum.h).fetch_add(more.h, std::memory_order_relaxed);
}

// Walks the rows of the range whose entry in `leaves` has all of `flags`.
void walk_range(const TreeWalk& walk, RowRange range, uint32_t flags, uint32_t* leaves) {
  std::array<uint32_t, kRun> rows;  // NOLINT(*-member-init)
  for (uint64_t first = range.begin; first < range.end; first += kRun) {
    size_t count = 0;
    for (uint64_t row = first; row < std::min(range.end, first + kRun); ++row) {
      rows[count] = static_cast<uint32_t>(row);
      count += flags == 0 || (leaves[row] & flags) != 0 ? 1 : 0;
    }
    walk.locate({rows.data(), count}, flags, leaves);
  }
}

// Gives each marked row `leaf` or, if it goes right, the next, and returns the two wide sums.
std::array<Sum, 2> settle_run(Simd simd, const Workspace& workspace,
                              std::span<const uint32_t> marked, uint32_t leaf) {
  // NOLINTBEGIN(*-member-init): written before they are read
  std::array<Gradient, kRun> gradients;
  std::array<float, kRun> weights;
  // NOLINTEND(*-member-init)
  const RowGradients source = workspace.gradients;
  uint32_t* leaves = workspace.by_row;
  for (size_t i = 0; i < marked.size(); ++i) {
    const uint32_t row = marked[i] & ~kRight;
    leaves[row] = leaf + (marked[i] >> 31);
    gradients[i] = source.gradients[row];
    if (source.weights != nullptr) weights[i] = source.weights[row];
  }
  return vectorised(simd, [&, marked, source] {
    if (source.weights == nullptr) std::fill_n(weights.begin(), marked.size(), 1.0F);
    Sum all;
    Sum right;
    for (size_t i = 0; i < marked.size(); ++i) {
      const Sum own = source.scale.widen(gradients[i], weights[i]);
      const int64_t keep = -static_cast<int64_t>(marked[i] >> 31);
      all = all + Sum{own.g, own.h};
      right = right + Sum{own.g & keep, own.h & keep};
    }
    return std::array{all - right, right};
  });
}

}  // namespace

void Engine::for_row_ranges(const Set& set, size_t trees,
                            FunctionRef<void(size_t, RowRange)> task) {
  for_pages(set, [&](RowRange page) {
    const uint64_t rows = page.end - page.begin;
    const Team team = team_for(4 * rows * trees);
    const uint64_t ranges =
        round_up(divide_up(rows, kRangeRows), divide_up<uint64_t>(team.threads, trees));
    run(team, trees * ranges, [&](size_t index, int /*worker*/) {
      const uint64_t range = index % ranges;
      task(index / ranges,
           {page.begin + rows * range / ranges, page.begin + rows * (range + 1) / ranges});
    });
  });
}

void Engine::settle(const Workspace& workspace, FinishedTree& tree, RowRange range) {
  std::array<uint32_t, kRun> marked;  // NOLINT(*-member-init)
  for (const Segment& segment : tree.segments) {
    const Rows rows = within(workspace, segment.rows, range);
    if (rows.count == 0) continue;
    const BinNode& node = tree.tree.nodes[segment.leaf];
    const uint32_t leaf = node.left == 0 ? segment.leaf : node.left;
    std::array<Sum, 2> sums;
    for (uint32_t done = 0; done < rows.count; done += kRun) {
      std::span<const uint32_t> run(workspace.order + rows.begin + done,
                                    std::min(kRun, rows.count - done));
      if (node.left != 0) {
        mark(job_.simd, sets_[0].codes, node.rule, tree.tree.sets.data(), run, marked.data());
        run = {marked.data(), run.size()};
      }
      const std::array<Sum, 2> more = settle_run(job_.simd, workspace, run, leaf);
      sums = {sums[0] + more[0], sums[1] + more[1]};
    }
    add_atomically(tree.sums[leaf], sums[0]);
    if (node.left != 0) add_atomically(tree.sums[leaf + 1], sums[1]);
  }
}

void Engine::finish(std::span<FinishedTree> trees) {
  std::vector<std::optional<TreeWalk>> walks(trees.size());  // for the rows that sat out
  for (size_t index = 0; index < trees.size(); ++index) {
    FinishedTree& tree = trees[index];
    tree.sums.assign(tree.tree.nodes.size(), {});
    tree.leaves = buffers_.workspaces[index].by_row;
    if (buffers_.workspaces[index].rows < bins_.rows)
      walks[index].emplace(sets_[0].codes, tree.tree);
  }
  for_row_ranges(sets_[0], trees.size(), [&](size_t index, RowRange range) {
    const Workspace& workspace = buffers_.workspaces[index];
    const std::optional<TreeWalk>& walk = walks[index];
    if (walk) std::fill(workspace.by_row + range.begin, workspace.by_row + range.end, kSatOut);
    settle(workspace, trees[index], range);
    if (walk) walk_range(*walk, range, kSatOut, workspace.by_row);
  });
}

const uint32_t* Engine::locate(size_t set, const BinTree& tree) {
  job_.interrupt.poll();
  const TreeWalk walk(sets_[set].codes, tree);
  uint32_t* leaves = buffers_.workspaces[0].by_row;
  for_row_ranges(sets_[set], 1,
                 [&](size_t /*tree*/, RowRange range) { walk_range(walk, range, 0, leaves); });
  return leaves;
}

void Engine::probe(const Rule& rule, std::span<const uint16_t> set, std::span<Probe> probes) {
  const Workspace& workspace = buffers_.workspaces[0];
  for (Probe& probe : probes) probe.left = {};
  for_row_ranges(sets_[0], 1, [&](size_t /*tree*/, RowRange range) {
    for (Probe& probe : probes) {
      const Rows rows = within(workspace, probe.rows, range);
      uint32_t* marked = workspace.marked + rows.begin;
      const uint32_t lefts = mark(job_.simd, sets_[0].codes, rule, set.data(),
                                  {workspace.order + rows.begin, rows.count}, marked);
      Sum left;
      for (const uint32_t row : std::span(marked, rows.count)) {
        const Sum own = workspace.gradients.of(row & ~kRight);
        const int64_t keep = static_cast<int64_t>(row >> 31) - 1;
        left = left + Sum{own.g & keep, own.h & keep};
      }
      add_atomically(probe.left, left);
      if (rules_.min_rows > 1) std::atomic_ref(probe.left.rows) += lefts;
    }
  });
}

}  // namespace leanboost::cpu
