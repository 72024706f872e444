// Takes the place of cuda/*.cu in a build without nvcc: asking for a GPU is an error that says so.
#include "base/error.hpp"
#include "cuda/cuda.hpp"

namespace leanboost::cuda {
namespace {

constexpr const char* kProblem =
    "CUDA cannot be used: this leanboost was built without it, as " LB_WHY_NO_CUDA
    ". Install it again with a working nvcc on the PATH, or use device=\"cpu\".";

[[noreturn]] void refuse() { throw DeviceError(kProblem); }

}  // namespace

Inventory inventory() { return {.problem = kProblem}; }
std::shared_ptr<Device> open_device(int /*ordinal*/) { refuse(); }
DeviceDescription describe(Device& /*device*/) { refuse(); }
int device_holding(const void* /*data*/) { refuse(); }
void wait_for_producer(Device& /*device*/, const DevicePlace& /*place*/) { refuse(); }
std::unique_ptr<Scanner> make_scanner(Job& /*job*/) { refuse(); }
std::unique_ptr<ForestRunner> make_forest_runner(Job& /*job*/) { refuse(); }

std::unique_ptr<TreeEngine> make_tree_engine(Job& /*job*/, Arena& /*arena*/,
                                             const EngineShape& /*shape*/,
                                             const EngineInput& /*input*/) {
  refuse();
}

std::unique_ptr<LossEngine> make_loss_engine(Job& /*job*/, Arena& /*arena*/,
                                             const LossShape& /*shape*/) {
  refuse();
}

}  // namespace leanboost::cuda
