#include "cluster/cluster.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace leanboost {
namespace {

constexpr uint64_t kCopiesOfMessage = 3;

// Before each shared record.
struct Head {
  uint64_t tag;
  uint64_t bytes;
};

uint64_t reduced(const Job& job, uint64_t own, Combine how) {
  if (job.cluster) job.cluster->peers->reduce({&own, 1}, how);
  return own;
}

[[noreturn]] void throw_out_of_step() { throw Error("internal: the workers are out of step"); }

}  // namespace

Cluster::Cluster(const Job& job, std::shared_ptr<Peers> peers)
    : peers(std::move(peers)),
      stage(job, job.device ? Space::pinned : Space::host, this->peers->message_bytes),
      copies(job.budget, Space::host, kCopiesOfMessage * stage.bytes()) {}

uint64_t Cluster::bytes_for(const Peers& peers) {
  return (1 + kCopiesOfMessage) * peers.message_bytes;
}

void Reduction::copy(void* to, const void* from, const Run& run) const {
  if (run.space == Space::device) return job_.copy(to, from, run.count * sizeof(uint64_t));
  std::memcpy(to, from, run.count * sizeof(uint64_t));
}

void Reduction::add(void* cells, uint64_t count, Space space) {
  if (!job_.cluster) return;
  const Buffer& stage = job_.cluster->stage;
  const uint64_t capacity = stage.bytes() / sizeof(uint64_t);
  for (uint64_t done = 0; done < count;) {
    if (staged_ == capacity) finish();
    const Run run{static_cast<uint64_t*>(cells) + done, std::min(count - done, capacity - staged_),
                  space};
    copy(stage.data<uint64_t>() + staged_, run.cells, run);
    runs_.push_back(run);
    staged_ += run.count;
    done += run.count;
  }
}

void Reduction::finish() {
  if (staged_ == 0) return;
  auto* stage = job_.cluster->stage.data<uint64_t>();
  job_.cluster->peers->reduce({stage, std::exchange(staged_, 0)}, how_);
  for (const Run& run : runs_) {
    copy(run.cells, stage, run);
    stage += run.count;
  }
  runs_.clear();
}

uint64_t total_of(const Job& job, uint64_t own) { return reduced(job, own, Combine::add); }

double exact_total(const Job& job, const ExactSum& own) {
  return merged(job, own, [](ExactSum& sum, const ExactSum& other) { sum.add(other); }).value();
}

uint64_t largest_of(const Job& job, uint64_t own) {
  return reduced(job, own, Combine::keep_largest);
}

void require_same(const Job& job, uint64_t own, std::string_view what) {
  std::array ends{own, ~own};
  reduce_cells<uint64_t>(job, ends, Combine::keep_largest);
  if (ends[0] != ~ends[1]) throw InvalidArgument(concat("the workers differ in ", what));
}

void merge_bytes(const Job& job, std::span<const std::byte> items, size_t item_bytes,
                 FunctionRef<void(size_t, const char*)> merge) {
  Peers& peers = *job.cluster->peers;
  const size_t step = std::max<size_t>(1, job.cluster->share_bytes() / item_bytes) * item_bytes;
  for (size_t first = 0; first < items.size(); first += step) {
    const size_t bytes = std::min(step, items.size() - first);
    const std::vector<std::string> parts =
        peers.gather({reinterpret_cast<const char*>(&items[first]), bytes});
    for (uint32_t rank = 0; rank < parts.size(); ++rank) {
      if (parts[rank].size() != bytes) throw_out_of_step();
      for (size_t at = 0; rank != peers.rank && at < bytes; at += item_bytes) {
        merge((first + at) / item_bytes, &parts[rank][at]);
      }
    }
  }
}

uint64_t Sharing::room() const {
  return (std::max<uint64_t>(cluster_.share_bytes(), 64) - sizeof(Head) - 1) / 8 * 8;
}

char* Sharing::append(uint64_t tag, uint64_t bytes) {
  if (!message_.empty() && message_.size() + bytes > room()) exchange(true);
  const Head head{tag, bytes};
  message_.append(reinterpret_cast<const char*>(&head), sizeof head);
  message_.resize(message_.size() + bytes);
  return message_.data() + message_.size() - bytes;
}

void Sharing::finish() {
  while (exchange(false)) {
  }
}

bool Sharing::exchange(bool more) {
  message_ += more ? '+' : '.';
  const std::vector<std::string> parts = cluster_.peers->gather(message_);
  message_.clear();
  for (uint32_t rank = 0; rank < parts.size(); ++rank) {
    std::string_view rest = parts[rank];
    while (rest.size() > sizeof(Head)) {
      Head head{};
      std::memcpy(&head, rest.data(), sizeof head);
      rest.remove_prefix(sizeof head);
      if (head.bytes >= rest.size()) throw_out_of_step();
      take_(rank == cluster_.peers->rank, head.tag, rest.substr(0, head.bytes));
      rest.remove_prefix(head.bytes);
    }
    if (rest.size() != 1) throw_out_of_step();
    more = more || rest == "+";
  }
  return more;
}

}  // namespace leanboost
