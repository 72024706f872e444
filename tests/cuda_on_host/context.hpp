// A stack of its own, and the switch from one to another.
#pragma once
#include <cstddef>
#include <cstdint>
#ifndef __x86_64__
#include <ucontext.h>
#endif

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
  static void arrive(void* fake_stack);

  const void* stack_ = nullptr;
  size_t stack_bytes_ = 0;
#ifdef __x86_64__
  void* top_ = nullptr;
#else
  ucontext_t state_{};
#endif
};

}  // namespace cuda_on_host
