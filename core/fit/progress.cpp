#include "fit/progress.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.hpp"

namespace leanboost {
namespace {

std::string clock_time(double seconds) {
  const auto whole = std::llround(seconds);
  const auto two_digits = [](auto number) { return concat(number / 10, number % 10); };
  return concat(whole / 3600, ":", two_digits(whole / 60 % 60), ":", two_digits(whole % 60));
}

}  // namespace

ProgressLine::ProgressLine(ProgressOptions options)
    : options_(std::move(options)), due_(began_ + Seconds(options_.quiet_seconds)) {}

ProgressLine::~ProgressLine() {
  try {
    close();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the terminal has gone, and the line with it
  }
}

bool ProgressLine::is_due() {
  if (!options_.draw || Clock::now() < due_) return false;
  due_ = Clock::now() + Seconds(0.2);
  return true;
}

void ProgressLine::draw(std::string text) {
  width_ = std::max(width_, text.size());
  text.resize(width_, ' ');
  options_.draw(concat("\r", text));
}

void ProgressLine::show_trial(uint32_t trial, uint32_t round) {
  if (is_due()) draw(concat("Choosing settings: trial ", trial, ", round ", round));
}

void ProgressLine::begin_rounds(uint64_t total, bool scored) {
  if (scored && options_.prints_scores) close();
  began_ = Clock::now();
  total_ = total;
}

void ProgressLine::count_round() {
  if (++done_ > total_ || !is_due()) return;
  constexpr uint64_t kWidth = 30;
  std::string bar(kWidth * done_ / total_, '#');
  bar.resize(kWidth, ' ');
  const double each = Seconds(Clock::now() - began_).count() / static_cast<double>(done_);
  draw(concat("[", bar, "] ", done_, "/", total_, " rounds, ",
              clock_time(each * static_cast<double>(total_ - done_)), " left"));
}

void ProgressLine::close() {
  const auto write = std::exchange(options_.draw, nullptr);
  if (write && width_ > 0) write(concat("\r", std::string(width_, ' '), "\r"));
}

}  // namespace leanboost
