#include "binning/equal_rows.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <vector>

#include "base/hash.hpp"
#include "binning/bin_reader.hpp"
#include "cluster/cluster.hpp"

namespace leanboost {
namespace {

constexpr uint64_t kFewRows = 30;
constexpr uint64_t kSampledRows = 4096;
constexpr size_t kMostLabels = 32;  // a pattern with more is no set of copies, and is not followed
constexpr uint64_t kMostCounts = 1 << 15;
constexpr size_t kBlockRows = 256;

// Leaves each row's pattern in `keys`: a hash of its codes, which the layout does not change.
void hash_codes(Job& job, const Dataset& data, uint32_t* keys) {
  const BinLayout& layout = data.layout;
  const auto factor = [](size_t feature) { return hash_of(feature) | 1; };
  std::vector<uint32_t> dense;
  std::vector<uint32_t> sparse;
  uint64_t unlisted = 0;
  for (uint32_t feature = 0; feature < layout.features.size(); ++feature) {
    const FeatureBins& bins = layout.features[feature];
    if (bins.storage == Storage::constant) continue;
    (bins.storage == Storage::sparse ? sparse : dense).push_back(feature);
    if (bins.storage == Storage::sparse) unlisted += bins.common_code * factor(feature);
  }
  const auto first_entry = [&](uint32_t feature) { return layout.features[feature].first_entry; };
  const auto listed = [&](const BinView& view, uint64_t row) {
    uint64_t sum = 0;
    const uint64_t* offset = view.offsets + (row - view.first_row);
    for (uint64_t at = offset[0]; at < offset[1]; ++at) {
      const uint32_t entry = view.entries[at - view.first_offset];
      const uint32_t feature = *--std::ranges::upper_bound(sparse, entry, {}, first_entry);
      const uint64_t code = entry - first_entry(feature);
      sum += (code - layout.features[feature].common_code) * factor(feature);
    }
    return sum;
  };
  for_each_page(job, data, [&](const BinView& view, RowRange page) {
    job.for_blocks(page.end - page.begin, kBlockRows, [&](size_t begin, size_t end, int) {
      const uint64_t first = page.begin + begin;
      std::array<uint64_t, kBlockRows> sums{};
      for (const uint32_t feature : dense) {
        const FeatureBins bins = layout.features[feature];
        const uint64_t by = factor(feature);
        for (size_t i = 0; i < end - begin; ++i) {
          sums[i] += view.code(bins, layout.groups.data(), first + i) * by;
        }
      }
      for (size_t i = 0; i < end - begin; ++i) {
        const uint64_t rest = sparse.empty() ? 0 : unlisted + listed(view, first + i);
        keys[first + i] = static_cast<uint32_t>(hash_of(sums[i] + rest));
      }
    });
  });
}

uint32_t hash_labels(const TargetView& targets, uint64_t row) {
  uint64_t hash = 0;
  for (uint32_t column = 0; column < targets.label_columns; ++column) {
    hash = hash_of(hash, bits_as<uint64_t>(targets.label(row, column) + 0.0));
  }
  return static_cast<uint32_t>(hash);
}

// All the rows of some patterns, counted by pattern and label.
using Sample = std::map<uint32_t, std::map<uint32_t, uint64_t>>;

Sample sample_patterns(const Job& job, const TargetView& targets, const uint32_t* keys,
                       double share) {
  Sample sample;
  const auto add = [&](uint32_t pattern, uint32_t label, uint64_t rows) {
    auto& labels = sample[pattern];
    if (labels.size() <= kMostLabels) labels[label] += rows;
  };
  for (uint64_t row = 0; row < targets.rows; ++row) {
    if (targets.weight(row) > 0 && keys[row] < share * 0x1p32) {
      add(keys[row], hash_labels(targets, row), 1);
    }
  }
  if (job.cluster) {
    using Count = std::array<uint64_t, 2>;
    const auto take = [&](bool own, uint64_t pattern, std::string_view record) {
      Count count{};
      record.copy(reinterpret_cast<char*>(count.data()), sizeof(count));
      if (!own) add(static_cast<uint32_t>(pattern), static_cast<uint32_t>(count[0]), count[1]);
    };
    Sharing sharing(job, take);
    for (const auto& [pattern, labels] : Sample(sample)) {
      for (const auto& [label, rows] : labels) {
        const Count count{label, rows};
        sharing.put(pattern, {reinterpret_cast<const char*>(count.data()), sizeof(count)});
      }
    }
    sharing.finish();
  }
  std::erase_if(sample, [](const auto& pattern) { return pattern.second.size() > kMostLabels; });
  return sample;
}

double pairs_among(uint64_t rows) {
  return static_cast<double>(rows) * (static_cast<double>(rows) - 1) / 2;
}

// Of the sampled rows.
struct Pairs {
  uint64_t rows = 0;
  uint64_t distinct_rows = 0;
  double same_pattern = 0;
  double equal = 0;       // in pattern and label
  double unanimous = 0;   // in a pattern whose rows all have one label
  double same_label = 0;  // the share of all pairs

