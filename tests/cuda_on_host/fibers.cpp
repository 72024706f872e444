// A thread starts only when it is first picked to run, and one that returns hands its fiber to the
// next. A kernel without barriers therefore runs as a plain loop.
#include "fibers.hpp"

#include <cstdio>
#include <cstdlib>
#include <numeric>

#include "context.hpp"
#include "machine.hpp"

namespace cuda_on_host {
namespace {

constexpr unsigned kMaxThreads = 1024;

struct Fiber {
  explicit Fiber(void (*entry)()) : context(entry) {}
  Context context;
  unsigned thread = 0;
  unsigned warp_syncs = 0;
};

template <unsigned kCapacity>
struct FiberList {
  void push(Fiber* fiber) { items[size++] = fiber; }
  Fiber* take(unsigned index) {
    Fiber* fiber = items[index];
    items[index] = items[--size];
    return fiber;
  }
  Fiber* items[kCapacity];
  unsigned size = 0;
};

// Results are kept by the parity of the phase, as no thread can get two phases ahead of another.
template <unsigned kCapacity>
struct Barrier {
  unsigned members = 0;
  unsigned phase = 0;
  unsigned votes[2] = {};
  FiberList<kCapacity> waiting;
};

// Visits each number below a count once, from a random start and by a random stride.
class Shuffle {
 public:
  Shuffle() = default;
  explicit Shuffle(uint64_t count) : count_(count), left_(count), at_(random_below(count)) {
    do {
      stride_ = 1 + random_below(count);
    } while (std::gcd(stride_, count) != 1);
  }
  [[nodiscard]] uint64_t left() const { return left_; }
  uint64_t next() {
    --left_;
    at_ += stride_;
    return at_ -= at_ >= count_ ? count_ : 0;
  }

