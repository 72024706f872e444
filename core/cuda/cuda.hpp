// The CUDA back end, as the rest of the library sees it.
#pragma once
#include "backend/backend.hpp"
#include "table/table.hpp"

namespace leanboost::cuda {

std::unique_ptr<Scanner> make_scanner(Job& job);
std::unique_ptr<TreeEngine> make_tree_engine(Job& job, Arena& arena, const EngineShape& shape,
                                             const EngineInput& input);
std::unique_ptr<LossEngine> make_loss_engine(Job& job, Arena& arena, const LossShape& shape);
std::unique_ptr<ForestRunner> make_forest_runner(Job& job);

// Takes from the arena exactly what make_tree_engine takes. In every build, with nvcc or without.
void lay_out_tree_engine(Arena& arena, const EngineShape& shape);

// The rows of raw values that Scanner::read_values sends from the host at a time. It holds twice as
// many there, and on the device. They are a small share of all, so that a small table's plan is
// too.
inline uint64_t raw_value_rows(uint64_t rows, uint64_t columns) {
  constexpr uint64_t kMostBytes = 8 << 20;
  const uint64_t most = kMostBytes / (std::max<uint64_t>(1, columns) * sizeof(double));
  return std::max<uint64_t>(1, std::min(most, std::max<uint64_t>(rows / 32, 128)));
}

struct Inventory {
  std::string toolkit;      // the CUDA version of this build; empty in one without nvcc
  std::string driver;       // the latest that the driver supports; empty if there is no driver
  std::vector<int> usable;  // the GPUs that the build and the driver suit
  std::string problem;      // why there are none, or a line for each GPU that is left out
};

// Takes no memory on any GPU.
Inventory inventory();
// Throws DeviceError saying why the GPU cannot be used: no driver, no such GPU, one too old or
// that this build has no kernels for, or a process forked from one that had used CUDA.
std::shared_ptr<Device> open_device(int ordinal);

struct DeviceDescription {
  std::string name;
  int capability = 0;  // 10 * major + minor
  uint64_t total_bytes = 0;
  std::string versions;  // a sentence with those of the driver and of this build
};

DeviceDescription describe(Device& device);
// The GPU that holds this memory. Throws InvalidArgument if none does.
int device_holding(const void* data);
// Orders the device's stream after the work that the producer has queued.
void wait_for_producer(Device& device, const DevicePlace& place);

}  // namespace leanboost::cuda
