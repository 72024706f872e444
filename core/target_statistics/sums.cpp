#include "target_statistics/sums.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/hash.hpp"
#include "base/maths.hpp"
#include "cluster/cluster.hpp"

namespace leanboost {
namespace {

// Signals take 62 bits, weights 31 and the count of rows 31, so no sum overflows.
__extension__ using Wide = __int128;

// What is summed for each level and fold: these two, then each weighted signal.
enum Part : uint32_t { kRows, kWeight, kFirstMean };

constexpr uint64_t kRowsPerPoll = 1 << 16;

// A level needs this many rows to train as itself. One row alone is what an unseen level is like.
constexpr int kLeastRows = 2;

// The rows' weights and signals as integers.
class Signals {
 public:
  Signals(Job& job, const StatisticShape& shape, const TargetView& targets)
      : signal_(shape.signal), means_(shape.means), targets_(targets) {
    std::array<double, kMaxStatistics> largest{};
    double heaviest = 0;
    for (uint64_t row = 0; row < targets.rows; ++row) {
      if (row % kRowsPerPoll == 0) job.interrupt.poll();
      if (targets.weight(row) == 0) continue;
      heaviest = std::max<double>(heaviest, targets.weight(row));
      visit(row, [&](uint32_t mean, double value) {
        largest[mean] = std::max(largest[mean], std::fabs(value));
      });
    }
    // The bits of doubles that are not negative are ordered as the doubles are.
    reduce_cells<double>(job, largest, Combine::keep_largest);
    reduce_cells<double>(job, {&heaviest, 1}, Combine::keep_largest);
    weight_scale_ = scale_for(heaviest, 31);
    for (uint32_t mean = 0; mean < means_; ++mean) scales_[mean] = scale_for(largest[mean], 62);
  }

  void add(uint64_t row, Wide* sums) const {
    const auto weight =
        std::max<int64_t>(1, static_cast<int64_t>(targets_.weight(row) * weight_scale_));
    sums[kRows] += 1;
    sums[kWeight] += weight;
    visit(row, [&](uint32_t mean, double value) {
      sums[kFirstMean + mean] += Wide{static_cast<int64_t>(value * scales_[mean])} * weight;
    });
  }

  [[nodiscard]] double scale(uint32_t mean) const { return scales_[mean]; }

 private:
  // The power of two that takes `largest` to just under so many bits.
  static double scale_for(double largest, int bits) {
    return std::ldexp(1.0, bits - 1 - std::ilogb(std::max(largest, 0x1p-900)));
  }

  static double log_time(double time) { return maths::log(std::clamp(time, 1e-30, 1e30)); }

  // Calls use(mean, value) for each of the row's signals that may be other than zero.
  template <class Use>
  void visit(uint64_t row, const Use& use) const {
    if (signal_ == Signal::classes) {
      use(static_cast<uint32_t>(targets_.label(row)) % means_, 1);
    } else if (signal_ == Signal::events) {
      use(0, targets_.label(row) > 0 ? 1 : 0);
      use(1, log_time(std::fabs(targets_.label(row))));
    } else if (signal_ == Signal::intervals) {
      const double lower = targets_.label(row);
      const double upper = targets_.label(row, targets_.label_columns - 1);
      const bool ended = std::isfinite(upper);
      use(0, ended ? 1 : 0);
      use(1, ended || lower > 0 ? log_time(ended ? (std::max(lower, 0.0) + upper) / 2 : lower) : 0);
    } else {
      for (uint32_t mean = 0; mean < means_; ++mean) {
        const double label = std::clamp(targets_.label(row, mean), -kMaxMagnitude, kMaxMagnitude);
        use(mean, signal_ == Signal::log_labels ? maths::log1p(label) : label);
      }
    }
  }

  Signal signal_;
  uint32_t means_;
  TargetView targets_;
  double weight_scale_ = 1;
  std::array<double, kMaxStatistics> scales_{};
};

// One column's sums: [place][fold][part].
class ColumnSums {
 public:
  ColumnSums(const StatisticColumn& column, uint32_t means, const Signals& signals, void* memory)
      : column_(column),
        parts_(kFirstMean + means),
        signals_(signals),
        sums_(static_cast<Wide*>(memory)) {
    std::fill(sums_, of(column.places(), 0), 0);
  }

  void add(const SumInputs& inputs, RowRange rows) {
    const BinView bins = inputs.data.bins.view();
    const FeatureBins feature = inputs.data.layout.features[column_.feature];
    const Group* groups = inputs.data.layout.groups.data();
    for (uint64_t row = rows.begin; row < rows.end; ++row) {
      if (inputs.folds[row] == kNoFold) continue;
      const uint32_t place =
          place_of_code(bins.code(feature, groups, row), feature, column_.levels);
      signals_.add(row, of(place, inputs.folds[row]));
    }
  }

  // Each sum travels as three cells, the lower two with room for their carries.
  void add_other_workers(const Job& job) {
    const Buffer& stage = job.cluster->stage;
    const auto step = static_cast<ptrdiff_t>(stage.bytes() / (3 * sizeof(uint64_t)));
    auto* cells = stage.data<uint64_t>();
    for (Wide *first = sums_, *end = of(column_.places(), 0); first != end;) {
      const std::span sums(first, std::min(step, end - first));
      for (size_t i = 0; i < sums.size(); ++i) {
        cells[3 * i] = static_cast<uint32_t>(sums[i]);
        cells[3 * i + 1] = static_cast<uint32_t>(sums[i] >> 32);
        cells[3 * i + 2] = static_cast<uint64_t>(sums[i] >> 64);
      }
      job.cluster->peers->reduce({cells, 3 * sums.size()}, Combine::add);
      for (size_t i = 0; i < sums.size(); ++i) {
        sums[i] = cells[3 * i] + (Wide{cells[3 * i + 1]} << 32) +
                  (Wide{static_cast<int64_t>(cells[3 * i + 2])} << 64);
      }
      first += sums.size();
    }
  }

