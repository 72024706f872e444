// Takes a chunk's results to where the query wants them. For the host they wait on the device, and
// then pass through pinned memory a slice at a time, while the device works on the next chunk.
#pragma once
#include <array>

#include "backend/forest_runner.hpp"
#include "cuda/forest_kernels.cuh"
#include "memory/arena.hpp"

namespace leanboost::cuda {

class ForestOutput {
 public:
  ForestOutput(Job& job, const ForestQuery& query)
      : job_(job),
        gpu_(gpu_of(job)),
        query_(query),
        cells_(query.layout.result_cells),
        written_(gpu_),
        copied_{Event(gpu_), Event(gpu_)} {}

  void lay_out(Arena& arena, size_t chunk_rows, size_t slice_rows) {
    slice_rows_ = slice_rows;
    if (query_.out_space == Space::device) return;
    results_ = arena.take<double>(Space::device, "prediction", cells_ * chunk_rows);
    for (double*& half : pinned_) {
      half = arena.take<double>(Space::pinned, "prediction", cells_ * slice_rows);
    }
  }

  // Queues the writing of the results of these rows of the table. Earlier ones must have been
  // collected. Unless the chunk is the `last`, other work will be queued before these are.
  void write(const ForestChunk& chunk, Range placed, bool last) {
    if (query_.out_space == Space::device) {
      return write_results(gpu_, chunk, query_.out + placed.begin * query_.row_step,
                           query_.row_step, query_.cell_step);
    }
    waiting_ = placed;
    for (size_t index = 0; index < slices(); ++index) {
      const Range rows = slice(index);
      write_results(gpu_, chunk.slice(rows.begin, rows.size()), results_ + rows.begin * cells_,
                    query_.row_step, query_.row_step == 1 ? rows.size() : 1);
    }
    if (!last) written_.record(gpu_.stream());
  }

  // Brings what waits to the host. With `last`, it waits for all the device's work.
  void collect(bool last) {
    if (!last && slices() > 0) written_.hold(gpu_.copy_stream());
    for (size_t index = 0; index < slices(); ++index) {
      const cudaStream_t stream = last ? gpu_.stream() : gpu_.copy_stream();
      const Range rows = slice(index);
      check(cudaMemcpyAsync(pinned_[index % 2], results_ + rows.begin * cells_,
                            rows.size() * cells_ * sizeof(double), cudaMemcpyDeviceToHost, stream),
            "cudaMemcpyAsync");
      if (!last || index + 1 < slices()) copied_[index % 2].record(stream);
      if (index == 0) continue;
      copied_[(index - 1) % 2].wait();
      unpack(index - 1);
    }
    if (last) gpu_.wait();
    if (slices() == 0) return;
    if (!last) copied_[(slices() - 1) % 2].wait();
    unpack(slices() - 1);
    waiting_ = {};
  }

 private:
  [[nodiscard]] size_t slices() const { return divide_up(waiting_.size(), slice_rows_); }
  // Within the rows that wait.
  [[nodiscard]] Range slice(size_t index) const {
    return {index * slice_rows_, std::min(waiting_.size(), (index + 1) * slice_rows_)};
  }

  void unpack(size_t index) {
    const Range rows = slice(index);
    double* out = query_.out + (waiting_.begin + rows.begin) * query_.row_step;
    const size_t runs = query_.row_step == 1 ? cells_ : 1;
    const size_t length = rows.size() * query_.row_step;
    for (size_t run = 0; run < runs; ++run) {
      std::copy_n(pinned_[index % 2] + run * length, length, out + run * query_.cell_step);
    }
    job_.interrupt.poll();
  }

  Job& job_;
  Gpu& gpu_;
  const ForestQuery& query_;
  size_t cells_;
  size_t slice_rows_ = 1;
  double* results_ = nullptr;
  std::array<double*, 2> pinned_{};
  Range waiting_;  // the rows of the table whose results lie in `results_`
  Event written_;
  std::array<Event, 2> copied_;
};

}  // namespace leanboost::cuda
