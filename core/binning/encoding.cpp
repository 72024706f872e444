#include "binning/encoding.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "memory/arena.hpp"
#include "table/stream.hpp"

namespace leanboost {
namespace {

constexpr uint64_t kMostChunkBytes = uint64_t{16} << 20;
constexpr uint64_t kLeastChunkBytes = uint64_t{64} << 10;

bool is_dense(const FeatureBins& bins) {
  return bins.storage == Storage::column || bins.storage == Storage::packed;
}

struct ScratchPlan {
  const BinLayout& layout;
  const Table* table;  // null: any dense table
  Placement placement;
  Space space;
  uint64_t chunk_bytes = kMostChunkBytes;

  [[nodiscard]] uint64_t rows_of(uint64_t row_bytes) const {
    return std::max<uint64_t>(
        1, std::min(chunk_bytes / std::max<uint64_t>(row_bytes, 1), layout.rows));
  }

  EncodeScratch lay_out(Arena& arena) const {
    constexpr std::string_view kName = "binning";
    EncodeScratch scratch;
    uint64_t cuts = 0;
    uint64_t levels = layout.ordered_levels;
    for (const FeatureBins& bins : layout.features) {
      scratch.dense_channels += is_dense(bins) ? 1 : 0;
      scratch.all_channels += bins.storage != Storage::constant ? 1 : 0;
      (bins.categorical ? levels : cuts) += bins.codes;
    }
    for (const Group& group : layout.groups) scratch.dense_columns += group.columns;
    scratch.features = arena.take<uint32_t>(Space::host, kName, scratch.all_channels);
    scratch.channels = arena.take<ChannelBins>(Space::host, kName, scratch.all_channels);
    scratch.columns = arena.take<CellColumn>(Space::host, kName, scratch.dense_columns);

    const bool on_gpu = space == Space::device;
    const bool input_on_gpu = on_gpu && table != nullptr && table->device;
    scratch.chunk_rows = rows_of(uint64_t{layout.dense_row_bytes} * (on_gpu ? 4 : 1));
    const uint64_t cell_bytes = scratch.chunk_rows * layout.dense_row_bytes;
    if (placement == Placement::spilled)
      scratch.cells = arena.take<uint8_t>(Space::host, kName, cell_bytes);
    if (layout.sparse_codes != 0) {
      scratch.sparse_rows = rows_of(64);
      scratch.entry_room =
          std::min(layout.sparse_entries,
                   std::max<uint64_t>(chunk_bytes / sizeof(uint32_t), layout.longest_sparse_row));
      scratch.offsets = arena.take<uint64_t>(Space::host, kName, scratch.sparse_rows + 1);
      scratch.entries = arena.take<uint32_t>(Space::host, kName, scratch.entry_room);
    }
    if (!on_gpu) return scratch;

    EncodeScratch::OnDevice& device = scratch.device;
    device.channels = arena.take<ChannelBins>(kName, scratch.all_channels);
    device.columns = arena.take<CellColumn>(kName, scratch.dense_columns);
    device.cuts = arena.take<double>(kName, cuts);
    device.rules = arena.take<CellRule>(kName, scratch.all_channels);
    device.levels = arena.take<NumberLevel>(kName, levels);
    if (placement != Placement::device) device.cells = arena.take<uint8_t>(kName, cell_bytes);
    if (input_on_gpu) {
      device.offsets = arena.take<uint64_t>(kName, scratch.sparse_rows);
      device.entries = arena.take<uint32_t>(kName, scratch.entry_room);
    } else {
      const uint64_t row_bytes = scratch.dense_channels * sizeof(double);
      scratch.upload_bytes = std::max(row_bytes, std::min(chunk_bytes, layout.rows * row_bytes));
      scratch.pinned_uploads =
          arena.take<std::byte>(Space::pinned, kName, 2 * scratch.upload_bytes);
      device.uploads = arena.take<std::byte>(kName, 2 * scratch.upload_bytes);
    }
    return scratch;
  }

  [[nodiscard]] Arena measure() const {
    Arena arena(space);
    lay_out(arena);
    return arena;
  }

  [[nodiscard]] uint64_t counted_for_reader() const {
    const uint64_t features = layout.features.size();
    return reader_bytes(features, table != nullptr ? table->columns : features) +
           read_ahead_bytes(table);
  }

