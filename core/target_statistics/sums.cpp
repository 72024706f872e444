#include "target_statistics/sums.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "cluster/cluster.hpp"
#include "target_statistics/overlap.hpp"

namespace leanboost {
namespace {

constexpr uint64_t kRowsPerPoll = 1 << 16;

using FoldSums = std::array<Wide, size_t{kFolds} * (kMaxStatistics + 1)>;  // [fold][part]

// Each sum travels as three cells, the lower two with room for their carries.
void add_other_workers(const Job& job, std::span<Wide> all) {
  if (!job.cluster) return;
  const Buffer& stage = job.cluster->stage;
  const size_t step = stage.bytes() / (3 * sizeof(uint64_t));
  auto* cells = stage.data<uint64_t>();
  while (!all.empty()) {
    const std::span<Wide> sums = all.first(std::min(step, all.size()));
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
    all = all.subspan(sums.size());
  }
}

// From a level's sums to its statistics.
class Formula {
 public:
  using Parts = std::array<double, kMaxStatistics + 1>;
  using Seen = std::array<Parts, kFolds + 1>;

  Formula(Job& job, const StatisticShape& shape, const SumInputs& inputs)
      : inputs(inputs), signals(job, shape, inputs.targets, inputs.offsets), means(shape.means) {
    FoldSums all{};
    for (uint64_t row = 0; row < inputs.targets.rows; ++row) {
      if (row % kRowsPerPoll == 0) job.interrupt.poll();
      const uint32_t fold = inputs.folds[row].fold;
      if (fold != kNoFold) signals.add(row, &all[fold * parts()]);
    }
    add_other_workers(job, all);
    prior_ = seen_from(all.data());
    row_weight_ = prior_[kNoFold][kWeight] / prior_[kNoFold][kRows];
  }

  [[nodiscard]] size_t parts() const { return kFirstMean + means; }

  // For each fold, and for kNoFold, the sums over the folds that it sees.
  [[nodiscard]] Seen seen_from(const Wide* folds) const {
    Seen result;  // NOLINT(*-member-init): only the parts are read
    for (size_t part = 0; part < parts(); ++part) {
      Wide total = 0;
      for (uint32_t fold = 0; fold < kFolds; ++fold) total += folds[fold * parts() + part];
      Wide earlier = 0;
      for (uint32_t fold = 0; fold < kFolds; ++fold) {
        const Wide own = folds[fold * parts() + part];
        result[fold][part] = static_cast<double>(inputs.has_time ? earlier : total - own);
        earlier += own;
      }
      result[kNoFold][part] = static_cast<double>(total);
    }
    return result;
  }

  void write_means(const Seen& seen, uint32_t fold, float* out) const {
    const double weight = seen[fold][kWeight];
    const double strength = inputs.smoothing * row_weight_;
    for (uint32_t mean = 0; mean < means; ++mean) {
      const double shrunk =
          weight == 0 ? 0 : gap(seen, fold, mean) * (weight / (weight + strength));
      out[mean] = static_cast<float>(shrunk) + 0.0F;
    }
  }

  void compare(const ColumnStatistics& kept, uint64_t place, const Wide* folds, const Seen& seen,
               OverlapTest& test) const {
    const Parts& all = seen[kNoFold];
    const double kept_rows = kept.of(0)[place];
    if (all[kRows] == 0 || kept_rows < kLeastRows) return;
    for (uint32_t mean = 0; mean < means; ++mean) {
      const double kept_gap = kept.of(1 + mean)[place] * (1 + inputs.smoothing / kept_rows);
      test.add_gap(gap(seen, kNoFold, mean) - kept_gap, kept_rows, all[kRows]);
      double squares = 0;
      double filled = 0;
      for (const Wide* own = folds; own != folds + kFolds * parts(); own += parts()) {
        if (own[kRows] == 0) continue;
        const auto weight = static_cast<double>(own[kWeight]);
        const double apart = (static_cast<double>(own[kFirstMean + mean]) / weight -
                              all[kFirstMean + mean] / all[kWeight]) /
                             signals.scale(mean);
        squares += apart * apart * weight * all[kRows] / all[kWeight];
        filled += 1;
      }
      test.add_variation(squares, filled - 1);
    }
  }

  const SumInputs& inputs;
  const Signals signals;
  const uint32_t means;

 private:
  [[nodiscard]] double gap(const Seen& seen, uint32_t fold, uint32_t mean) const {
    const auto mean_of = [&](const Parts& sums) { return sums[kFirstMean + mean] / sums[kWeight]; };
    return (mean_of(seen[fold]) - mean_of(prior_[fold])) / signals.scale(mean);
  }

  Seen prior_{};
  double row_weight_ = 1;
};

// One column's sums, [place][fold][part], for a run of its places at a time.
class ColumnSums {
 public:
  ColumnSums(const Formula& formula, const StatisticColumn& column, const ColumnStatistics* kept,
             const FoldTable<float>& table, void* memory)
      : formula_(formula),
        column_(column),
        kept_(kept),
        table_(table),
        sums_(static_cast<Wide*>(memory)) {}

  void start_run(uint64_t first, uint64_t count) {
    first_ = std::min(first, column_.places());
    count_ = std::min(count, column_.places() - first_);
    std::ranges::fill(run(), 0);
  }

  [[nodiscard]] std::span<Wide> run() const { return {sums_, of(first_ + count_)}; }

