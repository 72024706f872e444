#include "binning/cut_finder.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "binning/quantiles.hpp"
#include "binning/sample_merge.hpp"
#include "cluster/cluster.hpp"

namespace leanboost {
namespace {

constexpr uint64_t kBatchBytes = uint64_t{32} << 20;
constexpr uint64_t kChannelBytes = sizeof(Sampler) + reader_bytes(1, 0);
// For each feature: its place in the queue, its count of cuts, where those begin, and two flags.
constexpr uint64_t kFeatureBytes = 24;
// Rarely filled features share the bins of this many full ones, which keeps the histograms of wide,
// sparse tables small.
constexpr uint64_t kFullRareFeatures = 256;

// Draws about max(16384, 64 * max_bin) of `count` values, or all if there are no more than that.
Sampler sampler_for(uint64_t count, uint32_t max_bin, uint32_t exact_bins) {
  const uint64_t target = std::max<uint64_t>(16384, uint64_t{64} * max_bin);
  if (count <= target) return {.capacity = static_cast<uint32_t>(count + 1), .limit = UINT32_MAX};
  const auto margin = static_cast<uint64_t>(8 * std::sqrt(static_cast<double>(target)));
  return {.capacity = static_cast<uint32_t>(std::min(count, target + margin) + 1),
          .limit = static_cast<uint32_t>((target << 32) / count),
          .set_size = std::bit_ceil(4 * exact_bins),
          .most_distinct = exact_bins};
}

RowWeights with_mean(const Job& job, RowWeights weights) {
  if (weights.weights == nullptr) return weights;
  const auto own = std::count_if(weights.weights, weights.weights + weights.rows,
                                 [](float weight) { return weight > 0; });
  const uint64_t rows = std::max<uint64_t>(total_of(job, own), 1);
  weights.mean = std::max(1.0, static_cast<double>(weights.total) / static_cast<double>(rows));
  return weights;
}

class CutFinder {
 public:
  CutFinder(Job& job, Scanner& scanner, const Schema& schema, const Table& table,
            const RowWeights& weights, std::span<const Summary> summaries, uint32_t max_bin)
      : job_(job),
        scanner_(scanner),
        schema_(schema),
        table_(table),
        weights_(with_mean(job, weights)),
        summaries_(summaries),
        max_bin_(max_bin),
        place_bytes_(weights.weights != nullptr ? 12 : 8),
        sorting_bytes_(table.sorting_bytes()),
        reservation_(job.budget, Space::host, kFeatureBytes * summaries.size()),
        counts_(summaries.size()) {
    uint64_t rare = 0;
    for (uint32_t feature = 0; feature < summaries.size(); ++feature) {
      const Summary& summary = summaries[feature];
      const bool varies = is_numeric(feature) && summary.least < summary.greatest;
      rare += varies && bins_by_share(summary) < max_bin ? 1 : 0;
    }
    least_bins_ = std::max<uint64_t>(16, kFullRareFeatures * max_bin / std::max<uint64_t>(rare, 1));
  }

