#include "cuda/tree_layout.hpp"

#include <algorithm>
#include <utility>

#include "cuda/cuda.hpp"

namespace leanboost::cuda {
namespace {

// With this many tiles, a block for each strip fills a GPU, and each can take all the nodes.
constexpr uint32_t kTilesThatFill = 16;
constexpr uint64_t kMostVoteBytes = uint64_t{16} << 20;
constexpr uint64_t kMostSplitBlocks = 1024;  // of a search whose tiles are split into strips

bool needs_full_rules(const BinnedShape& set) {
  return std::ranges::any_of(set.layout->features, [&](const FeatureBins& feature) {
    return !is_dense(feature) || !fits_step(feature, set.layout->groups[feature.group]);
  });
}

template <class T>
uint64_t mail(uint64_t count) {
  return round_up<uint64_t>(count * sizeof(T), kMailAlignment);
}

// The largest message of any operation.
uint64_t mail_bytes(const EngineShape& shape, const TreeArrays& arrays) {
  const uint64_t workspaces = shape.workspaces;
  const uint64_t batch = shape.batch;
  const uint64_t mask_words = divide_up<uint64_t>(shape.sets[0].layout->features.size(), 32);
  const uint64_t begin =
      mail<StartTask>(workspaces) + mail<uint8_t>(workspaces * arrays.tile_count);
  const uint64_t expand =
      mail<NodeTask>(batch) + mail<BuildTask>(2 * batch) + mail<SearchTask>(2 * batch) +
      mail<uint16_t>(2 * batch * arrays.max_levels) + mail<uint16_t>(batch * arrays.max_levels) +
      (shape.feature_masks ? 2 * batch * mail<uint32_t>(mask_words) : 0);
  const bool full_rules = std::ranges::any_of(shape.sets, needs_full_rules);
  const uint64_t tree = mail<int64_t>(2 * shape.max_nodes) + mail<Step>(shape.max_nodes) +
                        mail<FullRule>(full_rules ? shape.max_nodes / 2 : 0) +
                        mail<uint16_t>(shape.max_set_codes);
  const uint64_t places = 2 * arrays.layer_tasks;
  const uint64_t layers = mail<LayerAnswer>(places) + mail<uint16_t>(places * arrays.max_levels) +
                          mail<int64_t>(2 * arrays.finished_nodes) + begin + mail<uint32_t>(32) +
                          mail<uint32_t>(shape.feature_masks ? places * mask_words : 0);
  return std::max({layers, expand, mail<WalkTask>(workspaces) + workspaces * tree});
}

PageArrays take_page_arrays(Arena& arena, const EngineShape& shape) {
  PageArrays arrays;
  uint64_t streamed = 0;
  uint64_t staged = 0;
  uint64_t mapped = 0;
  for (const auto& [layout, placement] : shape.sets) {
    const uint64_t whole = page_parts(*layout, layout->rows, layout->sparse_entries).end;
    const bool away = placement != Placement::device;
    const bool uploaded = away && shape.page_bytes == 0;
    arrays.uploads.push_back(arena.take<uint8_t>("bins", uploaded ? whole + kBinSlack : 0));
    if (!away || uploaded) continue;
    // A page has at least one row. Its last offset and the gaps between its parts are extra.
    const uint64_t one_row = page_parts(*layout, 1, layout->longest_sparse_row).end;
    const uint64_t page = std::max(one_row, std::min(whole, shape.page_bytes) + 64) + kBinSlack;
    streamed = std::max(streamed, page);
    if (placement != Placement::pinned) staged = std::max(staged, page);
    if (placement == Placement::spilled) mapped = std::max(mapped, page);
  }
  for (uint8_t*& page : arrays.pages) page = arena.take<uint8_t>("pages", streamed);
  for (uint8_t*& page : arrays.staging) page = arena.take<uint8_t>(Space::pinned, "pages", staged);
  // Never touched: it stands for the part of the spill file that is being read.
  arena.take<uint8_t>(Space::host, "pages", mapped);
  return arrays;
}

TreeArrays measure_histograms(const EngineShape& shape) {
  const BinLayout& layout = *shape.sets[0].layout;
  TreeArrays arrays;
  uint32_t sparse_features = 0;
  for (const FeatureBins& feature : layout.features) {
    sparse_features += feature.storage == Storage::sparse ? 1 : 0;
    arrays.vote_count += shape.symmetric ? 2 * uint64_t{feature.codes} : 0;
    if (!feature.categorical) continue;
    arrays.max_levels = std::max({arrays.max_levels, 1U,  //
                                  std::min(shape.max_cat_threshold, feature.codes)});
  }
  arrays.tile_count = layout.groups.size() + divide_up(sparse_features, kSparseTileFeatures);
  arrays.planes = shape.counts_rows ? 3 : 2;
  for (const Group& group : layout.groups) {
    arrays.first_sparse_cell += uint64_t{group.columns} * group.cell_values;
  }
  // Planes start on 32-byte sectors.
  arrays.plane_cells = round_up<uint64_t>(arrays.first_sparse_cell + layout.sparse_codes, 4);

  const uint64_t searches = 2 * uint64_t{shape.batch};
  const uint64_t blocks = searches * arrays.tile_count;
  arrays.best_count = std::max(blocks, std::min(kStrips * blocks, kMostSplitBlocks));
  if (arrays.vote_count > 0 && arrays.tile_count < kTilesThatFill) {
    arrays.voters = std::min(searches, kMostVoteBytes / (arrays.vote_count * sizeof(double)));
  }
  arrays.layer_tasks = std::min<uint64_t>(shape.slots, searches);
  arrays.finished_nodes = std::min(4 * arrays.layer_tasks, shape.workspaces * shape.max_nodes);
  return arrays;
}

}  // namespace

PageParts page_parts(const BinLayout& layout, uint64_t rows, uint64_t entries) {
  const uint64_t offset_bytes = layout.sparse_codes == 0 ? 0 : (rows + 1) * sizeof(uint64_t);
  const auto cells = round_up<uint64_t>(offset_bytes + entries * sizeof(uint32_t), 32);
  return {offset_bytes, cells, cells + layout.dense_bytes(rows)};
}

TreeArrays take_tree_arrays(Arena& arena, const EngineShape& shape) {
  const BinLayout& layout = *shape.sets[0].layout;
  const uint64_t features = layout.features.size();
  const uint64_t workspaces = shape.workspaces;
  uint64_t evaluation_rows = 0;
  for (size_t set = 1; set < shape.sets.size(); ++set) {
    evaluation_rows = std::max(evaluation_rows, shape.sets[set].layout->rows);
  }

  TreeArrays arrays = measure_histograms(shape);
  const uint64_t tiles = arrays.tile_count;
  const uint64_t voters = shape.symmetric ? features : 0;
  arrays.mail_bytes = mail_bytes(shape, arrays);
  arrays.bins = take_page_arrays(arena, shape);
  // A partition reads one byte of a row, which in the bins costs a whole sector.
  arrays.columns = arena.take<uint8_t>(
      "bins by column", shape.column_copy ? layout.rows * layout.dense_row_bytes : 0);
  arrays.orders = arena.take<uint32_t>("row order", workspaces * 2 * layout.rows);
  arrays.order_bits =
      arena.take<uint8_t>(Space::host, "row order", workspaces * layout.rows / 8 + 1);
  arrays.evaluation_leaves = arena.take<uint32_t>("leaves", evaluation_rows);
  arrays.slots =
      arena.take<int64_t>("histograms", arrays.plane_cells * arrays.planes * shape.slots);
  arrays.block_bests = arena.take<Split>("split search", arrays.best_count);
  arrays.votes = arena.take<double>("split search", arrays.vote_count * (1 + arrays.voters));
  arrays.first_votes = arena.take<uint64_t>("feature tables", voters);
  arrays.host_first_votes = arena.take<uint64_t>(Space::host, "feature tables", voters);
  arrays.features = arena.take<FeatureBins>("feature tables", features);
  arrays.monotones = arena.take<int8_t>("feature tables", features);
  arrays.tiles = arena.take<Tile>("feature tables", tiles);
  arrays.host_tiles = arena.take<Tile>(Space::host, "feature tables", tiles);
  arrays.members = arena.take<uint32_t>("feature tables", features);
  arrays.host_members = arena.take<uint32_t>(Space::host, "feature tables", features);
  arrays.active = arena.take<uint8_t>("feature tables", workspaces * tiles);
  arrays.device_mail = arena.take<std::byte>("nodes", arrays.mail_bytes);
  arrays.nodes = arena.take<NodeTask>("nodes", arrays.layer_tasks);
  arrays.builds = arena.take<BuildTask>("nodes", arrays.layer_tasks);
  arrays.searches = arena.take<SearchTask>("nodes", 2 * arrays.layer_tasks);
  arrays.rules = arena.take<FullRule>("nodes", 2 * arrays.layer_tasks);
  arrays.sets = arena.take<uint16_t>("nodes", 2 * arrays.layer_tasks * arrays.max_levels);
  arrays.steps = arena.take<Step>("nodes", arrays.finished_nodes);
  arrays.walks = arena.take<WalkTask>("nodes", workspaces);
  arrays.pinned_mail = arena.take<std::byte>(Space::pinned, "nodes", arrays.mail_bytes);
  return arrays;
}

void lay_out_tree_engine(Arena& arena, const EngineShape& shape) { take_tree_arrays(arena, shape); }

void describe_tiles(const BinLayout& layout, const TreeArrays& arrays) {
  const std::span<Tile> tiles(arrays.host_tiles, arrays.tile_count);
  std::ranges::fill(tiles, Tile{});
  uint64_t dense_cells = 0;
  for (size_t index = 0; index < layout.groups.size(); ++index) {
    const Group& group = layout.groups[index];
    tiles[index] = {dense_cells, group.columns * group.cell_values, 0, 0, group};
    dense_cells += tiles[index].cells;
  }

  const auto for_each_member = [&](const auto& visit) {
    size_t sparse = 0;
    for (uint32_t index = 0; index < layout.features.size(); ++index) {
      const FeatureBins& feature = layout.features[index];
      if (feature.storage == Storage::constant) continue;
      const size_t tile =
          is_dense(feature) ? feature.group : layout.groups.size() + sparse++ / kSparseTileFeatures;
      visit(tiles[tile], feature, index);
      ++tiles[tile].members;
    }
  };
  for_each_member([&](Tile& tile, const FeatureBins& feature, uint32_t /*index*/) {
    tile.has_fields = tile.has_fields || feature.storage == Storage::packed;
    if (is_dense(feature)) return;
    if (tile.members == 0) tile.first_cell = dense_cells + feature.first_entry;
    tile.cells = dense_cells + feature.first_entry + feature.codes - tile.first_cell;
  });
  uint32_t members = 0;
  for (Tile& tile : tiles) {
    tile.first_member = members;
    members += std::exchange(tile.members, 0);
  }
  for_each_member([&](const Tile& tile, const FeatureBins& /*feature*/, uint32_t index) {
    arrays.host_members[tile.first_member + tile.members] = index;
  });

  for (Tile& tile : tiles) {
    const std::span own(arrays.host_members + tile.first_member, tile.members);
    const auto column = [&](uint32_t feature) { return layout.features[feature].column; };
    const bool dense = tile.group.columns > 0;
    if (dense) std::ranges::sort(own, {}, column);
    for (uint32_t strip = 0; strip <= kStrips; ++strip) {
      const uint32_t first = strip * kStripWidth;
      tile.members_before[strip] =
          dense ? std::ranges::lower_bound(own, first, {}, column) - own.begin()
                : std::min(first, tile.members);
    }
  }

  uint64_t codes = 0;
  for (size_t index = 0; arrays.vote_count > 0 && index < layout.features.size(); ++index) {
    arrays.host_first_votes[index] = std::exchange(codes, codes + layout.features[index].codes);
  }
}

FullRule full_rule(const BinLayout& layout, const Rule& rule) {
  const FeatureBins& feature = layout.features[rule.feature];
  return full_rule(rule, feature, is_dense(feature) ? layout.groups[feature.group] : Group{});
}

}  // namespace leanboost::cuda
