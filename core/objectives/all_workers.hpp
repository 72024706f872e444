// An executor whose reductions and tallies cover the rows of every worker of a cluster.
#pragma once
#include "cluster/cluster.hpp"
#include "objectives/executor.hpp"

namespace leanboost::loss {

template <class Executor>
struct AllWorkers {
  const Job& job;
  Executor& own;
  Space space;  // of the tables

  template <class F>
  typename F::Result reduce(uint64_t count, const F& f, uint64_t grain = kGrain) {
    using Result = typename F::Result;
    return merged(job, own.reduce(count, f, grain),
                  [](Result& result, const Result& other) { result.merge(other); });
  }

  template <class F>
  typename F::Result reduce_spans(uint64_t count, const F& f, uint64_t grain) {
    using Result = typename F::Result;
    return merged(job, own.reduce_spans(count, f, grain),
                  [](Result& result, const Result& other) { result.merge(other); });
  }

  template <class F>
  void tally(uint64_t count, const F& f, uint64_t* table, uint64_t entries) {
    own.tally(count, f, table, entries);
    merge_table(F::kMerge, table, entries);
  }

  void merge_table(Merge merge, uint64_t* table, uint64_t entries) const {
    Reduction reduction(job, merge == Merge::add ? Combine::add : Combine::keep_largest);
    reduction.add(table, entries, space);
    reduction.finish();
  }

  template <class F>
  void for_each(uint64_t count, const F& f) {
    own.for_each(count, f);
  }

  template <class T>
  const T* stage(const T* host, uint64_t count, T* buffer) {
    return own.stage(host, count, buffer);
  }

  template <class T>
  const T* fetch(const T* items, uint64_t count, T* mirror) {
    return own.fetch(items, count, mirror);
  }
};

}  // namespace leanboost::loss
