#include "memory/budget.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "platform/memory.hpp"

namespace leanboost {
namespace {

std::array<Tally, 2> process_tallies;
std::atomic<int64_t> reservations_until_failure{-1};

bool fails_on_purpose() {
  if (reservations_until_failure < 0) return false;
  return reservations_until_failure-- == 0;
}

size_t index_of(Space space) { return space == Space::device ? 1 : 0; }

}  // namespace

MemoryUsage memory_usage() {
  return {{process_tallies[0].held(), process_tallies[1].held()},
          {process_tallies[0].peak(), process_tallies[1].peak()}};
}

void reset_peak_memory() {
  for (Tally& tally : process_tallies) tally.reset_peak();
}

uint64_t free_host_bytes() { return std::min(available_memory(), kUnlimited); }

void fail_reservation_after(int64_t successes) { reservations_until_failure = successes; }

bool Tally::add(uint64_t bytes, uint64_t limit) {
  uint64_t before = held_;
  do {
    if (bytes > limit - before) return false;
  } while (!held_.compare_exchange_weak(before, before + bytes));
  raise_to(before + bytes);
  return true;
}

void Peak::raise_to(uint64_t bytes) {
  uint64_t peak = peak_;
  while (peak < bytes && !peak_.compare_exchange_weak(peak, bytes)) {
  }
}

Elastic::Elastic(Budget& budget, Bytes least) : budget_(budget) {
  const Bytes needed = budget.held() + least;
  for (const Space space : {Space::host, Space::device}) {
    if (needed.in(space) > budget.limit().in(space)) {
      throw OutOfMemory(space == Space::device, needed.in(space), budget.limit().in(space));
    }
    budget.firm_[index_of(space)].raise_to(needed.in(space));
  }
  budget.elastic_ = true;
}

Reservation::Reservation(std::shared_ptr<Budget> budget, Space space, uint64_t bytes)
    : budget_(std::move(budget)), space_(space) {
  resize(bytes);
}

Reservation::~Reservation() { give_back(bytes_); }

void Reservation::resize(uint64_t bytes) {
  if (bytes <= bytes_) return give_back(bytes_ - bytes);
  const uint64_t more = bytes - bytes_;
  const uint64_t limit = budget_->limit().in(space_);
  Tally& tally = budget_->tallies_[index_of(space_)];
  if (fails_on_purpose() || !tally.add(more, limit)) {
    throw OutOfMemory(space_ == Space::device, tally.held() + more, limit);
  }
  if (!budget_->elastic_) budget_->firm_[index_of(space_)].raise_to(tally.held());
  if (!budget_->prepaid_) process_tallies[index_of(space_)].add(more, kUnlimited);
  bytes_ = bytes;
}

void Reservation::give_back(uint64_t bytes) noexcept {
  if (bytes == 0) return;
  budget_->tallies_[index_of(space_)].remove(bytes);
  if (!budget_->prepaid_) process_tallies[index_of(space_)].remove(bytes);
  bytes_ -= bytes;
}

void Reservation::swap(Reservation& other) noexcept {
  std::swap(budget_, other.budget_);
  std::swap(space_, other.space_);
  std::swap(bytes_, other.bytes_);
}

}  // namespace leanboost
