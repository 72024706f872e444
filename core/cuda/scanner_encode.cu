// Binning on the GPU. A table on the host is sent over in chunks; its sparse features, whose
// entries are far smaller than their cells, are listed before they are sent.
#include <utility>

#include "cpu/scanner.hpp"
#include "cuda/block.cuh"
#include "cuda/double_buffer.cuh"
#include "cuda/matrix_upload.cuh"
#include "cuda/scanner_cells.cuh"

namespace leanboost::cuda {
namespace {

// A thread makes one whole cell, so packed features need no atomics. Neighbouring threads follow
// the input's order, since a raw cell is several times the size of a binned one. The cuts are few
// enough to stay in cache.
__global__ void bin_cells(DeviceCells cells, EncodeScratch::OnDevice tables, uint32_t columns,
                          CellTarget target) {
  for_each_item(cells.rows * columns, [&](uint64_t item) {
    const uint64_t divisor = cells.by_row() ? columns : cells.rows;
    const uint64_t major = item / divisor;
    const uint64_t minor = item - major * divisor;
    const uint64_t row = cells.by_row() ? major : minor;
    const CellColumn column = tables.columns[cells.by_row() ? minor : major];
    uint32_t value = 0;
    for (uint32_t channel = column.first_channel; channel < column.end_channel; ++channel) {
      const ChannelBins& bins = tables.channels[channel];
      value |= bins.code(cells.read(row, channel), tables.cuts) << bins.bins.shift;
    }
    uint8_t* cell = target.cell(column, row);
    cell[0] = static_cast<uint8_t>(value);
    if (column.group.cell_bytes == 2) cell[1] = static_cast<uint8_t>(value >> 8);
  });
}

// A warp takes a row and walks its channels 32 at a time, so that a ballot puts the entries in
// order. With no room for entries it writes each row's count to the offsets; otherwise it starts at
// them.
__global__ void list_entries(DeviceCells cells, EncodeScratch::OnDevice tables, Range channels,
                             uint64_t room) {
  for_each_item(cells.rows * kWarp, [&](uint64_t item) {
    const uint64_t row = item / kWarp;
    const uint32_t lane = threadIdx.x % kWarp;
    uint64_t next = room == 0 ? 0 : tables.offsets[row];
    for (size_t first = channels.begin; first < channels.end; first += kWarp) {
      const auto channel = static_cast<uint32_t>(lesser(first + lane, channels.end - 1));
      const ChannelBins& bins = tables.channels[channel];
      const uint32_t code = bins.code(cells.read(row, channel), tables.cuts);
      const bool listed = first + lane < channels.end && code != bins.bins.common_code;
      const uint32_t lanes = __ballot_sync(kWholeWarp, listed);
      const uint64_t at = next + __popc(lanes & ((1U << lane) - 1));
      if (listed && at < room) tables.entries[at] = bins.bins.first_entry + code;
      next += __popc(lanes);
    }
    if (room == 0 && lane == 0) tables.offsets[row] = next;
  });
}

class DeviceEncoder {
 public:
  explicit DeviceEncoder(Encoding& encoding)
      : encoding_(encoding),
        job_(encoding.job),
        gpu_(gpu_of(job_)),
        scratch_(encoding.scratch),
        tables_(scratch_.device),
        turns_(gpu_) {}
  DeviceEncoder(const DeviceEncoder&) = delete;
  DeviceEncoder& operator=(const DeviceEncoder&) = delete;
  ~DeviceEncoder() { gpu_.drain(); }

  void run() {
    if (scratch_.all_channels == 0) return;
    const CellRules rules = encoding_.reader.cell_rules();
    upload(tables_.rules, std::span(rules.rules));
    upload(tables_.levels, std::span(rules.levels));
    upload(tables_.cuts, std::span(encoding_.cuts.values));
    upload(tables_.channels, std::span(scratch_.channels, scratch_.all_channels));
    upload(tables_.columns, std::span(scratch_.columns, scratch_.dense_columns));
    const Table& table = encoding_.reader.table();
    if (table.device) {
      for_each_device_matrix(job_, table, [&](const Matrix& matrix, size_t first_row) {
        bin_in_place(matrix, first_row);
      });
    } else {
      cpu::for_each_reader(job_, encoding_.reader, [&](const BatchReader& cells, size_t first_row) {
        if (scratch_.dense_channels != 0) send_and_bin(cells, first_row);
        cpu::list_sparse_features(encoding_, cells, first_row);
      });
    }
    store_waiting_cells();
    gpu_.wait();
  }

