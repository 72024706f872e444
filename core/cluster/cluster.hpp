// One run shared among several workers, each of which holds some of the rows.
//
// Whatever takes a Job here is collective: all workers make the same calls in the same order, those
// with no rows too, and only from the thread that called into the library. In one process, where
// Job::cluster is null, each call leaves its values as they are.
#pragma once
#include <array>
#include <bit>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/exact_sum.hpp"
#include "base/function_ref.hpp"
#include "memory/buffer.hpp"

namespace leanboost {

// Sums wrap round, so they serve signed cells too. Maxima are of unsigned ones.
enum class Combine { add, keep_largest };

// The caller's connection to the other workers. Once any worker has failed or gone, the calls that
// the others make must throw rather than wait.
class Peers {
 public:
  virtual ~Peers() = default;
  // Gives each cell the combination of all workers'.
  virtual void reduce(std::span<uint64_t> cells, Combine how) = 0;
  // Each worker's bytes, by rank.
  virtual std::vector<std::string> gather(std::string_view bytes) = 0;

  uint32_t rank = 0;
  uint32_t size = 1;
  // The most that one reduction is given, or that one gathering returns. The same on all workers.
  uint64_t message_bytes = uint64_t{2} << 20;
};

struct Cluster {
  Cluster(const Job& job, std::shared_ptr<Peers> peers);

  // On the host, for as long as the job lasts.
  [[nodiscard]] static uint64_t bytes_for(const Peers& peers);
  [[nodiscard]] uint64_t bytes() const { return bytes_for(*peers); }
  // What each worker may bring to a gathering.
  [[nodiscard]] uint64_t share_bytes() const { return peers->message_bytes / peers->size; }

  std::shared_ptr<Peers> peers;
  Buffer stage;        // one message; pinned beside a GPU
  Reservation copies;  // for those that the connection makes of a message
};

// Reduces runs of cells in as few messages as they fit. They have their results after finish().
class Reduction {
 public:
  Reduction(const Job& job, Combine how) : job_(job), how_(how) {}

  void add(void* cells, uint64_t count, Space space = Space::host);
  void finish();

 private:
  struct Run {
    uint64_t* cells;
    uint64_t count;
    Space space;
  };

  void copy(void* to, const void* from, const Run& run) const;

  const Job& job_;
  Combine how_;
  std::vector<Run> runs_;
  uint64_t staged_ = 0;
};

// For items on the host that are made of 64-bit integers.
template <class T>
void reduce_cells(const Job& job, std::span<T> items, Combine how = Combine::add) {
  static_assert(sizeof(T) % sizeof(uint64_t) == 0);
  Reduction reduction(job, how);
  reduction.add(items.data(), items.size_bytes() / sizeof(uint64_t));
  reduction.finish();
}

uint64_t total_of(const Job& job, uint64_t own);
double exact_total(const Job& job, const ExactSum& own);
uint64_t largest_of(const Job& job, uint64_t own);
inline uint64_t least_of(const Job& job, uint64_t own) { return ~largest_of(job, ~own); }
inline bool any_worker(const Job& job, bool own) { return largest_of(job, own ? 1 : 0) != 0; }
// Throws InvalidArgument, saying that the workers differ in `what`, unless all give one value.
void require_same(const Job& job, uint64_t own, std::string_view what);

// Calls merge(index, bytes) with each other worker's item at each index.
void merge_bytes(const Job& job, std::span<const std::byte> items, size_t item_bytes,
                 FunctionRef<void(size_t, const char*)> merge);

// Calls merge(own, other) for each item. The result must not depend on the order of the calls.
template <class T, class Merge>
void merge_items(const Job& job, std::span<T> items, const Merge& merge) {
  if (!job.cluster) return;
  merge_bytes(job, std::as_bytes(items), sizeof(T), [&](size_t index, const char* bytes) {
    std::array<char, sizeof(T)> other{};
    std::memcpy(other.data(), bytes, sizeof(T));
    merge(items[index], std::bit_cast<T>(other));
  });
}

template <class T, class Merge>
T merged(const Job& job, T own, const Merge& merge) {
  merge_items(job, std::span(&own, 1), merge);
  return own;
}

// Hands every worker's records, however many, to all workers, in one and the same order.
// Only for a job with a cluster.
class Sharing {
 public:
  // `own` says that the record is this worker's. Called from within append() and finish().
  using Take = FunctionRef<void(bool own, uint64_t tag, std::string_view record)>;

  Sharing(const Job& job, Take take) : cluster_(*job.cluster), take_(take) {}

  // Records up to this size, which is a multiple of 8, keep to the cluster's message size.
  [[nodiscard]] uint64_t room() const;
  // Where to write a record, before the next call.
  char* append(uint64_t tag, uint64_t bytes);
  void put(uint64_t tag, std::string_view record) {
    record.copy(append(tag, record.size()), record.size());
  }
  void finish();

 private:
  // Returns whether any worker has more to come.
  bool exchange(bool more);

  Cluster& cluster_;
  Take take_;
  std::string message_;
};

}  // namespace leanboost
