#include "prepare/column_sample.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "binning/layout.hpp"
#include "binning/scanner.hpp"
#include "cpu/cpu.hpp"
#include "table/stream.hpp"

namespace leanboost {
namespace {

constexpr size_t kSampledColumns = 4096;
constexpr uint64_t kBlockEntries = 100'000;  // of a sparse matrix, copied at a time

// Odd, so that the sample does not fall in step with pairs or blocks of columns.
size_t step_between(size_t columns) {
  return columns <= kSampledColumns ? 1 : divide_up(columns, kSampledColumns) | 1;
}

// Columns first, first + step, ... of another table.
class SomeColumns final : public Table {
 public:
  SomeColumns(const Table& whole, size_t first, size_t step, size_t count)
      : whole_(whole), step_(step) {
    rows = whole.rows;
    columns = count;
    for (size_t index = 0; index < count; ++index) {
      picked_.push_back(static_cast<uint32_t>(first + index * step));
      if (whole.names.size() == whole.columns) names.push_back(whole.names[picked_.back()]);
      if (whole.categorical.size() == whole.columns)
        categorical.push_back(whole.categorical[picked_.back()]);
    }
  }

  void for_each_batch(FunctionRef<void(const Batch&)> visit) const override {
    whole_.for_each_batch([&](const Batch& batch) {
      check_batch(batch, whole_.columns);
      if (const auto* frame = std::get_if<Frame>(&batch)) {
        Frame part{frame->rows};
        for (const uint32_t column : picked_) part.columns.push_back(frame->columns[column]);
        visit(part);
      } else if (const auto* matrix = std::get_if<Matrix>(&batch)) {
        Matrix part = *matrix;
        part.data = matrix->column(picked_[0]).data;
        part.columns = columns;
        part.column_stride *= static_cast<ptrdiff_t>(step_);
        visit(part);
      } else {
        copy_blocks(batch, visit);
      }
    });
  }

 private:
  void copy_blocks(const Batch& batch, FunctionRef<void(const Batch&)> visit) const {
    const auto& matrix = std::get<SparseMatrix>(batch);
    const Schema plain{Features(whole_.columns, {}, {})};
    const TableReader table(plain, whole_, {.match_names = false, .features = picked_});
    const BatchReader reader(table, batch);
    const uint64_t entries = matrix.values.length * columns / matrix.columns;
    const size_t block =
        std::min(divide_up<uint64_t>(matrix.rows, entries / kBlockEntries + 1), kBlockEntries);
    for (size_t first = 0; first < matrix.rows; first += block) {
      const size_t count = std::min(block, matrix.rows - first);
      std::vector<int64_t> offsets((matrix.by_row ? count : columns) + 1);
      std::vector<int64_t> indices;
      std::vector<double> values;
      const auto take = [&](std::span<const SparseEntry> run) {
        for (const auto& [row, channel, value] : run) {
          ++offsets[(matrix.by_row ? row - first : channel) + 1];
          indices.push_back(static_cast<int64_t>(matrix.by_row ? channel : row - first));
          values.push_back(value);
        }
      };
      reader.visit_entries({first, first + count}, {0, columns}, take);
      std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
      visit(SparseMatrix{matrix.by_row,
                         count,
                         columns,
                         {CellType::i64, offsets.data(), offsets.size(), sizeof(int64_t)},
                         {CellType::i64, indices.data(), indices.size(), sizeof(int64_t)},
                         {CellType::f64, values.data(), values.size(), sizeof(double)}});
    }
  }

