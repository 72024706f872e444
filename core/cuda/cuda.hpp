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
// Throws DeviceError saying why the GPU cannot be used: no driver, no such GPU, one too old, or a
// process forked from one that had used CUDA.
std::shared_ptr<Device> open_device(int ordinal);
// The GPUs that open_device would accept.
int device_count();
// The GPU that holds this memory. Throws InvalidArgument if none does.
int device_holding(const void* data);
// Orders the device's stream after the work that the producer has queued.
void wait_for_producer(Device& device, const DevicePlace& place);

}  // namespace leanboost::cuda
