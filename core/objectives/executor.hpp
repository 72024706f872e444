// Work on rows is written once, as functors that an executor runs: HostExecutor, or cuda::Executor.
// A functor is trivially copyable, and its call operator is LB_SHARED. An executor offers:
//
//   for_each(n, f, grain)         f(i), in any order. A host task takes `grain` items.
//   for_spans(n, f, grain)        f(begin, end) over runs of up to kSpan items, as vector code.
//   reduce(n, f, grain)           f(i, result) into several F::Results, merged and returned.
//   reduce_spans(n, f, grain)     the same with f(begin, end, result), as for_spans.
//   tally(n, f, table, entries)   f(i, cells) into a table of integers that starts at zero.
//                                 cells.put(at, value) merges a value into a cell, and
//                                 cells.put_pair(at, values) adds two to neighbouring ones.
//   tally_spans(...)              the same with f(begin, end, cells), as for_spans.
//   sort(pairs, spare, n, bits)   stably by the keys' low bits. It may exchange the two.
//   stage(host, n, buffer)        a copy of host items that functors can read; on a CPU, the items.
//   fetch(items, n, mirror)       the reverse.
//
// A tally is fastest if its table has at most the executor's kNearCells.
// Results and cells merge exactly, so nothing depends on how an executor divides its work.
#pragma once
#include <algorithm>
#include <cstdint>

#include "base/maths.hpp"
#include "memory/arena.hpp"

namespace leanboost::loss {

constexpr uint64_t kGrain = 8192;
constexpr uint64_t kLeastTallied = 1024;  // by one host task of spans
constexpr uint64_t kSlowGrain = 128;      // for items that each loop over many rows

// How a tally's cells merge.
enum class Merge { add, keep_largest };

// Truncates a number that is already scaled. Read such a cell with fixed_value().
template <class Cells>
LB_SHARED void put_fixed(const Cells& cells, uint64_t at, double value) {
  cells.put(at, static_cast<uint64_t>(static_cast<int64_t>(value)));
}

LB_SHARED double fixed_value(uint64_t cell) {
  return static_cast<double>(static_cast<int64_t>(cell));
}

struct Pairs {
  uint64_t* keys = nullptr;
  uint32_t* rows = nullptr;
};

// An integer that orders as the number does, with the two zeros equal.
template <class Key, class Real>
LB_SHARED Key key_of(Real value) {
  constexpr Key kSign = Key{1} << (sizeof(Key) * 8 - 1);
  const Key bits = bits_as<Key>(value + Real{0});
  return bits ^ ((Key{0} - bits / kSign) | kSign);
}

template <class Real, class Key>
LB_SHARED Real value_of_key(Key key) {
  constexpr Key kSign = Key{1} << (sizeof(Key) * 8 - 1);
  return bits_as<Real>((key & kSign) != 0 ? key ^ kSign : ~key);
}

constexpr int kDigitBits = 8;  // of one pass of a sort
constexpr uint32_t kDigits = 1U << kDigitBits;
constexpr uint64_t kHostSortChunk = 1U << 15;  // the fewest items worth a thread
constexpr uint64_t kPrivateCells = 1U << 16;   // host threads share any larger table
constexpr uint64_t kReduceBlocks = 1024;       // enough to fill the largest GPU
constexpr uint64_t kResultWords = 18;          // no reduction's result is larger
constexpr uint64_t kScanChunk = 64;

// The items that scan() needs beside those it scans.
constexpr uint64_t scan_scratch(uint64_t items) {
  return items <= kScanChunk
             ? 0
             : divide_up(items, kScanChunk) + scan_scratch(divide_up(items, kScanChunk));
}

struct ExecutorScratch {
  uint64_t* digit_counts = nullptr;
  uint64_t device_sort_bytes = 0;     // of those, for CUB
  uint64_t* private_cells = nullptr;  // host: a table for each worker but the first
  uint64_t* results = nullptr;        // device: one per block, then their merger

  ExecutorScratch() = default;
  // For sorts of up to `sorted` items, and tallies of `tallied` items into up to `cells` cells.
  ExecutorScratch(Arena& arena, int threads, uint64_t sorted, uint64_t tallied, uint64_t cells) {
    const auto take = [&](uint64_t count) { return arena.take<uint64_t>("loss scratch", count); };
    if (arena.work_space() == Space::device) {
      // CUB counts each digit for each pass, and for each tile of more than 1,024 items.
      const uint64_t words = sorted == 0 ? 0 : (divide_up<uint64_t>(sorted, 2048) + 16) * kDigits;
      digit_counts = take(words);
      device_sort_bytes = words * sizeof(uint64_t);
      results = take((kReduceBlocks + 1) * kResultWords);
      return;
    }
    digit_counts = take(std::min<uint64_t>(threads, divide_up(sorted, kHostSortChunk)) * kDigits);
    const uint64_t workers = std::clamp<uint64_t>(divide_up(tallied, kLeastTallied), 1, threads);
    private_cells = take((workers - 1) * std::min(cells, kPrivateCells));
  }
};

template <class T>
struct ScanChunks {
  T* items;
  uint64_t count;
  T* totals;  // null for a single chunk

  LB_SHARED void operator()(uint64_t chunk) const {
    const uint64_t end = lesser(count, (chunk + 1) * kScanChunk);
    T sum = 0;
    for (uint64_t at = chunk * kScanChunk; at < end; ++at) items[at] = sum += items[at];
    if (totals != nullptr) totals[chunk] = sum;
  }
};

template <class T>
struct AddEarlierChunks {
  T* items;
  const T* totals;

  LB_SHARED void operator()(uint64_t at) const {
    items[at + kScanChunk] += totals[at / kScanChunk];
  }
};

// Replaces each item with the sum up to and including it. The order of additions depends on the
// item's position alone, so doubles too come out the same on every executor, whatever follows them.
// CUB's scans do not fix that order, so they cannot stand in for this.
template <class Executor, class T>
void scan(Executor& executor, T* items, uint64_t count, T* scratch) {
  const uint64_t chunks = divide_up(count, kScanChunk);
  executor.for_each(chunks, ScanChunks<T>{items, count, chunks > 1 ? scratch : nullptr}, 512);
  if (chunks <= 1) return;
  scan(executor, scratch, chunks, scratch + chunks);
  executor.for_each(count - kScanChunk, AddEarlierChunks<T>{items, scratch}, 4 * kGrain);
}

}  // namespace leanboost::loss
