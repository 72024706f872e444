#pragma once
#include <algorithm>
#include <memory>
#include <vector>

#include "memory/budget.hpp"
#include "table/cells.hpp"

namespace leanboost {

// The rows of a CSR matrix or the columns of a CSC one, checked, and each in ascending order.
class SparseLines {
 public:
  // A cell's index along its line, and the places in that order whose values add up to it.
  struct Cell {
    size_t index;
    size_t line_begin;
    size_t begin;
    size_t end;
  };

  // Throws InvalidArgument for offsets or indices that are out of range.
  SparseLines(const SparseMatrix& matrix, const std::shared_ptr<Budget>& budget);

  // What the constructor counts.
  static uint64_t sorting_bytes(const SparseMatrix& matrix);

  // Where the value at a place in a line's order is stored.
  [[nodiscard]] size_t position(size_t line_begin, size_t place) const {
    return order_.empty() ? place : line_begin + order_[place];
  }

  // Of a cell that is stored more than once.
  [[nodiscard]] double sum(const Cell& cell) const;

  // Visits the cells of a line whose index is in [low, high).
  template <class Visit>
  void visit(size_t line, size_t low, size_t high, const Visit& visit) const {
    const size_t begin = integer(matrix_.offsets, line);
    const size_t end = integer(matrix_.offsets, line + 1);
    const auto index_at = [&](size_t at) { return integer(matrix_.indices, position(begin, at)); };
    size_t at = begin;
    for (size_t top = low == 0 ? begin : end; at < top;) {
      const size_t middle = (at + top) / 2;
      const bool below = index_at(middle) < low;
      at = below ? middle + 1 : at;
      top = below ? top : middle;
    }
    while (at < end) {
      const size_t index = index_at(at);
      if (index >= high) break;
      size_t next = at + 1;
      while (!order_.empty() && next < end && index_at(next) == index) ++next;
      visit(Cell{index, begin, at, next});
      at = next;
    }
  }

  // Whether the lines ascend strictly as they are stored, with 32-bit indices.
  [[nodiscard]] bool is_simple() const {
    return order_.empty() && matrix_.indices.type == CellType::i32;
  }
  // Where a line's cells start, and the one before it ends.
  [[nodiscard]] size_t start(size_t line) const { return integer(matrix_.offsets, line); }

 private:
  // A negative integer comes out too large for any check to pass.
  static size_t integer(const Column& column, size_t at) {
    const auto* data = static_cast<const char*>(column.data);
    return static_cast<size_t>(column.type == CellType::i32 ? load_cell<int32_t>(data + 4 * at)
                                                            : load_cell<int64_t>(data + 8 * at));
  }
  // Returns how many entries need an order: none if every line ascends strictly.
  static size_t check(const SparseMatrix& matrix);

  const SparseMatrix& matrix_;
  Reservation reservation_;
  std::vector<uint32_t> order_;  // from each line's start
};

}  // namespace leanboost