  void add(RowRange rows) {
    const SumInputs& inputs = formula_.inputs;
    const BinView bins = inputs.data.bins.view();
    const FeatureBins feature = inputs.data.layout.features[column_.feature];
    const Group* groups = inputs.data.layout.groups.data();
    for (uint64_t row = rows.begin; row < rows.end && count_ > 0; ++row) {
      const uint32_t fold = inputs.folds[row].fold;
      if (fold == kNoFold) continue;
      const uint32_t place =
          place_of_code(bins.code(feature, groups, row), feature, column_.levels);
      if (place - first_ < count_) formula_.signals.add(row, of(place) + fold * formula_.parts());
    }
  }

  // Where a level counts as unknown, this leaves a count of 0 for finish().
  void end_run() {
    for (uint64_t place = first_; place < first_ + count_; ++place) {
      const Wide* folds = of(place);
      const Formula::Seen seen = formula_.seen_from(folds);
      const double rows = seen[kNoFold][kRows];
      const bool known = place > 0 && rows >= kLeastRows;
      if (kept_ != nullptr) formula_.compare(*kept_, place, folds, seen, overlap_);
      if (known) {
        hidden_rows_ += rows * hidden_share(rows);
      } else {
        std::transform(of(place), of(place + 1), unknown_.begin(), unknown_.begin(), std::plus());
      }
      for (uint32_t fold = 0; fold <= kNoFold; ++fold) {
        float* values = table_.of(place, fold);
        const double count = formula_.inputs.has_time ? seen[fold][kRows] : rows;
        values[0] =
            known && count > 0 ? static_cast<float>(std::max<double>(count, kLeastRows)) : 0;
        formula_.write_means(seen, fold, values + 1);
      }
    }
  }

  void finish() {
    const Formula::Seen unknown = formula_.seen_from(unknown_.data());
    for (uint32_t fold = 0; fold <= kNoFold; ++fold) {
      table_.of(0, fold)[0] = 1;
      formula_.write_means(unknown, fold, table_.of(0, fold) + 1);
    }
    for (uint64_t place = 1; place < column_.places(); ++place) {
      for (uint32_t fold = 0; fold <= kNoFold; ++fold) {
        float* values = table_.of(place, fold);
        if (values[0] == 0) std::copy_n(table_.of(0, fold), table_.statistics, values);
      }
    }
    // Rows that really are unknown teach the trees better, and hidden ones would drown them. Under
    // has_time the whole first fold is unknown.
    constexpr double kLeastHiddenPerUnknown = 8;
    const SumInputs& inputs = formula_.inputs;
    hides_ = !inputs.has_time && hidden_rows_ > kLeastHiddenPerUnknown * unknown[kNoFold][kRows];
    if (kept_ != nullptr && !keep_tables(*kept_, overlap_, inputs.smoothing, table_))
      hides_ = false;
  }

  [[nodiscard]] bool hides() const { return hides_; }

 private:
  [[nodiscard]] Wide* of(uint64_t place) const {
    return sums_ + (place - first_) * kFolds * formula_.parts();
  }

  const Formula& formula_;
  StatisticColumn column_;
  const ColumnStatistics* kept_;
  FoldTable<float> table_;
  Wide* sums_;
  uint64_t first_ = 0;
  uint64_t count_ = 0;
  FoldSums unknown_{};
  double hidden_rows_ = 0;
  OverlapTest overlap_;
  bool hides_ = false;
};

}  // namespace

uint64_t sum_bytes(const StatisticShape& shape, uint64_t places) {
  return round_up<uint64_t>(places * kFolds * (kFirstMean + shape.means) * sizeof(Wide), 64);
}

std::vector<bool> fit_statistics(Job& job, const StatisticShape& shape, const SumInputs& inputs,
                                 const SumScratch& scratch,
                                 std::span<const FoldTable<float>> tables) {
  const Formula formula(job, shape, inputs);
  const std::vector<RowRange> pages = inputs.data.bins.pages(scratch.page_bytes);
  // All workers must make the same passes.
  const uint64_t columns = least_of(job, scratch.columns);
  const uint64_t places = least_of(job, scratch.places);
  std::vector<bool> hides;
  for (size_t first = 0; first < shape.columns.size(); first += columns) {
    std::vector<ColumnSums> sums;
    uint64_t most_places = 0;
    for (size_t at = first; at < std::min<size_t>(first + columns, shape.columns.size()); ++at) {
      sums.emplace_back(formula, shape.columns[at], inputs.kept ? &(*inputs.kept)[at] : nullptr,
                        tables[at], scratch.sums + (at - first) * sum_bytes(shape, places));
      most_places = std::max(most_places, shape.columns[at].places());
    }
    for (uint64_t place = 0; place < most_places; place += places) {
      for (ColumnSums& column : sums) column.start_run(place, places);
      for (const RowRange page : pages) {
        job.parallel_for(sums.size(), [&](size_t i, int) { sums[i].add(page); });
        inputs.data.bins.evict();
      }
      for (const ColumnSums& column : sums) add_other_workers(job, column.run());
      job.parallel_for(sums.size(), [&](size_t i, int) { sums[i].end_run(); });
    }
    job.parallel_for(sums.size(), [&](size_t i, int) { sums[i].finish(); });
    for (const ColumnSums& column : sums) hides.push_back(column.hides());
  }
  return hides;
}

}  // namespace leanboost
