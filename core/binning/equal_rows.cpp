#include "binning/equal_rows.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <map>
#include <set>
#include <vector>

#include "base/hash.hpp"
#include "binning/row_patterns.hpp"
#include "cluster/cluster.hpp"

namespace leanboost {
namespace {

constexpr uint64_t kFewRows = 30;
constexpr uint64_t kSampledRows = 4096;
constexpr double kMostMixed = 0.4;  // of the patterns that chance would give several labels
constexpr double kLargePart = 0.25;
constexpr double kLeastClass = 0.025;
constexpr double kResampled = 0.3;  // of a bootstrap sample, 37% repeats an earlier row
constexpr uint64_t kFewTimes = 5;
constexpr uint64_t kTimesOfAJoin = 25;
constexpr uint32_t kFineColumns = 4;
constexpr uint32_t kVariedColumns = 6;
constexpr double kShareOfKey = 0.8;
constexpr double kUsualBins = 256;
constexpr uint32_t kPartedOfEither = 3;    // one pattern in so many is held out as draws are
constexpr double kLeastIndividuals = 400;  // more than the days of a year
constexpr uint64_t kLeastMerged = 100;
constexpr int kMostParts = 64;

// Rows that share a pattern by chance differ in their labels as any others do, and copies never.
bool labels_agree(const PatternSample& sample) {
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

enum class Origin : uint8_t { draws, either, copies };

Origin origin_of_repeats(const PatternSample& sample, const ComparedColumns& columns,
                         double patterns) {
  if (sample.empty() || !labels_agree(sample)) return Origin::draws;
  Repeats all;
  std::map<uint32_t, Repeats> by_label;
  for (const auto& [pattern, labels] : sample) {
    for (const auto& [label, times] : labels) {
      all.add(times);
      by_label[label].add(times);
    }
  }
  if (all.has_spike(columns.measured ? UINT64_MAX : kFewTimes)) return Origin::copies;
  // A table that was resampled, and one in which a class was. Many columns describe individuals, as
  // a join repeats them, more likely than days or settings.
  const bool has_key = columns.longest_run >= kShareOfKey * std::min(patterns, kUsualBins);
  const bool detailed = columns.varied >= kVariedColumns && !has_key;
  const bool individuals =
      patterns >= kLeastIndividuals && (detailed || columns.fine >= kFineColumns);
  const uint64_t most_times = individuals        ? kTimesOfAJoin
                              : detailed         ? 2 * kFewTimes
                              : columns.measured ? kFewTimes
                                                 : 2;
  const bool resampled = all.surplus() >= kResampled;
  if (resampled && all.median() <= most_times) {
    return has_key && !individuals && all.median() > 2 ? Origin::either : Origin::copies;
  }
  bool repeated = false;
  bool single = false;
  for (const auto& [label, own] : by_label) {
    if (own.rows < kLeastClass * all.rows || own.rows < kFewRows) continue;
    repeated = repeated || own.surplus() >= kResampled;
    single = single || own.surplus() <= kResampled / 10;
  }
  if (repeated && single) return Origin::copies;
  return resampled && detailed && all.median() <= kTimesOfAJoin ? Origin::either : Origin::draws;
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

// A frequency table has few labels, and most patterns have several, each in just one row.
float weight_per_count(const Job& job, const TargetView& targets, const PatternSample& sample) {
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
// swamp the side that it went to. Each of its copies gets a key of its own. Where rows can be read
// either way, so do those of some others, and a hold-out then has rows of both kinds.
void part_common_rows(const Job& job, const Dataset& data, const TargetView& targets, uint64_t rows,
                      Origin origin, uint32_t* keys) {
  std::vector<uint64_t> counts(4096);
  for (uint64_t row = 0; row < targets.rows; ++row) {
    counts[keys[row] % counts.size()] += targets.weight(row) > 0 ? 1 : 0;
  }
  reduce_cells<uint64_t>(job, counts);
  const uint64_t most = std::max<uint64_t>(64, rows / 32);
  for (size_t at = 0; origin == Origin::either && at < counts.size(); at += kPartedOfEither) {
    counts[at] = UINT64_MAX;
  }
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
  const auto count = [&](Grain grain) { return std::ranges::count(data.cuts->grains, grain); };
  const double share = std::min(1.0, kSampledRows / static_cast<double>(rows));
  PatternSample sample;
  const auto origin_by = [&](const ComparedColumns& columns) {
    hash_codes(job, data, columns, keys);
    sample = sample_patterns(job, targets, keys, share);
    const double patterns = static_cast<double>(sample.size()) / share;
    // Where half of all that is possible has been seen, new rows cannot be much else.
    const bool is_lookup = !columns.measured && columns.possible_patterns <= 2 * patterns;
    if (rows < kFewRows)
      return !is_lookup || sample.size() == rows ? Origin::copies : Origin::draws;
    return is_lookup ? Origin::draws : origin_of_repeats(sample, columns, patterns);
  };
  // One or two columns of fractions that never repeat may be ids or times too, beside many others.
  ComparedColumns without_ids(data, {Grain::serial, Grain::unique});
  const bool fraction_ids = count(Grain::unique) > 0 && count(Grain::unique) <= 2 &&
                            (without_ids.varied >= kVariedColumns || without_ids.measured);
  if (!fraction_ids) without_ids = ComparedColumns(data, {Grain::serial});
  Origin origin = Origin::draws;
  if (rows >= kFewRows && (fraction_ids || count(Grain::serial) > 0))
    origin = origin_by(without_ids);
  if (origin == Origin::draws) origin = origin_by(ComparedColumns(data, {}));
  const bool found = origin != Origin::draws;
  const float unit = weight_per_count(job, targets, sample);
  if (!found && unit == 0) return {};
  for (uint64_t row = 0; row < targets.rows; ++row) {
    keys[row] = static_cast<uint32_t>(hash_of(keys[row], hash_labels(targets, row)));
  }
  if (!found) return {.weight_per_count = unit};
  part_common_rows(job, data, targets, rows, origin, keys);
  double distinct = 0;
  for (const auto& [pattern, labels] : sample) distinct += static_cast<double>(labels.size());
  return {std::min(rows, static_cast<uint64_t>(distinct / share)), unit};
}

}  // namespace leanboost
