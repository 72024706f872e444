#include "cpu/forest_values.hpp"

#include <algorithm>

namespace leanboost::cpu {

size_t ValueBlock::room_for_places(const BatchReader& batch, size_t slots, size_t stride) {
  return batch.sparse() != nullptr && slots > 32 ? slots * stride / 16 : 0;
}

size_t ValueBlock::scratch_bytes(const BatchReader& batch, size_t slots, size_t stride) {
  return slots * stride * sizeof(double) + room_for_places(batch, slots, stride) * sizeof(Place);
}

ValueBlock::ValueBlock(const TableReader& table, const BatchReader& batch, Simd simd, size_t stride,
                       std::byte* scratch)
    : table_(table),
      batch_(batch),
      simd_(simd),
      stride_(stride),
      values_(reinterpret_cast<double*>(scratch)),
      places_(reinterpret_cast<Place*>(values_ + table.slots() * stride)),
      room_(room_for_places(batch, table.slots(), stride)) {
  if (room_ == 0) std::fill_n(values_, table.slots() * stride, 0);
}

void ValueBlock::load(Range rows) { room_ == 0 ? load_dense(rows) : load_sparse(rows); }

void ValueBlock::load_dense(Range rows) {
  batch_.read(rows, {0, table_.slots()}, values_, 1, stride_);
  has_missing_ = vectorised(simd_, [values = values_, cells = table_.slots() * stride_] {
    uint64_t missing = 0;
    for (size_t cell = 0; cell < cells; ++cell) missing += is_missing(values[cell]);
    return missing != 0;
  });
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