  // Halves the chunks until they fit, and returns what is then held.
  Bytes fit(Bytes room) {
    const Bytes fixed{counted_for_reader() + (table != nullptr ? table->sorting_bytes() : 0), 0};
    for (;; chunk_bytes /= 2) {
      const Bytes bytes = measure().bytes() + fixed;
      const bool fits = bytes.host <= room.host && bytes.device <= room.device;
      if (fits || chunk_bytes == kLeastChunkBytes) return bytes;
    }
  }
};

void order_channels(const BinLayout& layout, const EncodeScratch& scratch) {
  uint32_t* dense = scratch.features;
  uint32_t* sparse = scratch.features + scratch.dense_channels;
  for (uint32_t feature = 0; feature < layout.features.size(); ++feature) {
    if (is_dense(layout.features[feature])) *dense++ = feature;
    if (layout.features[feature].storage == Storage::sparse) *sparse++ = feature;
  }
  std::ranges::sort(scratch.features, dense, {}, [&](uint32_t feature) {
    const FeatureBins& bins = layout.features[feature];
    return std::tuple(bins.group, bins.column, bins.shift);
  });
}

void describe_common_code(ChannelBins& channel, std::span<const double> cuts) {
  if (channel.bins.has_missing && channel.bins.common_code == 0) return;
  const uint32_t bin = channel.bins.common_code - (channel.bins.has_missing ? 1 : 0);
  if (channel.bins.categorical) {
    channel.common_from = channel.common_to = bin;
    return;
  }
  channel.common_from = bin == 0 ? -kInfinity : cuts[bin - 1];
  channel.common_to = bin == cuts.size() ? kInfinity : std::nextafter(cuts[bin], -kInfinity);
}

void describe_channels(const Survey& survey, const TableReader& reader,
                       const EncodeScratch& scratch) {
  uint32_t columns = 0;
  for (uint32_t channel = 0; channel < scratch.all_channels; ++channel) {
    const uint32_t feature = scratch.features[channel];
    const FeatureBins& bins = survey.layout.features[feature];
    ChannelBins& described = scratch.channels[channel];
    described = {bins, survey.cuts->begin[feature],
                 static_cast<uint32_t>(survey.cuts->of(feature).size())};
    if (bins.storage == Storage::sparse) describe_common_code(described, survey.cuts->of(feature));
    described.lists_absent = described.lists(reader.absent(channel));
    if (channel >= scratch.dense_channels) continue;
    if (bins.shift == 0)
      scratch.columns[columns++] = {survey.layout.groups[bins.group], bins.column, channel};
    scratch.columns[columns - 1].end_channel = channel + 1;
  }
}

}  // namespace

void Encoding::list_rows(size_t first_row, size_t rows, FunctionRef<void(Range, uint64_t*)> count,
                         FunctionRef<void(Range, uint64_t*, uint64_t)> fill) {
  if (layout.sparse_codes == 0) return;
  uint64_t* offsets = scratch.offsets;
  for (size_t begin = 0; begin < rows; begin += scratch.sparse_rows) {
    job.interrupt.poll();
    const size_t size = std::min<size_t>(scratch.sparse_rows, rows - begin);
    count({begin, begin + size}, offsets + 1);
    offsets[0] = entries_written;
    std::partial_sum(offsets, offsets + size + 1, offsets);
    if (offsets[size] > layout.sparse_entries) throw_table_changed();
    writer.write_offsets(first_row + begin, size + 1, offsets);
    for (size_t done = 0; done < size;) {
      const uint64_t* past = std::upper_bound(offsets + done, offsets + size + 1,
                                              entries_written + scratch.entry_room);
      const size_t end = past - offsets - 1;
      const uint64_t entries = offsets[end] - entries_written;
      for (size_t row = done; row < end; ++row) offsets[row] -= entries_written;
      if (entries != 0) fill({begin + done, begin + end}, offsets + done, entries);
      entries_written += entries;
      done = end;
    }
  }
}

Bytes encode_scratch(const BinLayout& layout, const Table* table, Placement placement,
                     int /*threads*/, Space space, Bytes room) {
  return ScratchPlan{layout, table, placement, space}.fit(room);
}

DatasetPtr encode(Job& job, Scanner& scanner, Survey survey, std::shared_ptr<const Table> table,
                  Placement placement, Bytes room, bool keep_table) {
  const auto dataset = std::make_shared<Dataset>();
  static_cast<Survey&>(*dataset) = std::move(survey);
  const BinLayout& layout = dataset->layout;
  if (table->rows != layout.rows) throw_table_changed();
  dataset->bins = BinStore(job, layout, placement);

  ScratchPlan plan{layout, table.get(), placement, job.space()};
  plan.fit(room);
  Arena arena(job, plan.measure());
  const EncodeScratch scratch = plan.lay_out(arena);
  const Reservation counted(job.budget, Space::host, plan.counted_for_reader());
  order_channels(layout, scratch);
  const TableReader reader(*dataset->schema, *table,
                           {.features = std::span(scratch.features, scratch.all_channels)});
  describe_channels(*dataset, reader, scratch);
  Encoding encoding{job, reader, layout, *dataset->cuts, scratch, {job, layout, dataset->bins}};
  scanner.encode(encoding);
  if (encoding.entries_written != layout.sparse_entries) throw_table_changed();
  if (keep_table) dataset->table = std::move(table);
  return dataset;
}

}  // namespace leanboost
