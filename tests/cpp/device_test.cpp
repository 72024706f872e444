// Opening and using the emulated GPU, and what is said when that cannot be done.
#include <gtest/gtest.h>
#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <numeric>
#include <thread>

#include "base/error.hpp"
#include "controls.hpp"
#include "cuda/block.cuh"
#include "cuda/cuda.hpp"
#include "cuda/driver.cuh"
#include "memory/buffer.hpp"

namespace leanboost::cuda {
namespace {

using cuda_on_host::controls;

class Emulated : public testing::Test {
  void TearDown() override {
    controls() = {};
    const cuda_on_host::Usage usage = cuda_on_host::usage();
    EXPECT_EQ(usage.device_bytes + usage.pinned_bytes + usage.handles, 0);
  }
};

bool refused_with(int ordinal, std::string_view words) {
  try {
    open_device(ordinal);
  } catch (const DeviceError& error) {
    return std::string_view(error.what()).find(words) != std::string_view::npos;
  }
  return false;
}

TEST_F(Emulated, SaysWhyAGpuCannotBeUsed) {
  EXPECT_TRUE(refused_with(1, "no GPU 1"));
  EXPECT_EQ(inventory().usable, std::vector{0});
  EXPECT_EQ(inventory().problem, "");
  using cuda_on_host::Controls;
  for (const auto& [machine, words] :
       {std::pair{Controls{.driver_version = 0}, "No NVIDIA driver was found"},
        {Controls{.driver_version = 12040}, "too old. The NVIDIA driver supports CUDA 12.4"},
        {Controls{.devices = 0}, "CUDA_VISIBLE_DEVICES"},
        {Controls{.capability = 70}, "capability is 7.0"}}) {
    controls() = machine;
    EXPECT_TRUE(refused_with(0, words)) << words;
    EXPECT_TRUE(refused_with(0, "was built with CUDA 13.0")) << words;
    const Inventory found = inventory();
    EXPECT_TRUE(found.usable.empty());
    EXPECT_NE(found.problem.find(words), std::string::npos) << found.problem;
    EXPECT_EQ(found.driver.empty(), machine.driver_version == 0);
  }
}

// Each on a thread that has no context, as a new user's has none.
TEST_F(Emulated, FindingGpusAndMemoryMakesNoContext) {
  controls().devices = 2;
  const Job job{.device = open_device(1)};
  const Buffer buffer(job, Space::device, 100);
  const auto before = cuda_on_host::usage().calls_on;
  std::thread([&] {
    EXPECT_EQ(inventory().usable.size(), 2);
    EXPECT_EQ(device_holding(buffer.data()), 1);
  }).join();
  EXPECT_EQ(cuda_on_host::usage().calls_on, before);

  std::thread([&] {
    cudaPointerAttributes attributes{};
    cudaPointerGetAttributes(&attributes, buffer.data());
  }).join();
  EXPECT_GT(cuda_on_host::usage().calls_on[0], before[0]) << "the runtime's call would show";
}

TEST_F(Emulated, RestoresAContextThatTheCallerMade) {
  controls().devices = 2;
  for (const int ordinal : {0, 1}) {
    std::thread([&] {
      const void* own = cuda_on_host::enter_own_context(0);
      const Job job{.device = open_device(ordinal)};
      static_cast<void>(Buffer(job, Space::device, 100));
      EXPECT_EQ(current_context(), own);
    }).join();
  }
}

TEST_F(Emulated, MemoryIsFreedOnlyOnceItsWorkIsDone) {
  const Job job{.device = open_device(0)};
  const Job other_library{.device = open_device(0)};
  Device& device = *job.device;
  const auto used_by = [&](const Job& user) {
    void* data = device.allocate(Space::device, 100);
    user.device->zero(data, 100);
    return data;
  };
  device.release(Space::device, used_by(job));
  void* shared = used_by(other_library);
  gpu_of(job).drain();
  EXPECT_DEATH(cudaFree(shared), "freed while queued work");
  device.release_shared(shared);
}

#ifndef _WIN32
TEST_F(Emulated, AForkedChildIsRefusedAndCallsNothing) {
  Job job{.device = open_device(0)};
  Buffer buffer(job, Space::device, 100);
  const pid_t child = fork();
  if (child == 0) {
    buffer = {};
    job = {};
    const bool untouched = cuda_on_host::usage().device_bytes == 100;
    _exit(untouched && refused_with(0, "forked") && inventory().usable.empty() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}
#endif

TEST_F(Emulated, RestoresTheCallersDevice) {
  controls().devices = 3;
  const auto current = [] {
    int device = -1;
    cudaGetDevice(&device);
    return device;
  };
  for (const int own : {0, 2}) {
    std::thread([&] {
      if (own != 0) cudaSetDevice(own);
      const Job job{.device = open_device(1)};
      const Buffer buffer(job, Space::device, 100);
      EXPECT_EQ(device_holding(buffer.data() + 50), 1);
      EXPECT_EQ(current(), own);
      const DeviceScope scope(job.device.get());
      EXPECT_EQ(current(), 1);
    }).join();
  }
  EXPECT_THROW(device_holding(&current), InvalidArgument);
}

TEST_F(Emulated, AFullGpuIsOutOfMemoryAndNoLastingError) {
  controls().device_bytes = 1000;
  const Job job{.device = open_device(0)};
  EXPECT_THROW(Buffer(job, Space::device, 1001), OutOfMemory);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  const Buffer buffer(job, Space::device, 600);
  EXPECT_EQ(job.device->free_bytes(), 400);
}

TEST_F(Emulated, WaitsForTheProducer) {
  const Job job{.device = open_device(0)};
  const Job producer{.device = open_device(0)};
  const Buffer buffer(job, Space::device, sizeof(int));
  for (int round = 0; round < 8; ++round) {
    int value = 7;
    job.copy(buffer.data(), &value, sizeof value);
    producer.device->zero(buffer.data(), sizeof value);
    wait_for_producer(*job.device, {0, reinterpret_cast<uintptr_t>(gpu_of(producer).stream())});
    job.copy(&value, buffer.data(), sizeof value);
    EXPECT_EQ(value, 0);
  }
}

__global__ void scan_kernel(uint64_t* out) {
  const uint64_t own = threadIdx.x + 1;
  const Scanned<uint64_t> scanned = block_scan(own);
  out[threadIdx.x] = scanned.before + (scanned.total - block_reduce(own));
}

__global__ void reverse_kernel(uint64_t* values, bool barrier) {
  dynamic_shared<uint64_t>()[threadIdx.x] = values[threadIdx.x];
  if (barrier) __syncthreads();
  values[threadIdx.x] = dynamic_shared<uint64_t>()[blockDim.x - 1 - threadIdx.x];
}

std::vector<uint64_t> reversed_scan(uint32_t threads, bool barrier) {
  const Job job{.device = open_device(0)};
  const Buffer buffer(job, Space::device, threads * sizeof(uint64_t));
  launch(gpu_of(job), scan_kernel, {1, threads}, buffer.data<uint64_t>());
  launch(gpu_of(job), reverse_kernel, {1, threads, buffer.bytes()}, buffer.data<uint64_t>(),
         barrier);
  std::vector<uint64_t> values(threads);
  job.copy(values.data(), buffer.data(), buffer.bytes());
  return values;
}

TEST_F(Emulated, BlocksWorkTogetherFromAnyThreadButNotWithoutABarrier) {
  std::vector<std::thread> callers;
  for (const uint32_t threads : {32, 96, 1024}) {
    callers.emplace_back([threads] {
      std::vector<uint64_t> expected;
      for (uint64_t n = threads; n > 0; --n) expected.push_back(n * (n - 1) / 2);
      EXPECT_EQ(reversed_scan(threads, true), expected);
      EXPECT_NE(reversed_scan(threads, false), expected);
    });
  }
  for (std::thread& caller : callers) caller.join();
}

TEST_F(Emulated, RefusesWhatAGpuWouldNotLaunch) {
  const Job job{.device = open_device(0)};
  for (const Grid& grid : {Grid{1, 1056}, Grid{{1, 65536}, 32}, Grid{1, 32, (64 << 10) + 1}}) {
    EXPECT_THROW(launch(gpu_of(job), scan_kernel, grid, nullptr), DeviceError);
  }
  launch(gpu_of(job), scan_kernel, {0, 32}, nullptr);
  gpu_of(job).wait();
}

}  // namespace
}  // namespace leanboost::cuda
