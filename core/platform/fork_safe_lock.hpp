#pragma once
#include <mutex>

namespace leanboost {

// Locks the one mutex that guards what all models of a process share. A fork waits for it, so a
// child never inherits it locked. Hold it briefly, and take no other lock under it.
[[nodiscard]] std::unique_lock<std::mutex> fork_safe_lock();

}  // namespace leanboost
