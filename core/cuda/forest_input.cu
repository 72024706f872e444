#include <atomic>

#include "cuda/forest_input.cuh"
#include "cuda/matrix_upload.cuh"

namespace leanboost::cuda {

ForestInput::Shape ForestInput::shape_of(const ForestQuery& query, const Batch& batch) {
  const size_t slots = query.table.slots();
  if (std::holds_alternative<SparseMatrix>(batch)) {
    return {Source::sparse, std::clamp<size_t>(slots, 1, 16) * sizeof(PlacedValue)};
  }
  const auto* matrix = std::get_if<Matrix>(&batch);
  if (matrix != nullptr && matrix->device) return {Source::device};
  // The device would need all the levels to find their codes.
  bool has_levels = false;
  for (size_t slot = 0; matrix != nullptr && slot < slots && !has_levels; ++slot) {
    has_levels =
        query.table.schema().features[query.table.feature(slot)].kind == FeatureKind::categorical;
  }
  if (matrix != nullptr && !has_levels && sendable_matrix(batch, slots) != nullptr) {
    return {Source::matrix, matrix->columns * cell_bytes(matrix->type)};
  }
  return {Source::decoded, slots * sizeof(double)};
}

ForestInput::ForestInput(Job& job, const ForestQuery& query, Shape shape)
    : job_(job), gpu_(gpu_of(job)), query_(query), shape_(shape), turns_(gpu_) {
  if (shape.source == Source::device || shape.source == Source::matrix) {
    rules_ = query.table.cell_rules();
  }
}

void ForestInput::lay_out(Arena& arena, size_t rows) {
  const auto take = [&]<class T>(T*& array, size_t count, Space space = Space::device) {
    array = arena.take<T>(space, "prediction", count);
  };
  rows_ = rows;
  const size_t base_bytes = query_.base_margin.size() * rows * sizeof(double);
  const size_t half_bytes = base_bytes + round_up(shape_.row_bytes * rows, sizeof(double));
  take(pinned_, 2 * half_bytes, Space::pinned);
  take(uploads_, 2 * half_bytes);
  for (size_t half = 0; half < halves_.size() && uploads_ != nullptr; ++half) {
    std::byte* pinned = pinned_ + half * half_bytes;
    std::byte* device = uploads_ + half * half_bytes;
    halves_[half] = {pinned + base_bytes, device + base_bytes, reinterpret_cast<double*>(pinned),
                     reinterpret_cast<double*>(device)};
  }
  take(device_rules_, rules_.rules.size());
  take(levels_, rules_.levels.size());
  take(absent_, shape_.source == Source::sparse ? query_.table.slots() : 0);
  take(intercept_, query_.base_margin.empty() ? query_.layout.outputs : 0);
}

void ForestInput::upload_tables() {
  const auto upload = [this]<class T>(T* to, const std::vector<T>& from) {
    if (to != nullptr) gpu_.upload(to, from.data(), from.size() * sizeof(T));
  };
  std::vector<double> absent(absent_ == nullptr ? 0 : query_.table.slots());
  for (size_t slot = 0; slot < absent.size(); ++slot) absent[slot] = query_.table.absent(slot);
  upload(device_rules_, rules_.rules);
  upload(levels_, rules_.levels);
  upload(absent_, absent);
  upload(intercept_, query_.forest.model.intercept);
}

const double* ForestInput::load(const ForestChunk& chunk, const Batch& batch,
                                const BatchReader* reader, Range rows, size_t first_row) {
  if (shape_.source == Source::sparse) load_sparse(chunk, *reader, rows);
  const Half& half = halves_[turns_.next_turn()];
  for (uint32_t output = 0; output < query_.base_margin.size(); ++output) {
    query_.read_base({first_row + rows.begin, first_row + rows.end}, output,
                     half.pinned_base + output * rows.size());
  }
  turns_.send(half.base, half.pinned_base,
              query_.base_margin.size() * rows.size() * sizeof(double));
  if (shape_.source == Source::decoded) {
    load_decoded(chunk, *reader, rows, half);
  } else if (shape_.source == Source::matrix) {
    Matrix packed = pack_rows(job_, std::get<Matrix>(batch), rows, half.pinned_cells);
    turns_.send(half.cells, half.pinned_cells, rows.size() * shape_.row_bytes);
    turns_.deliver();
    packed.data = half.cells;
    load_matrix(chunk, packed, 0);
  } else {
    turns_.deliver();
    if (shape_.source == Source::device) load_matrix(chunk, std::get<Matrix>(batch), rows.begin);
  }
  return query_.base_margin.empty() ? intercept_ : half.base;
}

void ForestInput::load_matrix(const ForestChunk& chunk, const Matrix& matrix, size_t first_row) {
  decode_matrix(gpu_, chunk,
                {matrix.type, matrix.data, matrix.row_stride, matrix.column_stride,
                 query_.table.schema().missing, device_rules_, levels_},
                first_row);
}

// False, soon, if some value is not a float.
bool ForestInput::decode_floats(const BatchReader& reader, Range rows, float* out) {
  constexpr size_t kRun = 2048;
  std::atomic<bool> exact = true;
  job_.for_blocks(rows.size(), kRun, [&](size_t begin, size_t end, int) {
    std::array<double, kRun> run;  // NOLINT(*-member-init): written before it is read
    for (size_t slot = 0; slot < query_.table.slots() && exact; ++slot) {
      reader.read({rows.begin + begin, rows.begin + end}, {slot, slot + 1}, run.data(), 1, 0);
      bool lost = false;
      for (size_t row = begin; row < end; ++row) {
        const double value = run[row - begin];
        const float narrow = out[slot * rows.size() + row] = static_cast<float>(value);
        lost |= narrow < value || narrow > value;
      }
      if (lost) exact = false;
    }
  });
  return exact;
}

void ForestInput::load_decoded(const ForestChunk& chunk, const BatchReader& reader, Range rows,
                               const Half& half) {
  const size_t slots = query_.table.slots();
  tries_floats_ =
      tries_floats_ && decode_floats(reader, rows, reinterpret_cast<float*>(half.pinned_cells));
  if (!tries_floats_) {
    job_.for_blocks(rows.size(), 512, [&](size_t begin, size_t end, int) {
      reader.read({rows.begin + begin, rows.begin + end}, {0, slots},
                  reinterpret_cast<double*>(half.pinned_cells) + begin, 1, rows.size());
    });
  }
  turns_.send(half.cells, half.pinned_cells,
              slots * rows.size() * (tries_floats_ ? sizeof(float) : sizeof(double)));
  turns_.deliver();
  copy_values(gpu_, chunk, half.cells, tries_floats_);
}

// Each bufferful of cells takes a turn.
void ForestInput::load_sparse(const ForestChunk& chunk, const BatchReader& reader, Range rows) {
  fill_absent(gpu_, chunk, absent_);
  const size_t room = shape_.row_bytes * rows_ / sizeof(PlacedValue);
  const Half* half = nullptr;
  size_t count = 0;
  const auto flush = [&] {
    if (count == 0) return;
    turns_.send(half->cells, half->pinned_cells, count * sizeof(PlacedValue));
    turns_.deliver();
    place_values(gpu_, chunk, reinterpret_cast<const PlacedValue*>(half->cells), count);
    count = 0;
    job_.interrupt.poll();
  };
  reader.visit_entries(rows, {0, query_.table.slots()}, [&](std::span<const SparseEntry> entries) {
    for (const SparseEntry& entry : entries) {
      if (count == 0) half = &halves_[turns_.next_turn()];
      reinterpret_cast<PlacedValue*>(half->pinned_cells)[count++] = {
          entry.slot * rows.size() + (entry.row - rows.begin), entry.value};
      if (count == room) flush();
    }
  });
  flush();
}

}  // namespace leanboost::cuda
