// The host's side of the layers that the device grows by itself: one message, and one wait.
#include <bit>

#include "cuda/tree_engine.cuh"

namespace leanboost::cuda {

uint32_t GpuTreeEngine::most_layers(uint32_t trees) const {
  return std::bit_width(arrays_.layer_tasks / trees);
}

void GpuTreeEngine::begin_layers(std::span<const TreeStart> starts, std::span<TreeRoot> roots,
                                 const LayerPlan& plan) {
  const auto trees = static_cast<uint32_t>(starts.size());
  const uint32_t places = trees * place_of(plan.layers, 0);
  const auto max_nodes = static_cast<uint32_t>(
      plan.finishes ? std::min<uint64_t>(max_nodes_, place_of(plan.layers + 1, 0)) : 0);
  mail_.clear();
  answers_ = mail_.add_blank<LayerAnswer>(places);
  answer_levels_ = mail_.add_blank<uint16_t>(uint64_t{places} * arrays_.max_levels);
  const std::span sums = mail_.add_blank<int64_t>(2 * uint64_t{plan.joint ? 1 : trees} * max_nodes);
  const std::span tasks = write_starts(starts);
  layers_ = {.trees = trees,
             .count = plan.layers,
             .rows = static_cast<uint32_t>(layout_.rows),
             .max_levels = arrays_.max_levels,
             .max_nodes = max_nodes,
             .symmetric = symmetric_,
             .joint = plan.joint,
             .mask_per_node = plan.mask_per_node,
             .mask_words = static_cast<uint32_t>(divide_up<size_t>(layout_.features.size(), 32)),
             .gamma = plan.gamma,
             .masks = plan.masks.empty() ? nullptr : mail_.enclose<uint32_t>(plan.masks),
             .any_split = on_device(mail_.add<uint32_t>(plan.layers)).items,
             .slots = arrays_.slots,
             .searches = arrays_.searches,
             .answers = on_device(answers_).items,
             .rules = arrays_.rules,
             .levels = on_device(answer_levels_).items,
             .sets = arrays_.sets,
             .nodes = arrays_.nodes,
             .builds = arrays_.builds};

  StartTask* const device_starts = on_device(tasks).items;
  send_starts(tasks);
  take_census(gpu_, tables_, on_device(tasks), layout_.rows, total_weight_);
  open_roots(gpu_, tables_, layers_, device_starts, total_weight_, rules_, plan.bounds);
  for (uint32_t layer = 0; layer < plan.layers; ++layer) queue_layer(layer, starts[0]);
  if (plan.finishes) {
    close_trees(gpu_, layers_, device_starts, arrays_.steps, on_device(sums).items, arrays_.walks);
    pages_.for_each(0, [&](const BinView& page) {
      walk_trees(gpu_, tables_, {arrays_.walks, layers_.leaders()}, max_nodes, page);
    });
  }
  mail_.receive();

  read_roots(tasks, roots);
  finished_sums_ = sums;
  // Only the last layer's nodes can still be split, and every layer changes over to the other
  // order.
  const uint32_t last = plan.layers - 1;
  for (uint32_t node = 0; node < trees << last && !plan.finishes; ++node) {
    const LayerAnswer& answer = answers_[layers_.first_node(last) + node];
    if (answer.is_split) set_order(node >> last, {answer.begin, answer.count}, last % 2 == 1);
  }
}

void GpuTreeEngine::queue_layer(uint32_t layer, const TreeStart& start) {
  const uint32_t first = layers_.first_build(layer);
  const uint32_t count = layers_.build_count(layer);
  const uint32_t tiles = layer == 0 ? 0 : layers_.first_tile(layers_.trees, count, 0);
  const uint64_t sampled = layout_.rows * (uint64_t{start.sample_limit} + 1) >> 32;
  // The last trees are the best guess at the width of these.
  const BuildBatch batch{{arrays_.builds + first, count},
                         layers_.trees * sampled / (layer == 0 ? 1 : 2),
                         active_share_,
                         layout_.rows > kAlwaysWideRows,
                         some_wide_};
  partition_and_build({arrays_.nodes + first, count}, tiles, arrays_.sets, batch);
  const Tasks<SearchTask> searches{arrays_.searches + layers_.first_node(layer),
                                   layers_.trees << layer};
  uint32_t bests_each = tables_.tile_count;
  if (symmetric_) {
    add_votes(gpu_, tables_, room_, searches);
    count_votes(gpu_, tables_, room_);
  } else {
    bests_each = search_splits(gpu_, tables_, room_, searches);
  }
  split_layer(gpu_, tables_, layers_, layer, room_.block_bests, bests_each);
}

LayerNode GpuTreeEngine::layer_answer(uint32_t workspace, uint32_t layer, uint32_t position) const {
  const uint64_t index = layers_.first_node(layer) + (workspace << layer) + position;
  const LayerAnswer& answer = answers_[index];
  return {{.rows = {answer.begin, answer.count},
           .slot = answer.slot,
           .best = answer.best,
           .levels = levels_of(answer.best, answer_levels_.data() + index * arrays_.max_levels)},
          answer.left};
}

}  // namespace leanboost::cuda
