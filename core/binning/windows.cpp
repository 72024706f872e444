#include "binning/windows.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "binning/bin_writer.hpp"
#include "binning/heaviest_levels.hpp"
#include "params/nearest.hpp"

namespace leanboost {
namespace {

uint64_t description_bytes(const Dataset& source, std::span<const Window> windows) {
  uint64_t bytes = source.description.bytes();
  for (const Window& window : windows) {
    uint64_t each = sizeof(Feature) + sizeof(FeatureBins) + sizeof(Group) +
                    source.cuts->of(window.feature).size_bytes();
    for (const std::string& level : source.schema->features[window.feature].levels) {
      each += level_bytes(level);
    }
    for (const std::string& name : window.names) bytes += each + name.size();
  }
  return bytes;
}

// Appends the groups and features of a window of `width` earlier rows, the oldest in column 0.
void lay_out_window(BinLayout& layout, const FeatureBins& own, uint32_t width) {
  if (own.storage == Storage::constant || width == 0) {
    layout.features.insert(layout.features.end(), width, own);
    return;
  }
  const auto first_group = static_cast<uint32_t>(layout.groups.size());
  for (uint32_t column = 0; column < width; column += kGroupColumns) {
    layout.groups.push_back({.bytes_before = layout.dense_row_bytes,
                             .columns = std::min(kGroupColumns, width - column),
                             .cell_values = own.codes,
                             .offset = layout.overlap_bytes + column,
                             .overlaps = true});
  }
  for (uint32_t column = width; column-- > 0;) {
    layout.features.push_back({.codes = own.codes,
                               .group = first_group + column / kGroupColumns,
                               .column = column % kGroupColumns,
                               .mask = 0xFF,
                               .storage = Storage::column,
                               .has_missing = own.has_missing,
                               .categorical = own.categorical});
  }
  layout.dense_row_bytes += 1;
  layout.overlap_bytes += width - 1;
}

void check_names(const Schema& schema) {
  std::vector<std::string_view> names;
  names.reserve(schema.features.size());
  for (const Feature& feature : schema.features) names.emplace_back(feature.name);
  std::ranges::sort(names);
  if (const auto twice = std::ranges::adjacent_find(names); twice != names.end()) {
    throw InvalidArgument(concat("column ", quote(*twice), " has the name of a lag; rename it"));
  }
}

// Returns where each window's own feature now is.
std::vector<size_t> describe(Dataset& result, const Dataset& source,
                             std::span<const Window> windows) {
  Schema schema{.named = true, .missing = source.schema->missing};
  Cuts cuts{.begin = {0}};
  BinLayout& layout = result.layout = source.layout;
  layout.features.clear();
  std::vector<size_t> places;
  for (uint32_t index = 0; index < source.layout.features.size(); ++index) {
    const Feature& feature = source.schema->features[index];
    const FeatureBins& bins = source.layout.features[index];
    const auto add = [&](const std::string& name) {
      schema.features.emplace_back(feature).name = name;
      const auto own = source.cuts->of(index);
      cuts.values.insert(cuts.values.end(), own.begin(), own.end());
      cuts.begin.push_back(cuts.values.size());
    };
    add(feature.name);
    layout.features.push_back(bins);
    if (places.size() == windows.size() || windows[places.size()].feature != index) continue;
    const Window& window = windows[places.size()];
    if (bins.codes > 256) {
      throw InvalidArgument(concat(quote(feature.name), " has ", feature.levels.size(),
                                   " levels, but a lagged column can have at most 255"));
    }
    places.push_back(layout.features.size() - 1);
    for (const std::string& name : window.names) add(name);
    lay_out_window(layout, bins, static_cast<uint32_t>(window.names.size()));
  }
  check_names(schema);
  result.schema = std::make_shared<const Schema>(std::move(schema));
  result.cuts = std::make_shared<const Cuts>(std::move(cuts));
  return places;
}

}  // namespace

DatasetPtr with_windows(Job& job, Dataset source, std::span<const Window> windows) {
  const auto result = std::make_shared<Dataset>();
  result->description = Reservation(job.budget, Space::host, description_bytes(source, windows));
  result->targets = std::move(source.targets);
  result->max_bin = source.max_bin;
  result->max_categories = source.max_categories;
  const std::vector<size_t> places = describe(*result, source, windows);
  const BinLayout& layout = result->layout;
  result->bins = BinStore(job, layout, Placement::host);

  const BinView from = source.bins.view();
  BinWriter writer(job, source.layout, result->bins);
  writer.write_cells(0, from.rows, from.cells, Space::host);
  if (from.offsets != nullptr) {
    writer.write_offsets(0, from.rows + 1, from.offsets);
    writer.write_entries(0, layout.sparse_entries, from.entries, Space::host);
  }
  for (size_t index = 0; index < windows.size(); ++index) {
    const size_t width = windows[index].names.size();
    const FeatureBins& oldest = layout.features[places[index] + width];
    if (width == 0 || oldest.storage == Storage::constant) continue;
    const Group& group = layout.groups[oldest.group];
    uint8_t* cells = writer.cells() + from.rows * group.bytes_before + group.offset;
    std::fill_n(cells, width, 0);
    const FeatureBins& own = layout.features[places[index]];
    job.for_blocks(from.rows - 1, 65536, [&](size_t begin, size_t end, int /*worker*/) {
      for (size_t row = begin; row < end; ++row) {
        cells[width + row] = static_cast<uint8_t>(from.code(own, layout.groups.data(), row));
      }
    });
  }
  return result;
}

}  // namespace leanboost
