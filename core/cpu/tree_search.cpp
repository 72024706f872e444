// The last stage of an expansion: each block's cells are completed, and searched while in cache.
#include <algorithm>
#include <bit>

#include "cpu/tree_engine.hpp"

namespace leanboost::cpu {

void Engine::search_all(Team team, std::span<ExpansionWork> works) {
  const size_t blocks = layout_.blocks.size();
  const auto fills_itself = [](const ExpansionWork& work) {
    return work.builds[0].by_block || work.builds[1].by_block;
  };
  // Too few blocks to go round are shared out by column.
  const size_t tasks = blocks * (voting_ ? 1 : works.size());
  const size_t shares = team.threads == 1 || tasks == 0 || std::ranges::any_of(works, fills_itself)
                            ? 1
                            : std::min<size_t>(8, divide_up<size_t>(team.threads, tasks));
  run(team, tasks * shares, [&](size_t task, int worker) {
    const size_t share = task % shares;
    const auto block = static_cast<uint32_t>(task / shares % blocks);
    const size_t columns = block < bins_.groups.size() ? bins_.groups[block].columns : 1;
    const BlockShare own{block, static_cast<uint32_t>(columns * share / shares),
                         static_cast<uint32_t>(columns * (share + 1) / shares)};
    if (own.first_column == own.end_column) return;
    // Votes add up in the nodes' order.
    for (ExpansionWork& work : voting_ ? works : works.subspan(task / shares / blocks, 1)) {
      search_block(work, own, worker);
    }
  });
}

// A node that goes by rank has no cells of this block in its slot, and nor have its children.
bool Engine::goes_by_rank(const Workspace& workspace, uint32_t block, uint64_t rows) const {
  if (rows > kMostRankedRows || voting_ || job_.cluster || block >= bins_.groups.size() ||
      sets_[0].store->placement() == Placement::spilled) {
    return false;
  }
  const Block& own = layout_.blocks[block];
  return own.rankable != 0 && rows * (workspace.gradients.scale.narrow ? 3 : 2) <= own.mean_cells;
}

void Engine::complete_block(const ExpansionWork& work, const BlockShare& share, int worker) {
  const Workspace& workspace = buffers_.workspaces[work.expansion->workspace];
  const Block& block = layout_.blocks[share.block];
  const bool dense = share.block < bins_.groups.size();
  // Calls visit(first cell, count) for the cells that codes can reach.
  const auto for_each_run = [&](const auto& visit) {
    if (!dense) return visit(block.first_cell, block.cells);
    for (uint64_t column = share.first_column; column < share.end_column; ++column) {
      visit(block.first_cell + column * block.column_cells, block.columns[column].cells);
    }
  };
  const auto by_rank = [&](const Build& build) {
    return goes_by_rank(workspace, share.block, build.rows.count);
  };
  const auto build_here = [&](const Build& build) {
    if (build.workspace == nullptr || !build.by_block || !dense) return;
    for_each_run([&](uint64_t first, uint64_t count) { build.cells.from(first).clear(count); });
    fill({&build, share.block, build.rows.begin, build.rows.begin + build.rows.count, true},
         worker);
  };
  if (work.derived < 0) {
    for (const Build& build : work.builds) {
      if (!by_rank(build)) build_here(build);
    }
    return;
  }
  const Build& larger = work.builds[work.derived];
  const Build& smaller = work.builds[1 - work.derived];
  if (by_rank(larger)) return;
  if (by_rank(smaller) && (work.parent.h == nullptr || work.parent.is_paired())) {
    return accumulate(job_.simd, cell_source(workspace, share.block), workspace.gradients,
                      {workspace.order + smaller.rows.begin, smaller.rows.count},
                      work.parent.from(block.first_cell), -1);
  }
  build_here(smaller);
  for_each_run([&](uint64_t first, uint64_t count) {
    subtract_cells(job_.simd, larger.cells.from(first), work.parent.from(first),
                   smaller.cells.from(first), count);
  });
}

void Engine::search_block(ExpansionWork& work, const BlockShare& share, int worker) {
  Expansion& expansion = *work.expansion;
  const Workspace& workspace = buffers_.workspaces[expansion.workspace];
  const Block& block = layout_.blocks[share.block];
  std::span features(block.features);
  if (share.block < bins_.groups.size()) {
    if (workspace.wanted_columns[share.block] == 0) return;
    features = features.first(block.columns[share.end_column].first_feature)
                   .subspan(block.columns[share.first_column].first_feature);
  }
  complete_block(work, share, worker);
  for (int side = 0; side < (expansion.is_root ? 1 : 2); ++side) {
    Child& child = expansion.children[side];
    if (!child.search) continue;
    if (goes_by_rank(workspace, share.block, child.rows.count)) {
      search_by_rank(workspace, child, share.block, worker);
      continue;
    }
    const BlockSearch search{job_.simd,
                             bins_,
                             layout_,
                             block,
                             features,
                             work.builds[side].cells.from(block.first_cell),
                             nullptr,
                             child,
                             workspace.rules,
                             monotones_,
                             buffers_.workers[worker].search};
    voting_ ? search.vote(votes_) : offer(search, child);
  }
}

void Engine::search_by_rank(const Workspace& workspace, Child& child, uint32_t index, int worker) {
  const Block& block = layout_.blocks[index];
  CellSource source = cell_source(workspace, index);
  if (!child.features.empty()) {
    source.wanted_columns = 0;
    for (const uint32_t feature : block.features) {
      source.wanted_columns |=
          allows(child.features, feature) ? 1U << bins_.features[feature].column : 0;
    }
    if (source.wanted_columns == 0) return;
  }
  const std::span rows(workspace.order + child.rows.begin, child.rows.count);
  const RankedRows ranks(job_.simd, *source.bins, *source.group, block, source.wanted_columns,
                         rows);
  source.codes = ranks.cells();
  const Histogram cells = worker_cells(worker, workspace);
  for (uint32_t left = source.wanted_columns; left != 0; left &= left - 1) {
    const uint32_t column = std::countr_zero(left);
    cells.from(uint64_t{column} * block.column_cells)
        .clear(ranks.is_ranked(column) ? ranks.used_cells(column) : block.columns[column].cells);
  }
  accumulate(job_.simd, source, workspace.gradients, rows, cells);
  offer({job_.simd, bins_, layout_, block, block.features, cells, &ranks, child, workspace.rules,
         monotones_, buffers_.workers[worker].search},
        child);
}

// Makes the search's best split the child's, if it is better than that of any other block so far.
void Engine::offer(const BlockSearch& search, Child& child) {
  std::unique_lock lock(lock_for(&child));
  const double least = child.best.score;
  lock.unlock();
  const Split best = search.best(least);
  if (best.score == kNoScore || best.score < least) return;
  std::vector<uint16_t> levels;
  if (bins_.features[best.feature].categorical) levels = search.levels_of(best);
  lock.lock();
  if (!better(best, child.best)) return;
  child.best = best;
  child.levels = std::move(levels);
}

}  // namespace leanboost::cpu
