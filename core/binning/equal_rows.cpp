#include "binning/equal_rows.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <map>
#include <set>
#include <vector>

#include "base/hash.hpp"
#include "binning/bin_reader.hpp"
#include "cluster/cluster.hpp"

namespace leanboost {
namespace {

constexpr uint64_t kFewRows = 30;
constexpr uint64_t kSampledRows = 4096;
constexpr size_t kMostLabels = 32;  // a pattern with more is no set of copies, and is not followed
constexpr double kMostMixed = 0.4;  // of the patterns that chance would give several labels
constexpr double kLargePart = 0.25;
constexpr double kLeastClass = 0.025;
constexpr double kResampled = 0.3;  // of a bootstrap sample, 37% repeats an earlier row
constexpr uint64_t kFewTimes = 5;
constexpr uint64_t kTimesOfAJoin = 25;
constexpr uint32_t kFineCodes = 64;
constexpr uint32_t kFineColumns = 4;
constexpr double kLeastIndividuals = 400;  // more than the days of a year
constexpr uint64_t kLeastMerged = 100;
constexpr int kMostParts = 64;
constexpr size_t kBlockRows = 256;

// Leaves each row's pattern in `keys`: a hash of its codes, which the layout does not change.
void hash_codes(Job& job, const Dataset& data, bool with_serials, uint32_t* keys) {
  const BinLayout& layout = data.layout;
  const auto factor = [&](size_t feature) {
    return with_serials || data.cuts->grains[feature] != Grain::serial ? hash_of(feature) | 1 : 0;
  };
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

// Rows that share a pattern by chance differ in their labels as any others do, and copies never.
bool labels_agree(const Sample& sample) {
  std::map<uint32_t, double> shares;
  double rows = 0;
  for (const auto& [pattern, labels] : sample) {
    for (const auto& [label, count] : labels) shares[label] += 1;
    rows += static_cast<double>(labels.size());
  }
  double agreeing = 0;  // the share of all pairs
  for (const auto& [label, count] : shares) agreeing += (count / rows) * (count / rows);
  double shared = 0;
  double mixed = 0;
  for (const auto& [pattern, labels] : sample) {
    shared += labels.size() > 1 || labels.begin()->second > 1 ? 1 : 0;
    mixed += labels.size() > 1 ? 1 : 0;
  }
  return mixed <= kMostMixed * shared * (1 - agreeing);
}

// How many times the distinct rows occur.
struct Repeats {
  std::map<uint64_t, double> by_times;
  double rows = 0;
  double distinct = 0;

  void add(uint64_t times) {
    by_times[times] += 1;
    rows += static_cast<double>(times);
    distinct += 1;
  }
  [[nodiscard]] double surplus() const { return 1 - distinct / rows; }

  // Of the rows, not of the distinct ones.
  [[nodiscard]] uint64_t median() const {
    double below = 0;
    for (const auto& [times, count] : by_times) {
      below += static_cast<double>(times) * count;
      if (2 * below >= rows) return times;
    }
    return 0;
  }

  // However likely each row is, if they are drawn independently, then m times the count of those
  // that occur m times, over that of those that occur m - 1 times, never falls as m grows.
  [[nodiscard]] bool has_spike(uint64_t most_times) const {
    return std::ranges::any_of(by_times, [&](const auto& own) {
      // Each count is taken as far against a spike as chance could have moved it.
      const auto beside = [&](uint64_t times) {
        const double count = by_times.contains(times) ? by_times.at(times) : 0;
        return count + 3 * std::sqrt(count + 1);
      };
      const double peak = own.second - std::sqrt(own.second);
      const auto times = static_cast<double>(own.first);
      return own.first > 1 && own.first <= most_times && times * own.second >= kLargePart * rows &&
             times * peak * peak >
                 1.5 * (times + 1) * beside(own.first - 1) * beside(own.first + 1);
    });
  }
};

// Whether its rows describe individuals, as a join repeats them, more likely than days or settings.
bool has_individuals(const Dataset& data, bool with_serials, double patterns) {
  uint32_t fine = 0;
  for (size_t feature = 0; feature < data.layout.features.size(); ++feature) {
    const bool counts = with_serials || data.cuts->grains[feature] != Grain::serial;
    fine += counts && data.layout.features[feature].codes >= kFineCodes ? 1 : 0;
  }
  return fine >= kFineColumns && patterns >= kLeastIndividuals;
}

bool holds_copies(const Sample& sample, bool measured, bool individuals) {
  if (sample.empty() || !labels_agree(sample)) return false;
  Repeats all;
  std::map<uint32_t, Repeats> by_label;
  for (const auto& [pattern, labels] : sample) {
    for (const auto& [label, times] : labels) {
      all.add(times);
      by_label[label].add(times);
    }
  }
  if (all.has_spike(measured ? UINT64_MAX : kFewTimes)) return true;
  // A table that was resampled, and one in which a class was.
  const uint64_t most_times = individuals ? kTimesOfAJoin : measured ? kFewTimes : 2;
  if (all.surplus() >= kResampled && all.median() <= most_times) return true;
  bool repeated = false;
  bool single = false;
  for (const auto& [label, own] : by_label) {
    if (own.rows < kLeastClass * all.rows || own.rows < kFewRows) continue;
    repeated = repeated || own.surplus() >= kResampled;
    single = single || own.surplus() <= kResampled / 10;
  }
  return repeated && single;
}

// 1 if they are whole. Otherwise a fraction of the least that they are all multiples of, or that
// one.
float unit_of_weights(const Job& job, const TargetView& targets) {
  bool fractions = false;
  float least = FLT_MAX;
  for (uint64_t row = 0; row < targets.rows; ++row) {
    const float weight = targets.weight(row);
    fractions = fractions || weight != std::floor(weight);
    if (weight > 0) least = std::min(least, weight);
  }
  if (!any_worker(job, fractions)) return 1;
  least = bits_as<float>(static_cast<uint32_t>(least_of(job, bits_as<uint32_t>(least))));
  for (int parts = 1; parts <= kMostParts; ++parts) {
    const float unit = least / static_cast<float>(parts);
    bool others = false;
    for (uint64_t row = 0; row < targets.rows && !others; ++row) {
      const float count = targets.weight(row) / unit;
      others = std::abs(count - std::round(count)) > 1e-5F * count;
    }
    if (!any_worker(job, others)) return unit;
  }
  return least;
}

// How many patterns the columns allow.
double possible_patterns(const Dataset& data, bool with_serials) {
  double count = 1;
  for (size_t feature = 0; feature < data.layout.features.size(); ++feature) {
    if (with_serials || data.cuts->grains[feature] != Grain::serial)
      count *= data.layout.features[feature].codes;
  }
  return count;
}

// A frequency table has few labels, and most patterns have several, each in just one row.
float weight_per_count(const Job& job, const TargetView& targets, const Sample& sample) {
  uint64_t rows = 0;
  uint64_t sharing = 0;
  std::set<uint32_t> all_labels;
  for (const auto& [pattern, labels] : sample) {
    for (const auto& [label, times] : labels) {
      if (times > 1) return 0;
      all_labels.insert(label);
    }
    rows += labels.size();
    sharing += labels.size() > 1 ? labels.size() : 0;
  }
  if (2 * sharing <= rows || all_labels.size() > std::min(kMostLabels, rows / 2) ||
      targets.groups > 0)
    return 0;
  const float unit = unit_of_weights(job, targets);
  uint64_t merged = 0;
  for (uint64_t row = 0; row < targets.rows; ++row) {
    merged += static_cast<uint64_t>(std::clamp(targets.weight(row) / unit - 1.0, 0.0, 1e6));
  }
  // With so many, no hold-out of a share of them is empty.
  return total_of(job, merged) >= kLeastMerged ? unit : 0;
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

EqualRows find_equal_rows(Job& job, const Dataset& data, const float* weights, uint32_t* keys) {
  TargetView targets = data.targets.view();
  targets.weights = weights;
  uint64_t rows = 0;
  for (uint64_t row = 0; row < targets.rows; ++row) rows += targets.weight(row) > 0 ? 1 : 0;
  rows = total_of(job, rows);
  if (rows < 2 || data.layout.overlap_bytes > 0) return {};

  if (data.cuts->grains.size() != data.layout.features.size()) return {};
  const auto has = [&](Grain grain) { return std::ranges::count(data.cuts->grains, grain) > 0; };
  const double share = std::min(1.0, kSampledRows / static_cast<double>(rows));
  Sample sample;
  const auto finds_copies = [&](bool with_serials) {
    hash_codes(job, data, with_serials, keys);
    sample = sample_patterns(job, targets, keys, share);
    // Where half of all that is possible has been seen, new rows cannot be much else.
    const bool is_lookup = !has(Grain::measured) && share * possible_patterns(data, with_serials) <=
                                                        2 * static_cast<double>(sample.size());
    if (rows < kFewRows) return !is_lookup || sample.size() == rows;
    return !is_lookup && holds_copies(sample, has(Grain::measured),
                                      has_individuals(data, with_serials,
                                                      static_cast<double>(sample.size()) / share));
  };
  const bool found =
      (has(Grain::serial) && rows >= kFewRows && finds_copies(false)) || finds_copies(true);
  const float unit = weight_per_count(job, targets, sample);
  if (!found && unit == 0) return {};
  for (uint64_t row = 0; row < targets.rows; ++row) {
    keys[row] = static_cast<uint32_t>(hash_of(keys[row], hash_labels(targets, row)));
  }
  if (!found) return {.weight_per_count = unit};
  part_common_rows(job, data, targets, rows, keys);
  double distinct = 0;
  for (const auto& [pattern, labels] : sample) distinct += static_cast<double>(labels.size());
  return {std::min(rows, static_cast<uint64_t>(distinct / share)), unit};
}

}  // namespace leanboost
