// The start of a tree: sampling its rows, then scaling and rounding its gradients.
#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "cluster/cluster.hpp"
#include "cpu/sampled_rows.hpp"
#include "cpu/tree_engine.hpp"

namespace leanboost::cpu {
namespace {

constexpr uint32_t kBlockRows = 16384;  // few enough for sums of narrow gradients in 32 bits

// What one block of rows adds to one tree's root.
struct Tally {
  std::array<uint32_t, 4> range{};  // GradientRange's floats, as bits
  uint64_t rows = 0;
  uint64_t rows_before = 0;
  uint64_t starved = 0;
  Sum total;
};

void add_measures(Tally& whole, const Tally& part) {
  for (size_t i = 0; i < whole.range.size(); ++i) {
    whole.range[i] = std::max(whole.range[i], part.range[i]);
  }
  whole.rows += part.rows;
}

void add_sums(Tally& whole, const Tally& part) {
  whole.starved += part.starved;
  whole.total = whole.total + part.total;
}

template <Sampling kSampling>
struct RowBlock : SampledRows<kSampling> {
  using SampledRows<kSampling>::start;
  using SampledRows<kSampling>::key;
  using SampledRows<kSampling>::weight;
  using SampledRows<kSampling>::gradient;
  uint32_t begin;
  uint32_t end;

  void measure(Tally& tally) const {
    const auto magnitude = [](float value) { return bits_as<uint32_t>(value) & 0x7FFFFFFF; };
    uint32_t g = 0;
    uint32_t h = 0;
    uint32_t weighted_g = 0;
    uint32_t weighted_h = 0;
    uint32_t rows = 0;
    for (size_t row = begin; row < end; ++row) {
      const float factor = weight(row);
      const Gradient own = gradient(row, factor);
      g = greater(g, magnitude(own.g));
      h = greater(h, magnitude(own.h));
      weighted_g = greater(weighted_g, magnitude(own.g * factor));
      weighted_h = greater(weighted_h, magnitude(own.h * factor));
      rows += factor > 0 ? 1 : 0;
    }
    tally = {{g, h, weighted_g, weighted_h}, rows};
  }

  void pack(const GradientScale scale, uint32_t* __restrict packed, Tally& tally) const {
    int32_t g = 0;
    int32_t h = 0;
    uint32_t starved = 0;
    for (size_t row = begin; row < end; ++row) {
      const float factor = weight(row);
      const Gradient own = gradient(row, factor);
      const uint32_t both = scale.pack(own, factor, row_hash(start.rounding_salt, key(row)));
      packed[row] = both;
      g += static_cast<int32_t>(both) >> 16;
      h += static_cast<int32_t>(both & 0xFFFF);
      starved += scale.starves(own, factor) ? 1 : 0;
    }
    tally.total = {g, h};
    tally.starved = starved;
  }

  void list(uint32_t* order, const Tally& tally) const {
    order += tally.rows_before;
    if (tally.rows == end - begin) return std::iota(order, order + tally.rows, begin);
    std::array<uint8_t, kBlockRows> sampled;  // NOLINT(*-member-init)
    for (size_t row = begin; row < end; ++row) sampled[row - begin] = weight(row) > 0 ? 1 : 0;
    for (uint32_t row = begin, listed = 0; listed < tally.rows; ++row) {
      order[listed] = row;
      listed += sampled[row - begin];
    }
  }

