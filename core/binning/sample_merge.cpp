#include "binning/sample_merge.hpp"

#include <algorithm>
#include <vector>

#include "cluster/cluster.hpp"

namespace leanboost {
namespace {

// A record is a run of keys, and then their weights.
void merge_draws(const Job& job, std::span<Sampler> samplers, const Samples& samples) {
  std::vector<uint64_t> counts;
  for (const Sampler& sampler : samplers) counts.push_back(sampler.count);
  reduce_cells<uint64_t>(job, counts);
  // From here on the counts are this worker's own, or 0 where there is nothing to send.
  for (size_t channel = 0; channel < samplers.size(); ++channel) {
    Sampler& sampler = samplers[channel];
    const bool overflows = counts[channel] >= sampler.capacity;
    if (overflows) sampler.count = sampler.capacity;
    counts[channel] = overflows ? 0 : sampler.count;
  }

  const uint64_t weight_bytes = samples.weights != nullptr ? sizeof(uint32_t) : 0;
  const uint64_t each = sizeof(uint64_t) + weight_bytes;
  const auto take = [&](bool own, uint64_t channel, std::string_view record) {
    if (own) return;
    const uint64_t count = record.size() / each;
    const uint64_t at = samplers[channel].first + samplers[channel].count;
    std::memcpy(samples.keys + at, record.data(), count * sizeof(uint64_t));
    if (weight_bytes != 0) {
      std::memcpy(samples.weights + at, &record[count * sizeof(uint64_t)], count * weight_bytes);
    }
    samplers[channel].count += static_cast<uint32_t>(count);
  };
  Sharing sharing(job, take);
  const uint64_t run = std::min<uint64_t>(sharing.room() / each, 1024);
  for (size_t channel = 0; channel < samplers.size(); ++channel) {
    for (uint64_t done = 0; done < counts[channel]; done += run) {
      const uint64_t count = std::min(run, counts[channel] - done);
      const uint64_t at = samplers[channel].first + done;
      char* record = sharing.append(channel, count * each);
      std::memcpy(record, samples.keys + at, count * sizeof(uint64_t));
      if (weight_bytes == 0) continue;
      std::memcpy(record + count * sizeof(uint64_t), samples.weights + at, count * weight_bytes);
    }
  }
  sharing.finish();
}

// A set that has too many keys on any worker has too many in all, and its keys stay where they are.
void merge_sets(const Job& job, std::span<Sampler> samplers, const Samples& samples) {
  std::vector<uint64_t> most;
  for (const Sampler& sampler : samplers) most.push_back(sampler.distinct);
  reduce_cells<uint64_t>(job, most, Combine::keep_largest);
  const auto take = [&](bool /*own*/, uint64_t channel, std::string_view record) {
    Sampler& sampler = samplers[channel];
    if (sampler.distinct > sampler.most_distinct) return;
    uint64_t key = 0;
    std::memcpy(&key, record.data(), sizeof key);
    const auto claim = [key](uint64_t* place) {
      const uint64_t held = *place;
      if (held == 0) *place = key;
      return held;
    };
    sampler.distinct += sampler.insert(samples.keys, key, claim) ? 1 : 0;
  };
  Sharing sharing(job, take);
  for (size_t channel = 0; channel < samplers.size(); ++channel) {
    Sampler& sampler = samplers[channel];
    if (most[channel] > sampler.most_distinct) {
      sampler.distinct = static_cast<uint32_t>(most[channel]);
      continue;
    }
    for (const uint64_t key :
         std::span(samples.keys + sampler.first + sampler.capacity, sampler.set_size)) {
      if (key != 0) std::memcpy(sharing.append(channel, sizeof key), &key, sizeof key);
    }
  }
  sharing.finish();
}

}  // namespace

void merge_samples(const Job& job, std::span<Sampler> samplers, const Samples& samples) {
  if (!job.cluster) return;
  merge_draws(job, samplers, samples);
  merge_sets(job, samplers, samples);
}

}  // namespace leanboost
