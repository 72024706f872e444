#pragma once
#include <variant>

#include "base/simd.hpp"
#include "model/forest.hpp"
#include "table/reader.hpp"

namespace leanboost::cpu {

// Rows of a row-major matrix, read where they lie.
template <class Number>
struct MatrixRows {
  const std::byte* data;
  ptrdiff_t row_stride;
  const uint32_t* columns;  // by channel

  [[nodiscard]] double at(uint32_t channel, size_t row) const {
    return load_cell<Number>(data + static_cast<ptrdiff_t>(row) * row_stride +
                             columns[channel] * sizeof(Number));
  }
};

using RowSource = std::variant<Values, MatrixRows<float>, MatrixRows<double>>;

// Whether the batch is a row-major matrix, not very narrow, whose cells are their features' values
// as they stand.
bool readable_in_place(const TableReader& table, const BatchReader& batch);

// One thread's rows. For a wide sparse batch it holds the absent values between loads, and only
// the stored cells are set and put back, so that a load costs by those.
class ValueBlock {
 public:
  static size_t scratch_bytes(const Forest& forest, const BatchReader& batch, size_t stride,
                              bool in_place);

  // `in_place` needs readable_in_place, and leaves values() undefined.
  ValueBlock(const Forest& forest, const TableReader& table, const BatchReader& batch, Simd simd,
             size_t stride, bool in_place, std::byte* scratch);

  // Rows of the batch, no more than the stride. Places after them keep earlier values or zeros.
  // With `by_columns`, column() is about to be called.
  void load(Range rows, bool by_columns);
  // A channel's values, until the next call. In place, it is fastest in channel order.
  const double* column(uint32_t channel);

  [[nodiscard]] Values values() const { return {values_, stride_}; }
  [[nodiscard]] RowSource source() const { return source_; }
  // May be true when none is.
  [[nodiscard]] bool has_missing() const { return has_missing_; }

 private:
  struct Place {
    uint32_t channel;
    uint32_t row;
    double absent;
  };

  static size_t room_for_places(const BatchReader& batch, size_t channels, size_t stride);
  template <class Number>
  void point_at(Range rows, bool by_columns);
  void load_dense(Range rows);
  void load_sparse(Range rows);
  void look_up(size_t rows);

  const Forest& forest_;
  const TableReader& table_;
  const BatchReader& batch_;
  Simd simd_;
  size_t stride_;
  uint32_t* columns_;  // for reading in place, and otherwise null
  double* values_;
  RowSource source_;
  Place* places_ = nullptr;
  size_t room_;               // for places; 0 if every cell is read
  size_t placed_ = SIZE_MAX;  // past the room, the whole block has to be reset
  size_t rows_ = 0;
  size_t stripe_ = 0;  // in place, `values_` holds a few columns from this one on
  bool absent_is_missing_ = false;
  bool has_missing_ = false;
};

}  // namespace leanboost::cpu
