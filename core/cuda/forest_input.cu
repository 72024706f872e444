#include <atomic>

#include "base/float_rounding.hpp"
#include "cuda/forest_input.cuh"
#include "cuda/matrix_upload.cuh"

namespace leanboost::cuda {
namespace {

// A NaN is one.
bool is_float(double value) {
  const auto narrow = static_cast<float>(value);
  return !(narrow < value || narrow > value);
}

bool holds_floats(CellType type) { return type == CellType::f32 || cell_bytes(type) <= 2; }

}  // namespace

ForestInput::Shape ForestInput::shape_of(const ForestQuery& query, const Batch& batch) {
  const size_t channels = query.table.channels();
  if (std::holds_alternative<SparseMatrix>(batch)) {
    return {Source::sparse, std::clamp<size_t>(channels, 1, 16) * sizeof(PlacedValue)};
  }
  const auto* matrix = std::get_if<Matrix>(&batch);
  if (matrix != nullptr && matrix->device) return {Source::device};
  // The device would need all the levels to find their codes.
  bool has_levels = false;
  for (size_t channel = 0; matrix != nullptr && channel < channels && !has_levels; ++channel) {
    has_levels = query.table.schema().features[query.table.feature(channel)].kind ==
                 FeatureKind::categorical;
  }
  if (matrix != nullptr && !has_levels && sendable_matrix(batch, channels) != nullptr) {
    return {Source::matrix, matrix->columns * cell_bytes(matrix->type)};
  }
  return {Source::decoded, channels * sizeof(double)};
}

ForestInput::ForestInput(Job& job, const ForestQuery& query, Shape shape)
    : job_(job), gpu_(gpu_of(job)), query_(query), shape_(shape) {
  if (shape.source == Source::device || shape.source == Source::matrix) {
    rules_ = query.table.cell_rules();
    all_floats_ = static_cast<double>(rules_.levels.size()) < kLeastSparseFloat &&
                  std::ranges::all_of(rules_.rules, [](auto& rule) { return rule.origin == 0; });
  }
}

void ForestInput::lay_out(Arena& arena, size_t chunk_rows, size_t slice_rows) {
  const auto take = [&]<class T>(T*& array, size_t count, Space space = Space::device) {
    array = arena.take<T>(space, "prediction", count);
  };
  slice_rows_ = slice_rows;
  base_bytes_ = query_.base_margin.size() * slice_rows * sizeof(double);
  turn_bytes_ = base_bytes_ + round_up(shape_.row_bytes * slice_rows, sizeof(double));
  device_buffers_ = std::max<size_t>(2, divide_up(chunk_rows, slice_rows));
  take(pinned_, 2 * turn_bytes_, Space::pinned);
  take(uploads_, device_buffers_ * turn_bytes_);
  take(device_rules_, rules_.rules.size());
  take(levels_, rules_.levels.size());
  take(absent_, shape_.source == Source::sparse ? query_.table.channels() : 0);
  take(intercept_, query_.base_margin.empty() ? query_.layout.outputs : 0);
}

void ForestInput::upload_tables() {
  const auto upload = [this]<class T>(T* to, const std::vector<T>& from) {
    if (to != nullptr) gpu_.upload(to, from.data(), from.size() * sizeof(T));
  };
  std::vector<double> absent(absent_ == nullptr ? 0 : query_.table.channels());
  for (size_t channel = 0; channel < absent.size(); ++channel)
    absent[channel] = query_.table.absent(channel);
  all_floats_ = all_floats_ && std::ranges::all_of(absent, is_float);
  turns_.emplace(gpu_, device_buffers_);
  upload(device_rules_, rules_.rules);
  upload(levels_, rules_.levels);
  upload(absent_, absent);
  upload(intercept_, query_.forest.model.intercept);
}

ForestInput::Turn ForestInput::next_turn() {
  std::byte* pinned = pinned_ + turns_->next_turn() * turn_bytes_;
  std::byte* device = uploads_ + turns_->device_buffer() * turn_bytes_;
  return {pinned + base_bytes_, device + base_bytes_, reinterpret_cast<double*>(pinned),
          reinterpret_cast<double*>(device)};
}

void ForestInput::load(const ForestChunk& chunk, const Batch& batch, const BatchReader* reader,
                       Range rows, size_t first_row) {
  if (chunk.layout.explains()) {
    gpu_.zero(chunk.sums, chunk.stride * chunk.layout.cells * sizeof(double));
  }
  for (size_t done = 0; done < rows.size(); done += slice_rows_) {
    if (done > 0) job_.interrupt.poll();
    const size_t count = std::min(slice_rows_, rows.size() - done);
    load_slice(chunk.slice(done, count), batch, reader,
               {rows.begin + done, rows.begin + done + count}, first_row);
  }
}

void ForestInput::load_slice(const ForestChunk& slice, const Batch& batch,
                             const BatchReader* reader, Range rows, size_t first_row) {
  if (shape_.source == Source::sparse) load_sparse(slice, *reader, rows);
  const Turn turn = next_turn();
  for (uint32_t output = 0; output < query_.base_margin.size(); ++output) {
    query_.read_base({first_row + rows.begin, first_row + rows.end}, output,
                     turn.pinned_base + output * rows.size());
  }
  turns_->send(turn.base, turn.pinned_base,
               query_.base_margin.size() * rows.size() * sizeof(double));
  if (shape_.source == Source::decoded) {
    load_decoded(slice, *reader, rows, turn);
  } else if (shape_.source == Source::matrix) {
    Matrix packed = pack_rows(job_, std::get<Matrix>(batch), rows, turn.pinned_cells);
    turns_->send(turn.cells, turn.pinned_cells, rows.size() * shape_.row_bytes);
    turns_->deliver();
    packed.data = turn.cells;
    load_matrix(slice, packed, 0);
  } else {
    turns_->deliver();
    if (shape_.source == Source::device) load_matrix(slice, std::get<Matrix>(batch), rows.begin);
  }
  if (slice.layout.work == Work::leaves) return;
  const bool per_row = !query_.base_margin.empty();
  start_sums(gpu_, slice, per_row ? turn.base : intercept_, per_row);
}

void ForestInput::load_matrix(const ForestChunk& slice, const Matrix& matrix, size_t first_row) {
  all_floats_ = all_floats_ && holds_floats(matrix.type);
  decode_matrix(gpu_, slice,
                {matrix.type, matrix.data, matrix.row_stride, matrix.column_stride,
                 query_.table.missing(), device_rules_, levels_},
                first_row);
}

// False, soon, if some value is not a float.
bool ForestInput::decode_floats(const BatchReader& reader, Range rows, float* out) {
  constexpr size_t kRun = 2048;
  std::atomic<bool> exact = true;
  job_.for_blocks(rows.size(), kRun, [&](size_t begin, size_t end, int) {
    std::array<double, kRun> run;  // NOLINT(*-member-init): written before it is read
    for (size_t channel = 0; channel < query_.table.channels() && exact; ++channel) {
      reader.read({rows.begin + begin, rows.begin + end}, {channel, channel + 1}, run.data(), 1, 0);
      bool lost = false;
      for (size_t row = begin; row < end; ++row) {
        const double value = run[row - begin];
        out[channel * rows.size() + row] = static_cast<float>(value);
        lost |= !is_float(value);
      }
      if (lost) exact = false;
    }
  });
  return exact;
}

void ForestInput::load_decoded(const ForestChunk& slice, const BatchReader& reader, Range rows,
                               const Turn& turn) {
  const size_t channels = query_.table.channels();
  all_floats_ =
      all_floats_ && decode_floats(reader, rows, reinterpret_cast<float*>(turn.pinned_cells));
  if (!all_floats_) {
    decode_rows(job_, reader, rows, channels, reinterpret_cast<double*>(turn.pinned_cells));
  }
  turns_->send(turn.cells, turn.pinned_cells,
               channels * rows.size() * (all_floats_ ? sizeof(float) : sizeof(double)));
  turns_->deliver();
  copy_values(gpu_, slice, turn.cells, all_floats_);
}

// Each bufferful of cells takes a turn.
void ForestInput::load_sparse(const ForestChunk& slice, const BatchReader& reader, Range rows) {
  fill_absent(gpu_, slice, absent_);
  const size_t room = shape_.row_bytes * slice_rows_ / sizeof(PlacedValue);
  Turn turn;
  size_t count = 0;
  const auto flush = [&] {
    if (count == 0) return;
    turns_->send(turn.cells, turn.pinned_cells, count * sizeof(PlacedValue));
    turns_->deliver();
    place_values(gpu_, slice, reinterpret_cast<const PlacedValue*>(turn.cells), count);
    count = 0;
    job_.interrupt.poll();
  };
  reader.visit_entries(
      rows, {0, query_.table.channels()}, [&](std::span<const SparseEntry> entries) {
        for (const SparseEntry& entry : entries) {
          if (count == 0) turn = next_turn();
          all_floats_ = all_floats_ && is_float(entry.value);
          reinterpret_cast<PlacedValue*>(turn.pinned_cells)[count++] = {
              entry.channel * slice.stride + (entry.row - rows.begin), entry.value};
          if (count == room) flush();
        }
      });
  flush();
}

}  // namespace leanboost::cuda
