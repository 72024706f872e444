// Splitting nodes and searching their children.
#include <utility>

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

// One call's tasks, in the mailbox.
struct GpuTreeEngine::Batch {
  std::span<NodeTask> nodes;
  std::span<BuildTask> builds;
  std::span<SearchTask> searches;
  std::span<uint16_t> levels;
  std::span<uint16_t> sets;
  BuildBatch building;
  BuildTask* next_build = nullptr;
  std::vector<const BuildTask*> build_of_search;
  std::vector<uint64_t> all_lefts;  // on a cluster: by node, over all workers
  uint32_t tiles = 0;
};

NodeTask GpuTreeEngine::node_task(uint32_t workspace, Rows rows, const Rule* rule,
                                  uint32_t& tiles) const {
  const bool second = in_second_order(workspace, rows);
  NodeTask node{.own = {order(workspace, second) + rows.begin,
                        order(workspace, !second) + rows.begin, rows.begin, rows.count},
                .first_tile = tiles,
                .has_rule = rule != nullptr};
  if (rule != nullptr) {
    node.rule = full_rule(layout_, *rule);
    node.step = step_for(node.rule);
    tiles += divide_up(rows.count, kTileRows);
  }
  return node;
}

void GpuTreeEngine::plan_builds(Batch& batch, const Expansion& expansion, const NodeTask& node,
                                std::span<SearchTask> searches) const {
  const Workspace& workspace = workspaces_[expansion.workspace];
  (workspace.scale.narrow ? batch.building.some_narrow : batch.building.some_wide) = true;
  const auto cells_of = [&](uint32_t slot) { return arrays_.slots + slot * slot_cells(); };
  // All workers must build the same child, before any knows how many rows it has.
  const bool left_lighter = expansion.children[0].total.h <= expansion.children[1].total.h;
  const Side lighter = left_lighter ? kLeft : kRight;
  BuildTask* build = nullptr;
  for (size_t index = 0; index < searches.size(); ++index) {
    SearchTask& search = searches[index];
    if (index < builds_in(expansion)) {
      build = batch.next_build++;
      *build = {workspace, cells_of(expansion.slots[expansion.parent_held ? 1 : index]),
                mail_.on_device(&node), expansion.parent_held ? lighter : search.side,
                expansion.parent_held && !job_.cluster};
      batch.building.rows += expansion.is_root ? node.own.count : node.own.count / 2;
    }
    search.build = mail_.on_device(build);
    search.parent = expansion.parent_held ? cells_of(expansion.slots[0]) : nullptr;
    batch.build_of_search.push_back(build);
  }
}

void GpuTreeEngine::write_tasks(Batch& batch, std::span<const Expansion> expansions) {
  size_t builds = 0;
  size_t searches = 0;
  size_t set_codes = 0;
  for (const Expansion& expansion : expansions) {
    builds += builds_in(expansion);
    searches += searches_in(expansion);
    set_codes += expansion.set.size();
  }
  mail_.clear();
  batch.nodes = mail_.add<NodeTask>(expansions.size());
  batch.builds = mail_.add<BuildTask>(builds);
  batch.searches = mail_.add<SearchTask>(searches);
  batch.levels = mail_.add<uint16_t>(searches * arrays_.max_levels);
  mail_.end_answer();
  batch.sets = mail_.add<uint16_t>(set_codes);
  batch.building = {on_device(batch.builds), 0, active_share_};
  batch.next_build = batch.builds.data();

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
      *search = {.mask = last_copy, .side = expansion.is_root ? kWhole : side};
      search++->describe(child.total, child.bounds,
                         in_units_of(workspaces_[expansion.workspace].scale, rules_));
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
      child.levels = levels_of(child.best, batch.levels.data() + next * arrays_.max_levels);
    }
  }
}

std::vector<uint16_t> GpuTreeEngine::levels_of(const Split& split, const uint16_t* found) const {
  if (split.score == kNoScore) return {};
  const FeatureBins& feature = layout_.features[split.feature];
  if (!feature.categorical) return {};
  return symmetric_ || is_one_hot(feature, rules_) ? one_hot_set(feature, split.position)
                                                   : std::vector(found, found + split.position / 2);
}

void GpuTreeEngine::partition_and_build(Tasks<NodeTask> nodes, uint32_t tiles, const uint16_t* sets,
                                        const BuildBatch& batch) {
  bool first_page = true;
  pages_.for_each(0, [&](const BinView& page) {
    partition(gpu_, tables_, nodes, tiles, page, sets);
    prepare_builds(gpu_, tables_, batch, std::exchange(first_page, false));
    build_histograms(gpu_, tables_, layout_, batch, page, pages_.is_resident(0));
  });
}

void GpuTreeEngine::expand(std::span<Expansion> expansions) {
  job_.interrupt.poll();
  Batch batch;
  write_tasks(batch, expansions);
  mail_.send();
  partition_and_build(on_device(batch.nodes), batch.tiles, on_device(batch.sets).items,
                      batch.building);
  if (job_.cluster) sum_over_workers(batch);
  if (symmetric_) {
    add_votes(gpu_, tables_, room_, on_device(batch.searches));
  } else {
    const Tasks<SearchTask> searches = on_device(batch.searches);
    choose_splits(gpu_, tables_, room_, search_splits(gpu_, tables_, room_, searches), searches,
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
  count_votes(gpu_, tables_, room_);
  choose_splits(gpu_, tables_, room_, tables_.tile_count, on_device(result), nullptr);
  mail_.receive();
  return result[0].best;
}

void GpuTreeEngine::probe(uint32_t workspace, std::span<Probe> probes) {
  job_.interrupt.poll();
  mail_.clear();
  const std::span lefts = mail_.add<Sum>(probes.size());
  mail_.end_answer();
  const std::span nodes = mail_.add<NodeTask>(probes.size());
  std::vector<uint16_t> codes;
  uint32_t tiles = 0;
  for (size_t i = 0; i < probes.size(); ++i) {
    nodes[i] = node_task(workspace, probes[i].rows, &probes[i].rule, tiles);
    nodes[i].rule.rule.set = static_cast<uint32_t>(codes.size());
    codes.insert(codes.end(), probes[i].set.begin(), probes[i].set.end());
  }
  const uint16_t* sets = mail_.enclose<uint16_t>(codes);
  mail_.send();
  pages_.for_each(0, [&](const BinView& page) {
    probe_nodes(gpu_, tables_, workspaces_[workspace], on_device(nodes), tiles, page, sets,
                on_device(lefts).items);
  });
  mail_.receive();
  for (size_t i = 0; i < probes.size(); ++i) probes[i].left = lefts[i];
}

}  // namespace leanboost::cuda
