#include "platform/fork_safe_lock.hpp"

#include "platform/threads.hpp"

namespace leanboost {
namespace {

std::mutex guard;

// At load time, as a fork during a first use could leave a child waiting for it.
[[maybe_unused]] const bool kRegistered = [] {
  around_fork([] { guard.lock(); }, [] { guard.unlock(); }, [] { guard.unlock(); });
  return true;
}();

}  // namespace

std::unique_lock<std::mutex> fork_safe_lock() { return std::unique_lock(guard); }

}  // namespace leanboost
