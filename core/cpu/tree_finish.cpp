// The end of a tree: each row's leaf, and each leaf's wide sums. Either all rows are walked and
// then summed in their own order, or the sampled ones are settled from the order that growing left.
#include <algorithm>

#include "cpu/sampled_rows.hpp"
#include "cpu/tree_engine.hpp"
#include "cpu/tree_walk.hpp"

namespace leanboost::cpu {
namespace {

// A task's rows lie close together, so that what it reads and writes at random stays in cache.
constexpr uint64_t kRangeRows = 65536;
constexpr uint32_t kRun = 512;

void add_atomically(Sum& sum, Sum more) {
  atomic_add(sum.g, more.g);
  atomic_add(sum.h, more.h);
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

// Adds the sampled rows to their leaves' sums, and flags the others.
void Engine::sum_leaves(const Workspace& workspace, FinishedTree& tree, RowRange range) const {
  constexpr size_t kMostOwnSums = 4096;
  // Neighbours often share a leaf, so they take turns between two tables.
  const size_t nodes = tree.sums.size();
  std::vector<int64_t> own(nodes <= kMostOwnSums ? 4 * nodes : 0);
  // NOLINTBEGIN(*-member-init): written before they are read
  alignas(64) std::array<int64_t, size_t{2} * kRun> pairs;
  std::array<uint16_t, kRun> listed;
  // NOLINTEND(*-member-init)
  const GradientScale scale = workspace.gradients.scale;
  const bool few = uint64_t{2} * workspace.rows < bins_.rows;
  for (uint64_t first = range.begin; first < range.end; first += kRun) {
    const size_t rows = std::min<uint64_t>(kRun, range.end - first);
    uint32_t* leaves = workspace.by_row + first;
    with_sampling(workspace.start, weights_, keys_, [&](const auto sampled) {
      vectorised(job_.simd, [=, out = pairs.data()] {
        for (size_t i = 0; i < rows; ++i) leaves[i] |= sampled.weight(first + i) > 0 ? 0 : kSatOut;
        for (size_t i = 0; !few && i < rows; ++i) {
          const float weight = sampled.weight(first + i);
          const Sum sum = scale.widen(sampled.gradient(first + i, weight), weight);
          out[2 * i] = sum.g;
          out[2 * i + 1] = sum.h;
        }
      });
    });
    auto* sums = reinterpret_cast<Vector<int64_t, 16>*>(own.data());
    if (!few && !own.empty()) {
      const auto* added = reinterpret_cast<const Vector<int64_t, 16>*>(pairs.data());
#pragma GCC unroll 4
      for (size_t i = 0; i < rows; ++i)
        sums[size_t{2} * (leaves[i] & ~kSatOut) + i % 2] += added[i];
      continue;
    }
    size_t count = 0;
    for (size_t i = 0; i < rows; ++i) {
      listed[count] = static_cast<uint16_t>(i);
      count += leaves[i] < kSatOut ? 1 : 0;
    }
    for (const uint16_t i : std::span(listed).first(count)) {
      const Sum sum = scale.widen(workspace.start.gradients[first + i],
                                  weights_ == nullptr ? 1 : weights_[first + i]);
      if (own.empty()) {
        add_atomically(tree.sums[leaves[i]], sum);
      } else {
        sums[size_t{2} * leaves[i]] += Vector<int64_t, 16>{sum.g, sum.h};
      }
    }
  }
  for (size_t node = 0; node < own.size() / 4; ++node) {
    const Sum sum{own[4 * node] + own[4 * node + 2], own[4 * node + 1] + own[4 * node + 3]};
    if (!sum.empty()) add_atomically(tree.sums[node], sum);
  }
}

void Engine::finish(std::span<FinishedTree> trees) {
  std::vector<TreeWalk> walks;
  walks.reserve(trees.size());
  for (size_t index = 0; index < trees.size(); ++index) {
    FinishedTree& tree = trees[index];
    tree.sums.assign(tree.tree.nodes.size(), {});
    tree.leaves = buffers_.workspaces[index].by_row;
    walks.emplace_back(job_.simd, sets_[0].codes, tree.tree);
  }
  for_row_ranges(sets_[0], trees.size(), [&](size_t index, RowRange range) {
    const Workspace& workspace = buffers_.workspaces[index];
    const TreeWalk& walk = walks[index];
    const bool all_sampled = workspace.rows == bins_.rows;
    if (workspace.compact || walk.is_swept() ||
        (walk.is_quick() && uint64_t{3} * workspace.rows < 2 * bins_.rows)) {
      walk.locate(range.begin, range.end, workspace.by_row);
      return sum_leaves(workspace, trees[index], range);
    }
    if (!all_sampled)
      std::fill(workspace.by_row + range.begin, workspace.by_row + range.end, kSatOut);
    settle(workspace, trees[index], range);
    if (!all_sampled) walk.locate_flagged(range.begin, range.end, kSatOut, workspace.by_row);
  });
}

const uint32_t* Engine::locate(size_t set, const BinTree& tree) {
  job_.interrupt.poll();
  const TreeWalk walk(job_.simd, sets_[set].codes, tree);
  uint32_t* leaves = buffers_.workspaces[0].by_row;
  for_row_ranges(sets_[set], 1, [&](size_t /*tree*/, RowRange range) {
    walk.locate(range.begin, range.end, leaves);
  });
  return leaves;
}

void Engine::probe(uint32_t index, std::span<Probe> probes) {
  constexpr uint32_t kPieceRows = 8192;
  const Workspace& workspace = buffers_.workspaces[index];
  for (Probe& probe : probes) probe.left = {};
  for_pages(sets_[0], [&](RowRange page) {
    std::vector<Piece>& pieces = buffers_.workers[0].pieces;
    pieces.clear();
    uint64_t cost = 0;
    for (uint32_t owner = 0; owner < probes.size(); ++owner) {
      const Rows rows = within(workspace, probes[owner].rows, page);
      cost += uint64_t{4} * rows.count;
      for (uint32_t done = 0; done < rows.count; done += kPieceRows) {
        pieces.push_back(
            {owner, rows.begin + done, rows.begin + std::min(rows.count, done + kPieceRows)});
      }
    }
    run(team_for(cost), pieces.size(), [&](size_t task, int /*worker*/) {
      const Piece piece = pieces[task];
      Probe& probe = probes[piece.owner];
      uint32_t* marked = workspace.marked + piece.begin;
      const uint32_t lefts =
          mark(job_.simd, workspace.codes, probe.rule, probe.set.data(),
               {workspace.order + piece.begin, workspace.order + piece.end}, marked);
      const RowGradients source = workspace.gradients;
      const auto sum_lefts = [=](const auto& of) {
        Sum left;
        for (const uint32_t row : std::span(marked, piece.end - piece.begin)) {
          const Sum own = of(row & ~kRight);
          const int64_t keep = static_cast<int64_t>(row >> 31) - 1;
          left = left + Sum{own.g & keep, own.h & keep};
        }
        return left;
      };
      add_atomically(probe.left,
                     source.scale.narrow
                         ? sum_lefts([=](uint32_t row) { return unpack(source.packed[row]); })
                         : sum_lefts([=](uint32_t row) { return source.wide(row); }));
      if (rules_.min_rows > 1) atomic_add(probe.left.rows, lefts);
    });
  });
}

}  // namespace leanboost::cpu
