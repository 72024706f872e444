// Brings a chunk's rows from a batch to the device, in as few bytes as hold them exactly: a matrix
// in its own type, other dense batches as floats where that loses nothing, and only the stored
// cells of a sparse one. They pass through pinned memory a slice at a time. The device has room for
// all the slices of a chunk, so that they can cross while it works on the chunk before.
#pragma once
#include <optional>

#include "backend/forest_runner.hpp"
#include "cuda/double_buffer.cuh"
#include "cuda/forest_kernels.cuh"
#include "memory/arena.hpp"

namespace leanboost::cuda {

class ForestInput {
 public:
  enum class Source { device, matrix, decoded, sparse };

  // Batches of one shape can share their buffers.
  struct Shape {
    Source source;
    size_t row_bytes = 0;  // that cross the bus, at most; for a sparse batch, at a time

    bool operator==(const Shape&) const = default;
  };

  static Shape shape_of(const ForestQuery& query, const Batch& batch);

  ForestInput(Job& job, const ForestQuery& query, Shape shape);

  void lay_out(Arena& arena, size_t chunk_rows, size_t slice_rows);
  // Once it is laid out on a real arena.
  void upload_tables();
  // Queues the filling of the chunk's values, and the start of its sums.
  // `reader` is null for a matrix on the device.
  void load(const ForestChunk& chunk, const Batch& batch, const BatchReader* reader, Range rows,
            size_t first_row);
  // Whether every value so far has been a float.
  [[nodiscard]] bool all_floats() const { return all_floats_; }

 private:
  // The buffers of one turn.
  struct Turn {
    std::byte* pinned_cells = nullptr;
    std::byte* cells = nullptr;
    double* pinned_base = nullptr;
    double* base = nullptr;
  };

  Turn next_turn();
  void load_slice(const ForestChunk& slice, const Batch& batch, const BatchReader* reader,
                  Range rows, size_t first_row);
  void load_matrix(const ForestChunk& slice, const Matrix& matrix, size_t first_row);
  void load_decoded(const ForestChunk& slice, const BatchReader& reader, Range rows,
                    const Turn& turn);
  [[nodiscard]] bool decode_floats(const BatchReader& reader, Range rows, float* out);
  void load_sparse(const ForestChunk& slice, const BatchReader& reader, Range rows);

  Job& job_;
  Gpu& gpu_;
  const ForestQuery& query_;
  Shape shape_;
  CellRules rules_;
  size_t slice_rows_ = 0;
  size_t base_bytes_ = 0;  // of a turn
  size_t turn_bytes_ = 0;
  size_t device_buffers_ = 2;
  bool all_floats_ = true;
  std::optional<DoubleBuffer> turns_;
  std::byte* pinned_ = nullptr;
  std::byte* uploads_ = nullptr;
  CellRule* device_rules_ = nullptr;
  NumberLevel* levels_ = nullptr;
  double* absent_ = nullptr;
  double* intercept_ = nullptr;
};

}  // namespace leanboost::cuda
