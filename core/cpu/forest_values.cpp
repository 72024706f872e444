#include "cpu/forest_values.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/lanes.hpp"

namespace leanboost::cpu {
namespace {

constexpr size_t kStripe = 4;  // columns
constexpr size_t kNoStripe = SIZE_MAX / 2;

// Transposes kStripe columns of `rows` rows, in squares as wide as a vector. The last row is
// repeated to fill one.
template <size_t kBytes, class Number>
LB_ALWAYS_INLINE void copy_stripe(const MatrixRows<Number>& matrix, size_t column, size_t rows,
                                  double* to, size_t stride) {
  using Doubles = Lanes<double, kBytes>;
  constexpr size_t kSide = kLanesOf<Doubles>;
  using Cells = Lanes<Number, kSide * sizeof(Number)>;
  const std::byte* first = matrix.data + column * sizeof(Number);
  const ptrdiff_t row_stride = matrix.row_stride;
  for (size_t row = 0; row < rows; row += kSide) {
#pragma GCC unroll 2
    for (size_t part = 0; part < kStripe; part += kSide) {
      std::array<Doubles, kSide> lines{};
#pragma GCC unroll 4
      for (size_t i = 0; i < kSide; ++i) {
        const std::byte* cells =
            first + static_cast<ptrdiff_t>(lesser(row + i, rows - 1)) * row_stride;
        if (part == 0) prefetch_far(cells + 64);  // hardware does not follow so many rows at once
        lines[i] = LB_CONVERT_LANES(load_lanes<Cells>(cells + part * sizeof(Number)), Doubles);
      }
      double* out = to + part * stride + row;
      const Doubles even = interleaved<1, 0>(lines[0], lines[1]);
      const Doubles odd = interleaved<1, 1>(lines[0], lines[1]);
      if constexpr (kSide == 2) {
        store_lanes(out, even);
        store_lanes(out + stride, odd);
      } else {
        const Doubles later_even = interleaved<1, 0>(lines[2], lines[3]);
        const Doubles later_odd = interleaved<1, 1>(lines[2], lines[3]);
        store_lanes(out, halves<0>(even, later_even));
        store_lanes(out + stride, halves<0>(odd, later_odd));
        store_lanes(out + 2 * stride, halves<1>(even, later_even));
        store_lanes(out + 3 * stride, halves<1>(odd, later_odd));
      }
    }
  }
}

template <class Number>
void load_stripe(Simd simd, const MatrixRows<Number>& matrix, size_t column, size_t rows,
                 double* to, size_t stride) {
  in_vectors(simd, [&](auto bytes) { copy_stripe<bytes>(matrix, column, rows, to, stride); });
}

template <class Number>
bool any_missing(Simd simd, const void* cells, size_t count) {
  return vectorised(simd, [bytes = static_cast<const std::byte*>(cells), count] {
    std::conditional_t<sizeof(Number) == 4, uint32_t, uint64_t> found = 0;
    for (size_t i = 0; i < count; ++i) {
      found |= std::isnan(load_cell<Number>(bytes + i * sizeof(Number))) ? ~decltype(found){} : 0;
    }
    return found != 0;
  });
}

}  // namespace

bool readable_in_place(const TableReader& table, const BatchReader& batch) {
  const auto* matrix = std::get_if<Matrix>(&batch.batch());
  if (matrix == nullptr || (matrix->type != CellType::f32 && matrix->type != CellType::f64) ||
      matrix->column_stride != static_cast<ptrdiff_t>(cell_bytes(matrix->type)) ||
      matrix->columns < kStripe || !is_missing(table.missing())) {
    return false;
  }
  for (size_t channel = 0; channel < table.channels(); ++channel) {
    const Feature& feature = table.schema().features[table.feature(channel)];
    if (feature.has_levels() || feature.origin != 0) return false;
  }
  return true;
}

size_t ValueBlock::room_for_places(const BatchReader& batch, size_t channels, size_t stride) {
  return batch.sparse() != nullptr && channels > 32 ? channels * stride / 16 : 0;
}

size_t ValueBlock::scratch_bytes(const Forest& forest, const BatchReader& batch, size_t stride,
                                 bool in_place) {
  const size_t channels = forest.features.size();
  if (in_place) return kStripe * stride * sizeof(double) + channels * sizeof(uint32_t);
  return forest.channels() * stride * sizeof(double) +
         room_for_places(batch, channels, stride) * sizeof(Place);
}

ValueBlock::ValueBlock(const Forest& forest, const TableReader& table, const BatchReader& batch,
                       Simd simd, size_t stride, bool in_place, std::byte* scratch)
    : forest_(forest),
      table_(table),
      batch_(batch),
      simd_(simd),
      stride_(stride),
      columns_(in_place ? reinterpret_cast<uint32_t*>(scratch + kStripe * stride * sizeof(double))
                        : nullptr),
      values_(reinterpret_cast<double*>(scratch)),
      source_(values()),
      room_(room_for_places(batch, table.channels(), stride)) {
  if (in_place) {
    std::fill_n(values_, kStripe * stride, 0);
    for (size_t channel = 0; channel < table.channels(); ++channel)
      columns_[channel] = table.column(channel);
  } else if (room_ == 0) {
    std::fill_n(values_, forest.channels() * stride, 0);
  } else {
    std::fill(values_ + table.channels() * stride, values_ + forest.channels() * stride, 0);
    places_ = reinterpret_cast<Place*>(values_ + forest.channels() * stride);
  }
}

void ValueBlock::load(Range rows, bool by_columns) {
  if (columns_ == nullptr) {
    room_ == 0 ? load_dense(rows) : load_sparse(rows);
    return look_up(rows.size());
  }
  rows_ = rows.size();
  stripe_ = kNoStripe;
  const bool floats = std::get<Matrix>(batch_.batch()).type == CellType::f32;
  floats ? point_at<float>(rows, by_columns) : point_at<double>(rows, by_columns);
}

const double* ValueBlock::column(uint32_t channel) {
  if (columns_ == nullptr) return values_ + channel * stride_;
  const size_t column = columns_[channel];
  if (column - stripe_ >= kStripe) {
    stripe_ = std::min(column, table_.table().columns - kStripe);
    if (const auto* floats = std::get_if<MatrixRows<float>>(&source_)) {
      load_stripe(simd_, *floats, stripe_, rows_, values_, stride_);
    } else {
      load_stripe(simd_, std::get<MatrixRows<double>>(source_), stripe_, rows_, values_, stride_);
    }
  }
  return values_ + (column - stripe_) * stride_;
}

// Looking for missing values also brings the rows into the cache, in the order that memory serves
// fastest. It is skipped if the trees use under one cell in a cache line.
template <class Number>
void ValueBlock::point_at(Range rows, bool by_columns) {
  const Matrix& matrix = std::get<Matrix>(batch_.batch());
  const std::byte* first = static_cast<const std::byte*>(matrix.data) +
                           static_cast<ptrdiff_t>(rows.begin) * matrix.row_stride;
  source_ = MatrixRows<Number>{first, matrix.row_stride, columns_};
  has_missing_ = by_columns || matrix.columns * sizeof(Number) > table_.channels() * 64;
  if (has_missing_) return;
  for (ptrdiff_t row = 0; row < static_cast<ptrdiff_t>(rows.size()); ++row) {
    has_missing_ |= any_missing<Number>(simd_, first + row * matrix.row_stride, matrix.columns);
  }
}

void ValueBlock::load_dense(Range rows) {
  batch_.read(rows, {0, table_.channels()}, values_, 1, stride_);
  has_missing_ = any_missing<double>(simd_, values_, table_.channels() * stride_);
}

void ValueBlock::look_up(size_t rows) {
  double* out = values_ + table_.channels() * stride_;
  for (const LookUp& look_up : forest_.look_ups) {
    const double* codes = values_ + look_up.channel * stride_;
    for (size_t row = 0; row < rows; ++row)
      out[row] = look_up.value(forest_.tables.data(), codes[row]);
    out += stride_;
  }
}

void ValueBlock::load_sparse(Range rows) {
  if (placed_ > room_) {
    for (size_t channel = 0; channel < table_.channels(); ++channel) {
      const double absent = table_.absent(channel);
      absent_is_missing_ |= is_missing(absent);
      std::fill_n(values_ + channel * stride_, stride_, absent);
    }
  } else {
    for (const Place& place : std::span(places_, placed_)) {
      values_[place.channel * stride_ + place.row] = place.absent;
    }
  }
  placed_ = 0;
  has_missing_ = absent_is_missing_;
  batch_.visit_entries(rows, {0, table_.channels()}, [&](std::span<const SparseEntry> entries) {
    for (const auto& [row, channel, value] : entries) {
      const auto place = static_cast<uint32_t>(row - rows.begin);
      double& cell = values_[channel * stride_ + place];
      if (placed_ < room_) places_[placed_] = {channel, place, cell};
      ++placed_;
      cell = value;
      has_missing_ |= is_missing(value);
    }
  });
}

}  // namespace leanboost::cpu
