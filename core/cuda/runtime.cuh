// The CUDA runtime as the back end uses it: checked calls, one job's streams, and launches.
#pragma once
#ifdef LB_CUDA_ON_HOST
#include "cuda_on_host.hpp"
#else
#include <cuda_runtime.h>
#endif

#include <algorithm>
#include <mutex>
#include <vector>

#include "memory/job.hpp"

namespace leanboost::cuda {

// Names the call and the cause.
std::string describe_failure(cudaError_t status, const char* call);
// Throws DeviceError with that.
void check(cudaError_t status, const char* call);

int attribute(cudaDeviceAttr which, int ordinal);

// The streams do not synchronise with CUDA's default one. The calls that return no error, and
// allocate(), copy() and free_bytes(), enter the device themselves. The others need a DeviceScope.
class Gpu final : public Device {
 public:
  explicit Gpu(int ordinal);
  ~Gpu() override;

  void* allocate(Space space, size_t bytes) override;
  void release(Space space, void* data) noexcept override;
  void release_shared(void* data) noexcept override;
  void copy(void* to, const void* from, size_t bytes) override;
  void zero(void* data, size_t bytes) override;  // queued
  [[nodiscard]] uint64_t free_bytes() override;
  [[nodiscard]] int ordinal() const override { return ordinal_; }
  void* enter() override;
  void leave(void* previous) noexcept override;

  [[nodiscard]] cudaStream_t stream() const { return stream_; }
  // For copies that overlap kernels. Order it against stream() with events.
  [[nodiscard]] cudaStream_t copy_stream();
  [[nodiscard]] uint32_t processors() const { return processors_; }
  // The most that one block may use, static and dynamic together: 64 KB or more.
  [[nodiscard]] size_t shared_limit() const { return shared_limit_; }

  // Queues a copy on stream(). Host memory of any kind is in use until the next wait().
  void queue_copy(void* to, const void* from, size_t bytes);
  // Copies to the device in the stream's order. `from` may change or go as soon as this returns.
  void upload(void* to, const void* from, size_t bytes);
  void wait();  // for stream()
  // Waits for both streams and reports nothing, for destructors.
  void drain() noexcept;

  // Lets a kernel use all the shared memory that the device has.
  void allow_shared(const void* kernel);

 private:
  int ordinal_;
  uint32_t processors_ = 0;
  size_t shared_limit_ = 0;
  cudaStream_t stream_ = nullptr;
  cudaStream_t copy_stream_ = nullptr;
  std::vector<const void*> allowed_;
  std::vector<std::vector<std::byte>> staged_;  // what upload() has copied since the last wait()
  size_t staged_bytes_ = 0;
  std::mutex unpinned_mutex_;
  std::vector<void*> unpinned_;  // blocks too small to be worth pinning
};

// A point in a stream's work. Waiting for one that was never recorded does nothing.
class Event {
 public:
  explicit Event(Gpu& gpu) : gpu_(gpu) {}
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event();

  void record(cudaStream_t stream);
  // Holds the stream's later work back until the last recorded point.
  void hold(cudaStream_t stream) const;
  // Holds the host back.
  void wait() const;

 private:
  Gpu& gpu_;
  cudaEvent_t event_ = nullptr;  // made when it is first recorded
};

inline Gpu& gpu_of(const Job& job) { return static_cast<Gpu&>(*job.device); }

struct Grid {
  dim3 blocks;  // x below 2^31; y and z below 2^16
  uint32_t threads = 256;
  size_t shared_bytes = 0;  // dynamic
};

// For a kernel that loops with for_each_item: no more blocks than fill the device.
inline Grid grid_over(const Gpu& gpu, uint64_t items, uint32_t threads = 256) {
  const uint64_t filling = uint64_t{gpu.processors()} * (2048 / threads);
  return {static_cast<uint32_t>(std::min(divide_up<uint64_t>(items, threads), filling)), threads};
}

// Queues a kernel on the job's stream. An empty grid launches nothing.
template <class... Parameters, class... Arguments>
void launch(Gpu& gpu, void (*kernel)(Parameters...), const Grid& grid,
            const Arguments&... arguments) {
  if (grid.blocks.x == 0 || grid.blocks.y == 0 || grid.blocks.z == 0) return;
  // Static and dynamic shared memory together may pass 48 KB only on request.
  if (grid.shared_bytes > (16 << 10)) gpu.allow_shared(reinterpret_cast<const void*>(kernel));
  cudaLaunchConfig_t config{};
  config.gridDim = grid.blocks;
  config.blockDim = dim3(grid.threads);
  config.dynamicSmemBytes = grid.shared_bytes;
  config.stream = gpu.stream();
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "cudaLaunchKernelEx");
}

}  // namespace leanboost::cuda
