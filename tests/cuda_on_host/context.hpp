// A stack of its own, and the switch from one to another.
#pragma once
#include <cstddef>
#include <cstdint>

namespace cuda_on_host {

class Context {
 public:
  Context() = default;  // of whichever thread switches away from it
  // The stack lasts as long as the process. `entry` calls entered() first and never returns.
  explicit Context(void (*entry)());

  [[nodiscard]] bool holds(const void* data) const {
    return reinterpret_cast<uintptr_t>(data) - reinterpret_cast<uintptr_t>(stack_) < stack_bytes_;
  }

  void switch_to(Context& next);
  static void entered();

 private:
  static constexpr size_t kStackBytes = 256 << 10;

  static void arrive(void* fake_stack);

  const void* stack_ = nullptr;
  size_t stack_bytes_ = 0;
  void* top_ = nullptr;  // what a switch to it starts from
};

}  // namespace cuda_on_host
