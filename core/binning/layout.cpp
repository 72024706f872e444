#include "binning/layout.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/error.hpp"
#include "base/limits.hpp"

namespace leanboost {
namespace {

constexpr uint32_t kMostPackedBits = 4;

// No cell holds the codes of such a feature, so it is listed, however many rows it fills.
bool is_wide(uint32_t codes) { return codes > kMaxBins + 1; }

uint32_t dense_bits(uint32_t codes) {
  const auto bits = static_cast<uint32_t>(std::bit_width(codes - 1));
  return bits <= kMostPackedBits ? bits : round_up(bits, 8U);
}

struct DenseColumn {
  uint32_t cell_bytes = 1;
  uint32_t features = 0;
  uint32_t used_bits = 0;
  uint32_t largest_cell = 0;
};

void list_sparse_features(BinLayout& layout, std::span<const uint64_t> listed) {
  // Rows' offsets take 64 bits each, and a second kind of storage takes time.
  const uint64_t least_saving = 128 * layout.rows;
  uint64_t saved_bits = 0;
  uint64_t wide_codes = 0;
  for (size_t index = 0; index < listed.size(); ++index) {
    const uint32_t codes = layout.features[index].codes;
    if (is_wide(codes)) wide_codes += codes;
    if (is_wide(codes) || !worth_listing(codes, listed[index], layout.rows)) continue;
    if (saved_bits <= least_saving)
      saved_bits += layout.rows * dense_bits(codes) - 64 * listed[index];
  }
  if (wide_codes > UINT32_MAX) {
    throw InvalidArgument(concat("the categorical columns have ", wide_codes,
                                 " levels in all, and the limit is ", UINT32_MAX,
                                 "; lower max_categories"));
  }
  const bool any = saved_bits > least_saving;
  uint64_t sparse_features = 0;
  for (size_t index = 0; index < listed.size(); ++index) {
    FeatureBins& feature = layout.features[index];
    if (is_wide(feature.codes)) {
      wide_codes -= feature.codes;
    } else if (!any || !worth_listing(feature.codes, listed[index], layout.rows) ||
               feature.codes + wide_codes > UINT32_MAX - layout.sparse_codes) {
      feature.common_code = 0;
      continue;
    }
    feature.storage = Storage::sparse;
    feature.first_entry = layout.sparse_codes;
    feature.listed_rows = static_cast<uint32_t>(std::min<uint64_t>(listed[index], UINT32_MAX));
    layout.sparse_codes += feature.codes;
    layout.sparse_entries += listed[index];
    ++sparse_features;
  }
  layout.longest_sparse_row =
      static_cast<uint32_t>(std::min(sparse_features, layout.sparse_entries));
}

// Widest features first, each in the fullest column that has room. Leaves each feature's `column`
// as an index into the result.
std::vector<DenseColumn> fill_columns(std::vector<FeatureBins>& features) {
  std::vector<DenseColumn> columns;
  columns.reserve(features.size());
  std::array<std::vector<uint32_t>, 8> with_free_bits;
  for (const uint32_t bits : {16U, 8U, 4U, 3U, 2U, 1U}) {
    for (FeatureBins& feature : features) {
      if (feature.storage == Storage::sparse || dense_bits(feature.codes) != bits) continue;
      uint32_t free = bits;
      while (free < 8 && with_free_bits[free].empty()) ++free;
      if (free < 8) {
        feature.column = with_free_bits[free].back();
        with_free_bits[free].pop_back();
      } else {
        feature.column = static_cast<uint32_t>(columns.size());
        columns.push_back({.cell_bytes = divide_up(bits, 8U)});
      }
      DenseColumn& column = columns[feature.column];
      feature.storage = Storage::packed;
      feature.shift = static_cast<uint8_t>(column.used_bits);
      feature.mask = static_cast<uint16_t>((1U << bits) - 1);
      column.largest_cell += (feature.codes - 1) << feature.shift;
      column.used_bits += bits;
      ++column.features;
      if (column.used_bits < 8) with_free_bits[8 - column.used_bits].push_back(feature.column);
    }
  }
  return columns;
}

}  // namespace

bool worth_listing(uint32_t codes, uint64_t listed, uint64_t rows) {
  return 64 * listed < rows * dense_bits(codes);
}

void keep_share(BinLayout& layout, uint64_t rows, std::vector<uint32_t> own_listed) {
  layout.rows_elsewhere = std::exchange(layout.rows, rows) - rows;
  layout.sparse_entries = 0;
  for (size_t index = 0; index < own_listed.size(); ++index) {
    if (layout.features[index].storage == Storage::sparse)
      layout.sparse_entries += own_listed[index];
  }
  layout.own_listed = std::move(own_listed);
}

BinLayout make_layout(uint64_t rows, std::vector<FeatureBins> features,
                      std::span<const uint64_t> listed) {
  BinLayout layout{.rows = rows, .features = std::move(features)};
  list_sparse_features(layout, listed);
  const std::vector<DenseColumn> columns = fill_columns(layout.features);

  std::vector<std::pair<uint32_t, uint32_t>> places;  // each column's group, and its place there
  places.reserve(columns.size());
  for (const DenseColumn& column : columns) {
    if (layout.groups.empty() || layout.groups.back().columns == kGroupColumns ||
        layout.groups.back().cell_bytes != column.cell_bytes) {
      layout.groups.push_back({layout.dense_row_bytes, 0, column.cell_bytes, 0});
    }
    Group& group = layout.groups.back();
    places.emplace_back(layout.groups.size() - 1, group.columns++);
    group.cell_values = std::max(group.cell_values, column.largest_cell + 1);
    layout.dense_row_bytes += column.cell_bytes;
  }
  for (FeatureBins& feature : layout.features) {
    if (feature.storage != Storage::packed) continue;
    if (const DenseColumn& column = columns[feature.column]; column.features == 1) {
      feature.storage = Storage::column;
      feature.mask = column.cell_bytes == 1 ? 0xFF : 0xFFFF;
    }
    const auto place = places[feature.column];
    feature.group = place.first;
    feature.column = place.second;
  }
  return layout;
}

}  // namespace leanboost
