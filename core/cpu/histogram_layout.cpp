#include "cpu/histogram_layout.hpp"

#include <algorithm>

namespace leanboost::cpu {
namespace {

constexpr uint64_t kSparseRunCells = 8192;

uint32_t column_cells(const Group& group) {
  if (group.cell_bytes == 2) return round_up(group.cell_values, 8U);
  return group.cell_values <= 64 ? kShortColumn : kLongColumn;
}

}  // namespace

HistogramSize::HistogramSize(const BinLayout& layout) : largest_part(layout.sparse_codes) {
  for (const Group& group : layout.groups) {
    const uint64_t group_cells = uint64_t{group.columns} * column_cells(group);
    dense_cells += group_cells;
    largest_part = std::max(largest_part, group_cells);
  }
  cells = round_up<uint64_t>(dense_cells + layout.sparse_codes + kCellSlack, 8);
  for (const FeatureBins& feature : layout.features) {
    most_codes = std::max(most_codes, feature.codes);
  }
}

HistogramLayout::HistogramLayout(const BinLayout& layout) : HistogramSize(layout) {
  uint64_t next = 0;
  for (const Group& group : layout.groups) {
    blocks.push_back({next, uint64_t{group.columns} * column_cells(group), column_cells(group)});
    next += blocks.back().cells;
  }
  for (uint32_t index = 0; index < layout.features.size(); ++index) {
    const FeatureBins& feature = layout.features[index];
    if (feature.storage == Storage::constant) continue;
    if (feature.storage != Storage::sparse) {
      blocks[feature.group].features.push_back(index);
      continue;
    }
    if (blocks.size() == layout.groups.size() || blocks.back().cells >= kSparseRunCells) {
      blocks.push_back({first_cell(feature)});
    }
    blocks.back().features.push_back(index);
    blocks.back().cells = first_cell(feature) + feature.codes - blocks.back().first_cell;
  }
  for (size_t group = 0; group < layout.groups.size(); ++group) {
    std::vector<uint32_t>& features = blocks[group].features;
    std::sort(features.begin(), features.end(), [&layout](uint32_t first, uint32_t second) {
      const FeatureBins& a = layout.features[first];
      const FeatureBins& b = layout.features[second];
      return a.column != b.column ? a.column < b.column : a.shift > b.shift;
    });
    Block& block = blocks[group];
    block.columns.assign(layout.groups[group].columns + 1,
                         {static_cast<uint32_t>(features.size()), 1});
    for (size_t at = features.size(); at-- > 0;) {
      const FeatureBins& feature = layout.features[features[at]];
      BlockColumn& column = block.columns[feature.column];
      column.cells += (feature.codes - 1) << feature.shift;
      for (uint32_t before = 0; before <= feature.column; ++before) {
        block.columns[before].first_feature = static_cast<uint32_t>(at);
      }
      const bool whole = feature.storage == Storage::column && layout.groups[group].cell_bytes == 1;
      if (whole && !feature.categorical) block.rankable |= 1U << feature.column;
    }
    for (const BlockColumn& column : block.columns) block.mean_cells += column.cells;
    block.mean_cells /= layout.groups[group].columns;
  }
}

}  // namespace leanboost::cpu
