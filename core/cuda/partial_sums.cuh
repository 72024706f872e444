// What the histogram kernels share: their rows, and the partial sums in shared memory.
#pragma once
#include "cuda/slot_cells.cuh"
#include "cuda/tree_kernels.cuh"

namespace leanboost::cuda {

constexpr uint32_t kLeastShare = 1024;  // rows

constexpr uint32_t kBanks = 32;

// A row's gradient in the tree's width. In shared memory each of its two sums takes kWords words,
// which lie a plane apart.
struct Narrow {
  static constexpr uint32_t kWords = 1;
  uint32_t packed;

  __device__ static Narrow of(const Workspace& workspace, const TreeTables& tables, uint32_t row) {
    return {workspace.packed(tables, row)};
  }
  __device__ Sum sum() const { return unpack(packed); }
  __device__ static void add(uint32_t* at, uint32_t /*plane*/, int64_t value) {
    atomicAdd(at, static_cast<uint32_t>(value));
  }
  __device__ static int64_t read(const uint32_t* at, uint32_t /*plane*/) {
    return static_cast<int32_t>(*at);
  }
};

struct Wide {
  static constexpr uint32_t kWords = 2;
  int64_t g;
  int64_t h;

  __device__ static Wide of(const Workspace& workspace, const TreeTables& tables, uint32_t row) {
    const Sum sum = workspace.wide(tables, row);
    return {sum.g, sum.h};
  }
  __device__ Sum sum() const { return {g, h, 1}; }
  __device__ static void add(uint32_t* at, uint32_t plane, int64_t value) {
    add_halves(at, at + plane, value);
  }
  __device__ static int64_t read(const uint32_t* at, uint32_t plane) {
    return join_halves(at[0], at[plane]);
  }
};

// Each use of the block's shared memory starts with a barrier, and leaves it clear for the next.
__device__ inline void clear_shared(uint32_t words) {
  for (uint32_t i = threadIdx.x; i < words; i += blockDim.x) dynamic_shared<uint32_t>()[i] = 0;
}

// A block's partial histogram there: the gradients' planes, the hessians' and, unless the hessians
// give them, one of counts. Folded, the gradients and hessians share their planes, with half of the
// banks each.
template <class Value, bool kFolded = false>
class SharedCells {
 public:
  static constexpr uint32_t kFold = kBanks / 2;
  static constexpr uint32_t kSumPlanes = (kFolded ? 1 : 2) * Value::kWords;

  __device__ static uint32_t planes(const TreeTables& tables, const Workspace& workspace) {
    return kSumPlanes + (tables.counts_rows() && workspace.equal_hessian == 0 ? 1 : 0);
  }

  // How many rows of banks fit in so many words.
  __device__ static uint32_t room(const TreeTables& tables, const Workspace& workspace,
                                  uint32_t words) {
    return planes(tables, workspace) == kSumPlanes ? words / (kBanks * kSumPlanes)
                                                   : words / (kBanks * (kSumPlanes + 1));
  }

  __device__ SharedCells(const TreeTables& tables, const Workspace& workspace, uint32_t cells)
      : cells_(cells), counts_rows_(planes(tables, workspace) > kSumPlanes) {}

  // A thread whose banks are the hessians' must add its hessian first, and so swaps the two.
  __device__ static Sum in_order(const Sum& sum, uint32_t bank) {
    return kFolded && bank >= kFold ? Sum{sum.h, sum.g, sum.rows} : sum;
  }

  __device__ void add(uint32_t index, const Sum& ordered) const {
    uint32_t* words = dynamic_shared<uint32_t>();
    Value::add(words + index, cells_, ordered.g);
    Value::add(words + second(index), cells_, ordered.h);
    if (!counts_rows_) return;
    atomicAdd(words + index + kSumPlanes * cells_, static_cast<uint32_t>(ordered.rows));
  }

  // Leaves the cell zero. Folded, `index` is in the gradients' banks.
  __device__ Sum take(uint32_t index, uint32_t equal_hessian) const {
    uint32_t* words = dynamic_shared<uint32_t>();
    Sum sum{Value::read(words + index, cells_), Value::read(words + second(index), cells_)};
    for (uint32_t word = 0; word < Value::kWords; ++word) {
      words[index + word * cells_] = words[second(index) + word * cells_] = 0;
    }
    if (equal_hessian != 0) sum.rows = static_cast<uint32_t>(sum.h) / equal_hessian;
    for (uint32_t half = 0; counts_rows_ && half < (kFolded ? 2 : 1); ++half) {
      uint32_t& count = words[index + half * kFold + kSumPlanes * cells_];
      sum.rows += count;
      count = 0;
    }
    return sum;
  }

 private:
  __device__ uint32_t second(uint32_t index) const {
    return kFolded ? index ^ kFold : index + Value::kWords * cells_;
  }

  uint32_t cells_;
  bool counts_rows_;
};

// Some of a build's rows, few enough for narrow sums to fit in 32 bits.
struct Piece {
  const BuildTask& build;
  uint32_t first;
  uint32_t count;

  // The build's, from this one on.
  __device__ SlotCells cells(const TreeTables& tables, uint64_t first_cell) const {
    return {tables, build.cells + first_cell, build.paired};
  }
};

// Calls visit(piece) for each piece that lies in this share. An unshared build is one piece, of the
// share that it starts in.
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
      if (build.unshared && at != count) continue;
      visit(Piece{build, at - count, build.unshared ? build.count : count});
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
