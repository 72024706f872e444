// A matrix on the host crosses the bus in its own type and order, and is decoded on the device.
// Other batches are decoded on the host.
#pragma once
#include <cstring>

#include "cpu/scanner.hpp"
#include "memory/job.hpp"
#include "table/reader.hpp"

namespace leanboost::cuda {

// The batch, if it is a matrix whose lines can be copied whole, and that sends no more bytes than
// decoding so many channels of it would.
inline const Matrix* sendable_matrix(const Batch& batch, size_t channels) {
  const auto* matrix = std::get_if<Matrix>(&batch);
  if (matrix == nullptr) return nullptr;
  const size_t bytes = cell_bytes(matrix->type);
  const auto step = static_cast<ptrdiff_t>(bytes);
  const bool has_lines = matrix->column_stride == step || matrix->row_stride == step;
  const size_t row_bytes = matrix->columns * bytes;
  return has_lines && row_bytes > 0 && row_bytes <= channels * sizeof(double) ? matrix : nullptr;
}

// Packs these rows of such a matrix into `out`, and describes the copy.
inline Matrix pack_rows(Job& job, const Matrix& matrix, Range rows, std::byte* out) {
  constexpr size_t kTaskBytes = size_t{256} << 10;
  const size_t bytes = cell_bytes(matrix.type);
  const auto step = static_cast<ptrdiff_t>(bytes);
  const bool by_row = matrix.column_stride == step;
  const size_t line_bytes = (by_row ? matrix.columns : rows.size()) * bytes;
  const ptrdiff_t line_stride = by_row ? matrix.row_stride : matrix.column_stride;
  const auto* first = static_cast<const std::byte*>(matrix.data) +
                      static_cast<ptrdiff_t>(rows.begin) * matrix.row_stride;
  const auto packed_stride = static_cast<ptrdiff_t>(line_bytes);
  job.for_blocks(by_row ? rows.size() : matrix.columns, divide_up(kTaskBytes, line_bytes),
                 [&](size_t begin, size_t end, int) {
                   const size_t lines_at_once = line_stride == packed_stride ? end - begin : 1;
                   for (size_t line = begin; line < end; line += lines_at_once) {
                     std::memcpy(out + line * line_bytes,
                                 first + static_cast<ptrdiff_t>(line) * line_stride,
                                 lines_at_once * line_bytes);
                   }
                 });
  Matrix packed = matrix;
  packed.data = out;
  packed.rows = rows.size();
  packed.row_stride = by_row ? packed_stride : step;
  packed.column_stride = by_row ? step : packed_stride;
  return packed;
}

// Into doubles, as [channel][row].
inline void decode_rows(Job& job, const BatchReader& cells, Range rows, size_t channels,
                        double* out) {
  cpu::for_each_strip(job, rows, channels, [&](Range own, Range strip) {
    cells.read(own, strip, out + strip.begin * rows.size() + (own.begin - rows.begin), 1,
               rows.size());
  });
}

}  // namespace leanboost::cuda
