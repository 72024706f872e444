// A node's histogram in its slot. A cell's gradient, hessian and count of rows each lie in a plane
// of their own. But the sums of a narrow node of few rows fit in 32 bits, so there the first plane
// holds both, the gradient above the hessian. Such pairs add and subtract as one integer, which
// halves the atomics and the bytes.
#pragma once
#include "cuda/block.cuh"
#include "cuda/tree_tasks.hpp"

namespace leanboost::cuda {

struct SlotCells {
  int64_t* first = nullptr;
  uint64_t plane = 0;
  bool counts_rows = false;
  bool paired = false;

  SlotCells() = default;
  __device__ SlotCells(const TreeTables& tables, int64_t* cells, bool paired)
      : first(cells),
        plane(tables.plane_cells),
        counts_rows(tables.counts_rows()),
        paired(paired) {}

  // From the planes' words, or from sums of them.
  [[nodiscard]] __device__ Sum decode(int64_t word, int64_t h, int64_t rows) const {
    return paired ? Sum{word >> 32, word & UINT32_MAX, rows} : Sum{word, h, rows};
  }

  [[nodiscard]] __device__ Sum read(uint32_t cell) const {
    const int64_t* at = first + cell;
    return decode(at[0], paired ? 0 : at[plane], counts_rows ? at[2 * plane] : 0);
  }

  // Adds up cells a plane at a time. add_words(first) gives the sum of that plane's words.
  template <class AddWords>
  [[nodiscard]] __device__ Sum add_up(const AddWords& add_words) const {
    Sum sum;
#pragma unroll 1
    for (uint32_t each = 0; each < (counts_rows ? 3 : 2); each += paired ? 2 : 1) {
      const int64_t part = add_words(first + each * plane);
      sum = {each == 0 ? part : sum.g, each == 1 ? part : sum.h, each == 2 ? part : sum.rows};
    }
    return decode(sum.g, sum.h, sum.rows);
  }

  __device__ void write(uint32_t cell, const Sum& sum) const {
    for_each_word(cell, sum, [](int64_t* at, int64_t word) { *at = word; });
  }

  __device__ void add(uint32_t cell, const Sum& sum) const {
    for_each_word(cell, sum, [](int64_t* at, int64_t word) {
      if (word != 0) atomic_add(at, word);
    });
  }

  // By the whole block.
  __device__ void clear(uint32_t cells) const {
    for (uint32_t cell = threadIdx.x; cell < cells; cell += blockDim.x) write(cell, {});
  }

 private:
  template <class Put>
  __device__ void for_each_word(uint32_t cell, const Sum& sum, const Put& put) const {
    int64_t* at = first + cell;
    put(at,
        paired ? join_halves(static_cast<uint32_t>(sum.h), static_cast<uint32_t>(sum.g)) : sum.g);
    if (!paired) put(at + plane, sum.h);
    if (counts_rows) put(at + 2 * plane, sum.rows);
  }
};

// What a search reads, once any subtraction is done.
__device__ inline SlotCells cells_of(const TreeTables& tables, const SearchTask& task) {
  const BuildTask& build = *task.build;
  return {tables, task.cells(),
          build.workspace.pairs(tables, build.node->rows_of(task.side).count)};
}

}  // namespace leanboost::cuda
