// One message from the host to its kernels and back, so that an operation copies once each way.
#pragma once
#include <memory>
#include <span>

#include "base/error.hpp"
#include "cuda/runtime.cuh"
#include "cuda/tree_layout.hpp"

namespace leanboost::cuda {

class Mailbox {
 public:
  Mailbox(Gpu& gpu, const TreeArrays& arrays)
      : gpu_(gpu),
        host_(arrays.pinned_mail),
        device_(arrays.device_mail),
        capacity_(arrays.mail_bytes) {}

  // Starts a message. Only a call that threw leaves the last one in flight.
  void clear() {
    if (in_flight_) gpu_.drain();
    in_flight_ = false;
    used_ = 0;
    unsent_bytes_ = 0;
    answer_bytes_ = 0;
  }

  // Appends value-initialised items.
  template <class T>
  std::span<T> add(size_t count) {
    const std::span<T> items = append<T>(count);
    std::uninitialized_value_construct(items.begin(), items.end());
    return items;
  }

  // Appends room for the device to write in, which is not sent. It must come before all else.
  template <class T>
  std::span<T> add_blank(size_t count) {
    const std::span<T> items = append<T>(count);
    unsent_bytes_ = used_;
    return items;
  }

  // Appends a copy, and returns where the device will find it.
  template <class T>
  const T* enclose(std::span<const T> items) {
    T* copy = add<T>(items.size()).data();
    std::copy(items.begin(), items.end(), copy);
    return on_device(copy);
  }

  // What has been added so far comes back with receive().
  void end_answer() { answer_bytes_ = used_; }

  template <class T>
  T* on_device(T* item) const {
    return reinterpret_cast<T*>(device_ + (reinterpret_cast<const std::byte*>(item) - host_));
  }

  void send() {
    in_flight_ = true;
    gpu_.queue_copy(device_ + unsent_bytes_, host_ + unsent_bytes_, used_ - unsent_bytes_);
  }

  // Sends a message that has no answer, so that nothing need wait for it.
  void post() { gpu_.upload(device_, host_, used_); }

  // Waits for all queued work.
  void receive() {
    gpu_.queue_copy(host_, device_, answer_bytes_);
    gpu_.wait();
    in_flight_ = false;
  }

 private:
  template <class T>
  std::span<T> append(size_t count) {
    static_assert(alignof(T) <= kMailAlignment);
    T* items = reinterpret_cast<T*>(host_ + used_);
    used_ += round_up<uint64_t>(count * sizeof(T), kMailAlignment);
    if (used_ > capacity_) throw Error("internal: a message to the GPU was not planned");
    return {items, count};
  }

  Gpu& gpu_;
  std::byte* host_;
  std::byte* device_;
  uint64_t capacity_;
  uint64_t used_ = 0;
  uint64_t unsent_bytes_ = 0;
  uint64_t answer_bytes_ = 0;
  bool in_flight_ = false;
};

}  // namespace leanboost::cuda