  const Table& whole_;
  size_t step_;
  std::vector<uint32_t> picked_;
};

Survey survey_alone(Job& job, std::shared_ptr<const Table> table, const Params& params) {
  return survey(job, *cpu::make_scanner(job), {std::move(table)}, params);
}

void add_features(const Survey& surveyed, size_t step, const Params& params, ColumnSample& sample) {
  const BinLayout& layout = surveyed.layout;
  const auto rows = static_cast<double>(std::max<uint64_t>(layout.rows + layout.rows_elsewhere, 1));
  for (size_t index = 0; index < layout.features.size(); index += step) {
    if (const Feature& feature = surveyed.schema->features[index];
        wants_statistics(params, feature)) {
      sample.statistics.push_back({static_cast<uint32_t>(sample.features.size()),
                                   static_cast<uint32_t>(feature.levels.size())});
    }
    const FeatureBins& bins = layout.features[index];
    sample.features.push_back({.codes = bins.codes,
                               .common_code = bins.common_code,
                               .has_missing = bins.has_missing,
                               .categorical = bins.categorical});
    const bool sparse = bins.storage == Storage::sparse;
    sample.listed_shares.push_back(sparse ? static_cast<double>(bins.listed_rows) / rows : 1);
  }
}

ColumnSample filling_every_bin(const Table& table, size_t count, const Params& params) {
  const SurveyBound bound =
      bound_survey(std::max<uint64_t>(table.rows, 1), count, params, 1, Space::host);
  ColumnSample sample{.listed_shares = std::vector<double>(count, 1),
                      .description_bytes = bound.description_bytes};
  for (const FeatureBins& bins : bound.layout.features) sample.features.push_back({bins.codes});
  return sample;
}

}  // namespace

BinLayout ColumnSample::lay_out(uint64_t rows, uint32_t copies) const {
  std::vector<FeatureBins> all;
  std::vector<uint64_t> listed;
  for (uint32_t copy = 0; copy < copies; ++copy) {
    all.insert(all.end(), features.begin(), features.end());
    for (const double share : listed_shares) {
      listed.push_back(static_cast<uint64_t>(share * static_cast<double>(rows)));
    }
  }
  return make_layout(rows, std::move(all), listed);
}

std::vector<StatisticColumn> ColumnSample::statistic_columns(uint32_t copies) const {
  std::vector<StatisticColumn> all;
  for (uint32_t copy = 0; copy < copies; ++copy) {
    for (StatisticColumn column : statistics) {
      column.feature += copy * static_cast<uint32_t>(features.size());
      all.push_back(column);
    }
  }
  return all;
}

ColumnSample sample_columns(Job& job, const Table& table, const Params& params) {
  const size_t step = step_between(table.columns);
  const size_t count = divide_up(table.columns, step);
  ColumnSample sample;
  size_t together = table.device || as_streamed(&table) != nullptr ? 0 : count;
  while (together > 0 && sample.features.size() < count) {
    const size_t done = sample.features.size();
    Job part = job;
    part.budget = std::make_shared<Budget>(job.budget->left());
    try {
      const Survey surveyed = survey_alone(
          part,
          std::make_shared<SomeColumns>(table, done * step, step, std::min(together, count - done)),
          params);
      add_features(surveyed, 1, params, sample);
      sample.description_bytes += surveyed.description.bytes();
      if (std::ranges::none_of(surveyed.layout.features, &FeatureBins::categorical)) continue;
      sample.level_scratch_bytes += part.budget->least_peak().host - surveyed.description.bytes();
    } catch (const OutOfMemory&) {
      together /= 3;
    }
  }
  return together > 0 ? sample : filling_every_bin(table, count, params);
}

ColumnSample sample_columns(const Survey& surveyed, const Params& params) {
  ColumnSample sample;
  add_features(surveyed, step_between(surveyed.layout.features.size()), params, sample);
  return sample;
}

uint32_t count_classes(Job& job, const Column& labels) {
  const std::shared_ptr<Table> table = make_table({Frame{labels.length, {labels}}});
  table->categorical = {true};
  const Params params = Params().set(&Params::max_categories, kMaxOutputs);
  return static_cast<uint32_t>(survey_alone(job, table, params).schema->features[0].levels.size());
}

}  // namespace leanboost