  FoundCuts run() {
    const size_t features = summaries_.size();
    std::vector<uint64_t>& begin = found_.cuts.begin;
    begin.resize(features + 1);
    found_.zero_alone.assign(features, 1);
    found_.needs_doubles.resize(features);
    found_.cuts.grains.resize(features);
    std::vector<uint32_t> queue;
    queue.reserve(features);
    for (uint32_t feature = 0; feature < features; ++feature) {
      const Summary& summary = summaries_[feature];
      const uint64_t most = summary.least == summary.greatest ? 1 : summary.count;
      const uint64_t room = std::min<uint64_t>(most, request(feature).exact_bins - 1);
      begin[feature + 1] = begin[feature] + (is_numeric(feature) ? room : 0);
    }
    room_ = Buffer(job_, Space::host, begin[features] * sizeof(double));
    for (uint32_t feature = 0; feature < features; ++feature) {
      const Summary& summary = summaries_[feature];
      if (!is_numeric(feature)) continue;
      if (summary.least < summary.greatest) {
        queue.push_back(feature);
      } else {
        std::array<uint64_t, 4> keys{summary.least};
        cut(feature, {keys.data()}, {keys.data() + 2}, summary.count == 0 ? 0 : 1, true);
      }
    }
    run_batches(queue);

    uint64_t total = 0;
    for (const uint32_t count : counts_) total += count;
    found_.reservation = Reservation(job_.budget, Space::host, 8 * total + 9 * begin.size());
    std::vector<double>& values = found_.cuts.values;
    values.reserve(total);
    for (size_t feature = 0; feature < features; ++feature) {
      const double* cuts = room_.data<double>() + std::exchange(begin[feature], values.size());
      values.insert(values.end(), cuts, cuts + counts_[feature]);
    }
    begin[features] = total;
    return std::move(found_);
  }

 private:
  [[nodiscard]] bool is_numeric(uint32_t feature) const {
    return schema_.features[feature].kind == FeatureKind::numeric;
  }

  // Below max_bin for a feature that is rarely filled.
  [[nodiscard]] uint64_t bins_by_share(const Summary& summary) const {
    const double share = static_cast<double>(summary.weight) /
                         static_cast<double>(std::max<uint64_t>(weights_.total, 1));
    return static_cast<uint64_t>(16 * share * max_bin_);
  }

  [[nodiscard]] CutRequest request(uint32_t feature) const {
    const Summary& summary = summaries_[feature];
    auto bins = static_cast<uint32_t>(
        std::min<uint64_t>(max_bin_, std::max(least_bins_, bins_by_share(summary))));
    // The missing values' code must fit in the byte too; quantiles always leave it free.
    const uint32_t beside_missing = max_bin_ == 256 ? std::min(bins, 255U) : bins;
    if (summary.missing_weight != 0) bins = beside_missing;
    const double zero = minus_origin(0.0, schema_.features[feature].origin);
    return {.exact_bins = bins,
            .quantile_bins = beside_missing,
            .zero_key = value_key(zero),
            .zero_weight = weights_.total - summary.weight - summary.missing_weight,
            .other_weight = summary.weight};
  }

  void cut(uint32_t feature, KeyedWeights sample, KeyedWeights spare, size_t count, bool complete) {
    CutResult result = choose_cuts(sample, spare, count, request(feature),
                                   room_.data<double>() + found_.cuts.begin[feature]);
    counts_[feature] = result.cuts;
    found_.zero_alone[feature] = complete && result.zero_alone ? 1 : 0;
    found_.needs_doubles[feature] = result.needs_doubles ? 1 : 0;
    // The sample may be of the distinct values alone.
    const bool repeats = complete && count < summaries_[feature].count;
    if (repeats && result.grain == Grain::serial) result.grain = Grain::discrete;
    if (repeats && result.grain == Grain::unique) result.grain = Grain::measured;
    found_.cuts.grains[feature] = result.grain;
  }

  void cut(uint32_t feature, const Sampler& sampler, const Samples& samples, KeyedWeights spare) {
    uint64_t* keys = samples.keys + sampler.first;
    const uint32_t zeros = request(feature).zero_weight != 0 ? 1 : 0;
    if (sampler.set_size != 0 && sampler.distinct + zeros <= sampler.most_distinct) {
      std::remove_copy(keys + sampler.capacity, keys + sampler.places(), keys, 0);
      cut(feature, {keys}, {spare.keys}, sampler.distinct, true);
    } else {
      uint32_t* weights = samples.weights == nullptr ? nullptr : samples.weights + sampler.first;
      if (weights != nullptr && sampler.set_size != 0) undo_odds(sampler, weights);
      cut(feature, {keys, weights}, spare, sampler.count, sampler.set_size == 0);
    }
  }

