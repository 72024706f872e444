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

// False in a build without nvcc.
bool is_built();
// Throws DeviceError saying why the GPU cannot be used: no driver, no such GPU, one too old or
// that this build has no kernels for, or a process forked from one that had used CUDA.
std::shared_ptr<Device> open_device(int ordinal);
// The first GPU that opens, or null.
std::shared_ptr<Device> open_any_device();
// The GPUs that are recent enough. Counting them takes no memory on any.
int device_count();

struct DeviceDescription {
  std::string name;
  int capability = 0;  // 10 * major + minor
  uint64_t total_bytes = 0;
  int driver_version = 0;  // the latest CUDA that the driver supports, as 1000 * major + 10 * minor
  int runtime_version = 0;
};

DeviceDescription describe(Device& device);
// The GPU that holds this memory. Throws InvalidArgument if none does.
int device_holding(const void* data);
// Orders the device's stream after the work that the producer has queued.
void wait_for_producer(Device& device, const DevicePlace& place);

}  // namespace leanboost::cuda
