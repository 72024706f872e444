// What the histogram kernels share: their rows, and the partial sums in shared memory.
#pragma once
#include "cuda/tree_kernels.cuh"

namespace leanboost::cuda {

constexpr uint32_t kLeastShare = 1024;  // rows

// A row's gradient in the tree's width, and how its sums lie in 32-bit planes of shared memory.
// A plane that counts rows comes after those.
struct Narrow {
  static constexpr uint32_t kPlanes = 2;
  uint32_t packed;

  __device__ static Narrow of(const Workspace& workspace, const TreeTables& tables, uint32_t row) {
    return {workspace.packed(tables, row)};
  }
  __device__ Sum sum() const { return unpack(packed); }
  __device__ void add_to(uint32_t* cell, uint32_t plane) const {
    atomicAdd(cell, static_cast<uint32_t>(sum().g));
    atomicAdd(cell + plane, static_cast<uint32_t>(sum().h));
  }
  __device__ static Sum read(const uint32_t* cell, uint32_t plane) {
    return {static_cast<int32_t>(cell[0]), cell[plane], 0};
  }
};

struct Wide {
  static constexpr uint32_t kPlanes = 4;
  int64_t g;
  int64_t h;

  __device__ static Wide of(const Workspace& workspace, const TreeTables& tables, uint32_t row) {
    const Sum sum = workspace.wide(tables, row);
    return {sum.g, sum.h};
  }
  __device__ Sum sum() const { return {g, h, 1}; }
  __device__ void add_to(uint32_t* cell, uint32_t plane) const {
    add_halves(cell, cell + plane, g);
    add_halves(cell + 2 * plane, cell + 3 * plane, h);
  }
  __device__ static Sum read(const uint32_t* cell, uint32_t plane) {
    return {join_halves(cell[0], cell[plane]), join_halves(cell[2 * plane], cell[3 * plane]), 0};
  }
};

// Each use of the block's shared memory starts with a barrier, and leaves it clear for the next.
__device__ inline void clear_shared(uint32_t words) {
  for (uint32_t i = threadIdx.x; i < words; i += blockDim.x) dynamic_shared<uint32_t>()[i] = 0;
}

// A block's partial histogram there. Cells that are taken are left zero.
template <class Value>
class SharedCells {
 public:
  __device__ SharedCells(const TreeTables& tables, uint32_t cells)
      : cells_(cells), counts_rows_(tables.counts_rows()) {}

  __device__ void add(uint32_t index, const Value& value, uint32_t rows) const {
    uint32_t* cell = dynamic_shared<uint32_t>() + index;
    value.add_to(cell, cells_);
    if (counts_rows_) atomicAdd(cell + Value::kPlanes * cells_, rows);
  }

  __device__ Sum take(uint32_t index) const {
    uint32_t* cell = dynamic_shared<uint32_t>() + index;
    Sum sum = Value::read(cell, cells_);
    for (uint32_t plane = 0; plane < Value::kPlanes; ++plane) cell[plane * cells_] = 0;
    if (!counts_rows_) return sum;
    sum.rows = cell[Value::kPlanes * cells_];
    cell[Value::kPlanes * cells_] = 0;
    return sum;
  }

 private:
  uint32_t cells_;
  bool counts_rows_;
};

__device__ inline void add_to_slot(const TreeTables& tables, int64_t* cell, const Sum& sum) {
  if (sum.g != 0) atomic_add(cell, sum.g);
  if (sum.h != 0) atomic_add(cell + tables.plane_cells, sum.h);
  if (tables.counts_rows() && sum.rows != 0) atomic_add(cell + 2 * tables.plane_cells, sum.rows);
}

// Some of a build's rows, few enough for narrow sums to fit in 32 bits.
struct Piece {
  const BuildTask& build;
  uint32_t first;
  uint32_t count;
};

// Calls visit(piece) for each piece that lies in this share.
template <class Visit>
__device__ void for_each_piece(Tasks<BuildTask> builds, uint32_t share, uint32_t shares,
                               const Visit& visit) {
  const uint64_t first = builds.items[0].work_before;
  const uint64_t end = builds.items[builds.count - 1].work_through;
  const uint64_t size = greater<uint64_t>(kLeastShare, divide_up<uint64_t>(end - first, shares));
  const uint64_t start = first + share * size;
  if (start >= end) return;
  uint32_t index =
      first_task(builds, [start](const BuildTask& b) { return b.work_through > start; });
  // No launch has 2^32 rows, and 32-bit counters leave more registers for the visit.
  auto at = static_cast<uint32_t>(start - builds.items[index].work_before);
  auto left = static_cast<uint32_t>(lesser(size, end - start));
  while (left > 0) {
    const BuildTask& build = builds.items[index];
    if (at < build.count) {
      const uint32_t count = lesser(lesser(left, build.count - at), +kNarrowRows);
      at += count;
      left -= count;
      visit(Piece{build, at - count, count});
    } else {
      left -= lesser(left, static_cast<uint32_t>(build.work_through - build.work_before) - at);
      at = 0;
      ++index;
    }
  }
}

// Up to 32 rows, one in each thread, so that each is rounded once.
template <class Value>
struct WarpRows {
  uint32_t row;      // or kNoRow
  Value value;       // or zero
  uint32_t present;  // a bit per thread that has one
};

// With `rounded`, a narrow build's gradients are read from BuildTask::rounded.
template <class Value, class Visit>
__device__ void for_each_warp_of_rows(const TreeTables& tables, const BinView& page,
                                      const Piece& piece, bool rounded, const Visit& visit) {
  const uint32_t* rows = piece.build.rows + piece.first;
  uint32_t next = threadIdx.x < piece.count ? __ldg(rows + threadIdx.x) : kNoRow;
  for (uint32_t i = threadIdx.x; i - threadIdx.x % kWarp < piece.count; i += blockDim.x) {
    const uint32_t row = in_page(page, next) ? next : kNoRow;
    next = i + blockDim.x < piece.count ? __ldg(rows + i + blockDim.x) : kNoRow;
    const uint32_t present = __ballot_sync(kWholeWarp, row != kNoRow);
    if (present == 0) continue;
    const auto value = [&]() -> Value {
      if (row == kNoRow) return {};
      if constexpr (std::is_same_v<Value, Narrow>) {
        if (rounded) return {__ldg(piece.build.rounded + piece.first + i)};
      }
      return Value::of(piece.build.workspace, tables, row);
    };
    visit(WarpRows<Value>{row, value(), present});
  }
}

}  // namespace leanboost::cuda
