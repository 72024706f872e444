// The survey's passes: summaries, then samples.
#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

#include "cpu/scanner.hpp"

namespace leanboost::cpu {
namespace {

// Gives each thread its own channels of a sparse batch, so that none shares a feature's state.
void for_each_entry_by_channel(Job& job, const BatchReader& cells, size_t channels,
                               FunctionRef<void(std::span<const SparseEntry>)> visit) {
  constexpr size_t kEntriesBetweenPolls = size_t{1} << 22;
  const size_t pieces = 1 + cells.sparse()->stored_cells / kEntriesBetweenPolls;
  const size_t row_pieces = cells.sparse()->by_row ? pieces : 1;
  const size_t height = divide_up(cells.rows(), row_pieces);
  const size_t width = divide_up(channels, static_cast<size_t>(job.threads) * pieces / row_pieces);
  for (size_t row = 0; row < cells.rows(); row += height) {
    job.for_blocks(channels, width, [&](size_t begin, size_t end, int) {
      cells.visit_entries({row, std::min(cells.rows(), row + height)}, {begin, end}, visit);
    });
  }
}

struct SummaryTile {
  std::array<double, kTileRows> values;
  std::array<uint64_t, kTileRows> weights;
  std::array<uint64_t, kTileRows> factors;

  [[nodiscard]] Summary summarise(Simd simd, size_t count, const ZeroKeys zero) const {
    return vectorised(simd, [=, this] {
      Summary summary;
      for (size_t i = 0; i < count; ++i)
        summary.add(value_key(values[i]), weights[i], factors[i], zero);
      return summary;
    });
  }
};

bool wants_distinct(Sampler& sampler) {
  return sampler.set_size != 0 && atomic_read(sampler.distinct) <= sampler.most_distinct;
}

void note_distinct(Sampler& sampler, uint64_t* keys, uint64_t key) {
  const bool added = sampler.insert(keys, key, [key](uint64_t* place) {
    uint64_t held = atomic_read(*place);
    if (held == 0) atomic_replace(*place, held, key);
    return held;
  });
  if (added) atomic_add(sampler.distinct, 1);
}

// Nearly every key is at its first place in the set already, so the others are picked out first.
void note_distinct(Simd simd, Sampler& shared, uint64_t* set, std::span<const double> values,
                   const RowWeights& weights, size_t first_row) {
  std::array<uint64_t, kTileRows> keys;  // 0 where the value is not taken
  std::array<uint64_t, kTileRows> places;
  vectorised(simd, [&, values, sampler = shared.settings()] {
    for (size_t i = 0; i < values.size(); ++i) {
      const uint64_t key = value_key(values[i]);
      keys[i] = key & (0 - uint64_t{key != sampler.zero});
      places[i] = sampler.place_in_set(key, 0);
    }
  });
  for (size_t i = 0; i < values.size(); ++i) {
    const uint64_t held = atomic_read(set[places[i]]);
    if (std::min(keys[i], keys[i] ^ held) == 0 || weights.weight(first_row + i) == 0) continue;
    if (!wants_distinct(shared)) return;
    note_distinct(shared, set, keys[i]);
  }
}

// The rows of a tile that some channel's sample draws. Only these are decoded, once a feature has
// shown too many distinct values.
struct Picks {
  size_t count = 0;
  std::array<uint32_t, kTileRows> rows;
  std::array<uint32_t, kTileRows> draws;
  std::array<uint32_t, kTileRows> weights;

  void choose(const RowWeights& all, size_t first_row, size_t size, uint32_t limit) {
    for (size_t i = 0; i < size; ++i) draws[i] = all.draw(first_row + i);
    uint32_t picked = 0;
    for (uint32_t i = 0; i < size; ++i) {
      if (draws[i] > limit) continue;
      rows[picked] = i;
      draws[picked] = draws[i];
      weights[picked] = all.weight(first_row + i);
      picked += weights[picked] != 0 ? 1 : 0;
    }
    count = picked;
  }