  // A drawn row stands for its weight over its chance of being drawn, which is at most 1.
  void undo_odds(const Sampler& sampler, uint32_t* weights) const {
    const double chance = sampler.limit * 0x1p-32;
    for (uint32_t& weight : std::span(weights, sampler.count)) {
      const double stands_for = weight * std::max(chance, 1 / weights_.odds(weight));
      weight = static_cast<uint32_t>(std::clamp<double>(stands_for, 1, UINT32_MAX));
    }
  }

  [[nodiscard]] Sampler sampler_of(uint32_t feature) const {
    const CutRequest wanted = request(feature);
    const Summary& summary = summaries_[feature];
    Sampler sampler = sampler_for(summary.count, max_bin_, wanted.exact_bins);
    if (sampler.set_size != 0) {
      const double rows = static_cast<double>(summary.weight) / weights_.mean;
      const double odds = (1 + rows / static_cast<double>(summary.count)) / 2;
      sampler.limit = static_cast<uint32_t>(std::min<double>(sampler.limit / odds, UINT32_MAX));
    }
    // Where absent cells are missing, the summary has counted zero as any other value.
    const bool zero_is_other = schema_.absent_is_missing && !schema_.features[feature].is_ordered();
    sampler.zero = zero_is_other ? 0 : wanted.zero_key;
    return sampler;
  }

  // What a batch needs with one thread to sort it.
  [[nodiscard]] Bytes batch_bytes(uint64_t channels, uint64_t places, uint64_t widest) const {
    const uint64_t samples = places * place_bytes_;
    return {reader_bytes(0, table_.columns) + channels * kChannelBytes + samples +
                std::max(sorting_bytes_, widest * place_bytes_),
            table_.device ? samples + device_pass_bytes(channels, 0, weights_) : 0};
  }

  void run_batches(std::span<const uint32_t> queue) {
    Bytes least;
    for (const uint32_t feature : queue) {
      const Sampler sampler = sampler_of(feature);
      const Bytes alone = batch_bytes(1, sampler.places(), sampler.capacity);
      least = {std::max(least.host, alone.host), std::max(least.device, alone.device)};
    }
    const Elastic elastic(*job_.budget, least);
    while (!queue.empty()) queue = queue.subspan(run_batch(queue));
  }

  struct BatchSize {
    size_t channels = 0;
    uint64_t places = 0;
    uint64_t widest = 0;
  };

  // As many of the first features of `queue` as there is room for.
  [[nodiscard]] BatchSize fitting(std::span<const uint32_t> queue) const {
    const Bytes room = job_.budget->left();
    size_t channels = 0;
    uint64_t places = 0;
    uint64_t widest = 0;
    for (; channels < queue.size(); ++channels) {
      const Sampler sampler = sampler_of(queue[channels]);
      const uint64_t more = places + sampler.places();
      const uint64_t spare = std::max<uint64_t>(widest, sampler.capacity);
      const Bytes bytes = batch_bytes(channels + 1, more, spare);
      const bool fits = bytes.host <= room.host && bytes.device <= room.device;
      if (channels != 0 &&
          (!fits || more * place_bytes_ + (channels + 1) * kChannelBytes > kBatchBytes))
        break;
      places += sampler.places();
      widest = spare;
    }
    return {channels, places, widest};
  }

