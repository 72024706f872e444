#include "objectives/host_executor.hpp"

#include <atomic>
#include <utility>

namespace leanboost::loss {

void HostExecutor::for_blocks(uint64_t count, uint64_t grain,
                              FunctionRef<void(uint64_t, uint64_t, int)> task) {
  job_.for_blocks(count, grain, task);
}

// Least significant digit first, one chunk per thread, leaving out bits in which no keys differ.
void HostExecutor::sort(Pairs& pairs, Pairs& spare, uint64_t count, int bits) {
  if (count < 2) return;
  const uint64_t chunk = std::max(kHostSortChunk, divide_up<uint64_t>(count, job_.threads));
  const uint64_t chunks = divide_up(count, chunk);
  std::atomic<uint64_t> differing = 0;
  for_blocks(count, chunk, [&](uint64_t begin, uint64_t end, int) {
    uint64_t seen = 0;
    for (uint64_t at = begin; at < end; ++at) seen |= pairs.keys[at] ^ pairs.keys[0];
    differing |= seen;
  });

  for (int shift = 0; shift < bits; shift += kDigitBits) {
    while (shift < bits && (differing >> shift & 1) == 0) ++shift;
    if (shift == bits) return;
    const Pairs from = pairs;
    const Pairs to = spare;
    uint64_t* counts = scratch_.digit_counts;
    for_blocks(count, chunk, [=](uint64_t begin, uint64_t end, int) {
      uint64_t* own = counts + begin / chunk * kDigits;
      std::fill_n(own, kDigits, 0);
      for (uint64_t at = begin; at < end; ++at) ++own[from.keys[at] >> shift & (kDigits - 1)];
    });
    uint64_t before = 0;
    for (uint32_t digit = 0; digit < kDigits; ++digit) {
      for (uint64_t index = 0; index < chunks; ++index) {
        before += std::exchange(counts[index * kDigits + digit], before);
      }
    }
    for_blocks(count, chunk, [=](uint64_t begin, uint64_t end, int) {
      uint64_t* next = counts + begin / chunk * kDigits;
      for (uint64_t at = begin; at < end; ++at) {
        const uint64_t key = from.keys[at];
        const uint64_t place = next[key >> shift & (kDigits - 1)]++;
        to.keys[place] = key;
        to.rows[place] = from.rows[at];
      }
    });
    std::swap(pairs, spare);
  }
}

}  // namespace leanboost::loss
