#pragma once
#include <type_traits>
#include <utility>

namespace leanboost {

template <class Signature>
class FunctionRef;

// A callable passed down the stack without allocating. It must not outlive what it refers to.
template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <class Callable, class = std::enable_if_t<!std::is_same_v<Callable, FunctionRef>>>
  FunctionRef(const Callable& callable)  // NOLINT(google-explicit-constructor)
      : target_(&callable), call_([](const void* target, Arguments... arguments) -> Result {
          return (*static_cast<const Callable*>(target))(std::forward<Arguments>(arguments)...);
        }) {}

  Result operator()(Arguments... arguments) const {
    return call_(target_, std::forward<Arguments>(arguments)...);
  }

 private:
  const void* target_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace leanboost
