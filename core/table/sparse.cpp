#include "table/sparse.hpp"

#include <numeric>
#include <utility>

#include "base/error.hpp"
#include "table/levels.hpp"

namespace leanboost {

size_t SparseLines::check(const SparseMatrix& matrix) {
  const size_t lines = matrix.by_row ? matrix.rows : matrix.columns;
  const size_t extent = matrix.by_row ? matrix.columns : matrix.rows;
  for (const Column* column : {&matrix.offsets, &matrix.indices}) {
    if (column->type != CellType::i32 && column->type != CellType::i64) {
      throw InvalidArgument("a sparse matrix's offsets and indices must be 32- or 64-bit integers");
    }
  }
  if (cell_bytes(matrix.values.type) == 0 || matrix.values.type == CellType::decimal) {
    throw InvalidArgument("a sparse matrix's values must be numbers");
  }
  if (matrix.offsets.length != lines + 1) {
    throw InvalidArgument(
        concat("the sparse matrix needs ", lines + 1, " offsets, and has ", matrix.offsets.length));
  }
  const size_t stored = std::min(matrix.indices.length, matrix.values.length);
  bool ascending = true;
  size_t end = integer(matrix.offsets, 0);
  for (size_t line = 0; line < lines; ++line) {
    const size_t begin = std::exchange(end, integer(matrix.offsets, line + 1));
    if (end < begin || end > stored || end - begin > UINT32_MAX) {
      throw InvalidArgument(concat("the sparse matrix's offsets must ascend within its ", stored,
                                   " stored values, and offset ", line + 1, " does not"));
    }
    for (size_t at = begin, least = 0; at < end; ++at) {
      const size_t index = integer(matrix.indices, at);
      if (index >= extent) {
        throw InvalidArgument(concat("the sparse matrix has the index ",
                                     static_cast<int64_t>(index), ", outside its ", extent,
                                     matrix.by_row ? " columns" : " rows"));
      }
      ascending &= index >= least;
      least = index + 1;
    }
  }
  return ascending ? 0 : end;
}

uint64_t SparseLines::sorting_bytes(const SparseMatrix& matrix) {
  return check(matrix) * sizeof(uint32_t);
}

double SparseLines::sum(const Cell& cell) const {
  double total = 0;
  for (size_t place = cell.begin; place < cell.end; ++place) {
    double term = 0;
    read_numbers(matrix_.values, {position(cell.line_begin, place), 1}, 0, kMissing, &term);
    total += term;
    // As the dense form of the matrix would hold it.
    if (matrix_.values.type == CellType::f32) total = static_cast<float>(total);
  }
  return holds_booleans(matrix_.values) ? std::min(total, 1.0) : total;
}

SparseLines::SparseLines(const SparseMatrix& matrix, const std::shared_ptr<Budget>& budget)
    : matrix_(matrix) {
  const size_t entries = check(matrix);
  if (entries == 0) return;
  if (budget) reservation_ = Reservation(budget, Space::host, entries * sizeof(uint32_t));
  order_.resize(entries);
  for (size_t line = 0; line + 1 < matrix.offsets.length; ++line) {
    const size_t begin = integer(matrix.offsets, line);
    uint32_t* first = order_.data() + begin;
    uint32_t* last = order_.data() + integer(matrix.offsets, line + 1);
    std::iota(first, last, 0U);
    std::sort(first, last, [&](uint32_t a, uint32_t b) {
      return std::pair(integer(matrix.indices, begin + a), a) <
             std::pair(integer(matrix.indices, begin + b), b);
    });
  }
}

}  // namespace leanboost
