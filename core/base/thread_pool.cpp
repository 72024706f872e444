#include "base/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <exception>
#include <mutex>
#include <utility>

#include "platform/cgroup.hpp"
#include "platform/threads.hpp"

namespace leanboost {
namespace {

// Work comes in bursts of short loops, so a thread spins briefly before it sleeps.
template <class Ready>
bool spin_until(const Ready& ready) {
  const auto stop = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
  do {
    for (int i = 0; i < 32; ++i) {
      if (ready()) return true;
      relax_processor();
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

// Threads that serve one caller at a time. A loop offers seats, which any of them may take. Those
// still free when the caller has run out of tasks are withdrawn, so a short loop never waits for a
// thread to wake. Starting a loop takes one store, and ending it one count, however many serve it.
class Team {
 public:
  void run(Loop& loop, int helpers) {
    while (started_ < helpers && start_thread([this] { serve(); })) ++started_;
    helpers = std::min(helpers, started_);
    loop_ = &loop;
    finished_ = 0;
    seats_ = helpers;
    wake(helpers);
    loop.work(0);
    const int seated = helpers - std::max(seats_.exchange(0), 0);
    if (spin_until([&] { return finished_ == seated; })) return;
    std::unique_lock lock(mutex_);
    caller_sleeps_ = true;
    done_.wait(lock, [&] { return finished_ == seated; });
    caller_sleeps_ = false;
  }

  Team* next = nullptr;

 private:
  void wake(int helpers) {
    const int sleepers = sleepers_;
    const int lacking = helpers - (started_ - sleepers);
    if (lacking <= 0) return;
    const std::lock_guard lock(mutex_);
    if (lacking >= sleepers) return offered_.notify_all();
    for (int woken = 0; woken < lacking; ++woken) offered_.notify_one();
  }

  [[noreturn]] void serve() {
    for (int seat = 0;;) {
      const auto is_seated = [&] { return seats_ > 0 && (seat = seats_--) > 0; };
      if (!spin_until(is_seated)) {
        std::unique_lock lock(mutex_);
        ++sleepers_;
        offered_.wait(lock, is_seated);
        --sleepers_;
      }
      loop_->work(seat);
      ++finished_;
      if (!caller_sleeps_) continue;
      const std::lock_guard lock(mutex_);
      done_.notify_one();
    }
  }

  alignas(64) std::atomic<int> seats_{0};
  Loop* loop_ = nullptr;
  alignas(64) std::atomic<int> finished_{0};
  std::atomic<bool> caller_sleeps_{false};
  alignas(64) std::atomic<int> sleepers_{0};
  int started_ = 0;
  std::mutex mutex_;
  std::condition_variable offered_;
  std::condition_variable done_;
};

// Never destroyed: its threads are detached, and end with the process.
class Pool {
 public:
  static Pool& instance() {
    static Pool* pool = [] {
      // A child has none of the threads. It forgets them and starts others when it needs them.
      around_fork([] { instance().mutex_.lock(); }, [] { instance().mutex_.unlock(); },
                  [] {
                    instance().idle_ = nullptr;
                    instance().mutex_.unlock();
                  });
      return new Pool;
    }();
    return *pool;
  }

  Team* borrow() {
    const std::lock_guard lock(mutex_);
    return idle_ == nullptr ? &teams_.emplace_back() : std::exchange(idle_, idle_->next);
  }

  void give_back(Team* team) {
    const std::lock_guard lock(mutex_);
    team->next = std::exchange(idle_, team);
  }

 private:
  std::mutex mutex_;
  std::deque<Team> teams_;
  Team* idle_ = nullptr;
};

}  // namespace

int default_thread_count() {
  static const int quota = cgroup_cpu_quota();
  int count = std::min(usable_processors(), quota);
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
  Team* team = pool.borrow();
  team->run(loop, static_cast<int>(std::min<size_t>(threads, tasks)) - 1);
  pool.give_back(team);
  if (loop.failed) std::rethrow_exception(loop.error);
}

}  // namespace leanboost
