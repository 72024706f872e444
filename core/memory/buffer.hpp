#pragma once
#include <cstddef>
#include <memory>
#include <span>

#include "memory/job.hpp"

namespace leanboost {

// Counted, uninitialised, move-only bytes, aligned to 64. Large host buffers are mapped, so they
// go back to the operating system. A buffer may outlive its job.
class Buffer {
 public:
  Buffer() = default;
  // Throws OutOfMemory past the job's limit, or when the system has none.
  Buffer(const Job& job, Space space, size_t bytes);
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer();

  template <class T = std::byte>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(data_);
  }
  [[nodiscard]] size_t bytes() const { return reservation_.bytes(); }
  [[nodiscard]] Space space() const { return reservation_.space(); }

 private:
  void swap(Buffer& other) noexcept;

  Reservation reservation_;
  std::shared_ptr<Device> device_;
  void* data_ = nullptr;
};

// Counted, uninitialised items on the host.
template <class T>
class Array : public std::span<T> {
 public:
  Array() = default;
  Array(const Job& job, size_t count) : buffer_(job, Space::host, count * sizeof(T)) {
    std::span<T>::operator=({buffer_.data<T>(), count});
  }

 private:
  Buffer buffer_;
};

}  // namespace leanboost
