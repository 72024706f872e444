// The tree engine's memory. Needs no CUDA, so that any build can plan for a GPU.
#pragma once
#include "cuda/tree_tasks.hpp"

namespace leanboost::cuda {

// Every array in the mailbox starts at a multiple of this.
constexpr uint64_t kMailAlignment = 16;

// Where a page's parts lie in its buffer. The offsets come first.
struct PageParts {
  uint64_t entries;
  uint64_t cells;
  uint64_t end;  // kBinSlack bytes follow
};

PageParts page_parts(const BinLayout& layout, uint64_t rows, uint64_t entries);

struct PageArrays {
  std::vector<uint8_t*> uploads;  // per set: room for all of it as one page, or null
  std::array<uint8_t*, 2> pages{};
  std::array<uint8_t*, 2> staging{};  // pinned
};

struct TreeArrays {
  uint32_t tile_count = 0;
  uint32_t planes = 2;
  uint32_t max_levels = 0;  // that one split sends left
  uint64_t plane_cells = 0;
  uint64_t first_sparse_cell = 0;
  uint64_t vote_count = 0;
  uint64_t mail_bytes = 0;
  uint32_t voters = 0;          // nodes whose votes are worked out at once, if more than one
  uint64_t best_count = 0;      // of block_bests
  uint64_t layer_tasks = 0;     // nodes in the widest layer that the device grows by itself
  uint64_t finished_nodes = 0;  // in all the trees that it can finish by itself at once

  PageArrays bins;
  uint8_t* columns = nullptr;
  // [workspace][2][row]: a partition moves a node's rows to the other one.
  uint32_t* orders = nullptr;
  uint32_t* evaluation_leaves = nullptr;
  int64_t* slots = nullptr;
  Split* block_bests = nullptr;  // [child][block]
  double* votes = nullptr;       // the sum, then each of the voters' own
  uint64_t* first_votes = nullptr;
  FeatureBins* features = nullptr;
  int8_t* monotones = nullptr;
  Tile* tiles = nullptr;
  uint32_t* members = nullptr;
  uint8_t* active = nullptr;  // [workspace][tile]
  std::byte* device_mail = nullptr;

  // For the layers that the device grows by itself: see cuda/tree_layers.cuh.
  NodeTask* nodes = nullptr;
  BuildTask* builds = nullptr;
  SearchTask* searches = nullptr;
  FullRule* rules = nullptr;
  uint16_t* sets = nullptr;
  Step* steps = nullptr;
  WalkTask* walks = nullptr;

  // On the host.
  std::byte* pinned_mail = nullptr;
  Tile* host_tiles = nullptr;
  uint32_t* host_members = nullptr;
  uint64_t* host_first_votes = nullptr;
  uint8_t* order_bits = nullptr;  // [workspace][row]: which order holds the node that begins there
};

TreeArrays take_tree_arrays(Arena& arena, const EngineShape& shape);

// Fills the host's tiles, members and first votes.
void describe_tiles(const BinLayout& layout, const TreeArrays& arrays);

FullRule full_rule(const BinLayout& layout, const Rule& rule);
}  // namespace leanboost::cuda
