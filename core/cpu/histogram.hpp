// A CPU histogram has 64-bit cells, and takes one addition for each row and column.
//
//   packed   a narrow tree's node of at most kNarrowRows rows: g above h, in one cell
//   planes   a larger one: a plane of g and one of h, filled through a worker's packed cells
//   paired   a wide tree's: g beside h, added to as one vector
//
// Where rows are counted, they have a plane of their own.
#pragma once
#include <span>

#include "base/simd.hpp"
#include "cpu/histogram_layout.hpp"
#include "objectives/gradient.hpp"

namespace leanboost::cpu {

struct Histogram {
  int64_t* g = nullptr;     // packed with h, if there is no plane for that
  int64_t* h = nullptr;     // null: packed
  int64_t* rows = nullptr;  // null: not counted, or given by row_shift
  int row_shift = -1;       // where every row adds 2^row_shift to h

  [[nodiscard]] bool is_paired() const { return h == g + 1; }
  [[nodiscard]] uint64_t step() const { return is_paired() ? 2 : 1; }

  [[nodiscard]] Sum at(uint64_t cell) const {
    const uint64_t place = cell * step();
    Sum sum = h == nullptr ? Sum{g[cell] >> 32, g[cell] & 0xFFFFFFFF} : Sum{g[place], h[place]};
    sum.rows = rows != nullptr ? rows[cell] : row_shift >= 0 ? sum.h >> row_shift : 0;
    return sum;
  }

  void set(uint64_t cell, Sum sum) const {
    g[cell * step()] = h == nullptr ? sum.g * (int64_t{1} << 32) + sum.h : sum.g;
    if (h != nullptr) h[cell * step()] = sum.h;
    if (rows != nullptr) rows[cell] = sum.rows;
  }

  [[nodiscard]] Histogram from(uint64_t cell) const {
    const uint64_t place = cell * step();
    return {g + place, h == nullptr ? h : h + place, rows == nullptr ? rows : rows + cell,
            row_shift};
  }

  void clear(uint64_t cells) const;
};

// What each row of one tree adds.
struct RowGradients {
  const Gradient* gradients = nullptr;
  const float* weights = nullptr;
  const uint32_t* packed = nullptr;  // GradientScale::pack, for a narrow tree
  GradientScale scale;

  [[nodiscard]] Sum wide(uint32_t row) const {
    return scale.widen(gradients[row], weights == nullptr ? 1.0F : weights[row]);
  }
};

// One group's cells, or all the sparse entries.
struct CellSource {
  const BinView* bins = nullptr;
  const Group* group = nullptr;  // null: the sparse entries
  uint32_t column_cells = 0;
  uint32_t wanted_columns = 0;  // a bit each; the others may be left out
  // In place of the group's own cells, kGroupColumns bytes for each row that is added, in turn.
  const uint8_t* codes = nullptr;
};

// Adds the rows, which ascend, to packed or paired `cells`. A `sign` of -1 takes them away.
void accumulate(Simd simd, const CellSource& source, const RowGradients& gradients,
                std::span<const uint32_t> rows, const Histogram& cells, int64_t sign = 1);

// to += from, which is packed or paired.
void add_cells(Simd simd, const Histogram& to, const Histogram& from, uint64_t cells);

// out = parent - child, where `out` shares the parent's planes, and may be packed when it is not.
void subtract_cells(Simd simd, const Histogram& out, const Histogram& parent,
                    const Histogram& child, uint64_t cells);

}  // namespace leanboost::cpu
