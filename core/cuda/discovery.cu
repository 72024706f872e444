// Finds the GPUs that this build can use, and says why any other cannot be used.
#include <array>

#include "base/error.hpp"
#include "cuda/cuda.hpp"
#include "cuda/driver.cuh"
#include "cuda/runtime.cuh"

namespace leanboost::cuda {
namespace {

constexpr int kOldestCapability = 75;  // Turing
// What the kernels were compiled for, each as 100 * major + 10 * minor.
constexpr std::array kArchitectures{__CUDA_ARCH_LIST__};

__global__ void empty_kernel() {}

// 0 if there is no driver.
int driver_version() {
  int version = 0;
  if (!runtime_usable() || cudaDriverGetVersion(&version) != cudaSuccess) return 0;
  return version;
}

std::string version_text(int number) { return concat(number / 1000, ".", number % 1000 / 10); }

std::string both_versions() {
  const int driver = driver_version();
  return concat(driver == 0 ? "No NVIDIA driver was found"
                            : "The NVIDIA driver supports CUDA " + version_text(driver),
                ", and leanboost was built with CUDA ", version_text(CUDART_VERSION), ".");
}

[[noreturn]] void refuse(std::string_view cause, std::string_view remedy) {
  throw DeviceError(concat(cause, " ", both_versions(), " ", remedy, ", or use device=\"cpu\"."));
}

// Throws DeviceError where there is none.
int count_gpus() {
  require_usable();
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  cudaGetLastError();
  if (status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary) {
    const std::string install =
        concat("Install a driver for CUDA ", CUDART_VERSION / 1000, ".0 or later");
    if (driver_version() == 0) refuse("No GPU can be used.", install);
    refuse("No GPU can be used: the driver is too old.",
           driver_version() < 12000
               ? install
               : install + ", or build leanboost with a toolkit no newer than the driver");
  }
  if (status == cudaErrorNoDevice) refuse("No GPU is visible.", "Check CUDA_VISIBLE_DEVICES");
  if (status == cudaErrorInitializationError) {
    refuse(
        "No GPU can be used: CUDA failed to start, as it does in a process forked from one that "
        "had used it.",
        "Start workers afresh");
  }
  if (status != cudaSuccess) {
    refuse(concat("No GPU can be used: ", describe_failure(status, "cudaGetDeviceCount")),
           "Check that nvidia-smi works");
  }
  note_started();
  return count;
}

int capability(int ordinal) {
  return 10 * attribute(cudaDevAttrComputeCapabilityMajor, ordinal) +
         attribute(cudaDevAttrComputeCapabilityMinor, ordinal);
}

[[noreturn]] void refuse_without_kernels(int ordinal) {
  refuse(concat("This build of leanboost has no kernels that GPU ", ordinal,
                " and its driver can run."),
         concat("Install it again with CUDAARCHS=", capability(ordinal), " set"));
}

// All that can be known without making a context on the GPU. Machine code runs on later cards of
// its own generation. For any other, the driver must compile PTX, and so be as new as the toolkit.
void require_suitable(int ordinal) {
  const int found = capability(ordinal);
  if (found < kOldestCapability) {
    refuse(concat("GPU ", ordinal, " is too old: its compute capability is ", found / 10, ".",
                  found % 10, ", and leanboost needs 7.5 (Turing) or later."),
           "Choose another GPU");
  }
  const bool reads_ptx = driver_version() >= CUDART_VERSION;
  if (std::ranges::none_of(kArchitectures, [&](int built) {
        return built / 10 <= found && (reads_ptx || built / 100 == found / 10);
      })) {
    refuse_without_kernels(ordinal);
  }
}

// Only the driver knows which of the architectures have machine code, and which PTX.
void require_kernels(Gpu& gpu) {
  const DeviceScope scope(&gpu);
  cudaFuncAttributes attributes{};
  const cudaError_t status =
      cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(empty_kernel));
  if (status != cudaErrorNoKernelImageForDevice && status != cudaErrorInvalidDeviceFunction &&
      status != cudaErrorUnsupportedPtxVersion) {
    return check(status, "cudaFuncGetAttributes");
  }
  cudaGetLastError();
  refuse_without_kernels(gpu.ordinal());
}

}  // namespace

std::shared_ptr<Device> open_device(int ordinal) {
  const int count = count_gpus();
  if (ordinal < 0 || ordinal >= count) {
    throw DeviceError(
        concat("There is no GPU ", ordinal, ": this process sees ", count, ", numbered from 0."));
  }
  require_suitable(ordinal);
  auto gpu = std::make_shared<Gpu>(ordinal);
  require_kernels(*gpu);
  return gpu;
}

Inventory inventory() {
  Inventory found{.toolkit = version_text(CUDART_VERSION)};
  if (const int driver = driver_version(); driver != 0) found.driver = version_text(driver);
  const auto passes = [&](const auto& test) {
    try {
      test();
      return true;
    } catch (const DeviceError& error) {
      found.problem += concat(found.problem.empty() ? "" : "\n", error.what());
      return false;
    }
  };
  int count = 0;
  passes([&] { count = count_gpus(); });
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    if (passes([&] { require_suitable(ordinal); })) found.usable.push_back(ordinal);
  }
  return found;
}

DeviceDescription describe(Device& device) {
  const DeviceScope scope(&device);
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device.ordinal()), "cudaGetDeviceProperties");
  return {properties.name, capability(device.ordinal()), properties.totalGlobalMem,
          both_versions()};
}

int device_holding(const void* data) {
  count_gpus();
  const int ordinal = ordinal_holding(data);
  if (ordinal < 0) {
    throw InvalidArgument("The input claims to be on a GPU, but no GPU holds its memory.");
  }
  return ordinal;
}

}  // namespace leanboost::cuda
