// Orders the turns of two buffers on the host, and of two or more on the device. While kernels read
// one on the device, the host fills one of its own, which is then copied on a stream of its own.
// With more on the device, the copies can run further ahead of the kernels. Work that takes a
// single turn makes no event and no second stream.
#pragma once
#include <array>
#include <deque>

#include "cuda/runtime.cuh"

namespace leanboost::cuda {

class DoubleBuffer {
 public:
  explicit DoubleBuffer(Gpu& gpu, size_t on_device = 2) : gpu_(gpu), sent_{Event(gpu), Event(gpu)} {
    while (read_.size() < on_device) read_.emplace_back(gpu);
  }

  // Ends the last turn, whose kernels must all be queued, and waits until the host may write its
  // other buffer. Returns which that is: 0 or 1.
  size_t next_turn() {
    if (turns_ == 1) sent_[0].record(gpu_.stream());
    if (turns_ > 0) read_[device_buffer()].record(gpu_.stream());
    ++turns_;
    sent_[half()].wait();
    if (turns_ > read_.size()) read_[device_buffer()].hold(gpu_.copy_stream());
    return half();
  }

  // This turn's. With two, it has the number of the host's.
  [[nodiscard]] size_t device_buffer() const { return (turns_ - 1) % read_.size(); }

  void send(void* to, const void* from, size_t bytes) {
    if (bytes == 0) return;
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice,
                          turns_ == 1 ? gpu_.stream() : gpu_.copy_stream()),
          "cudaMemcpyAsync");
  }

  // Comes between a turn's copies and its kernels.
  void deliver() {
    if (turns_ == 1) return;
    sent_[half()].record(gpu_.copy_stream());
    sent_[half()].hold(gpu_.stream());
  }

 private:
  [[nodiscard]] size_t half() const { return (turns_ - 1) % 2; }

  Gpu& gpu_;
  std::array<Event, 2> sent_;
  std::deque<Event> read_;
  size_t turns_ = 0;
};

}  // namespace leanboost::cuda
