// The executor of objectives/executor.hpp on a job's threads. Work of one grain stays on the
// caller's.
#pragma once
#include <algorithm>
#include <mutex>

#include "objectives/executor.hpp"

namespace leanboost::loss {

template <Merge kMerge>
struct HostCells {
  uint64_t* table;
  bool shared;  // other threads write it too

  void put(uint64_t at, uint64_t value) const {
    uint64_t* cell = table + at;
    if (!shared) {
      *cell = kMerge == Merge::add ? *cell + value : greater(*cell, value);
    } else if constexpr (kMerge == Merge::add) {
      atomic_add(*cell, value);
    } else {
      uint64_t seen = atomic_read(*cell);
      while (seen < value && !atomic_replace(*cell, seen, value)) {
      }
    }
  }

  void put_pair(uint64_t at, const int64_t* values) const {
    if (!shared) {
      *reinterpret_cast<Vector<int64_t, 16>*>(table + at) +=
          *reinterpret_cast<const Vector<int64_t, 16>*>(values);
      return;
    }
    put(at, static_cast<uint64_t>(values[0]));
    put(at + 1, static_cast<uint64_t>(values[1]));
  }
};

class HostExecutor {
 public:
  static constexpr uint64_t kNearCells = kPrivateCells;
  static constexpr uint32_t kSpan = 256;

  HostExecutor(Job& job, const ExecutorScratch& scratch) : job_(job), scratch_(scratch) {}

  template <class F>
  void for_each(uint64_t count, const F& f, uint64_t grain = kGrain) {
    for_blocks(count, grain, [&](uint64_t begin, uint64_t end, int) {
      const F local = f;
      for (uint64_t at = begin; at < end; ++at) local(at);
    });
  }

  template <class F>
  void for_spans(uint64_t count, const F& f, uint64_t grain) {
    for_blocks(count, grain, [&](uint64_t begin, uint64_t end, int) {
      vectorised(job_.simd, [&] {
        const F local = f;
        for (uint64_t at = begin; at < end; at += kSpan) local(at, lesser(end, at + kSpan));
      });
    });
  }

  template <class F, class Result = typename F::Result>
  Result reduce(uint64_t count, const F& f, uint64_t grain = kGrain) {
    return merge_blocks<Result>(count, grain, [&](uint64_t begin, uint64_t end, Result& part) {
      const F local = f;
      for (uint64_t at = begin; at < end; ++at) local(at, part);
    });
  }

  template <class F, class Result = typename F::Result>
  Result reduce_spans(uint64_t count, const F& f, uint64_t grain) {
    return merge_blocks<Result>(count, grain, [&](uint64_t begin, uint64_t end, Result& part) {
      vectorised(job_.simd, [&] {
        const F local = f;
        for (uint64_t at = begin; at < end; at += kSpan) local(at, lesser(end, at + kSpan), part);
      });
    });
  }

  template <class F>
  void tally(uint64_t count, const F& f, uint64_t* table, uint64_t entries) {
    merge_tables<F::kMerge>(count, kGrain, table, entries,
                            [&](uint64_t begin, uint64_t end, const auto cells) {
                              const F local = f;
                              for (uint64_t at = begin; at < end; ++at) local(at, cells);
                            });
  }

  template <class F>
  void tally_spans(uint64_t count, const F& f, uint64_t* table, uint64_t entries) {
    merge_tables<F::kMerge>(count, kLeastTallied, table, entries,
                            [&](uint64_t begin, uint64_t end, const auto cells) {
                              vectorised(job_.simd, [&] {
                                const F local = f;
                                for (uint64_t at = begin; at < end; at += kSpan)
                                  local(at, lesser(end, at + kSpan), cells);
                              });
                            });
  }

  void sort(Pairs& pairs, Pairs& spare, uint64_t count, int bits);

  template <class T>
  const T* stage(const T* host, uint64_t /*count*/, T* /*buffer*/) {
    return host;
  }

  template <class T>
  const T* fetch(const T* items, uint64_t /*count*/, T* /*mirror*/) {
    return items;
  }

 private:
  // Each worker has a table of its own, unless the table is so large that they seldom meet in it.
  template <Merge kMerge, class Add>
  void merge_tables(uint64_t count, uint64_t grain, uint64_t* table, uint64_t entries,
                    const Add& add) {
    using Table = HostCells<kMerge>;
    const uint64_t workers = std::clamp<uint64_t>(divide_up(count, grain), 1, job_.threads);
    const bool shared = workers > 1 && entries > kPrivateCells;
    const uint64_t copies = shared ? 0 : workers - 1;
    uint64_t* others = scratch_.private_cells;
    std::fill_n(table, entries, 0);
    std::fill_n(others, copies * entries, 0);
    for_blocks(count, grain, [&](uint64_t begin, uint64_t end, int worker) {
      if (shared) return add(begin, end, Table{table, true});
      add(begin, end, Table{worker == 0 ? table : others + (worker - 1) * entries, false});
    });
    for (uint64_t copy = 0; copy < copies; ++copy) {
      for (uint64_t at = 0; at < entries; ++at) {
        Table{table, false}.put(at, others[copy * entries + at]);
      }
    }
  }

  template <class Result, class Add>
  Result merge_blocks(uint64_t count, uint64_t grain, const Add& add) {
    Result total{};
    std::mutex mutex;
    for_blocks(count, grain, [&](uint64_t begin, uint64_t end, int) {
      Result part{};
      add(begin, end, part);
      const std::lock_guard lock(mutex);
      total.merge(part);
    });
    return total;
  }

  void for_blocks(uint64_t count, uint64_t grain, FunctionRef<void(uint64_t, uint64_t, int)> task);

  Job& job_;
  ExecutorScratch scratch_;
};

}  // namespace leanboost::loss
