#include "runtime/runtime.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "cpu/cpu.hpp"
#include "cuda/cuda.hpp"

namespace leanboost {
namespace {

// Null for the CPU.
std::shared_ptr<Device> open_chosen_device(const Params& params, const Table* input) {
  const DeviceChoice asked = params.device;
  if (input == nullptr || !input->device) {
    if (asked.kind == DeviceKind::automatic) return cuda::open_any_device();
    return asked.kind == DeviceKind::cuda ? cuda::open_device(asked.ordinal) : nullptr;
  }
  int holder = input->device->ordinal;
  if (holder < 0) {
    input->for_each_batch([&holder](const Batch& batch) {
      const auto& matrix = std::get<Matrix>(batch);
      if (matrix.data != nullptr) holder = cuda::device_holding(matrix.data);
    });
  }
  if (holder < 0) return asked.ordinal < 0 ? nullptr : cuda::open_device(asked.ordinal);
  const bool elsewhere = asked.kind == DeviceKind::cuda
                             ? asked.ordinal != holder
                             : asked.kind == DeviceKind::cpu && params.is_given("device");
  if (elsewhere) {
    throw InvalidArgument(concat("the data lies on cuda:", holder, ", but device names another ",
                                 "place: set device=\"cuda:", holder, "\", or move the data"));
  }
  return cuda::open_device(holder);
}

}  // namespace

BuildInfo build_info() {
  constexpr std::array kLevels{"baseline", "avx2", "avx512"};
  return {cuda::is_built(), cuda::device_count(), kLevels[static_cast<size_t>(available_simd())],
          default_thread_count()};
}

Job open_job(const Params& params, Interrupt interrupt, const Table* input, bool small) {
  std::shared_ptr<Device> device = open_chosen_device(params, input);
  Bytes limit{params.memory_limit, params.device_memory_limit};
  if (limit.host == 0) limit.host = small ? kUnlimited : free_host_bytes();
  if (limit.device == 0) limit.device = kUnlimited;
  if (device && !small) {
    // The driver rounds each block up, and loads kernels as they are first launched.
    constexpr uint64_t kDriverShare = uint64_t{64} << 20;
    const DeviceScope scope(device.get());
    const uint64_t free = device->free_bytes();
    limit.device = std::min(limit.device, free - std::min(free / 8, kDriverShare));
  }
  return {.threads = small ? 1 : threads_of(params),
          .budget = std::make_shared<Budget>(limit),
          .device = std::move(device),
          .spill_dir = params.spill_dir,
          .interrupt = std::move(interrupt)};
}

int threads_of(const Params& params) {
  return params.nthread > 0 ? params.nthread : default_thread_count();
}

const Backend& backend_of(const Job& job) {
  static constexpr Backend kCpu{cpu::make_scanner, cpu::make_tree_engine, cpu::make_loss_engine,
                                cpu::make_forest_runner};
  static constexpr Backend kCuda{cuda::make_scanner, cuda::make_tree_engine, cuda::make_loss_engine,
                                 cuda::make_forest_runner};
  return job.device ? kCuda : kCpu;
}

}  // namespace leanboost
