#include "context.hpp"
#include "fibers.hpp"
#include "platform/windows.hpp"

namespace cuda_on_host {
namespace {
void WINAPI start(void* entry) { reinterpret_cast<void (*)()>(entry)(); }
}  // namespace

Context::Context(void (*entry)())
    : top_(CreateFiberEx(0, kStackBytes, FIBER_FLAG_FLOAT_SWITCH, start,
                         reinterpret_cast<void*>(entry))) {
  if (top_ == nullptr) fail("no memory for a thread's stack");
}

void Context::switch_to(Context& next) {
  top_ = IsThreadAFiber() != 0 ? GetCurrentFiber() : ConvertThreadToFiber(nullptr);
  SwitchToFiber(next.top_);
}

void Context::entered() {}

}  // namespace cuda_on_host
