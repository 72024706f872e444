// Counts working memory against a limit, and for the whole process.
#pragma once
#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>

namespace leanboost {

// Pinned bytes count as host bytes.
enum class Space { host, pinned, device };

struct Bytes {
  uint64_t host = 0;
  uint64_t device = 0;

  uint64_t& in(Space space) { return space == Space::device ? device : host; }
  [[nodiscard]] uint64_t in(Space space) const { return space == Space::device ? device : host; }
  friend Bytes operator+(Bytes a, Bytes b) { return {a.host + b.host, a.device + b.device}; }
  // Stops at zero.
  friend Bytes operator-(Bytes a, Bytes b) {
    return {a.host - std::min(a.host, b.host), a.device - std::min(a.device, b.device)};
  }
  friend bool operator==(Bytes, Bytes) = default;
  [[nodiscard]] bool within(Bytes limit) const {
    return host <= limit.host && device <= limit.device;
  }
};

inline Bytes larger_of(Bytes a, Bytes b) {
  return {std::max(a.host, b.host), std::max(a.device, b.device)};
}

constexpr uint64_t kUnlimited = UINT64_MAX;

struct MemoryUsage {
  Bytes held;
  Bytes peak;
};

MemoryUsage memory_usage();
void reset_peak_memory();

// What the cgroup or, failing a limit there, the machine can still give.
uint64_t free_host_bytes();

// For tests: the reservation after `successes` more fails with OutOfMemory. Negative: none does.
void fail_reservation_after(int64_t successes);

class Peak {
 public:
  void raise_to(uint64_t bytes);
  [[nodiscard]] uint64_t peak() const { return peak_; }

 protected:
  std::atomic<uint64_t> peak_{0};
};

class Tally : public Peak {
 public:
  // Returns false, and adds nothing, if the sum would pass `limit`.
  bool add(uint64_t bytes, uint64_t limit);
  void remove(uint64_t bytes) { held_ -= bytes; }
  void reset_peak() { peak_ = held_.load(); }
  [[nodiscard]] uint64_t held() const { return held_; }

 private:
  std::atomic<uint64_t> held_{0};
};

// The limits of one job. Thread-safe.
class Budget {
 public:
  // A `prepaid` budget's whole limit is already counted, by a Reservation of another budget.
  explicit Budget(Bytes limit = {kUnlimited, kUnlimited}, bool prepaid = false)
      : limit_(limit), prepaid_(prepaid) {}

  [[nodiscard]] Bytes limit() const { return limit_; }
  [[nodiscard]] Bytes held() const { return {tallies_[0].held(), tallies_[1].held()}; }
  [[nodiscard]] Bytes peak() const { return {tallies_[0].peak(), tallies_[1].peak()}; }
  [[nodiscard]] uint64_t left(Space space) const { return limit_.in(space)-held().in(space); }
  [[nodiscard]] Bytes left() const { return limit_ - held(); }
  // The peak that there would have been with no room to spare: see Elastic.
  [[nodiscard]] Bytes least_peak() const { return {firm_[0].peak(), firm_[1].peak()}; }

 private:
  friend class Reservation;
  friend class Elastic;
  Bytes limit_;
  bool prepaid_;
  std::array<Tally, 2> tallies_;
  std::array<Peak, 2> firm_;
  bool elastic_ = false;
};

// Marks work that takes what room there is, though `least` more bytes would do. Throws OutOfMemory
// if there are not even those.
class Elastic {
 public:
  Elastic(Budget& budget, Bytes least);
  Elastic(const Elastic&) = delete;
  Elastic& operator=(const Elastic&) = delete;
  ~Elastic() { budget_.elastic_ = false; }

 private:
  Budget& budget_;
};

// Bytes counted until destruction. Buffer holds one; a large standard container is given one
// before it grows.
class Reservation {
 public:
  Reservation() = default;
  // Throws OutOfMemory past the budget's limit.
  Reservation(std::shared_ptr<Budget> budget, Space space, uint64_t bytes);
  Reservation(Reservation&& other) noexcept { swap(other); }
  Reservation& operator=(Reservation other) noexcept {
    swap(other);
    return *this;
  }
  ~Reservation();

  // Throws OutOfMemory past the budget's limit, and then keeps its size.
  void resize(uint64_t bytes);
  [[nodiscard]] uint64_t bytes() const { return bytes_; }
  [[nodiscard]] Space space() const { return space_; }

 private:
  void swap(Reservation& other) noexcept;
  void give_back(uint64_t bytes) noexcept;

  std::shared_ptr<Budget> budget_;
  Space space_ = Space::host;
  uint64_t bytes_ = 0;
};

}  // namespace leanboost
