#include "cpu/forest_values.hpp"

#include <algorithm>
#include <cmath>

#include "base/intrinsics.hpp"

namespace leanboost::cpu {
namespace {

constexpr size_t kStripe = 4;  // columns
constexpr size_t kNoStripe = SIZE_MAX / 2;

#ifdef LB_X86
// Transposes kStripe columns of `rows` rows, rounded up to four by repeating the last.
template <class Number>
LB_AVX2 void copy_stripe(const MatrixRows<Number>& matrix, size_t column, size_t rows, double* to,
                         size_t stride) {
  const std::byte* first = matrix.data + column * sizeof(Number);
  const ptrdiff_t row_stride = matrix.row_stride;
  for (size_t row = 0; row < rows; row += 4) {
    __m256d lines[4];  // NOLINT(modernize-avoid-c-arrays): std::array drops the alignment
    for (size_t i = 0; i < 4; ++i) {
      const std::byte* cells =
          first + static_cast<ptrdiff_t>(lesser(row + i, rows - 1)) * row_stride;
      prefetch_far(cells + 64);  // hardware does not follow so many rows at once
      if constexpr (sizeof(Number) == 4) {
        lines[i] = _mm256_cvtps_pd(_mm_loadu_ps(reinterpret_cast<const float*>(cells)));
      } else {
        lines[i] = _mm256_loadu_pd(reinterpret_cast<const double*>(cells));
      }
    }
    const __m256d even_low = _mm256_unpacklo_pd(lines[0], lines[1]);
    const __m256d odd_low = _mm256_unpackhi_pd(lines[0], lines[1]);
    const __m256d even_high = _mm256_unpacklo_pd(lines[2], lines[3]);
    const __m256d odd_high = _mm256_unpackhi_pd(lines[2], lines[3]);
    _mm256_storeu_pd(to + row, _mm256_permute2f128_pd(even_low, even_high, 0x20));
    _mm256_storeu_pd(to + stride + row, _mm256_permute2f128_pd(odd_low, odd_high, 0x20));
    _mm256_storeu_pd(to + 2 * stride + row, _mm256_permute2f128_pd(even_low, even_high, 0x31));
    _mm256_storeu_pd(to + 3 * stride + row, _mm256_permute2f128_pd(odd_low, odd_high, 0x31));
  }
}
#endif

template <class Number>
void load_stripe([[maybe_unused]] Simd simd, const MatrixRows<Number>& matrix, size_t column,
                 size_t rows, double* to, size_t stride) {
#ifdef LB_X86
  if (simd != Simd::baseline) return copy_stripe(matrix, column, rows, to, stride);
#endif
  for (size_t row = 0; row < rows; ++row) {
    const std::byte* cells = matrix.data + static_cast<ptrdiff_t>(row) * matrix.row_stride;
    for (size_t i = 0; i < kStripe; ++i)
      to[i * stride + row] = load_cell<Number>(cells + (column + i) * sizeof(Number));
  }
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
      matrix->columns < kStripe || !is_missing(table.schema().missing)) {
    return false;
  }
  for (size_t slot = 0; slot < table.slots(); ++slot) {
    const Feature& feature = table.schema().features[table.feature(slot)];
    if (feature.has_levels() || feature.origin != 0) return false;
  }
  return true;
}

size_t ValueBlock::room_for_places(const BatchReader& batch, size_t slots, size_t stride) {
  return batch.sparse() != nullptr && slots > 32 ? slots * stride / 16 : 0;
}

size_t ValueBlock::scratch_bytes(const Forest& forest, const BatchReader& batch, size_t stride,
                                 bool in_place) {
  const size_t slots = forest.features.size();
  if (in_place) return kStripe * stride * sizeof(double) + slots * sizeof(uint32_t);
  return forest.slots() * stride * sizeof(double) +
         room_for_places(batch, slots, stride) * sizeof(Place);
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
      room_(room_for_places(batch, table.slots(), stride)) {
  if (in_place) {
    std::fill_n(values_, kStripe * stride, 0);
    for (size_t slot = 0; slot < table.slots(); ++slot) columns_[slot] = table.column(slot);
  } else if (room_ == 0) {
    std::fill_n(values_, forest.slots() * stride, 0);
  } else {
    std::fill(values_ + table.slots() * stride, values_ + forest.slots() * stride, 0);
    places_ = reinterpret_cast<Place*>(values_ + forest.slots() * stride);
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

const double* ValueBlock::column(uint32_t slot) {
  if (columns_ == nullptr) return values_ + slot * stride_;
  const size_t column = columns_[slot];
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
  has_missing_ = by_columns || matrix.columns * sizeof(Number) > table_.slots() * 64;
  if (has_missing_) return;
  for (ptrdiff_t row = 0; row < static_cast<ptrdiff_t>(rows.size()); ++row) {
    has_missing_ |= any_missing<Number>(simd_, first + row * matrix.row_stride, matrix.columns);
  }
}

void ValueBlock::load_dense(Range rows) {
  batch_.read(rows, {0, table_.slots()}, values_, 1, stride_);
  has_missing_ = any_missing<double>(simd_, values_, table_.slots() * stride_);
}

void ValueBlock::look_up(size_t rows) {
  double* out = values_ + table_.slots() * stride_;
  for (const LookUp& look_up : forest_.look_ups) {
    const double* codes = values_ + look_up.slot * stride_;
    for (size_t row = 0; row < rows; ++row)
      out[row] = look_up.value(forest_.tables.data(), codes[row]);
    out += stride_;
  }
}

void ValueBlock::load_sparse(Range rows) {
  if (placed_ > room_) {
    for (size_t slot = 0; slot < table_.slots(); ++slot) {
      const double absent = table_.absent(slot);
      absent_is_missing_ |= is_missing(absent);
      std::fill_n(values_ + slot * stride_, stride_, absent);
    }
  } else {
    for (const Place& place : std::span(places_, placed_)) {
      values_[place.slot * stride_ + place.row] = place.absent;
    }
  }
  placed_ = 0;
  has_missing_ = absent_is_missing_;
  batch_.visit_entries(rows, {0, table_.slots()}, [&](std::span<const SparseEntry> entries) {
    for (const auto& [row, slot, value] : entries) {
      const auto place = static_cast<uint32_t>(row - rows.begin);
      double& cell = values_[slot * stride_ + place];
      if (placed_ < room_) places_[placed_] = {slot, place, cell};
      ++placed_;
      cell = value;
      has_missing_ |= is_missing(value);
    }
  });
}

}  // namespace leanboost::cpu
