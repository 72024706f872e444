// A CPU histogram is up to three planes of 64-bit cells, each filled by the same kernel. A narrow
// tree's node of at most kNarrowRows rows needs just one, with g in the upper half of each cell and
// h in the lower: one addition per row and column.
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

  [[nodiscard]] Sum at(uint64_t cell) const {
    Sum sum = h == nullptr ? Sum{g[cell] >> 32, g[cell] & 0xFFFFFFFF} : Sum{g[cell], h[cell]};
    sum.rows = rows != nullptr ? rows[cell] : row_shift >= 0 ? sum.h >> row_shift : 0;
    return sum;
  }

  void set(uint64_t cell, Sum sum) const {
    g[cell] = h == nullptr ? sum.g * (int64_t{1} << 32) + sum.h : sum.g;
    if (h != nullptr) h[cell] = sum.h;
    if (rows != nullptr) rows[cell] = sum.rows;
  }

  [[nodiscard]] Histogram from(uint64_t cell) const {
    return {g + cell, h == nullptr ? h : h + cell, rows == nullptr ? rows : rows + cell, row_shift};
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
  [[nodiscard]] Sum of(uint32_t row) const {
    return scale.narrow ? unpack(packed[row]) : wide(row);
  }
};

// One group's cells, or all the sparse entries.
struct CellSource {
  const BinView* bins = nullptr;
  const Group* group = nullptr;  // null: the sparse entries
  uint32_t column_cells = 0;
  uint32_t wanted_columns = 0;  // a bit each; the others may be left out
};

// Adds the rows, which ascend, to `cells`: packed ones if the tree is narrow.
void accumulate(Simd simd, const CellSource& source, const RowGradients& gradients,
                std::span<const uint32_t> rows, const Histogram& cells);

// to += from. `to` is packed only if `from` is.
void add_cells(Simd simd, const Histogram& to, const Histogram& from, uint64_t cells);

// out = parent - child, where `out` shares the parent's planes, and may be packed when it is not.
void subtract_cells(Simd simd, const Histogram& out, const Histogram& parent,
                    const Histogram& child, uint64_t cells);

}  // namespace leanboost::cpu
