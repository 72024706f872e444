// Streams, events and launches. Work runs as late as the program allows, and where two streams
// are not ordered, either may go first.
#include <deque>
#include <map>
#include <memory>
#include <set>

#include "fibers.hpp"
#include "machine.hpp"

namespace cuda_on_host {
namespace {

struct Queue;

// The moment when a queue has done so many of its steps.
struct Point {
  std::shared_ptr<Queue> queue;
  uint64_t steps = 0;
};

struct Queue {
  std::deque<std::function<void()>> pending;
  uint64_t done = 0;
  // What to call once the host has waited for so many steps.
  std::deque<std::pair<uint64_t, std::function<void()>>> once_known;
};

Point end_of(const std::shared_ptr<Queue>& queue) {
  return {queue, queue->done + queue->pending.size()};
}

void run_until(const Point& point) {
  while (point.queue && point.queue->done < point.steps) {
    const std::function<void()> step = std::move(point.queue->pending.front());
    point.queue->pending.pop_front();
    step();
    ++point.queue->done;
  }
}

void make_known(const Point& point) {
  while (point.queue && !point.queue->once_known.empty() &&
         point.queue->once_known.front().first <= point.steps) {
    const std::function<void()> then = std::move(point.queue->once_known.front().second);
    point.queue->once_known.pop_front();
    then();
  }
}

void reach(const Point& point) {
  expose_memory(true);
  run_until(point);
  expose_memory(false);
}

}  // namespace
}  // namespace cuda_on_host

using namespace cuda_on_host;

struct CUstream_st {
  std::shared_ptr<Queue> queue = std::make_shared<Queue>();
  int device = current_device();
};

struct CUevent_st {
  Point point;
  int device = current_device();
};

namespace cuda_on_host {
namespace {

auto& streams = *new std::set<cudaStream_t>;
auto& shared_allowed = *new std::map<std::pair<int, const void*>, size_t>;

// Null, the legacy stream and the per-thread one.
bool built_in(cudaStream_t stream) {
  if (reinterpret_cast<uintptr_t>(stream) <= 2) return true;
  if (!streams.contains(stream)) fail("a stream that does not exist was used");
  require_current(stream->device);
  return false;
}

void finish(cudaStream_t stream) {
  if (built_in(stream)) return;
  reach(end_of(stream->queue));
  make_known(end_of(stream->queue));
}

}  // namespace

void queue(cudaStream_t stream, std::function<void()> work) {
  const bool at_once = built_in(stream);
  const std::shared_ptr<Queue> target = at_once ? std::make_shared<Queue>() : stream->queue;
  target->pending.push_back(std::move(work));
  if (at_once || target->pending.size() > 1024 || random_below(16) == 0) reach(end_of(target));
}

void once_known_done(cudaStream_t stream, std::function<void()> then) {
  if (built_in(stream)) return then();
  stream->queue->once_known.emplace_back(end_of(stream->queue).steps, std::move(then));
}

cudaError_t queue_kernel(const cudaLaunchConfig_t& config, const void* kernel,
                         const std::vector<const void*>& words, std::function<void()> thread) {
  const Call call;
  if (call.fails()) return refuse(cudaErrorLaunchFailure);
  const dim3 blocks = config.gridDim;
  const dim3 threads = config.blockDim;
  if (blocks.x - 1 >= INT32_MAX || blocks.y - 1 >= 65535 || blocks.z - 1 >= 65535 ||
      threads.x - 1 >= 1024 || threads.y != 1 || threads.z != 1) {
    return refuse(cudaErrorInvalidConfiguration);
  }
  const auto allowed = shared_allowed.try_emplace({current_device(), kernel}, 48 << 10).first;
  const size_t shared_bytes = config.dynamicSmemBytes;
  if (shared_bytes > std::min<size_t>(allowed->second, controls().shared_bytes)) {
    return refuse(cudaErrorInvalidValue);
  }
  ++counters().launches;
  if (!controls().runs_kernels) return cudaSuccess;
  queue(config.stream,
        [=, thread = std::move(thread)] { run_grid(blocks, threads.x, shared_bytes, thread); });
  for (const void* word : words) note_use(config.stream, word);
  return cudaSuccess;
}

}  // namespace cuda_on_host

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*kernel*/) {
  const Call call;
  *attributes = {};
  const bool lacking = (controls().without_kernels >> current_device() & 1) != 0;
  return lacking ? refuse(cudaErrorNoKernelImageForDevice) : cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute /*attribute*/, int value) {
  const Call call;
  if (value > controls().shared_bytes) return refuse(cudaErrorInvalidValue);
  shared_allowed[{current_device(), kernel}] = value;
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  const Call call;
  if (call.fails()) return refuse(cudaErrorLaunchFailure);
  streams.insert(*stream = new CUstream_st);
  ++counters().streams;
  ++counters().handles;
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const Call call;
  if (built_in(stream)) return refuse(cudaErrorInvalidResourceHandle);
  finish(stream);
  streams.erase(stream);
  delete stream;
  --counters().handles;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const Call call;
  finish(stream);
  ++counters().waits;
  return call.fails() ? refuse(cudaErrorLaunchFailure) : cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  const Call call;
  const int device = current_device();
  for (cudaStream_t stream : streams) {
    if (stream->device == device) finish(stream);
  }
  ++counters().waits;
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  const Call call;
  if (call.fails()) return refuse(cudaErrorLaunchFailure);
  queue(stream, [point = event->point] { run_until(point); });
  once_known_done(stream, [point = event->point] { make_known(point); });
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  const Call call;
  if (call.fails()) return refuse(cudaErrorLaunchFailure);
  *event = new CUevent_st;
  ++counters().events;
  ++counters().handles;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  const Call call;
  require_current(event->device);
  delete event;
  --counters().handles;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const Call call;
  if (call.fails()) return refuse(cudaErrorLaunchFailure);
  const bool own = !built_in(stream);
  require_current(event->device);
  event->point = own ? end_of(stream->queue) : Point{};
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const Call call;
  require_current(event->device);
  reach(event->point);
  make_known(event->point);
  ++counters().waits;
  return call.fails() ? refuse(cudaErrorLaunchFailure) : cudaSuccess;
}
