#include "context.hpp"

#include <sys/mman.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

#include "fibers.hpp"

#ifdef __x86_64__
// swapcontext makes a system call each time, which would dwarf the kernels.
extern "C" void cuda_on_host_switch(void** save, void* load);
asm(R"(
  .pushsection .text
  .type cuda_on_host_switch, @function
  .globl cuda_on_host_switch
  .hidden cuda_on_host_switch
cuda_on_host_switch:
  .irp r, rbp, rbx, r12, r13, r14, r15
  pushq %\r
  .endr
  movq %rsp, (%rdi)
  movq %rsi, %rsp
  .irp r, r15, r14, r13, r12, rbx, rbp
  popq %\r
  .endr
  ret
  .popsection
)");
#endif

namespace cuda_on_host {
namespace {
constexpr size_t kStackBytes = 256 << 10;
Context* leaving = nullptr;
}  // namespace

Context::Context(void (*entry)()) {
  void* stack = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) fail("no memory for a thread's stack");
  stack_ = stack;
  // Stacks that all ended on a page boundary would share a few cache sets.
  stack_bytes_ = kStackBytes - size_t{64} * random_below(512);
#ifdef __x86_64__
  void** end = reinterpret_cast<void**>(static_cast<char*>(stack) + stack_bytes_);
  end[-2] = reinterpret_cast<void*>(entry);  // `ret` leaves the stack aligned as a call would
  top_ = static_cast<void*>(end - 8);
#else
  getcontext(&state_);
  state_.uc_stack.ss_sp = stack;
  state_.uc_stack.ss_size = stack_bytes_;
  makecontext(&state_, entry, 0);
#endif
}

void Context::switch_to(Context& next) {
  void* fake_stack = nullptr;
  leaving = this;
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_start_switch_fiber(&fake_stack, next.stack_, next.stack_bytes_);
#endif
#ifdef __x86_64__
  cuda_on_host_switch(&top_, next.top_);
#else
  swapcontext(&state_, &next.state_);
#endif
  arrive(fake_stack);
}

void Context::entered() { arrive(nullptr); }

void Context::arrive([[maybe_unused]] void* fake_stack) {
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_finish_switch_fiber(fake_stack, &leaving->stack_, &leaving->stack_bytes_);
#endif
}

}  // namespace cuda_on_host
