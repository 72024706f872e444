// A line on the terminal that shows how far a fit is, once someone has been waiting for it.
#pragma once
#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

namespace leanboost {

struct ProgressOptions {
  std::function<void(const std::string&)> draw;  // writes text as it is; unset: nothing is shown
  bool prints_scores = false;                    // which then stand in for the bar of the rounds
  double quiet_seconds = 2;
};

class ProgressLine {
 public:
  explicit ProgressLine(ProgressOptions options = {});
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void show_trial(uint32_t trial, uint32_t round);
  // Starts the clock for the time left. `scored` says that there are scores to print.
  void begin_rounds(uint64_t total, bool scored);
  void count_round();
  // Wipes the line, and draws no more.
  void close();

 private:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  bool is_due();
  void draw(std::string text);

  ProgressOptions options_;
  Clock::time_point began_ = Clock::now();
  std::chrono::time_point<Clock, Seconds> due_;
  uint64_t done_ = 0;
  uint64_t total_ = 0;
  size_t width_ = 0;  // of what is on the terminal
};

}  // namespace leanboost
