// Splitting nodes and searching their children. An expansion that is a small share of its batch is
// one task from partition to search, and stays in one core's cache. The others go through the same
// stages together, with each stage shared out among the threads.
#include <algorithm>
#include <bit>

#include "cluster/cluster.hpp"
#include "cpu/tree_engine.hpp"

namespace leanboost::cpu {
namespace {

constexpr uint32_t kPieceRows = 16384;
constexpr uint64_t kStripeCells = 512;

// Calls visit(begin, end) for `count` nearly equal runs of `rows`.
template <class Visit>
void cut_into(Rows rows, uint64_t count, const Visit& visit) {
  for (uint64_t i = 0; i < count; ++i) {
    visit(static_cast<uint32_t>(rows.begin + rows.count * i / count),
          static_cast<uint32_t>(rows.begin + rows.count * (i + 1) / count));
  }
}

}  // namespace

void Engine::expand(std::span<Expansion> expansions) {
  job_.interrupt.poll();
  const auto cost_of = [this](const ExpansionWork& work) {
    return work.expansion->rows.count * row_cost_ / (work.expansion->is_root ? 1 : 2) +
           2 * layout_.cells;
  };
  works_.clear();
  uint64_t cost = 0;
  for (Expansion& expansion : expansions)
    cost += cost_of(works_.emplace_back(ExpansionWork{&expansion}));
  const Team team = team_for(cost);
  // Votes add up in order, and workers are to meet, and a spilled page to be read, once for the
  // whole batch.
  if (voting_ || job_.cluster || sets_[0].store->placement() == Placement::spilled) {
    return grow_expansions(team, works_);
  }

  std::sort(works_.begin(), works_.end(), [&](const ExpansionWork& a, const ExpansionWork& b) {
    return cost_of(a) > cost_of(b);
  });
  size_t large = 0;
  while (team.threads > 1 && large < works_.size() &&
         cost_of(works_[large]) * team.threads * 8 > cost * (8 + (large == 0 ? 1 : 0))) {
    cost -= cost_of(works_[large++]);
  }
  if (large > 0) grow_expansions(team, {works_.data(), large});
  run(team, works_.size() - large,
      [&](size_t task, int worker) { grow_expansions({1, worker}, {&works_[large + task], 1}); });
}

void Engine::grow_expansions(Team team, std::span<ExpansionWork> works) {
  partition(team, works);
  choose_builds(team, works);
  fill_by_rows(team, works);
  if (job_.cluster) sum_over_workers(works);
  search_all(team, works);
}

void Engine::partition(Team team, std::span<ExpansionWork> works) {
  std::vector<Piece>& pieces = buffers_.workers[team.worker].pieces;
  pieces.clear();
  for_pages(sets_[0], [&](RowRange page) {
    const size_t first = pieces.size();
    for (uint32_t owner = 0; owner < works.size(); ++owner) {
      const Expansion& expansion = *works[owner].expansion;
      if (expansion.is_root) continue;
      const Rows rows = within(buffers_.workspaces[expansion.workspace], expansion.rows, page);
      cut_into(rows, divide_up(rows.count, kPieceRows),
               [&](uint32_t begin, uint32_t end) { pieces.push_back({owner, begin, end}); });
    }
    run(team, pieces.size() - first, [&](size_t task, int /*worker*/) {
      Piece& piece = pieces[first + task];
      const Expansion& expansion = *works[piece.owner].expansion;
      const Workspace& workspace = buffers_.workspaces[expansion.workspace];
      piece.lefts = mark(job_.simd, workspace.codes, expansion.rule, expansion.set.data(),
                         {workspace.order + piece.begin, workspace.order + piece.end},
                         workspace.marked + piece.begin);
    });
  });

  for (const ExpansionWork& work : works) {
    Expansion& expansion = *work.expansion;
    expansion.children[0].rows = {expansion.rows.begin,
                                  expansion.is_root ? expansion.rows.count : 0};
  }
  for (Piece& piece : pieces) {
    uint32_t& lefts = works[piece.owner].expansion->children[0].rows.count;
    piece.lefts_before = std::exchange(lefts, lefts + piece.lefts);
  }
  Reduction counts(job_, Combine::add);
  for (ExpansionWork& work : works) {
    const Expansion& expansion = *work.expansion;
    work.all_lefts = expansion.is_root ? expansion.rows.all() : expansion.children[0].rows.count;
    if (!expansion.is_root) counts.add(&work.all_lefts, 1);
  }
  counts.finish();
  for (const ExpansionWork& work : works) {
    work.expansion->part(work.expansion->children[0].rows.count, work.all_lefts);
  }
  run(team, pieces.size(), [&](size_t task, int /*worker*/) {
    const Piece& piece = pieces[task];
    const Expansion& expansion = *works[piece.owner].expansion;
    const Workspace& workspace = buffers_.workspaces[expansion.workspace];
    const uint32_t rights_before = piece.begin - expansion.rows.begin - piece.lefts_before;
    scatter(job_.simd, {workspace.marked + piece.begin, workspace.marked + piece.end}, piece.lefts,
            workspace.order + expansion.rows.begin + piece.lefts_before,
            workspace.order + expansion.children[1].rows.begin + rights_before);
  });
}

Histogram Engine::slot_cells(uint32_t slot, const Workspace& workspace, uint64_t rows) const {
  int64_t* first = buffers_.slots + slot * buffers_.slot_planes * layout_.cells;
  const bool packed = workspace.gradients.scale.narrow && rows <= kNarrowRows;
  const bool counted = workspace.rules.min_rows > 1 && workspace.row_shift < 0;
  const uint64_t to_h = workspace.gradients.scale.narrow ? layout_.cells : 1;
  return {first, packed ? nullptr : first + to_h, counted ? first + 2 * layout_.cells : nullptr,
          workspace.row_shift};
}

void Engine::choose_builds(Team team, std::span<ExpansionWork> works) {
  // Blocks are the better tasks, where there are enough of them to go round.
  const bool at_hand = !job_.cluster && sets_[0].store->placement() != Placement::spilled;
  const bool by_block = team.threads == 1 || bins_.groups.size() >= size_t{4} * team.threads;
  for (ExpansionWork& work : works) {
    Expansion& expansion = *work.expansion;
    const Workspace& workspace = buffers_.workspaces[expansion.workspace];
    const int larger = expansion.children[1].rows.all() > expansion.children[0].rows.all() ? 1 : 0;
    if (expansion.parent_held && !expansion.is_root && expansion.children[larger].search) {
      work.derived = larger;
      work.parent = slot_cells(expansion.slots[0], workspace, expansion.rows.all());
    }
    for (int side = 0; side < (expansion.is_root ? 1 : 2); ++side) {
      Child& child = expansion.children[side];
      const uint32_t slot = expansion.slots[side == larger ? 0 : 1];
      child.slot = child.search ? slot : kNoSlot;
      child.best = {};
      if (!child.search && work.derived < 0) continue;
      work.builds[side] = {side == work.derived ? nullptr : &workspace, child.rows,
                           slot_cells(slot, workspace, child.rows.all()),
                           at_hand && (by_block || child.rows.count <= kMostRankedRows)};
    }
  }
}

void Engine::fill_by_rows(Team team, std::span<ExpansionWork> works) {
  const auto groups = static_cast<uint32_t>(bins_.groups.size());
  const uint32_t parts = groups + (bins_.sparse_codes > 0 ? 1 : 0);
  const auto for_each_part = [&](const auto& visit) {
    for (const ExpansionWork& work : works) {
      for (const Build& build : work.builds) {
        if (build.workspace == nullptr) continue;
        for (uint32_t part = build.by_block ? groups : 0; part < parts; ++part) visit(build, part);
      }
    }
  };
  std::vector<Fill>& fills = buffers_.workers[team.worker].fills;
  fills.clear();
  uint64_t rows_to_add = 0;
  for_each_part([&](const Build& build, uint32_t part) {
    fills.push_back({&build, part});
    rows_to_add += build.rows.count;
  });
  if (fills.empty()) return;
  run(team, fills.size(), [&](size_t task, int /*worker*/) {
    const Part part = part_of(fills[task].part);
    fills[task].build->cells.from(part.first_cell).clear(part.cells);
  });

  // A shared run goes through a worker's own cells, so it must be long enough to pay for that.
  const uint64_t share =
      rows_to_add / sets_[0].pages.size() / (team.threads == 1 ? 1 : 4 * team.threads);
  for_pages(sets_[0], [&](RowRange page) {
    fills.clear();
    for_each_part([&](const Build& build, uint32_t part) {
      const Rows rows = within(*build.workspace, build.rows, page);
      const uint64_t least = part < groups ? 1024 : 2 * bins_.sparse_codes / row_cost_;
      const uint64_t runs = divide_up<uint64_t>(
          rows.count, std::clamp<uint64_t>(std::max(share, least), 1, kNarrowRows));
      cut_into(rows, runs, [&](uint32_t begin, uint32_t end) {
        fills.push_back({&build, part, begin, end, runs == 1 || team.threads == 1});
      });
    });
    run(team, fills.size(), [&](size_t task, int worker) { fill(fills[task], worker); });
  });
}

// Only the cells that a code can reach, in the columns that the tree may use, are sent.
void Engine::sum_over_workers(std::span<const ExpansionWork> works) const {
  Reduction sums(job_, Combine::add);
  const auto add = [&](const Histogram& cells, uint64_t count) {
    sums.add(cells.g, count * cells.step());
    for (int64_t* plane : {cells.is_paired() ? nullptr : cells.h, cells.rows}) {
      if (plane != nullptr) sums.add(plane, count);
    }
  };
  for (const ExpansionWork& work : works) {
    for (const Build& build : work.builds) {
      if (build.workspace == nullptr) continue;
      for (size_t group = 0; group < bins_.groups.size(); ++group) {
        const Block& block = layout_.blocks[group];
        for (uint32_t left = build.workspace->wanted_columns[group]; left != 0; left &= left - 1) {
          const uint64_t column = std::countr_zero(left);
          add(build.cells.from(block.first_cell + column * block.column_cells),
              block.columns[column].cells);
        }
      }
      add(build.cells.from(layout_.dense_cells), bins_.sparse_codes);
    }
  }
  sums.finish();
}

Engine::Part Engine::part_of(uint32_t part) const {
  if (part == bins_.groups.size()) return {layout_.dense_cells, bins_.sparse_codes};
  return {layout_.blocks[part].first_cell, layout_.blocks[part].cells};
}

CellSource Engine::cell_source(const Workspace& workspace, uint32_t part) const {
  if (part == bins_.groups.size()) return {&workspace.codes.view};
  return {&workspace.codes.view, &bins_.groups[part], layout_.blocks[part].column_cells,
          workspace.wanted_columns[part]};
}

Histogram Engine::worker_cells(int worker, const Workspace& workspace) const {
  const WorkerScratch& own = buffers_.workers[worker];
  const bool counted = workspace.rules.min_rows > 1 && workspace.row_shift < 0;
  return {own.cells, workspace.gradients.scale.narrow ? nullptr : own.cells + 1,
          counted ? own.rows : nullptr, workspace.row_shift};
}

void Engine::fill(const Fill& fill, int worker) {
  const Workspace& workspace = *fill.build->workspace;
  const CellSource source = cell_source(workspace, fill.part);
  if (source.group != nullptr && source.wanted_columns == 0) return;
  const Part part = part_of(fill.part);
  const Histogram target = fill.build->cells.from(part.first_cell);
  const bool direct = fill.alone && (target.h == nullptr || target.is_paired());
  const Histogram own = worker_cells(worker, workspace);
  for (uint32_t begin = fill.begin; begin < fill.end; begin += kNarrowRows) {
    const std::span rows(workspace.order + begin, std::min(kNarrowRows, fill.end - begin));
    if (worker == 0 && begin > fill.begin) job_.interrupt.poll();
    if (!direct) own.clear(part.cells);
    accumulate(job_.simd, source, workspace.gradients, rows, direct ? target : own);
    // Each stripe has a lock, and each worker starts at another, so that they seldom wait.
    const uint64_t stripes = direct ? 0 : divide_up(part.cells, kStripeCells);
    for (uint64_t turn = 0; turn < stripes; ++turn) {
      const uint64_t first = (turn + 7 * static_cast<uint64_t>(worker)) % stripes * kStripeCells;
      const Histogram stripe = target.from(first);
      const std::lock_guard lock(lock_for(stripe.g));
      add_cells(job_.simd, stripe, own.from(first), std::min(kStripeCells, part.cells - first));
    }
  }
}

}  // namespace leanboost::cpu
