// Guards for the GIL. Before 3.14, Python ends a daemon thread that asks for the GIL during
// shutdown by unwinding it, which aborts the process at the first destructor. These leave such a
// thread asleep instead, as later versions of Python do.
#pragma once
#include <Python.h>

#include <chrono>
#include <thread>

namespace leanboost::python {

template <class Take>
auto take_or_sleep(const Take& take) {
  try {
    return take();
  } catch (...) {
    while (true) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

class GilReleased {
 public:
  GilReleased() = default;
  GilReleased(const GilReleased&) = delete;
  GilReleased& operator=(const GilReleased&) = delete;
  ~GilReleased() {
    take_or_sleep([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

// For any thread, whether or not it has the GIL already.
class GilHeld {
 public:
  GilHeld() = default;
  GilHeld(const GilHeld&) = delete;
  GilHeld& operator=(const GilHeld&) = delete;
  ~GilHeld() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = take_or_sleep(PyGILState_Ensure);
};

}  // namespace leanboost::python
