#include <sys/mman.h>

#include "context.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

#include "fibers.hpp"

// swapcontext makes a system call each time, which would dwarf the kernels.
extern "C" void cuda_on_host_switch(void** save, void* load);
#ifdef __x86_64__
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
// The words that a switch takes from a stack, and one that aligns it as a call would.
constexpr int kFrameWords = 8, kReturnWord = 6;
#elif defined(__aarch64__)
asm(R"(
  .pushsection .text
  .macro kept_registers move
  \move x19, x20, [sp]
  \move x21, x22, [sp, 16]
  \move x23, x24, [sp, 32]
  \move x25, x26, [sp, 48]
  \move x27, x28, [sp, 64]
  \move x29, x30, [sp, 80]
  \move d8, d9, [sp, 96]
  \move d10, d11, [sp, 112]
  \move d12, d13, [sp, 128]
  \move d14, d15, [sp, 144]
  .endm
  .balign 4
  .type cuda_on_host_switch, %function
  .globl cuda_on_host_switch
  .hidden cuda_on_host_switch
cuda_on_host_switch:
  sub sp, sp, 160
  kept_registers stp
  mov x2, sp
  str x2, [x0]
  mov sp, x1
  kept_registers ldp
  add sp, sp, 160
  ret
  .popsection
)");
constexpr int kFrameWords = 20, kReturnWord = 11;
#else
#error "The CUDA emulator runs on x86-64 and 64-bit Arm."
#endif

namespace cuda_on_host {
namespace {
Context* leaving = nullptr;
}  // namespace

Context::Context(void (*entry)()) {
  void* stack = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) fail("no memory for a thread's stack");
  stack_ = stack;
  // Stacks that all ended on a page boundary would share a few cache sets.
  stack_bytes_ = kStackBytes - size_t{64} * random_below(512);
  void** frame = reinterpret_cast<void**>(static_cast<char*>(stack) + stack_bytes_) - kFrameWords;
  frame[kReturnWord] = reinterpret_cast<void*>(entry);
  top_ = static_cast<void*>(frame);
}

void Context::switch_to(Context& next) {
  void* fake_stack = nullptr;
  leaving = this;
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_start_switch_fiber(&fake_stack, next.stack_, next.stack_bytes_);
#endif
  cuda_on_host_switch(&top_, next.top_);
  arrive(fake_stack);
}

void Context::entered() { arrive(nullptr); }

void Context::arrive([[maybe_unused]] void* fake_stack) {
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_finish_switch_fiber(fake_stack, &leaving->stack_, &leaving->stack_bytes_);
#endif
}

}  // namespace cuda_on_host