 private:
  template <class To, class From>
  void upload(To* to, std::span<From> from) {
    gpu_.upload(to, from.data(), from.size_bytes());
  }

  [[nodiscard]] DeviceCells view(const Matrix& matrix, Range rows) const {
    return cells_of(matrix, rows, encoding_.reader.missing(), tables_.rules, tables_.levels);
  }

  [[nodiscard]] bool spills() const { return encoding_.writer.placement() == Placement::spilled; }

  // Unless the store is on the device, the cells wait there while the next chunk is prepared.
  void bin(const DeviceCells& cells, uint64_t first_row) {
    store_waiting_cells();
    CellTarget target{encoding_.writer.cells(), encoding_.layout.rows, first_row};
    if (tables_.cells != nullptr) {
      target = {tables_.cells, cells.rows, 0};
      waiting_ = {first_row, first_row + cells.rows};
    }
    launch(gpu_, bin_cells, grid_over(gpu_, cells.rows * scratch_.dense_columns), cells, tables_,
           scratch_.dense_columns, target);
  }

  void store_waiting_cells() {
    const Range rows = std::exchange(waiting_, {});
    if (rows.size() == 0) return;
    if (!spills())
      return encoding_.writer.write_cells(rows.begin, rows.size(), tables_.cells, Space::device);
    job_.copy(scratch_.cells, tables_.cells, rows.size() * encoding_.layout.dense_row_bytes);
    encoding_.writer.write_cells(rows.begin, rows.size(), scratch_.cells, Space::host);
  }

  void bin_in_place(const Matrix& matrix, size_t first_row) {
    for (size_t begin = 0; begin < matrix.rows; begin += scratch_.chunk_rows) {
      job_.interrupt.poll();
      bin(view(matrix, {begin, std::min(matrix.rows, begin + scratch_.chunk_rows)}),
          first_row + begin);
    }
    const auto list = [&](Range rows, uint64_t room) {
      launch(gpu_, list_entries, grid_over(gpu_, rows.size() * kWarp), view(matrix, rows), tables_,
             Range{scratch_.dense_channels, scratch_.all_channels}, room);
    };
    const auto count = [&](Range rows, uint64_t* counts) {
      list(rows, 0);
      job_.copy(counts, tables_.offsets, rows.size() * sizeof(uint64_t));
    };
    const auto fill = [&](Range rows, uint64_t* starts, uint64_t total) {
      job_.copy(tables_.offsets, starts, rows.size() * sizeof(uint64_t));
      list(rows, total);
      if (spills()) job_.copy(scratch_.entries, tables_.entries, total * sizeof(uint32_t));
      encoding_.writer.write_entries(encoding_.entries_written, total,
                                     spills() ? scratch_.entries : tables_.entries,
                                     spills() ? Space::host : Space::device);
    };
    encoding_.list_rows(first_row, matrix.rows, count, fill);
  }

  // While the host fills one half of the buffers, the other is copied and binned.
  void send_and_bin(const BatchReader& cells, size_t first_row) {
    const Matrix* matrix = sendable_matrix(cells.batch(), scratch_.dense_channels);
    const size_t row_bytes = matrix != nullptr ? matrix->columns * cell_bytes(matrix->type)
                                               : scratch_.dense_channels * sizeof(double);
    const size_t height = std::min(scratch_.chunk_rows, scratch_.upload_bytes / row_bytes);
    for (size_t begin = 0; begin < cells.rows(); begin += height) {
      const Range rows{begin, std::min(cells.rows(), begin + height)};
      const size_t half = turns_.next_turn();
      std::byte* pinned = scratch_.pinned_uploads + half * scratch_.upload_bytes;
      std::byte* device = tables_.uploads + half * scratch_.upload_bytes;
      DeviceCells chunk{{}, rows.size()};
      if (matrix != nullptr) {
        chunk = view(pack_rows(job_, *matrix, rows, pinned), {0, rows.size()});
      } else {
        decode_rows(job_, cells, rows, scratch_.dense_channels, reinterpret_cast<double*>(pinned));
      }
      chunk.matrix.data = device;
      turns_.send(device, pinned, rows.size() * row_bytes);
      turns_.deliver();
      bin(chunk, first_row + begin);
    }
  }

  Encoding& encoding_;
  Job& job_;
  Gpu& gpu_;
  const EncodeScratch& scratch_;
  const EncodeScratch::OnDevice& tables_;
  DoubleBuffer turns_;
  Range waiting_;  // the rows whose cells are in tables_.cells
};

}  // namespace

void encode_on_device(Encoding& encoding) { DeviceEncoder(encoding).run(); }

}  // namespace leanboost::cuda
