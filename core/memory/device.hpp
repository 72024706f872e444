// A GPU as code outside cuda/ sees it: memory, and one stream that orders all of a job's work.
#pragma once
#include <cstddef>
#include <cstdint>

#include "memory/budget.hpp"

namespace leanboost {

class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  // Device or pinned memory; null if there is none left.
  virtual void* allocate(Space space, size_t bytes) = 0;
  // Waits for the stream first. Safe from any thread, in a forked child and during process exit.
  virtual void release(Space space, void* data) noexcept = 0;
  // Likewise for device memory that other libraries were given, so it waits for their streams too.
  virtual void release_shared(void* data) noexcept = 0;
  // In any direction. On return the host side has been read or written.
  virtual void copy(void* to, const void* from, size_t bytes) = 0;
  virtual void zero(void* data, size_t bytes) = 0;
  [[nodiscard]] virtual uint64_t free_bytes() = 0;
  [[nodiscard]] virtual int ordinal() const = 0;

  // Makes this GPU the calling thread's current one, and returns what `leave` restores.
  virtual void* enter() = 0;
  virtual void leave(void* previous) noexcept = 0;
};

// Held by each entry point of the library while it works. Does nothing for a null device.
class DeviceScope {
 public:
  explicit DeviceScope(Device* device)
      : device_(device), previous_(device == nullptr ? nullptr : device->enter()) {}
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope() {
    if (device_ != nullptr) device_->leave(previous_);
  }

 private:
  Device* device_;
  void* previous_;
};

}  // namespace leanboost