  // Finds the cuts of the first features of `queue`, and returns how many those were.
  size_t run_batch(std::span<const uint32_t> queue) {
    const BatchSize size = fitting(queue.first(least_of(job_, fitting(queue).channels)));
    const size_t channels = size.channels;
    const uint64_t places = size.places;
    const uint64_t widest = size.widest;
    const Reservation counted(job_.budget, Space::host,
                              reader_bytes(0, table_.columns) + channels * kChannelBytes);
    const auto arrays = [&](const Buffer& buffer, uint64_t count) {
      auto* keys = buffer.data<uint64_t>();
      return KeyedWeights{keys,
                          place_bytes_ == 8 ? nullptr : reinterpret_cast<uint32_t*>(keys + count)};
    };
    const Buffer sample_buffer(job_, Space::host, places * place_bytes_);
    const Samples samples{arrays(sample_buffer, places).keys, arrays(sample_buffer, places).weights,
                          places};
    std::vector<Sampler> samplers(channels);
    for (uint64_t channel = 0, first = 0; channel < channels;
         first += samplers[channel++].places()) {
      samplers[channel] = sampler_of(queue[channel]);
      samplers[channel].first = first;
    }
    draw(queue.first(channels), samplers, samples);

    const uint64_t affordable = job_.budget->left(Space::host) / (widest * place_bytes_);
    const uint64_t workers = std::max<uint64_t>(
        1, std::min({affordable, uint64_t{channels}, static_cast<uint64_t>(job_.threads)}));
    const Buffer spare_buffer(job_, Space::host, workers * widest * place_bytes_);
    run_tasks(static_cast<int>(workers), channels, [&](size_t channel, int worker) {
      if (worker == 0) job_.interrupt.poll();
      KeyedWeights spare = arrays(spare_buffer, workers * widest);
      spare.keys += worker * widest;
      if (spare.weights != nullptr) spare.weights += worker * widest;
      cut(queue[channel], samplers[channel], samples, spare);
    });
    return channels;
  }

  // A sample overflows only if the feature's values follow the draws; it is then drawn thinner.
  void draw(std::span<const uint32_t> features, std::span<Sampler> samplers,
            const Samples& samples) {
    const TableReader reader(schema_, table_, {.features = features});
    for (bool overflowed = true; overflowed;) {
      for (Sampler& sampler : samplers) {
        sampler.count = sampler.distinct = 0;
        std::fill_n(samples.keys + sampler.first + sampler.capacity, sampler.set_size, 0);
      }
      scanner_.sample(reader, weights_, samplers, samples);
      merge_samples(job_, samplers, samples);
      overflowed = false;
      for (Sampler& sampler : samplers) {
        if (sampler.count < sampler.capacity) continue;
        if (sampler.set_size == 0) throw_table_changed();
        sampler.limit /= 2;
        overflowed = true;
      }
    }
  }

  Job& job_;
  Scanner& scanner_;
  const Schema& schema_;
  const Table& table_;
  RowWeights weights_;
  std::span<const Summary> summaries_;
  uint32_t max_bin_;
  uint64_t least_bins_ = 0;
  uint64_t place_bytes_;  // of a key and its weight
  uint64_t sorting_bytes_;
  Reservation reservation_;
  std::vector<uint32_t> counts_;
  Buffer room_;  // for as many cuts as each feature may get, from cuts.begin on
  FoundCuts found_;
};

}  // namespace

FoundCuts find_cuts(Job& job, Scanner& scanner, const Schema& schema, const Table& table,
                    const RowWeights& weights, std::span<const Summary> summaries,
                    uint32_t max_bin) {
  return CutFinder(job, scanner, schema, table, weights, summaries, max_bin).run();
}

CutScratch bound_cut_scratch(uint64_t rows, uint64_t columns, uint32_t max_bin, int threads,
                             bool least) {
  const Sampler sampler = sampler_for(rows, max_bin, max_bin);
  const uint64_t one = 12 * sampler.places() + kChannelBytes;
  const uint64_t samples = least ? one : std::max(one, std::min(columns * one, kBatchBytes));
  const uint64_t workers = least ? 1 : std::min(columns, static_cast<uint64_t>(threads));
  const uint64_t room = columns * (kFeatureBytes + 8 * std::min<uint64_t>(rows, max_bin - 1));
  return {room + reader_bytes(0, columns) + samples + 12 * workers * sampler.capacity, samples};
}

}  // namespace leanboost
