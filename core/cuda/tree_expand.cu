// Splitting nodes and searching their children.
#include "cluster/cluster.hpp"
#include "cuda/tree_engine.cuh"

namespace leanboost::cuda {
namespace {

uint32_t searches_in(const Family& family) {
  return (family.children[0].search ? 1 : 0) +
         (!family.is_root && family.children[1].search ? 1 : 0);
}

uint32_t builds_in(const Family& family) {
  return std::min(searches_in(family), family.parent_held ? 1U : 2U);
}

}  // namespace

// One call's tasks, in the mailbox. Arrays of two are for wide trees, then narrow ones.
struct GpuTreeEngine::Expansion {
  std::span<NodeTask> nodes;
  std::span<BuildTask> builds;
  std::span<SearchTask> searches;
  std::span<uint16_t> levels;
  std::span<uint16_t> sets;
  std::array<BuildBatch, 2> batches;
  std::array<BuildTask*, 2> next_builds{};
  std::vector<const BuildTask*> build_of_search;
  std::vector<Moved> all_moved;  // on a cluster: by node, over all workers
  uint32_t tiles = 0;
};

NodeTask GpuTreeEngine::node_task(uint32_t lane, Rows rows, const Rule* rule,
                                  uint32_t& tiles) const {
  const bool second = in_second_order(lane, rows);
  NodeTask node{.rows = order(lane, second) + rows.begin,
                .parted = order(lane, !second) + rows.begin,
                .count = rows.count};
  if (rule != nullptr) {
    node.rule = full_rule(layout_, *rule);
    node.step = step_for(node.rule);
    tiles += divide_up(rows.count, kTileRows);
  }
  node.tiles_through = tiles;
  return node;
}

void GpuTreeEngine::plan_builds(Expansion& expansion, const Family& family, const NodeTask& node,
                                std::span<SearchTask> searches) const {
  const Lane& lane = lanes_[family.lane];
  const size_t width = lane.scale.narrow ? 1 : 0;
  const auto cells_of = [&](uint32_t slot) { return arrays_.slots + slot * slot_cells(); };
  // All workers must build the same child, before any knows how many rows it has.
  const bool left_lighter = family.children[0].total.h <= family.children[1].total.h;
  const Side smaller = !job_.cluster ? kSmaller : left_lighter ? kLeft : kRight;
  BuildTask* build = nullptr;
  for (size_t index = 0; index < searches.size(); ++index) {
    SearchTask& search = searches[index];
    if (index < builds_in(family)) {
      build = expansion.next_builds[width]++;
      *build = {lane, cells_of(family.slots[family.parent_held ? 1 : index]),
                mail_.on_device(&node), family.parent_held ? smaller : search.side};
      expansion.batches[width].rows += family.is_root ? node.count : node.count / 2;
    }
    search.g_unit = lane.scale.g_unit();
    search.h_unit = lane.scale.h_unit();
    search.build = mail_.on_device(build);
    search.parent = family.parent_held ? cells_of(family.slots[0]) : nullptr;
    expansion.build_of_search.push_back(build);
  }
}

void GpuTreeEngine::write_tasks(Expansion& expansion, std::span<const Family> families) {
  std::array<uint32_t, 2> builds{};
  size_t searches = 0;
  size_t set_codes = 0;
  for (const Family& family : families) {
    builds[lanes_[family.lane].scale.narrow ? 1 : 0] += builds_in(family);
    searches += searches_in(family);
    set_codes += family.set.size();
  }
  mail_.clear();
  expansion.nodes = mail_.add<NodeTask>(families.size());
  expansion.builds = mail_.add<BuildTask>(builds[0] + builds[1]);
  expansion.searches = mail_.add<SearchTask>(searches);
  expansion.levels = mail_.add<uint16_t>(searches * arrays_.max_levels);
  mail_.end_answer();
  expansion.sets = mail_.add<uint16_t>(set_codes);
  for (const size_t width : {0, 1}) {
    const std::span own = expansion.builds.subspan(width * builds[0], builds[width]);
    expansion.batches[width] = {on_device(own), width == 1, 0, active_share_};
    expansion.next_builds[width] = own.data();
  }

  uint32_t set = 0;
  SearchTask* search = expansion.searches.data();
  FeatureMask last_mask;
  const uint32_t* last_copy = nullptr;
  for (size_t index = 0; index < families.size(); ++index) {
    const Family& family = families[index];
    NodeTask& node = expansion.nodes[index];
    node = node_task(family.lane, family.rows, family.is_root ? nullptr : &family.rule,
                     expansion.tiles);
    node.rule.rule.set = set;
    std::copy(family.set.begin(), family.set.end(), expansion.sets.data() + set);
    set += family.set.size();

    SearchTask* const first = search;
    for (const Side side : {kLeft, kRight}) {
      const Child& child = family.children[side];
      if (!child.search || (family.is_root && side == kRight)) continue;
      if (!std::ranges::equal(child.features, last_mask)) {
        last_mask = child.features;
        last_copy = last_mask.empty() ? nullptr : mail_.enclose(last_mask);
      }
      *search++ = {.total = child.total,
                   .bounds = child.bounds,
                   .mask = last_copy,
                   .side = family.is_root ? kWhole : side};
    }
    plan_builds(expansion, family, node, {first, search});
  }
}

// The histograms go through the cluster's pinned message, and back into their slots.
void GpuTreeEngine::sum_over_workers(Expansion& expansion) {
  mail_.receive();
  for (const NodeTask& node : expansion.nodes) expansion.all_moved.push_back(node.moved);
  Reduction sums(job_, Combine::add);
  sums.add(expansion.all_moved.data(), expansion.all_moved.size());
  for (const BuildTask& build : expansion.builds)
    sums.add(build.cells, slot_cells(), Space::device);
  sums.finish();
}

void GpuTreeEngine::read_answers(const Expansion& expansion, std::span<Family> families) const {
  size_t next = 0;
  for (size_t index = 0; index < families.size(); ++index) {
    Family& family = families[index];
    const Rows rows = family.rows;
    const uint32_t lefts =
        family.is_root ? rows.count : moved_to(expansion.nodes[index].moved, kLeft);
    const uint32_t all_lefts = family.is_root ? rows.all()
                               : job_.cluster ? moved_to(expansion.all_moved[index], kLeft)
                                              : lefts;
    family.part(lefts, all_lefts);
    const bool second = in_second_order(family.lane, rows) == family.is_root;
    for (const Child& child : family.children) set_order(family.lane, child.rows, second);

    for (size_t order = 0; order < searches_in(family); ++order, ++next) {
      const SearchTask& search = expansion.searches[next];
      Child& child = family.children[search.side == kRight ? 1 : 0];
      const bool built = expansion.build_of_search[next]->side == search.side;
      child.slot = family.slots[family.parent_held ? (built ? 1 : 0) : order];
      child.best = search.best;
      child.levels.clear();
      if (child.best.score == kNoScore) continue;
      const FeatureBins& feature = layout_.features[child.best.feature];
      if (!feature.categorical) continue;
      const uint16_t* levels = expansion.levels.data() + next * arrays_.max_levels;
      child.levels = is_one_hot(feature, settings_.rules)
                         ? one_hot_set(feature, child.best.position)
                         : std::vector(levels, levels + child.best.position / 2);
    }
  }
}

void GpuTreeEngine::expand(std::span<Family> families) {
  job_.interrupt.poll();
  Expansion expansion;
  write_tasks(expansion, families);
  mail_.send();
  bool first_page = true;
  pages_.for_each(0, [&](const BinView& page) {
    partition(gpu_, on_device(expansion.nodes), expansion.tiles, page,
              on_device(expansion.sets).items);
    prepare_builds(gpu_, tables_, on_device(expansion.builds), first_page);
    for (const BuildBatch& batch : expansion.batches) {
      build_histograms(gpu_, tables_, layout_, batch, page);
    }
    first_page = false;
  });
  if (job_.cluster) sum_over_workers(expansion);
  if (symmetric_) {
    add_votes(gpu_, tables_, settings_, on_device(expansion.searches));
  } else {
    search_splits(gpu_, tables_, settings_, on_device(expansion.searches),
                  on_device(expansion.levels).items);
  }
  mail_.receive();
  read_answers(expansion, families);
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
    probe_nodes(gpu_, tables_, lanes_[0], on_device(nodes), tiles, page, sets,
                on_device(lefts).items);
  });
  mail_.receive();
  for (size_t i = 0; i < probes.size(); ++i) probes[i].left = lefts[i];
}

}  // namespace leanboost::cuda
