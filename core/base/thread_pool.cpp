#include "base/thread_pool.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "platform/cgroup.hpp"

namespace leanboost {
namespace {

// Work comes in bursts of short loops, so a thread spins briefly before it sleeps.
template <class Ready>
bool spin_until(const Ready& ready) {
  const auto stop = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
  do {
    for (int i = 0; i < 32; ++i) {
      if (ready()) return true;
#ifdef __x86_64__
      __builtin_ia32_pause();
#endif
    }
  } while (std::chrono::steady_clock::now() < stop);
  return false;
}

struct Loop {
  size_t tasks;
  FunctionRef<void(size_t, int)> task;
  std::atomic<size_t> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error;

  void work(int worker) noexcept {
    try {
      for (size_t index = next++; index < tasks; index = next++) task(index, worker);
    } catch (...) {
      next = tasks;
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }
};

// A thread that is lent to one loop at a time. An offer that it has not yet taken can be
// withdrawn, so a short loop never waits for a thread to wake.
class alignas(64) Worker {
 public:
  void serve() {
    for (;;) {
      await([](State state) { return state == State::offered; });
      State expected = State::offered;
      if (!state_.compare_exchange_strong(expected, State::working)) continue;
      loop_->work(number_);
      set(State::idle);
    }
  }

  void offer(Loop& loop, int number) {
    loop_ = &loop;
    number_ = number;
    set(State::offered);
  }

  void withdraw() {
    State expected = State::offered;
    if (state_.compare_exchange_strong(expected, State::idle)) return;
    await([](State state) { return state == State::idle; });
  }

  Worker* next = nullptr;

 private:
  enum class State { idle, offered, working };

  template <class Wanted>
  void await(const Wanted& wanted) {
    if (spin_until([&] { return wanted(state_.load()); })) return;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    changed_.wait(lock, [&] { return wanted(state_.load()); });
    --sleepers_;
  }

  void set(State state) {
    state_ = state;
    if (sleepers_ == 0) return;
    const std::lock_guard lock(mutex_);
    changed_.notify_all();
  }

  std::atomic<State> state_{State::idle};
  std::atomic<int> sleepers_{0};
  std::mutex mutex_;
  std::condition_variable changed_;
  Loop* loop_ = nullptr;
  int number_ = 0;
};

// Never destroyed: its threads are detached, and end with the process.
class Pool {
 public:
  static Pool& instance() {
    static Pool* pool = [] {
      // A child has none of the threads. It forgets them and starts others when it needs them.
      pthread_atfork([] { instance().mutex_.lock(); }, [] { instance().mutex_.unlock(); },
                     [] {
                       instance().idle_ = nullptr;
                       instance().mutex_.unlock();
                     });
      return new Pool;
    }();
    return *pool;
  }

  // Null if the system will start no more threads.
  Worker* borrow() {
    const std::lock_guard lock(mutex_);
    if (idle_ == nullptr) return start();
    return std::exchange(idle_, idle_->next);
  }

  void give_back(Worker* worker) {
    const std::lock_guard lock(mutex_);
    worker->next = std::exchange(idle_, worker);
  }

 private:
  Worker* start() {
    // Signals must go to R's or Python's own threads.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    Worker* worker = nullptr;
    try {
      Worker* added = &workers_.emplace_back();
      std::thread([added] { added->serve(); }).detach();
      worker = added;
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): fewer threads will do
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return worker;
  }

  std::mutex mutex_;
  std::deque<Worker> workers_;
  Worker* idle_ = nullptr;
};

int affinity_count() {
#ifdef __linux__
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof set, &set) == 0) return CPU_COUNT(&set);
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

}  // namespace

int default_thread_count() {
  static const int quota = cgroup_cpu_quota();
  int count = std::min(affinity_count(), quota);
  if (const char* variable = std::getenv("OMP_NUM_THREADS")) {
    const auto asked = std::strtol(variable, nullptr, 10);
    if (asked > 0 && asked < count) count = static_cast<int>(asked);
  }
  return std::max(count, 1);
}

void run_tasks(int threads, size_t tasks, FunctionRef<void(size_t, int)> task) {
  if (threads <= 1 || tasks <= 1) {
    for (size_t index = 0; index < tasks; ++index) task(index, 0);
    return;
  }
  Pool& pool = Pool::instance();
  Loop loop{tasks, task};
  Worker* borrowed = nullptr;
  for (int number = 1; number < threads && static_cast<size_t>(number) < tasks; ++number) {
    Worker* worker = pool.borrow();
    if (worker == nullptr) break;
    worker->next = std::exchange(borrowed, worker);
    worker->offer(loop, number);
  }
  loop.work(0);
  while (borrowed != nullptr) {
    Worker* worker = std::exchange(borrowed, borrowed->next);
    worker->withdraw();
    pool.give_back(worker);
  }
  if (loop.failed) std::rethrow_exception(loop.error);
}

}  // namespace leanboost