 private:
  uint64_t count_ = 0, left_ = 0, at_ = 0, stride_ = 0;
};

const std::function<void()>* kernel = nullptr;
std::byte* shared_memory = nullptr;
size_t shared_size = 0;
uint32_t launch_number = 0;
uint32_t block_number = 0;
thread_local bool in_kernel = false;
Context host;
Fiber* current = nullptr;
Shuffle unstarted;
FiberList<kMaxThreads> ready;
FiberList<kMaxThreads> idle;
Barrier<kMaxThreads> block;
Barrier<32> warps[kMaxThreads / 32];
std::byte exchanged[2][kMaxThreads * kMaxExchangeBytes];

void run_threads();

Fiber* idle_fiber() { return idle.size > 0 ? idle.take(idle.size - 1) : new Fiber(run_threads); }

// Threads that are past a barrier go before those yet to start, so some warps run far ahead.
void run_another() {
  Fiber* self = current;
  if (ready.size == 0 && unstarted.left() == 0) {
    if (block.members > 0) fail("threads wait at different barriers");
    return self->context.switch_to(host);
  }
  current = ready.size > 0 ? ready.take(random_below(ready.size)) : idle_fiber();
  if (current != self) self->context.switch_to(current->context);
  threadIdx.x = self->thread;
}

template <unsigned kCapacity>
void release_if_full(Barrier<kCapacity>& barrier) {
  if (barrier.waiting.size == 0 || barrier.waiting.size < barrier.members) return;
  for (unsigned i = 0; i < barrier.waiting.size; ++i) ready.push(barrier.waiting.items[i]);
  barrier.waiting.size = 0;
  barrier.votes[++barrier.phase % 2] = 0;
}

template <unsigned kCapacity>
unsigned wait_at(Barrier<kCapacity>& barrier, unsigned vote) {
  unsigned& votes = barrier.votes[barrier.phase % 2];
  votes += vote;
  barrier.waiting.push(current);
  release_if_full(barrier);
  run_another();
  return votes;
}

template <unsigned kCapacity>
void leave(Barrier<kCapacity>& barrier) {
  --barrier.members;
  release_if_full(barrier);
}

void run_threads() {
  Context::entered();
  for (;;) {
    while (unstarted.left() > 0) {
      threadIdx.x = current->thread = unstarted.next();
      current->warp_syncs = 0;
      (*kernel)();
      leave(warps[current->thread / 32]);
      leave(block);
    }
    idle.push(current);
    run_another();
  }
}

void run_block(unsigned threads) {
  ++block_number;
  block.members = threads;
  for (unsigned first = 0; first < threads; first += 32) {
    warps[first / 32].members = threads - first < 32 ? threads - first : 32;
  }
  unstarted = Shuffle(threads);
  current = idle_fiber();
  in_kernel = true;
  host.switch_to(current->context);
  in_kernel = false;
}

void refresh(void* shared, size_t bytes) {
  std::memset(shared, kPoison, bytes);
  if (on_fresh_shared != nullptr) on_fresh_shared(shared, bytes);
}

}  // namespace

void (*on_fresh_shared)(const void*, size_t) = nullptr;

bool is_shared_with_threads(const void* data) { return in_kernel && !current->context.holds(data); }

Moment moment() {
  return {launch_number, block_number, block.phase, current->warp_syncs, current->thread};
}

void fail(const char* mistake) {
  std::fprintf(stderr, "CUDA on host: %s\n", mistake);
  std::abort();
}

uint32_t random_below(uint32_t bound) {
  static uint64_t state = 1;
  state = state * 6364136223846793005ULL + 1442695040888963407ULL;
  return ((state >> 32) * bound) >> 32;
}

void run_grid(dim3 blocks, unsigned threads, size_t shared_bytes,
              const std::function<void()>& thread) {
  // Of the exact size, so that AddressSanitizer sees its end.
  const auto shared = std::make_unique_for_overwrite<std::byte[]>(shared_bytes);
  shared_memory = shared.get();
  shared_size = shared_bytes;
  ++launch_number;
  kernel = &thread;
  gridDim = blocks;
  blockDim = threads;
  threadIdx = {0, 0, 0};
  for (Shuffle order(uint64_t{blocks.x} * blocks.y * blocks.z); order.left() > 0;) {
    const uint64_t index = order.next();
    blockIdx = dim3(index % blocks.x, index / blocks.x % blocks.y, index / blocks.x / blocks.y);
    refresh(shared_memory, shared_bytes);
    run_block(threads);
  }
}

void* dynamic_shared() { return shared_memory; }

void count_atomic(const void* at) {
  const auto offset = reinterpret_cast<uintptr_t>(at) - reinterpret_cast<uintptr_t>(shared_memory);
  if (offset >= shared_size) ++counters().device_atomics;
}

StaticShared::StaticShared(size_t bytes) : bytes_(bytes), data_(new std::byte[bytes]) {}

void* StaticShared::get() {
  if (block_ != block_number) refresh(data_.get(), bytes_);
  block_ = block_number;
  return data_.get();
}

unsigned block_barrier(bool yes) { return wait_at(block, yes ? 1 : 0); }

unsigned warp_barrier(unsigned mask, bool yes) {
  if (mask != ~0U) fail("only whole warps may synchronise");
  return wait_at(warps[threadIdx.x / 32], yes ? 1U << threadIdx.x % 32 : 0);
}

void warp_sync(unsigned mask) {
  warp_barrier(mask, false);
  ++current->warp_syncs;
}

void warp_exchange(unsigned mask, void* value, size_t bytes, unsigned lane) {
  const unsigned warp = threadIdx.x / 32;
  std::byte* lanes = exchanged[warps[warp].phase % 2] + warp * 32 * kMaxExchangeBytes;
  std::memcpy(lanes + threadIdx.x % 32 * bytes, value, bytes);
  if ((warp_barrier(mask, true) >> lane & 1) != 0) {
    std::memcpy(value, lanes + lane * bytes, bytes);
  } else {
    std::memset(value, kPoison, bytes);  // that lane has returned
  }
}

}  // namespace cuda_on_host