  void finish(double smoothing, const FoldTable<float>& table) {
    std::array<Wide, size_t{kFolds} * (kMaxStatistics + 1)> all{};
    const auto add_to = [&](Wide* to, const Wide* from) {
      std::transform(from, from + size_t{kFolds} * parts_, to, to, std::plus());
    };
    for (uint64_t place = 0; place < column_.places(); ++place) {
      add_to(all.data(), of(place, 0));
      if (place > 0 && rows_of(place) < kLeastRows) add_to(of(0, 0), of(place, 0));
    }
    const Outside prior = outside(all.data());
    const double strength = smoothing * prior[kNoFold][kWeight] / prior[kNoFold][kRows];

    for (uint64_t place = 0; place < column_.places(); ++place) {
      const Outside own = outside(of(place, 0));
      const double rows = own[kNoFold][kRows];
      for (uint32_t fold = 0; fold <= kNoFold; ++fold) {
        float* values = table.of(place, fold);
        if (place > 0 && rows < (fold == kNoFold ? 1 : kLeastRows)) {
          std::copy_n(table.of(0, fold), table.statistics, values);
          continue;
        }
        values[0] = place == 0 ? 1 : static_cast<float>(std::max<double>(rows, kLeastRows));
        for (uint32_t mean = 0; mean + 1 < table.statistics; ++mean) {
          values[1 + mean] = shrunk(own[fold], prior[fold], mean, strength);
        }
      }
    }
  }

 private:
  using Parts = std::array<double, kMaxStatistics + 1>;
  using Outside = std::array<Parts, kFolds + 1>;

  [[nodiscard]] Wide* of(uint64_t place, uint32_t fold) const {
    return sums_ + (place * kFolds + fold) * parts_;
  }

  [[nodiscard]] Wide rows_of(uint64_t place) const {
    Wide rows = 0;
    for (uint32_t fold = 0; fold < kFolds; ++fold) rows += of(place, fold)[kRows];
    return rows;
  }

  // For each fold, and for kNoFold, the sums over the other folds.
  [[nodiscard]] Outside outside(const Wide* folds) const {
    Outside result{};
    for (uint32_t part = 0; part < parts_; ++part) {
      Wide total = 0;
      for (uint32_t fold = 0; fold < kFolds; ++fold) total += folds[fold * parts_ + part];
      for (uint32_t fold = 0; fold < kFolds; ++fold) {
        result[fold][part] = static_cast<double>(total - folds[fold * parts_ + part]);
      }
      result[kNoFold][part] = static_cast<double>(total);
    }
    return result;
  }

  [[nodiscard]] float shrunk(const Parts& own, const Parts& prior, uint32_t mean,
                             double strength) const {
    const double weight = own[kWeight];
    if (weight == 0) return 0;
    const double gap = own[kFirstMean + mean] / weight - prior[kFirstMean + mean] / prior[kWeight];
    return static_cast<float>(gap * (weight / (weight + strength)) / signals_.scale(mean)) + 0.0F;
  }

  StatisticColumn column_;
  uint32_t parts_;
  const Signals& signals_;
  Wide* sums_;
};

}  // namespace

void deal_folds(Job& job, const TargetView& training, const uint32_t* keys, uint64_t seed,
                uint8_t* folds) {
  const uint64_t salt = hash_of(seed, Draw::statistic_folds);
  const bool grouped = training.groups > 0;
  for (uint64_t unit = 0; unit < (grouped ? training.groups : training.rows); ++unit) {
    const uint64_t begin = grouped ? training.group_begin[unit] : unit;
    const uint64_t end = grouped ? training.group_begin[unit + 1] : unit + 1;
    if (unit % kRowsPerPoll == 0) job.interrupt.poll();
    if (begin == end) continue;
    const auto fold = static_cast<uint8_t>(hash_of(salt, keys ? keys[begin] : begin) % kFolds);
    for (uint64_t row = begin; row < end; ++row) {
      folds[row] = training.weight(row) > 0 ? fold : kNoFold;
    }
  }
}

uint64_t sum_bytes(const StatisticShape& shape) {
  return round_up<uint64_t>(
      shape.most_places() * kFolds * (kFirstMean + shape.means) * sizeof(Wide), 64);
}

void fit_statistics(Job& job, const StatisticShape& shape, const SumInputs& inputs,
                    const SumScratch& scratch, std::span<const FoldTable<float>> tables) {
  const Signals signals(job, shape, inputs.targets);
  const std::vector<RowRange> pages = inputs.data.bins.pages(scratch.page_bytes);
  const uint64_t each = sum_bytes(shape);
  for (size_t first = 0; first < shape.columns.size(); first += scratch.columns) {
    std::vector<ColumnSums> sums;
    for (size_t i = 0; i < std::min<size_t>(scratch.columns, shape.columns.size() - first); ++i) {
      sums.emplace_back(shape.columns[first + i], shape.means, signals, scratch.sums + i * each);
    }
    for (const RowRange page : pages) {
      job.parallel_for(sums.size(), [&](size_t i, int) { sums[i].add(inputs, page); });
      inputs.data.bins.evict();
    }
    for (size_t i = 0; job.cluster && i < sums.size(); ++i) sums[i].add_other_workers(job);
    job.parallel_for(sums.size(),
                     [&](size_t i, int) { sums[i].finish(inputs.smoothing, tables[first + i]); });
  }
}

}  // namespace leanboost
