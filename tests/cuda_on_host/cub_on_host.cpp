#include "cub_on_host.hpp"

#include <algorithm>
#include <vector>

#include "fibers.hpp"
#include "machine.hpp"

namespace cub {

cudaError_t DeviceRadixSort::SortPairs(void* scratch, size_t& bytes, DoubleBuffer<uint64_t>& keys,
                                       DoubleBuffer<uint32_t>& values, uint32_t count,
                                       int begin_bit, int end_bit, cudaStream_t stream) {
  using namespace cuda_on_host;
  const Call call;
  const int passes = (end_bit - begin_bit + 7) / 8;
  if (scratch == nullptr) {
    bytes = (passes + count / 2048 + 2) * size_t{1024};  // what tiles of 2,048 items take
    return cudaSuccess;
  }
  if (call.fails()) return refuse(cudaErrorLaunchFailure);
  if (kind_of(scratch, bytes) != cudaMemoryTypeDevice) return refuse(cudaErrorInvalidValue);
  const DoubleBuffer<uint64_t> given_keys = keys;
  const DoubleBuffer<uint32_t> given_values = values;
  keys.selector ^= passes % 2;
  values.selector ^= passes % 2;
  counters().launches += 2 + passes;
  queue(stream, [=, used = bytes] {
    std::vector<std::pair<uint64_t, uint32_t>> pairs(count);
    for (size_t i = 0; i < count; ++i)
      pairs[i] = {given_keys.Current()[i], given_values.Current()[i]};
    const auto digits = [&](uint64_t key) {
      return key << (64 - end_bit) >> (64 - end_bit + begin_bit);
    };
    std::ranges::stable_sort(pairs, {}, [&](const auto& pair) { return digits(pair.first); });
    std::memset(scratch, kPoison, used);
    std::memset(keys.Alternate(), kPoison, count * sizeof(uint64_t));
    std::memset(values.Alternate(), kPoison, count * sizeof(uint32_t));
    for (size_t i = 0; i < count; ++i) std::tie(keys.Current()[i], values.Current()[i]) = pairs[i];
  });
  return cudaSuccess;
}

}  // namespace cub
