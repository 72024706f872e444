// Binning on the host.
#include <algorithm>
#include <array>
#include <cstring>

#include "cpu/scanner.hpp"
#include "cpu/scanner_search.hpp"

namespace leanboost::cpu {
namespace {

// Neighbouring columns, with at most kTileChannels channels among them.
struct Strip {
  std::span<const CellColumn> columns;

  [[nodiscard]] Range channels() const {
    return {columns.front().first_channel, columns.back().end_channel};
  }
};

Strip first_strip(std::span<const CellColumn> columns) {
  size_t size = 1;
  while (size < columns.size() &&
         columns[size].end_channel - columns[0].first_channel <= kTileChannels)
    ++size;
  return {columns.first(size)};
}

void store(const CellColumn& column, const uint16_t* cells, size_t count, uint8_t* out) {
  const size_t step = column.group.row_bytes();
  if (column.group.cell_bytes == 1) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; ++i) out[i * step] = static_cast<uint8_t>(cells[i]);
  } else {
    for (size_t i = 0; i < count; ++i) std::memcpy(out + i * step, cells + i, 2);
  }
}

// `target` starts at the batch's row `origin`.
void bin_strip(const Encoding& encoding, const BatchReader& cells, const Strip& strip, Range rows,
               const CellTarget& target, size_t origin) {
  const ChannelBins* described = encoding.scratch.channels;
  const Range channels = strip.channels();
  std::array<BinSearch, kTileChannels> searches;
  for (size_t i = 0; i < channels.size(); ++i) {
    searches[i].prepare(described[channels.begin + i], encoding.cuts.values.data(),
                        encoding.job.simd);
  }
  // A sparse batch is decoded for all the channels at once; a dense one as each is needed.
  const size_t channel_step = cells.sparse() != nullptr ? kTileRows : 0;
  alignas(64) std::array<double, kTileRows * kTileChannels> values;
  std::fill_n(values.begin(), kTileRows + channel_step * (channels.size() - 1), 0);
  std::array<uint16_t, kTileRows> cell_values{};
  std::array<uint16_t, kTileRows> codes{};
  for (size_t begin = rows.begin; begin < rows.end; begin += kTileRows) {
    const Range tile{begin, std::min(rows.end, begin + kTileRows)};
    if (channel_step != 0) cells.read(tile, channels, values.data(), 1, channel_step);
    for (const CellColumn& column : strip.columns) {
      for (size_t channel = column.first_channel; channel < column.end_channel; ++channel) {
        if (channel_step == 0) cells.read(tile, {channel, channel + 1}, values.data(), 1, 0);
        const size_t index = channel - channels.begin;
        const int shift = described[channel].bins.shift;
        searches[index].find(&values[index * channel_step], tile.size(),
                             shift == 0 ? cell_values.data() : codes.data());
        if (shift == 0) continue;
        for (size_t i = 0; i < kTileRows; ++i)
          cell_values[i] |= static_cast<uint16_t>(codes[i] << shift);
      }
      store(column, cell_values.data(), tile.size(), target.cell(column, begin - origin));
    }
  }
}

// Calls emit(row, channel, value) for each cell of these rows that is listed, in no particular
// order.
template <class Emit>
void for_each_listed(const Encoding& encoding, const BatchReader& cells, Range rows,
                     const Emit& emit) {
  const EncodeScratch& scratch = encoding.scratch;
  // Whether the channel's entries are among the cells that the batch stores.
  const auto is_stored = [&](const ChannelBins& channel) {
    return cells.sparse() != nullptr && !channel.lists_absent;
  };
  const Range channels{scratch.dense_channels, scratch.all_channels};
  if (cells.sparse() != nullptr) {
    cells.visit_entries(rows, channels, [&](std::span<const SparseEntry> entries) {
      // A row's features lie far apart; asking for them all first overlaps the cache misses.
      for (const SparseEntry& entry : entries)
        leanboost::prefetch(scratch.channels + entry.channel);
      for (const SparseEntry& entry : entries) {
        const ChannelBins& channel = scratch.channels[entry.channel];
        leanboost::prefetch(encoding.cuts.values.data() + channel.first_cut + channel.cuts / 2);
      }
      for (const auto& [row, index, value] : entries) {
        const ChannelBins& channel = scratch.channels[index];
        if (is_stored(channel) && channel.lists(value)) emit(row, channel, value);
      }
    });
    if (std::all_of(scratch.channels + channels.begin, scratch.channels + channels.end, is_stored))
      return;
  }
  std::array<double, kTileRows> values;
  for (size_t begin = rows.begin; begin < rows.end; begin += kTileRows) {
    const Range tile{begin, std::min(rows.end, begin + kTileRows)};
    for (size_t index = channels.begin; index < channels.end; ++index) {
      const ChannelBins channel = scratch.channels[index];
      if (is_stored(channel)) continue;
      cells.read(tile, {index, index + 1}, values.data(), 1, 0);
      for (size_t i = 0; i < tile.size(); ++i) {
        if (channel.lists(values[i])) emit(begin + i, channel, values[i]);
      }
    }
  }
}

}  // namespace