  explicit Pairs(const Sample& sample) {
    std::map<uint32_t, uint64_t> by_label;
    for (const auto& [pattern, labels] : sample) {
      uint64_t in_pattern = 0;
      for (const auto& [label, count] : labels) {
        in_pattern += count;
        by_label[label] += count;
        equal += pairs_among(count);
      }
      rows += in_pattern;
      distinct_rows += labels.size();
      same_pattern += pairs_among(in_pattern);
      if (labels.size() == 1) unanimous += pairs_among(in_pattern);
    }
    for (const auto& [label, count] : by_label)
      same_label += pairs_among(count) / pairs_among(rows);
  }

  // Pairs of one pattern that differ in their labels are surely chance, and imply others that
  // agree.
  [[nodiscard]] bool labels_show_copies() const {
    const double differing = same_pattern - equal;
    const double agreeing = differing == 0 ? 0 : differing * same_label / (1 - same_label);
    return equal > 0 && std::min(unanimous, equal - agreeing) >= equal / 2;
  }
};

// The chance that two rows have one pattern, were the columns independent.
double chance_of_same_pattern(const Job& job, const Dataset& data, const TargetView& targets,
                              uint64_t rows) {
  const BinLayout& layout = data.layout;
  double chance = 1;
  std::vector<FeatureBins> counted;
  uint64_t cells = 0;
  for (const FeatureBins& bins : layout.features) {
    if (bins.storage == Storage::sparse) {
      const double listed = bins.listed_rows / static_cast<double>(data.targets.shape.all_rows());
      chance *= (1 - listed) * (1 - listed) + listed * listed / (bins.codes - 1);
    } else if (cells + bins.codes > kMostCounts) {
      chance /= std::sqrt(bins.codes);
    } else if (bins.storage != Storage::constant) {
      counted.push_back(bins);
      cells += bins.codes;
    }
  }
  std::vector<uint64_t> counts(cells);
  for_each_page(job, data, [&](const BinView& view, RowRange page) {
    for (uint64_t row = page.begin; row < page.end; ++row) {
      uint64_t* own = counts.data();
      for (const FeatureBins& bins : counted) {
        own[view.code(bins, layout.groups.data(), row)] += targets.weight(row) > 0 ? 1 : 0;
        own += bins.codes;
      }
    }
  });
  reduce_cells<uint64_t>(job, counts);
  auto count = counts.begin();
  for (const FeatureBins& bins : counted) {
    double pairs = 0;
    for (uint32_t code = 0; code < bins.codes; ++code) pairs += pairs_among(*count++);
    chance *= pairs / pairs_among(rows);
  }
  return chance;
}

// A row that makes up much of the table, such as one of all zeros, will come again, and would
// swamp the side that it went to. Each of its copies gets a key of its own.
void part_common_rows(const Job& job, const Dataset& data, const TargetView& targets, uint64_t rows,
                      uint32_t* keys) {
  std::vector<uint64_t> counts(4096);
  for (uint64_t row = 0; row < targets.rows; ++row) {
    counts[keys[row] % counts.size()] += targets.weight(row) > 0 ? 1 : 0;
  }
  reduce_cells<uint64_t>(job, counts);
  const uint64_t most = std::max<uint64_t>(64, rows / 32);
  if (std::ranges::max(counts) <= most) return;
  std::array<uint64_t, 1> next{};
  in_row_order(job, data.targets.row_share, next, [&](const OwnPartition& partition) {
    for (uint64_t row = partition.begin; row < partition.end; ++row) {
      if (targets.weight(row) == 0 || counts[keys[row] % counts.size()] <= most) continue;
      keys[row] = static_cast<uint32_t>(hash_of(next[0]++));
    }
  });
}

}  // namespace

std::optional<uint64_t> find_equal_rows(Job& job, const Dataset& data, const float* weights,
                                        uint32_t* keys) {
  TargetView targets = data.targets.view();
  targets.weights = weights;
  uint64_t rows = 0;
  for (uint64_t row = 0; row < targets.rows; ++row) rows += targets.weight(row) > 0 ? 1 : 0;
  rows = total_of(job, rows);
  if (rows < 2 || data.layout.overlap_bytes > 0) return {};

  hash_codes(job, data, keys);
  const double share = std::min(1.0, kSampledRows / static_cast<double>(rows));
  const Pairs pairs(sample_patterns(job, targets, keys, share));
  const bool few_and_distinct = rows < kFewRows && pairs.equal == 0;
  if (!few_and_distinct) {
    if (!pairs.labels_show_copies()) return {};
    const double by_chance =
        share * pairs_among(rows) * chance_of_same_pattern(job, data, targets, rows);
    if (pairs.same_pattern - by_chance < pairs.equal / 2) return {};
  }
  for (uint64_t row = 0; row < targets.rows; ++row) {
    keys[row] = static_cast<uint32_t>(hash_of(keys[row], hash_labels(targets, row)));
  }
  part_common_rows(job, data, targets, rows, keys);
  return rows * pairs.distinct_rows / pairs.rows;
}

}  // namespace leanboost
