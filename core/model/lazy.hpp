#pragma once
#include <atomic>
#include <memory>

namespace leanboost {

// A value built on first use. Threads that arrive together each build it and the first to finish
// wins, so there is no lock for a forked child to inherit.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete value_.load(); }

  [[nodiscard]] bool is_built() const { return value_.load() != nullptr; }

  // `build` returns a T.
  template <class Build>
  const T& get(const Build& build) const {
    const T* known = value_.load(std::memory_order_acquire);
    if (known != nullptr) return *known;
    std::unique_ptr<const T> built(new T(build()));
    return value_.compare_exchange_strong(known, built.get()) ? *built.release() : *known;
  }

 private:
  mutable std::atomic<const T*> value_{nullptr};
};

}  // namespace leanboost
