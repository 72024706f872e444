#pragma once
#include <functional>

namespace leanboost {

// Starts a thread that is never joined and takes no signals. False if the system refuses.
bool start_thread(const std::function<void()>& body) noexcept;

// Those that this process may run on.
int usable_processors();

// For the body of a loop that spins.
void relax_processor();

// Has these called before each fork, and after it in the parent and the child, where there is one.
void around_fork(void (*before)(), void (*in_parent)(), void (*in_child)());

}  // namespace leanboost
