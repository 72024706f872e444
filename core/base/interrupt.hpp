#pragma once
#include <chrono>
#include <functional>
#include <utility>

namespace leanboost {

// Lets R or Python stop long work. Their check throws, and the core unwinds through it untouched.
class Interrupt {
 public:
  Interrupt() = default;
  explicit Interrupt(std::function<void()> check) : check_(std::move(check)) {}

  // Runs the check at most every 50 ms. Only the thread that called into the library may poll.
  void poll() {
    if (!check_) return;
    const auto now = Clock::now();
    if (now - last_ < std::chrono::milliseconds(50)) return;
    last_ = now;
    check_();
  }

 private:
  using Clock = std::chrono::steady_clock;
  std::function<void()> check_;
  Clock::time_point last_ = Clock::now();
};

}  // namespace leanboost
