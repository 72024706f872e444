// One feature's histogram in one node, however the feature is stored.
#pragma once
#include "cuda/slot_cells.cuh"

namespace leanboost::cuda {

__device__ inline uint32_t lane() { return threadIdx.x % kWarp; }

__device__ inline bool has_many_levels(const FeatureBins& feature, const SplitRules& rules) {
  return feature.categorical && !is_one_hot(feature, rules);
}

// The sum of the words of those values whose `field` bits are `own`. A field of one bit has 128, so
// several are read before any is waited for.
__device__ inline int64_t add_field(const int64_t* first, uint32_t stride, uint32_t values,
                                    uint32_t field, uint32_t own) {
  constexpr uint32_t kInFlight = 8;
  int64_t sum = 0;
#pragma unroll 1
  for (uint32_t value = own; value < values;) {
    int64_t words[kInFlight];
#pragma unroll
    for (int64_t& word : words) {
      word = value < values ? first[value * stride] : 0;
      value = (((value | field) + 1) & ~field) | own;
    }
#pragma unroll
    for (const int64_t word : words) sum += word;
  }
  return sum;
}

class CodeSums {
 public:
  CodeSums() = default;  // of no codes

  __device__ CodeSums(const TreeTables& tables, const SlotCells& slot, const FeatureBins& feature)
      : cells_(slot), has_missing_(feature.has_missing), codes_(feature.codes) {
    if (feature.storage == Storage::sparse) {
      cells_.first += tables.first_sparse_cell + feature.first_entry;
      common_code_ = feature.common_code;
      return;
    }
    const Tile& tile = tables.tiles[feature.group];
    cells_.first += tile.first_cell + feature.column;
    stride_ = tile.group.columns;
    values_ = tile.group.cell_values;
    if (feature.storage == Storage::packed) field_ = uint32_t{feature.mask} << feature.shift;
  }

  [[nodiscard]] __device__ uint32_t codes() const { return codes_; }

  // Unless the feature is a bit field, code c has cell c * stride() of these.
  [[nodiscard]] __device__ bool is_field() const { return field_ != 0; }
  [[nodiscard]] __device__ const SlotCells& cells() const { return cells_; }
  [[nodiscard]] __device__ uint32_t stride() const { return stride_; }
  // The code that is not stored, if there is one.
  [[nodiscard]] __device__ uint32_t common_code() const { return common_code_; }

  // What the slot holds, which is nothing for a sparse feature's common code.
  [[nodiscard]] __device__ Sum stored(uint32_t code) const {
    if (field_ == 0) return cell(code);
    return cells_.add_up([&](const int64_t* first) {
      return add_field(first, stride_, values_, field_, code * (field_ & -field_));
    });
  }

  // Makes the rest of the class usable. `unstored` is the node's total less all stored sums.
  __device__ void complete(const Sum& unstored) {
    common_ = unstored;
    if (has_missing_) missing_ = common_code_ == 0 ? common_ : stored(0);
  }

  [[nodiscard]] __device__ const Sum& missing() const { return missing_; }

  [[nodiscard]] __device__ Sum present(uint32_t code) const {
    if (has_missing_ && code == 0) return {};
    return code == common_code_ ? common_ : stored(code);
  }

  // The sum of present() below a code, from that of stored().
  [[nodiscard]] __device__ Sum present_below(uint32_t code, const Sum& stored_below) const {
    if (code == 0) return {};
    return (common_code_ < code ? stored_below + common_ : stored_below) - missing_;
  }

 private:
  [[nodiscard]] __device__ Sum cell(uint32_t value) const { return cells_.read(value * stride_); }

  SlotCells cells_;
  bool has_missing_ = false;
  uint32_t codes_ = 0;
  uint32_t stride_ = 1;
  uint32_t values_ = 0;
  uint32_t field_ = 0;  // a packed feature's bits
  uint32_t common_code_ = UINT32_MAX;
  Sum common_;
  Sum missing_;
};

// Hands a warp a feature's levels in order, from either end, with no scratch memory. Each lane
// keeps the first of its own codes, and the whole warp finds the successor of the one taken.
class LevelPicker {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;

  __device__ LevelPicker(const CodeSums& sums, const Sum& total, const SplitRules& rules,
                         bool from_last)
      : sums_(sums), rules_(rules), from_last_(from_last) {
    Sum stored;
    for (uint32_t code = lane(); code < sums.codes(); code += kWarp) {
      stored = stored + sums.stored(code);
    }
    sums_.complete(total - warp_reduce(stored));
    own_ = first_after({}, lane(), kWarp);
  }

  [[nodiscard]] __device__ const CodeSums& sums() const { return sums_; }

  // The same in every lane.
  __device__ uint32_t next() {
    const Level taken = first_in_warp(own_);
    if (taken.code == kNone) return kNone;
    const uint32_t owner = taken.code % kWarp;
    Level successor;
    if (sums_.codes() > kWarp) {
      successor = first_in_warp(first_after(taken, owner + kWarp * lane(), kWarp * kWarp));
    }
    if (lane() == owner) own_ = successor;
    return taken.code;
  }

 private:
  struct Level {
    double key = 0;
    uint32_t code = kNone;
  };

  // kNone comes last.
  [[nodiscard]] __device__ bool precedes(const Level& a, const Level& b) const {
    if (a.code == kNone || b.code == kNone) return a.code != kNone;
    return from_last_ ? level_before(b.key, b.code, a.key, a.code)
                      : level_before(a.key, a.code, b.key, b.code);
  }

  [[nodiscard]] __device__ Level first_in_warp(const Level& own) const {
    return warp_reduce(own, [&](const Level& a, const Level& b) { return precedes(a, b) ? a : b; });
  }

  [[nodiscard]] __device__ Level first_after(const Level& taken, uint32_t code,
                                             uint32_t step) const {
    Level first;
    for (; code < sums_.codes(); code += step) {
      const Sum sum = sums_.present(code);
      if (sum.empty()) continue;
      const Level level{level_key(sum, rules_), code};
      if ((taken.code == kNone || precedes(taken, level)) && precedes(level, first)) first = level;
    }
    return first;
  }

  CodeSums sums_;
  const SplitRules& rules_;
  bool from_last_;
  Level own_;
};

}  // namespace leanboost::cuda
