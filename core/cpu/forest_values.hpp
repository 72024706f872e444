#pragma once
#include "base/simd.hpp"
#include "data/reader.hpp"
#include "model/walk.hpp"

namespace leanboost::cpu {

// One thread's decoded rows. For a wide sparse batch it holds the absent values between loads, and
// only the stored cells are set and put back, so that a load costs by those.
class ValueBlock {
 public:
  static size_t scratch_bytes(const BatchReader& batch, size_t slots, size_t stride);

  ValueBlock(const TableReader& table, const BatchReader& batch, Simd simd, size_t stride,
             std::byte* scratch);

  // Rows of the batch, no more than the stride. Places after them keep earlier values or zeros.
  void load(Range rows);

  [[nodiscard]] Values values() const { return {values_, stride_}; }
  [[nodiscard]] bool has_missing() const { return has_missing_; }

 private:
  struct Place {
    uint32_t slot;
    uint32_t row;
    double absent;
  };

  static size_t room_for_places(const BatchReader& batch, size_t slots, size_t stride);
  void load_dense(Range rows);
  void load_sparse(Range rows);

  const TableReader& table_;
  const BatchReader& batch_;
  Simd simd_;
  size_t stride_;
  double* values_;
  Place* places_;
  size_t room_;               // for places; 0 if every cell is read
  size_t placed_ = SIZE_MAX;  // past the room, the whole block has to be reset
  bool absent_is_missing_ = false;
  bool has_missing_ = false;
};

}  // namespace leanboost::cpu