void bin_dense_features(Encoding& encoding, const BatchReader& cells, size_t first_row) {
  const EncodeScratch& scratch = encoding.scratch;
  if (scratch.dense_columns == 0) return;
  const bool spilled = encoding.writer.placement() == Placement::spilled;
  const size_t chunk_rows = spilled ? scratch.chunk_rows : cells.rows();
  const size_t bands = divide_up(scratch.dense_columns, kGroupColumns);
  for (size_t origin = 0; origin < cells.rows(); origin += chunk_rows) {
    const size_t rows = std::min(chunk_rows, cells.rows() - origin);
    const CellTarget target =
        spilled ? CellTarget{scratch.cells, rows, 0}
                : CellTarget{encoding.writer.cells(), encoding.layout.rows, first_row};
    // A task's rows are few enough that its strips find each other's cache lines.
    const size_t share = rows * bands / (4 * static_cast<size_t>(encoding.job.threads));
    const size_t height = std::clamp(round_up(share, kTileRows), 2 * kTileRows, kTaskRows / 2);
    encoding.job.parallel_for(bands * divide_up(rows, height), [&](size_t index, int) {
      const size_t begin = origin + index / bands * height;
      const size_t first = index % bands * kGroupColumns;
      std::span<const CellColumn> left(
          scratch.columns + first, std::min<size_t>(kGroupColumns, scratch.dense_columns - first));
      while (!left.empty()) {
        const Strip strip = first_strip(left);
        bin_strip(encoding, cells, strip, {begin, std::min(origin + rows, begin + height)}, target,
                  origin);
        left = left.subspan(strip.columns.size());
      }
    });
    if (spilled) encoding.writer.write_cells(first_row + origin, rows, scratch.cells, Space::host);
  }
}

void list_sparse_features(Encoding& encoding, const BatchReader& cells, size_t first_row) {
  Job& job = encoding.job;
  const auto in_parallel = [&](Range rows, FunctionRef<void(Range)> task) {
    // Each task of a sparse batch may search every column, so those are as few as can be.
    const size_t height = cells.sparse() != nullptr
                              ? divide_up(rows.size(), static_cast<size_t>(job.threads))
                              : kTileRows;
    job.for_blocks(rows.size(), height, [&](size_t begin, size_t end, int) {
      task({rows.begin + begin, rows.begin + end});
    });
  };
  const auto count = [&](Range rows, uint64_t* counts) {
    std::fill_n(counts, rows.size(), 0);
    in_parallel(rows, [&](Range own) {
      for_each_listed(encoding, cells, own,
                      [&](size_t row, const ChannelBins&, double) { ++counts[row - rows.begin]; });
    });
  };
  const auto fill = [&](Range rows, uint64_t* cursors, uint64_t total) {
    uint32_t* entries = encoding.scratch.entries;
    in_parallel(rows, [&](Range own) {
      uint64_t start = cursors[own.begin - rows.begin];
      for_each_listed(
          encoding, cells, own, [&](size_t row, const ChannelBins& channel, double value) {
            const uint64_t at = cursors[row - rows.begin]++;
            if (at >= total) throw_table_changed();
            entries[at] =
                channel.bins.first_entry + channel.code(value, encoding.cuts.values.data());
          });
      for (size_t row = own.begin; row < own.end; ++row) {
        const uint64_t end = cursors[row - rows.begin];
        if (end < start) throw_table_changed();
        if (!std::is_sorted(entries + start, entries + end))
          std::sort(entries + start, entries + end);
        start = end;
      }
    });
    encoding.writer.write_entries(encoding.entries_written, total, entries, Space::host);
  };
  encoding.list_rows(first_row, cells.rows(), count, fill);
}

}  // namespace leanboost::cpu