  void add_to(Simd simd, Sampler& shared, const Samples& samples, const double* values) const {
    std::array<uint64_t, kTileRows> keys;  // 0 where the value is not kept
    const auto kept = static_cast<uint32_t>(
        vectorised(simd, [&, values, size = count, sampler = shared.settings()] {
          uint64_t total = 0;
          for (size_t i = 0; i < size; ++i) {
            const uint64_t key = value_key(values[i]);
            const uint64_t drawn = (uint64_t{sampler.limit} - draws[i]) >> 63 ^ 1;
            const uint64_t keep = drawn & uint64_t{key != sampler.zero} & uint64_t{key != 0};
            keys[i] = key & (0 - keep);
            total += keep;
          }
          return total;
        }));
    const uint32_t* kept_weights = weights.data();
    std::array<uint32_t, kTileRows> fewer_weights;
    if (kept != count) {
      for (size_t i = 0, to = 0; i < count; ++i) {
        const uint64_t key = keys[i];
        keys[to] = key;
        fewer_weights[to] = weights[i];
        to += key != 0 ? 1 : 0;
      }
      kept_weights = fewer_weights.data();
    }
    const uint64_t at = atomic_add(shared.count, kept);
    if (at + kept > shared.capacity) return;
    std::copy_n(keys.begin(), kept, samples.keys + shared.first + at);
    if (samples.weights != nullptr)
      std::copy_n(kept_weights, kept, samples.weights + shared.first + at);
  }
};

void sample_strip(Simd simd, const BatchReader& cells, size_t first_row, const RowWeights& weights,
                  std::span<Sampler> samplers, const Samples& samples, Range rows, Range channels) {
  uint32_t limit = 0;
  for (size_t channel = channels.begin; channel < channels.end; ++channel)
    limit = std::max(limit, samplers[channel].limit);
  Picks picks;
  std::array<double, kTileRows> values;
  for (size_t begin = rows.begin; begin < rows.end; begin += kTileRows) {
    const Range tile{begin, std::min(rows.end, begin + kTileRows)};
    picks.choose(weights, first_row + begin, tile.size(), limit);
    for (size_t channel = channels.begin; channel < channels.end; ++channel) {
      Sampler& sampler = samplers[channel];
      if (wants_distinct(sampler)) {
        cells.read(tile, {channel, channel + 1}, values.data(), 1, 0);
        note_distinct(simd, sampler, samples.keys, {values.data(), tile.size()}, weights,
                      first_row + begin);
      }
      cells.read_picked(begin, {picks.rows.data(), picks.count}, channel, values.data());
      picks.add_to(simd, sampler, samples, values.data());
    }
  }
}

}  // namespace

void summarise(Job& job, const BatchReader& cells, size_t first_row, const RowWeights& weights,
               std::span<const ZeroKeys> zeros, std::span<Summary> summaries) {
  if (cells.sparse() != nullptr) {
    for_each_entry_by_channel(job, cells, zeros.size(), [&](std::span<const SparseEntry> entries) {
      for (const SparseEntry& entry : entries) {
        leanboost::prefetch(&summaries[entry.channel]);
        leanboost::prefetch(&zeros[entry.channel]);
      }
      for (const auto& [row, channel, value] : entries) {
        summaries[channel].add(value_key(value), weights.weight(first_row + row),
                               row_factor(first_row + row), zeros[channel]);
      }
    });
    return;
  }
  std::mutex merging;
  for_each_strip(job, {0, cells.rows()}, zeros.size(), [&](Range rows, Range channels) {
    SummaryTile tile;
    std::array<Summary, kTileChannels> own;
    for (size_t begin = rows.begin; begin < rows.end; begin += kTileRows) {
      const size_t count = std::min(kTileRows, rows.end - begin);
      for (size_t i = 0; i < count; ++i) {
        tile.weights[i] = weights.weight(first_row + begin + i);
        tile.factors[i] = row_factor(first_row + begin + i);
      }
      for (size_t channel = channels.begin; channel < channels.end; ++channel) {
        cells.read({begin, begin + count}, {channel, channel + 1}, tile.values.data(), 1, 0);
        own[channel - channels.begin].add(tile.summarise(job.simd, count, zeros[channel]));
      }
    }
    const std::lock_guard lock(merging);
    for (size_t i = 0; i < channels.size(); ++i) summaries[channels.begin + i].add(own[i]);
  });
}

void sample(Job& job, const BatchReader& cells, size_t first_row, const RowWeights& weights,
            std::span<Sampler> samplers, const Samples& samples) {
  if (cells.sparse() == nullptr) {
    return for_each_strip(job, {0, cells.rows()}, samplers.size(), [&](Range rows, Range channels) {
      sample_strip(job.simd, cells, first_row, weights, samplers, samples, rows, channels);
    });
  }
  for_each_entry_by_channel(job, cells, samplers.size(), [&](std::span<const SparseEntry> entries) {
    for (const auto& [row, channel, value] : entries) {
      Sampler& sampler = samplers[channel];
      const uint64_t key = value_key(value);
      const uint32_t weight = weights.weight(first_row + row);
      if (weight == 0 || !sampler.takes(key)) continue;
      if (wants_distinct(sampler)) note_distinct(sampler, samples.keys, key);
      if (weights.draw(first_row + row) > sampler.limit) continue;
      const uint32_t at = sampler.count++;
      if (at >= sampler.capacity) continue;
      samples.keys[sampler.first + at] = key;
      if (samples.weights != nullptr) samples.weights[sampler.first + at] = weight;
    }
  });
}

}  // namespace leanboost::cpu