  void widen(const GradientScale scale, Tally& tally) const {
    Sum total;
    for (size_t row = begin; row < end; ++row) {
      const float factor = weight(row);
      total = total + scale.widen(gradient(row, factor), factor);
    }
    tally.total = {total.g, total.h};
  }
};

std::vector<uint32_t> wanted_columns(const BinLayout& bins, FeatureMask mask) {
  std::vector<uint32_t> columns(bins.groups.size());
  for (uint32_t index = 0; index < bins.features.size(); ++index) {
    const FeatureBins& feature = bins.features[index];
    const bool dense = feature.storage == Storage::column || feature.storage == Storage::packed;
    if (dense && allows(mask, index)) columns[feature.group] |= 1U << feature.column;
  }
  return columns;
}

// Where every row adds the same power of two to h, the hessian counts the rows as well.
int row_shift_of(const TreeRoot& root) {
  if (!root.scale.narrow) return -1;
  const float largest = root.range.weighted_h * root.scale.narrow_h;
  const bool constant = largest == 0x1p14F && root.total.h == static_cast<int64_t>(root.all_rows())
                                                                  << 14;
  return constant ? 14 : -1;
}

}  // namespace

// Copies the rows that are listed in this part of the order, and lists the copies in their place.
LB_NOINLINE void Engine::copy_sample(const Workspace& workspace, Rows rows) const {
  const CompactRows& copy = workspace.copy;
  const uint32_t end = rows.begin + rows.count;
  for (const Group& group : bins_.groups) {
    const size_t bytes = group.row_bytes();
    const uint8_t* from = sets_[0].codes.view.row_of(group, 0);
    uint8_t* to = copy.cells + compact_rows_ * group.bytes_before;
    // A copy of a fixed size is quicker. What it writes past a row, the next rows overwrite.
    constexpr size_t kWhole = size_t{2} * kGroupColumns;
    for (size_t at = rows.begin; at < end; ++at) {
      const uint8_t* row = from + workspace.order[at] * bytes;
      if (at + 16 < end) leanboost::prefetch(from + workspace.order[at + 16] * bytes);
      if ((end - at) * bytes < kWhole) {
        std::memcpy(to + at * bytes, row, bytes);
      } else if (bytes <= kWhole / 2) {
        std::memcpy(to + at * bytes, row, kWhole / 2);
      } else {
        std::memcpy(to + at * bytes, row, kWhole);
      }
    }
  }
  for (uint32_t at = rows.begin; at < end; ++at) {
    const uint32_t row = std::exchange(workspace.order[at], at);
    copy.packed[at] = workspace.by_row[row];
    copy.gradients[at] = workspace.start.gradients[row];
    if (weights_ != nullptr) copy.weights[at] = weights_[row];
  }
}

void Engine::begin(std::span<const TreeStart> starts, std::span<TreeRoot> roots) {
  job_.interrupt.poll();
  voting_ = starts[0].symmetric;
  rules_.random_thresholds = starts[0].random_thresholds;
  const auto rows = static_cast<uint32_t>(bins_.rows);
  const size_t blocks = divide_up(rows, kBlockRows);
  std::vector<Tally> tallies(starts.size() * blocks);
  const auto tallies_of = [&](size_t tree) {
    return std::span(tallies).subspan(tree * blocks, blocks);
  };
  const auto pass = [&](const auto& body) {
    run(team_for(bins_.rows * starts.size()), tallies.size(), [&](size_t task, int /*worker*/) {
      const size_t tree = task / blocks;
      const auto first = static_cast<uint32_t>(task % blocks * kBlockRows);
      const uint32_t end = std::min(rows, first + kBlockRows);
      with_sampling(starts[tree], weights_, keys_,
                    [&]<Sampling kSampling>(SampledRows<kSampling> sampled) {
                      const RowBlock<kSampling> block{sampled, first, end};
                      vectorised(job_.simd, [&, block] { body(block, tree, tallies[task]); });
                    });
    });
  };

  pass([](const auto block, size_t /*tree*/, Tally& tally) { block.measure(tally); });
  std::vector<Tally> wholes(starts.size());  // by tree, over all workers
  for (size_t tree = 0; tree < starts.size(); ++tree) {
    for (Tally& tally : tallies_of(tree)) {
      tally.rows_before = wholes[tree].rows;
      add_measures(wholes[tree], tally);
    }
    roots[tree] = {.rows = static_cast<uint32_t>(wholes[tree].rows)};
  }
  merge_items(job_, std::span(wholes), add_measures);
  bool finite = true;
  for (size_t tree = 0; tree < starts.size(); ++tree) {
    TreeRoot& root = roots[tree];
    root.rows_elsewhere = wholes[tree].rows - root.rows;
    root.range = std::bit_cast<GradientRange>(wholes[tree].range);
    finite = finite && root.range.is_finite();
    root.scale = GradientScale(root.range, total_weight_);
  }
  if (!finite) return;

  const auto add_up = [&] {
    for (size_t tree = 0; tree < starts.size(); ++tree) {
      wholes[tree] = {};
      for (const Tally& tally : tallies_of(tree)) add_sums(wholes[tree], tally);
    }
    merge_items(job_, std::span(wholes), add_sums);
  };
  for (size_t tree = 0; tree < starts.size(); ++tree) {
    Workspace& workspace = buffers_.workspaces[tree];
    workspace.start = starts[tree];
    workspace.codes = sets_[0].codes;
    workspace.compact = compact_rows_ > 0 && roots[tree].rows <= compact_rows_;
    if (workspace.compact) workspace.codes = {&bins_, {0, compact_rows_, workspace.copy.cells}};
  }
  pass([&](const auto block, size_t tree, Tally& tally) {
    const Workspace& workspace = buffers_.workspaces[tree];
    if (roots[tree].all_rows() > kAlwaysWideRows)
      block.pack(roots[tree].scale, workspace.by_row, tally);
    block.list(workspace.order, tally);
    if (workspace.compact) {
      copy_sample(workspace,
                  {static_cast<uint32_t>(tally.rows_before), static_cast<uint32_t>(tally.rows)});
    }
  });
  add_up();
  bool all_narrow = true;
  for (size_t tree = 0; tree < starts.size(); ++tree) {
    roots[tree].scale.choose_width({roots[tree].all_rows(), wholes[tree].starved});
    all_narrow = all_narrow && roots[tree].scale.narrow;
  }
  if (!all_narrow) {
    pass([&](const auto block, size_t tree, Tally& tally) {
      if (!roots[tree].scale.narrow) block.widen(roots[tree].scale, tally);
    });
    add_up();
  }

  for (size_t tree = 0; tree < starts.size(); ++tree) {
    TreeRoot& root = roots[tree];
    root.total = wholes[tree].total;
    root.total.rows = rules_.min_rows > 1 ? static_cast<int64_t>(root.all_rows()) : 0;
    Workspace& workspace = buffers_.workspaces[tree];
    workspace.gradients = {starts[tree].gradients, weights_, workspace.by_row, root.scale};
    if (const CompactRows& copy = workspace.copy; workspace.compact) {
      workspace.gradients = {copy.gradients, weights_ == nullptr ? nullptr : copy.weights,
                             copy.packed, root.scale};
    }
    workspace.rules = rules_;
    workspace.rules.g_unit = root.scale.g_unit();
    workspace.rules.h_unit = root.scale.h_unit();
    workspace.rows = root.rows;
    workspace.row_shift = rules_.min_rows > 1 ? row_shift_of(root) : -1;
    workspace.wanted_columns = wanted_columns(bins_, starts[tree].features);
  }
}

}  // namespace leanboost::cpu
