// A node with few rows fills few of a column's cells. So its rows are ranked in each column, and it
// gets a histogram with a cell for each rank, which takes time by its rows to build and to search.
// Cell 0 is still that of code 0, and equal codes share a rank, so its splits are the same.
#pragma once
#include <array>
#include <span>

#include "cpu/histogram.hpp"

namespace leanboost::cpu {

class RankedRows {
 public:
  // Of a group of byte columns, for at most kMostRankedRows rows. Those of `columns` that have more
  // cells than the node has rows are ranked, and the others keep their codes.
  RankedRows(Simd simd, const BinView& bins, const Group& group, const Block& block,
             uint32_t columns, std::span<const uint32_t> rows);

  // For CellSource::codes.
  [[nodiscard]] const uint8_t* cells() const { return ranks_.data()->data(); }
  [[nodiscard]] bool is_ranked(uint32_t column) const { return (ranked_ >> column & 1) != 0; }
  // How many cells a ranked column uses, and how many of them can end a split's left side.
  [[nodiscard]] uint32_t used_cells(uint32_t column) const { return top_rank_[column] + 1U; }
  [[nodiscard]] uint32_t positions(uint32_t column, uint32_t codes) const {
    return used_cells(column) - (top_code_[column] + 1U == codes ? 1 : 0);
  }
  // The code of a cell that some row is in, or of cell 0.
  [[nodiscard]] uint32_t code_of(uint32_t column, uint32_t cell) const;

 private:
  using Row = std::array<uint8_t, kGroupColumns>;

  size_t rows_;
  uint32_t ranked_ = 0;
  Row top_rank_{};
  Row top_code_{};
  alignas(64) std::array<Row, kMostRankedRows> codes_;
  alignas(64) std::array<Row, kMostRankedRows> ranks_;
};

}  // namespace leanboost::cpu
