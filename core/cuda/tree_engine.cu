// Setting up, and starting and ending trees. tree_expand.cu and tree_ahead.cu have what comes
// between.
#include "cluster/cluster.hpp"
#include "cuda/cuda.hpp"
#include "cuda/tree_engine.cuh"

namespace leanboost::cuda {

GpuTreeEngine::GpuTreeEngine(Job& job, Arena& arena, const EngineShape& shape,
                             const EngineInput& input)
    : job_(job),
      gpu_(gpu_of(job)),
      sets_(shape.sets),
      layout_(*shape.sets[0].layout),
      symmetric_(shape.symmetric),
      total_weight_(input.total_weight),
      max_nodes_(shape.max_nodes),
      rules_(input.rules),
      arrays_(take_tree_arrays(arena, shape)),
      room_{1, arrays_.max_levels, arrays_.voters, arrays_.best_count, arrays_.block_bests},
      mail_(gpu_, arrays_),
      pages_(job, shape, input, arrays_.bins),
      workspaces_(shape.workspaces),
      some_wide_(layout_.rows <= kAlwaysWideRows) {
  for (const FeatureBins& feature : layout_.features) {
    room_.max_codes = std::max(room_.max_codes, feature.codes);
  }
  upload_tables(input);
  if (arrays_.columns != nullptr) {
    pages_.for_each(0, [&](const BinView& bins) {
      copy_columns(gpu_, tables_, bins, layout_.groups.size(), arrays_.columns);
    });
  }
  // Slots are sent whole, with the cells that no tree uses.
  if (job.cluster) gpu_.zero(arrays_.slots, shape.slots * slot_cells() * sizeof(int64_t));
}

void GpuTreeEngine::upload_tables(const EngineInput& input) {
  describe_tiles(layout_, arrays_);
  const auto upload = [this]<class T>(T* to, const T* from, size_t count) -> const T* {
    gpu_.upload(to, from, count * sizeof(T));
    return count == 0 ? nullptr : to;
  };
  const size_t features = layout_.features.size();
  tables_ = {
      .weights = input.weights,
      .keys = input.keys,
      .features = upload(arrays_.features, layout_.features.data(), features),
      .monotones = upload(arrays_.monotones, input.monotones.data(), input.monotones.size()),
      .tiles = upload(arrays_.tiles, arrays_.host_tiles, arrays_.tile_count),
      .members = upload(arrays_.members, arrays_.host_members, features),
      .tile_count = arrays_.tile_count,
      .planes = arrays_.planes,
      .plane_cells = arrays_.plane_cells,
      .first_sparse_cell = arrays_.first_sparse_cell,
      .columns = arrays_.columns,
      .sees_all_rows = pages_.is_resident(0) && !job_.cluster,
      .first_votes =
          upload(arrays_.first_votes, arrays_.host_first_votes, symmetric_ ? features : 0),
      .votes = arrays_.votes,
      .vote_count = arrays_.vote_count,
  };
  gpu_.zero(arrays_.votes, arrays_.vote_count * (1 + arrays_.voters) * sizeof(double));
}

uint32_t* GpuTreeEngine::order(uint32_t workspace, bool second) const {
  return arrays_.orders + (2 * uint64_t{workspace} + (second ? 1 : 0)) * layout_.rows;
}

bool GpuTreeEngine::in_second_order(uint32_t workspace, Rows rows) const {
  const uint64_t bit = workspace * layout_.rows + rows.begin;
  return rows.count > 0 && (arrays_.order_bits[bit / 8] >> bit % 8 & 1) != 0;
}

void GpuTreeEngine::set_order(uint32_t workspace, Rows rows, bool second) const {
  if (in_second_order(workspace, rows) == second || rows.count == 0) return;
  const uint64_t bit = workspace * layout_.rows + rows.begin;
  arrays_.order_bits[bit / 8] ^= 1U << bit % 8;
}

uint32_t GpuTreeEngine::mark_active_tiles(FeatureMask features, std::span<uint8_t> active) const {
  for (size_t index = 0; index < active.size(); ++index) {
    const Tile& tile = arrays_.host_tiles[index];
    const uint32_t* members = arrays_.host_members + tile.first_member;
    active[index] = std::any_of(members, members + tile.members,
                                [&](uint32_t feature) { return allows(features, feature); });
  }
  return std::count(active.begin(), active.end(), 1);
}

std::span<StartTask> GpuTreeEngine::write_starts(std::span<const TreeStart> starts) {
  job_.interrupt.poll();
  symmetric_ = starts[0].symmetric;
  rules_.random_thresholds = starts[0].random_thresholds;
  finished_sums_ = {};
  const std::span tasks = mail_.add<StartTask>(starts.size());
  mail_.end_answer();
  const size_t tiles = tables_.tile_count;
  const bool masked =
      std::ranges::any_of(starts, [](const TreeStart& start) { return !start.features.empty(); });
  const std::span active = mail_.add<uint8_t>(masked ? starts.size() * tiles : 0);
  uint64_t active_tiles = 0;
  for (uint32_t workspace = 0; workspace < starts.size(); ++workspace) {
    const TreeStart& start = starts[workspace];
    if (masked)
      active_tiles += mark_active_tiles(start.features, active.subspan(workspace * tiles, tiles));
    workspaces_[workspace] = {
        start.gradients,    masked ? arrays_.active + workspace * tiles : nullptr,
        GradientScale{},    start.sample_salt,
        start.sample_limit, start.rounding_salt,
        start.drawn};
    tasks[workspace] = {workspaces_[workspace], order(workspace, false)};
  }
  active_share_ = active.empty() ? 1 : static_cast<double>(active_tiles) / active.size();
  active_ = active;
  return tasks;
}

void GpuTreeEngine::send_starts(std::span<StartTask> tasks) {
  mail_.send();
  gpu_.queue_copy(arrays_.active, active_.data(), active_.size());
  sample_rows(gpu_, tables_, on_device(tasks), layout_.rows);
}

void GpuTreeEngine::begin(std::span<const TreeStart> starts, std::span<TreeRoot> roots) {
  mail_.clear();
  const std::span tasks = write_starts(starts);
  send_starts(tasks);
  if (job_.cluster) {
    mail_.receive();
    merge_items(job_, tasks, [](StartTask& own, const StartTask& other) {
      for (size_t i = 0; i < own.range.size(); ++i) {
        own.range[i] = std::max(own.range[i], other.range[i]);
      }
    });
    mail_.send();
  }
  take_census(gpu_, tables_, on_device(tasks), layout_.rows, total_weight_);
  mail_.receive();
  read_roots(tasks, roots);
}

void GpuTreeEngine::read_roots(std::span<StartTask> tasks, std::span<TreeRoot> roots) {
  Reduction sums(job_, Combine::add);
  for (uint32_t workspace = 0; workspace < tasks.size(); ++workspace) {
    StartTask& task = tasks[workspace];
    roots[workspace].rows = moved_to(task.sampled, kLeft);
    sums.add(&task.sampled, 1);
    sums.add(&task.starved, 1);
    sums.add(&task.narrow_total, kSumCells);
    sums.add(&task.wide_total, kSumCells);
  }
  sums.finish();
  some_wide_ = false;
  for (uint32_t workspace = 0; workspace < tasks.size(); ++workspace) {
    TreeRoot& root = roots[workspace];
    const uint32_t rows = root.rows;
    root = tasks[workspace].root(total_weight_, tables_.counts_rows());
    root.rows = rows;
    root.rows_elsewhere = tasks[workspace].sampled - rows;
    some_wide_ = some_wide_ || !root.scale.narrow;
    tasks[workspace].take_scale(root);
    workspaces_[workspace] = tasks[workspace].workspace;
    set_order(workspace, {0, rows}, false);
  }
}

void GpuTreeEngine::enclose_tree(const BinLayout& layout, const BinTree& tree, WalkTask& walk) {
  const std::span steps = mail_.add<Step>(tree.nodes.size());
  uint32_t full_rules = 0;
  for (size_t index = 0; index < steps.size(); ++index) {
    const BinNode& node = tree.nodes[index];
    if (node.left == 0) continue;
    steps[index] = step_for(full_rule(layout, node.rule));
    steps[index].left = node.left;
    if (!steps[index].holds_rule()) steps[index].place = full_rules++;
  }
  const std::span rules = mail_.add<FullRule>(full_rules);
  for (size_t index = 0; index < steps.size() && full_rules > 0; ++index) {
    const Step& step = steps[index];
    if (step.left == 0 || step.holds_rule()) continue;
    rules[step.place] = full_rule(layout, tree.nodes[index].rule);
  }
  walk.steps = mail_.on_device(steps.data());
  walk.rules = mail_.on_device(rules.data());
  walk.sets = mail_.enclose<uint16_t>(tree.sets);
  walk.nodes = steps.size();
}

// Leaves overwrite the row order, which the walk does not need.
std::vector<const int64_t*> GpuTreeEngine::walk(std::span<const FinishedTree> trees) {
  mail_.clear();
  const std::span walks = mail_.add<WalkTask>(trees.size());
  std::vector<const int64_t*> sums;
  for (uint32_t workspace = 0; workspace < trees.size(); ++workspace) {
    int64_t* own = mail_.add<int64_t>(2 * trees[workspace].tree.nodes.size()).data();
    sums.push_back(own);
    walks[workspace] = {.workspace = workspaces_[workspace],
                        .leaves = order(workspace, false),
                        .sums = mail_.on_device(own)};
  }
  mail_.end_answer();
  uint32_t most_nodes = 0;
  for (uint32_t workspace = 0; workspace < trees.size(); ++workspace) {
    enclose_tree(layout_, trees[workspace].tree, walks[workspace]);
    most_nodes = std::max(most_nodes, walks[workspace].nodes);
  }

  mail_.send();
  pages_.for_each(0, [&](const BinView& page) {
    walk_trees(gpu_, tables_, on_device(walks), most_nodes, page);
  });
  mail_.receive();
  return sums;
}

void GpuTreeEngine::finish(std::span<FinishedTree> trees) {
  const std::vector walked = finished_sums_.empty() ? walk(trees) : std::vector<const int64_t*>();
  for (uint32_t workspace = 0; workspace < trees.size(); ++workspace) {
    const int64_t* sums = walked.empty()
                              ? &finished_sums_[size_t{2} * workspace * layers_.max_nodes]
                              : walked[workspace];
    FinishedTree& tree = trees[workspace];
    tree.leaves = order(workspace, false);
    tree.sums.resize(tree.tree.nodes.size());
    for (size_t node = 0; node < tree.sums.size(); ++node) {
      tree.sums[node] = {sums[2 * node], sums[2 * node + 1]};
    }
  }
}

const uint32_t* GpuTreeEngine::locate(size_t set, const BinTree& tree) {
  job_.interrupt.poll();
  mail_.clear();
  const std::span walks = mail_.add<WalkTask>(1);
  walks[0].leaves = set == 0 ? order(0, false) : arrays_.evaluation_leaves;
  enclose_tree(*sets_[set].layout, tree, walks[0]);
  mail_.post();
  pages_.for_each(
      set, [&](const BinView& page) { walk_trees(gpu_, tables_, on_device(walks), 0, page); });
  return walks[0].leaves;
}

std::unique_ptr<TreeEngine> make_tree_engine(Job& job, Arena& arena, const EngineShape& shape,
                                             const EngineInput& input) {
  return std::make_unique<GpuTreeEngine>(job, arena, shape, input);
}

}  // namespace leanboost::cuda
