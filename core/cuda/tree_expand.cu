// Splitting nodes and searching their children.
#include "cluster/cluster.hpp"
#include "cuda/tree_engine.cuh"

namespace leanboost::cuda {
namespace {

uint32_t searches_in(const Expansion& expansion) {
  return (expansion.children[0].search ? 1 : 0) +
         (!expansion.is_root && expansion.children[1].search ? 1 : 0);
}

uint32_t builds_in(const Expansion& expansion) {
  return std::min(searches_in(expansion), expansion.parent_held ? 1U : 2U);
}

}  // namespace

// One call's tasks, in the mailbox. Arrays of two are for wide trees, then narrow ones.
struct GpuTreeEngine::Batch {
  std::span<NodeTask> nodes;
  std::span<BuildTask> builds;
  std::span<SearchTask> searches;
  std::span<uint16_t> levels;
  std::span<uint16_t> sets;
  std::array<BuildBatch, 2> batches;
  std::array<BuildTask*, 2> next_builds{};
  std::vector<const BuildTask*> build_of_search;
  std::vector<uint64_t> all_lefts;  // on a cluster: by node, over all workers
  uint32_t tiles = 0;
};

NodeTask GpuTreeEngine::node_task(uint32_t workspace, Rows rows, const Rule* rule,
                                  uint32_t& tiles) const {
  const bool second = in_second_order(workspace, rows);
  NodeTask node{.rows = order(workspace, second) + rows.begin,
                .parted = order(workspace, !second) + rows.begin,
                .count = rows.count};
  if (rule != nullptr) {
    node.rule = full_rule(layout_, *rule);
    node.step = step_for(node.rule);
    tiles += divide_up(rows.count, kTileRows);
  }
  node.tiles_through = tiles;
  return node;
}

void GpuTreeEngine::plan_builds(Batch& batch, const Expansion& expansion, const NodeTask& node,
                                std::span<SearchTask> searches) const {
  const Workspace& workspace = workspaces_[expansion.workspace];
  const size_t width = workspace.scale.narrow ? 1 : 0;
  const auto cells_of = [&](uint32_t slot) { return arrays_.slots + slot * slot_cells(); };
  // All workers must build the same child, before any knows how many rows it has.
  const bool left_lighter = expansion.children[0].total.h <= expansion.children[1].total.h;
  const Side smaller = !job_.cluster ? kSmaller : left_lighter ? kLeft : kRight;
  BuildTask* build = nullptr;
  for (size_t index = 0; index < searches.size(); ++index) {
    SearchTask& search = searches[index];
    if (index < builds_in(expansion)) {
      build = batch.next_builds[width]++;
      *build = {workspace, cells_of(expansion.slots[expansion.parent_held ? 1 : index]),
                mail_.on_device(&node), expansion.parent_held ? smaller : search.side};
      batch.batches[width].rows += expansion.is_root ? node.count : node.count / 2;
    }
    search.g_unit = workspace.scale.g_unit();
    search.h_unit = workspace.scale.h_unit();
    search.build = mail_.on_device(build);
    search.parent = expansion.parent_held ? cells_of(expansion.slots[0]) : nullptr;
    batch.build_of_search.push_back(build);
  }
}

void GpuTreeEngine::write_tasks(Batch& batch, std::span<const Expansion> expansions) {
  std::array<uint32_t, 2> builds{};
  size_t searches = 0;
  size_t set_codes = 0;
  for (const Expansion& expansion : expansions) {
    builds[workspaces_[expansion.workspace].scale.narrow ? 1 : 0] += builds_in(expansion);
    searches += searches_in(expansion);
    set_codes += expansion.set.size();
  }
  mail_.clear();
  batch.nodes = mail_.add<NodeTask>(expansions.size());
  batch.builds = mail_.add<BuildTask>(builds[0] + builds[1]);
  batch.searches = mail_.add<SearchTask>(searches);
  batch.levels = mail_.add<uint16_t>(searches * arrays_.max_levels);
  mail_.end_answer();
  batch.sets = mail_.add<uint16_t>(set_codes);
  for (const size_t width : {0, 1}) {
    const std::span own = batch.builds.subspan(width * builds[0], builds[width]);
    batch.batches[width] = {on_device(own), width == 1, 0, active_share_};
    batch.next_builds[width] = own.data();
  }

  uint32_t set = 0;
  SearchTask* search = batch.searches.data();
  FeatureMask last_mask;
  const uint32_t* last_copy = nullptr;
  for (size_t index = 0; index < expansions.size(); ++index) {
    const Expansion& expansion = expansions[index];
    NodeTask& node = batch.nodes[index];
    node = node_task(expansion.workspace, expansion.rows,
                     expansion.is_root ? nullptr : &expansion.rule, batch.tiles);
    node.rule.rule.set = set;
    std::copy(expansion.set.begin(), expansion.set.end(), batch.sets.data() + set);
    set += expansion.set.size();

    SearchTask* const first = search;
    for (const Side side : {kLeft, kRight}) {
      const Child& child = expansion.children[side];
      if (!child.search || (expansion.is_root && side == kRight)) continue;
      if (!std::ranges::equal(child.features, last_mask)) {
        last_mask = child.features;
        last_copy = last_mask.empty() ? nullptr : mail_.enclose(last_mask);
      }
      *search++ = {.total = child.total,
                   .bounds = child.bounds,
                   .mask = last_copy,
                   .side = expansion.is_root ? kWhole : side};
    }
    plan_builds(batch, expansion, node, {first, search});
  }
}

// The histograms go through the cluster's pinned message, and back into their slots.
void GpuTreeEngine::sum_over_workers(Batch& batch) {
  mail_.receive();
  for (const NodeTask& node : batch.nodes) batch.all_lefts.push_back(moved_to(node.moved, kLeft));
  Reduction sums(job_, Combine::add);
  sums.add(batch.all_lefts.data(), batch.all_lefts.size());
  for (const BuildTask& build : batch.builds) sums.add(build.cells, slot_cells(), Space::device);
  sums.finish();
}

void GpuTreeEngine::read_answers(const Batch& batch, std::span<Expansion> expansions) const {
  size_t next = 0;
  for (size_t index = 0; index < expansions.size(); ++index) {
    Expansion& expansion = expansions[index];
    const Rows rows = expansion.rows;
    const uint32_t lefts =
        expansion.is_root ? rows.count : moved_to(batch.nodes[index].moved, kLeft);
    const uint64_t all_lefts = expansion.is_root ? rows.all()
                               : job_.cluster    ? batch.all_lefts[index]
                                                 : lefts;
    expansion.part(lefts, all_lefts);
    const bool second = in_second_order(expansion.workspace, rows) == expansion.is_root;
    for (const Child& child : expansion.children)
      set_order(expansion.workspace, child.rows, second);

    for (size_t order = 0; order < searches_in(expansion); ++order, ++next) {
      const SearchTask& search = batch.searches[next];
      Child& child = expansion.children[search.side == kRight ? 1 : 0];
      const bool built = batch.build_of_search[next]->side == search.side;
      child.slot = expansion.slots[expansion.parent_held ? (built ? 1 : 0) : order];
      child.best = search.best;
      child.levels.clear();
      if (child.best.score == kNoScore) continue;
      const FeatureBins& feature = layout_.features[child.best.feature];
      if (!feature.categorical) continue;
      const uint16_t* levels = batch.levels.data() + next * arrays_.max_levels;
      child.levels = is_one_hot(feature, settings_.rules)
                         ? one_hot_set(feature, child.best.position)
                         : std::vector(levels, levels + child.best.position / 2);
    }
  }
}

void GpuTreeEngine::expand(std::span<Expansion> expansions) {
  job_.interrupt.poll();
  Batch batch;
  write_tasks(batch, expansions);
  mail_.send();
  bool first_page = true;
  pages_.for_each(0, [&](const BinView& page) {
    partition(gpu_, on_device(batch.nodes), batch.tiles, page, on_device(batch.sets).items);
    prepare_builds(gpu_, tables_, on_device(batch.builds), first_page);
    for (const BuildBatch& builds : batch.batches) {
      build_histograms(gpu_, tables_, layout_, builds, page);
    }
    first_page = false;
  });
  if (job_.cluster) sum_over_workers(batch);
  if (symmetric_) {
    add_votes(gpu_, tables_, settings_, on_device(batch.searches));
  } else {
    search_splits(gpu_, tables_, settings_, on_device(batch.searches),
                  on_device(batch.levels).items);
  }
  mail_.receive();
  read_answers(batch, expansions);
}

Split GpuTreeEngine::elect() {
  mail_.clear();
  const std::span result = mail_.add<SearchTask>(1);
  mail_.end_answer();
  mail_.send();
  elect_split(gpu_, tables_, settings_, on_device(result).items);
  mail_.receive();
  return result[0].best;
}

void GpuTreeEngine::probe(const Rule& rule, std::span<const uint16_t> set,
                          std::span<Probe> probes) {
  job_.interrupt.poll();
  mail_.clear();
  const std::span lefts = mail_.add<Sum>(probes.size());
  mail_.end_answer();
  const std::span nodes = mail_.add<NodeTask>(probes.size());
  const uint16_t* sets = mail_.enclose(set);
  uint32_t tiles = 0;
  for (size_t i = 0; i < probes.size(); ++i) nodes[i] = node_task(0, probes[i].rows, &rule, tiles);
  mail_.send();
  pages_.for_each(0, [&](const BinView& page) {
    probe_nodes(gpu_, tables_, workspaces_[0], on_device(nodes), tiles, page, sets,
                on_device(lefts).items);
  });
  mail_.receive();
  for (size_t i = 0; i < probes.size(); ++i) probes[i].left = lefts[i];
}

}  // namespace leanboost::cuda
