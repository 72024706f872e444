// What the histogram kernels share: their rows, and the partial sums in shared memory.
#pragma once
#include "cuda/tree_kernels.cuh"

namespace leanboost::cuda {

constexpr uint32_t kLeastShare = 1024;  // rows

// A row's gradient in the tree's width, and how its sums lie in 32-bit planes of shared memory.
// A plane that counts rows comes after those.
struct Narrow {
  static constexpr uint32_t kPlanes = 2;
  static constexpr uint32_t kMaxRows = kNarrowRows;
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
  static constexpr uint32_t kMaxRows = INT32_MAX;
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

// A block's partial histogram. Cells that are taken are left zero.
template <class Value>
class SharedCells {
 public:
  __device__ SharedCells(const TreeTables& tables, uint32_t cells)
      : cells_(cells), counts_rows_(tables.counts_rows()) {}

  // Comes before each use, and is a barrier.
  __device__ void open() {
    const uint32_t words = cleared_ ? 0 : cells_ * (Value::kPlanes + (counts_rows_ ? 1 : 0));
    for (uint32_t i = threadIdx.x; i < words; i += blockDim.x) dynamic_shared<uint32_t>()[i] = 0;
    cleared_ = true;
    __syncthreads();
  }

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
  bool cleared_ = false;
};

__device__ inline void add_to_slot(const TreeTables& tables, int64_t* cell, const Sum& sum) {
  if (sum.g != 0) atomic_add(cell, sum.g);
  if (sum.h != 0) atomic_add(cell + tables.plane_cells, sum.h);
  if (tables.counts_rows() && sum.rows != 0) atomic_add(cell + 2 * tables.plane_cells, sum.rows);
}

// Calls visit(build, rows, count) for each piece of a build that lies in this share.
template <class Value, class Visit>
__device__ void for_each_piece(Tasks<BuildTask> builds, uint32_t share, uint32_t shares,
                               const Visit& visit) {
  const uint64_t first = builds.items[0].work_before;
  const uint64_t end = builds.items[builds.count - 1].work_through;
  const uint64_t size = greater<uint64_t>(kLeastShare, divide_up<uint64_t>(end - first, shares));
  uint64_t at = first + share * size;
  const uint64_t stop = lesser(end, at + size);
  if (at >= stop) return;
  const BuildTask* build =
      builds.items + task_holding(builds, at, [](const BuildTask& b) { return b.work_through; });
  while (at < stop) {
    const uint64_t rows_end = lesser(stop, build->work_before + build->count);
    if (at < rows_end) {
      const auto count = static_cast<uint32_t>(lesser<uint64_t>(rows_end - at, +Value::kMaxRows));
      visit(*build, build->rows + (at - build->work_before), count);
      at += count;
    } else {
      at = build->work_through;
      ++build;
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

template <class Value, class Visit>
__device__ void for_each_warp_of_rows(const TreeTables& tables, const Workspace& workspace,
                                      const BinView& page, const uint32_t* rows, uint32_t count,
                                      const Visit& visit) {
  uint32_t next = threadIdx.x < count ? rows[threadIdx.x] : kNoRow;
  for (uint32_t i = threadIdx.x; i - threadIdx.x % kWarp < count; i += blockDim.x) {
    const uint32_t row = in_page(page, next) ? next : kNoRow;
    next = i + blockDim.x < count ? rows[i + blockDim.x] : kNoRow;
    const uint32_t present = __ballot_sync(kWholeWarp, row != kNoRow);
    if (present == 0) continue;
    visit(
        WarpRows<Value>{row, row == kNoRow ? Value{} : Value::of(workspace, tables, row), present});
  }
}

}  // namespace leanboost::cuda
