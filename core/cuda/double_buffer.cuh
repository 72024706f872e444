// Orders the turns of two pairs of buffers, each with one on the host and one on the device. While
// kernels read one pair, the host fills the other, which is then copied on a stream of its own.
// Work that takes a single turn makes no event and no second stream.
#pragma once
#include <array>

#include "cuda/runtime.cuh"

namespace leanboost::cuda {

class DoubleBuffer {
 public:
  explicit DoubleBuffer(Gpu& gpu)
      : gpu_(gpu), sent_{Event(gpu), Event(gpu)}, read_{Event(gpu), Event(gpu)} {}

  // Ends the last turn, whose kernels must all be queued, and waits until the host may write the
  // other pair. Returns which that is: 0 or 1.
  size_t next_turn() {
    if (turns_ == 1) sent_[0].record(gpu_.stream());
    if (turns_ > 0) read_[half()].record(gpu_.stream());
    ++turns_;
    sent_[half()].wait();
    if (turns_ > 2) read_[half()].hold(gpu_.copy_stream());
    return half();
  }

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
  std::array<Event, 2> read_;
  size_t turns_ = 0;
};

}  // namespace leanboost::cuda
