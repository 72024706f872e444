// Tries a GPU on a few small jobs, for a user who wants to know that it can be trusted.
#pragma once
#include <string>
#include <vector>

#include "base/interrupt.hpp"
#include "params/params.hpp"

namespace leanboost {

struct DeviceCheck {
  struct Job {
    std::string name;
    bool same_bits = false;  // the model, its predictions and its SHAP values, as on the CPU
  };

  std::string gpu;     // its number, name, compute capability and memory
  std::string driver;  // the CUDA versions of the driver and of this build
  std::vector<Job> jobs;
  bool memory_returned = false;  // by the driver's own count

  [[nodiscard]] bool same_bits() const;
  [[nodiscard]] std::string describe() const;
};

// `device` is as the parameter of that name. Throws DeviceError saying why there is no such GPU.
DeviceCheck check_device(DeviceChoice choice, const Interrupt& interrupt = {});

}  // namespace leanboost
