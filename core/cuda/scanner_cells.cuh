// The CUDA scanner's view of a matrix in device memory.
#pragma once
#include "binning/encoding.hpp"
#include "cuda/cuda.hpp"
#include "cuda/runtime.cuh"

namespace leanboost::cuda {

struct DeviceCells {
  MatrixCells matrix;
  uint64_t rows = 0;

  // Without rules, the cells are doubles that the host has decoded, a column to a channel.
  [[nodiscard]] __device__ double read(uint64_t row, uint32_t channel) const {
    if (matrix.rules != nullptr) return matrix.read(row, channel);
    return static_cast<const double*>(matrix.data)[channel * rows + row];
  }

  // Whether a row's cells lie closer together than a column's.
  [[nodiscard]] LB_SHARED bool by_row() const {
    return greater(matrix.column_stride, -matrix.column_stride) <
           greater(matrix.row_stride, -matrix.row_stride);
  }
};

// These rows of a matrix that the device can read.
inline DeviceCells cells_of(const Matrix& matrix, Range rows, double missing, const CellRule* rules,
                            const NumberLevel* levels) {
  const char* first = static_cast<const char*>(matrix.data) +
                      static_cast<ptrdiff_t>(rows.begin) * matrix.row_stride;
  return {{matrix.type, first, matrix.row_stride, matrix.column_stride, missing, rules, levels},
          rows.size()};
}

// Calls visit(matrix, first_row) for each batch of a table on the GPU, once its producer is done.
// A batch may go away after its visit, so its kernels are waited for.
inline void for_each_device_matrix(Job& job, const Table& table,
                                   FunctionRef<void(const Matrix&, size_t)> visit) {
  for_each_batch(table, [&](const Batch& batch, size_t first_row) {
    const auto* matrix = std::get_if<Matrix>(&batch);
    if (matrix == nullptr || !matrix->device) {
      throw InvalidArgument("the data's batches must be all on the host or all on a GPU");
    }
    job.interrupt.poll();
    wait_for_producer(*job.device, *matrix->device);
    visit(*matrix, first_row);
    gpu_of(job).wait();
  });
}

void encode_on_device(Encoding& encoding);

}  // namespace leanboost::cuda
