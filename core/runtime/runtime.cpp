#include "runtime/runtime.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "cpu/cpu.hpp"
#include "cuda/cuda.hpp"

namespace leanboost {
namespace {

// Null for the CPU.
std::shared_ptr<Device> open_chosen_device(const Params& params, const Table* input, JobSize size) {
  const DeviceChoice asked = params.device;
  if (input == nullptr || !input->device) {
    if (asked.kind == DeviceKind::automatic) {
      return size == JobSize::large ? open_any_device() : nullptr;
    }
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
                             : asked.kind == DeviceKind::cpu && params.is_given(&Params::device);
  if (elsewhere) {
    throw InvalidArgument(concat("the data lies on cuda:", holder, ", but device names another ",
                                 "place: set device=\"cuda:", holder, "\", or move the data"));
  }
  return cuda::open_device(holder);
}

}  // namespace

BuildInfo build_info() {
  constexpr std::array kLevels{"baseline", "avx2", "avx512"};
  cuda::Inventory found = cuda::inventory();
  return {.cuda = !found.toolkit.empty(),
          .gpus = static_cast<int>(found.usable.size()),
          .simd = kLevels[static_cast<size_t>(available_simd())],
          .threads = default_thread_count(),
          .cuda_version = std::move(found.toolkit),
          .driver_cuda_version = std::move(found.driver),
          .gpu_problem = std::move(found.problem)};
}

std::shared_ptr<Device> open_any_device() {
  for (const int ordinal : cuda::inventory().usable) {
    try {
      return cuda::open_device(ordinal);
    } catch (const DeviceError&) {
      continue;
    }
  }
  return nullptr;
}

// A thread takes about 1.4 ns for a cell in each round. A GPU's round is dozens of launches, which
// with its share of starting CUDA is put at 0.7 ms. More than eight threads gain little on a table
// of that size.
JobSize size_of_training(const Params& params, uint64_t rows, uint64_t columns) {
  constexpr uint64_t kCellsForAThread = 500'000;
  if (params.device.kind != DeviceKind::automatic) return JobSize::large;
  const bool small = rows * columns < kCellsForAThread * std::min(threads_of(params), 8);
  return small ? JobSize::small : JobSize::large;
}

// A thread takes about 0.4 ns for a step, so this is a tenth of a second: less than starting CUDA.
JobSize size_of_prediction(const Params& params, double steps) {
  constexpr double kStepsForAThread = 2.5e8;
  if (params.device.kind != DeviceKind::automatic) return JobSize::large;
  return steps < kStepsForAThread * threads_of(params) ? JobSize::small : JobSize::large;
}

Job open_job(const Params& params, Interrupt interrupt, const Table* input, JobSize size) {
  std::shared_ptr<Device> device = open_chosen_device(params, input, size);
  const bool tiny = size == JobSize::tiny;
  Bytes limit{params.memory_limit, params.device_memory_limit};
  if (limit.host == 0) limit.host = tiny ? kUnlimited : free_host_bytes();
  if (limit.device == 0) limit.device = kUnlimited;
  if (device && !tiny) {
    // The driver rounds each block up, and loads kernels as they are first launched.
    constexpr uint64_t kDriverShare = uint64_t{64} << 20;
    const DeviceScope scope(device.get());
    const uint64_t free = device->free_bytes();
    limit.device = std::min(limit.device, free - std::min(free / 8, kDriverShare));
  }
  return {.threads = tiny ? 1 : threads_of(params),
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
