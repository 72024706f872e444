#include "target_statistics/target_statistics.hpp"

#include <algorithm>

#include "target_statistics/bins.hpp"
#include "target_statistics/sums.hpp"

namespace leanboost {
namespace {

constexpr uint64_t kMostChunkBytes = uint64_t{4} << 20;
constexpr uint64_t kLeastChunkBytes = uint64_t{16} << 10;
constexpr uint64_t kMostSumBytes = uint64_t{256} << 20;
// A column with more places than fit takes several passes over the rows, but no more than this.
constexpr uint64_t kMostPasses = 32;
constexpr uint64_t kLeastPlaces = 4096;

struct Scratch {
  RowFold* folds = nullptr;
  std::vector<FoldTable<float>> values;  // by column
  std::vector<FoldTable<uint8_t>> codes;
  SumScratch sums;
  CopyScratch copy;
};

class ScratchPlan {
 public:
  // Halves the chunks and the columns summed at once, and then the places, until they fit.
  ScratchPlan(const RunShape& shape, const Arrangement& arrangement, uint64_t room)
      : shape_(shape), source_(arrangement.source) {
    const StatisticShape& statistics = shape.statistics;
    const uint64_t most = statistics.most_places();
    const uint64_t least = std::min(most, std::max(kLeastPlaces, divide_up(most, kMostPasses)));
    places_ = std::clamp(kMostSumBytes / sum_bytes(statistics, 1), least, most);
    columns_ = static_cast<uint32_t>(
        std::clamp<uint64_t>(kMostSumBytes / sum_bytes(statistics, places_), 1,
                             std::min<uint64_t>(shape.threads, statistics.columns.size())));
    while (bytes() > room && (columns_ > 1 || chunk_bytes_ > kLeastChunkBytes)) {
      columns_ = divide_up(columns_, 2U);
      chunk_bytes_ = std::max(kLeastChunkBytes, chunk_bytes_ / 2);
    }
    while (bytes() > room && places_ > least) places_ = std::max(least, places_ / 2);
  }

  Scratch lay_out(Arena& arena) const {
    constexpr std::string_view kName = "target statistics";
    const StatisticShape& statistics = shape_.statistics;
    Scratch scratch{arena.take<RowFold>(kName, shape_.training.rows)};
    const uint32_t each = statistics.means + 1;
    for (const StatisticColumn& column : statistics.columns) {
      const uint64_t size = FoldTable<float>::size(column, each);
      scratch.values.push_back({arena.take<float>(kName, size), each});
      scratch.codes.push_back({arena.take<uint8_t>(kName, size), each});
    }
    scratch.sums = {arena.take<std::byte>(kName, columns_ * sum_bytes(statistics, places_)),
                    columns_, places_, chunk_bytes_};

    uint64_t rows = 1;
    uint64_t row_bytes = 1;
    uint64_t entries = 0;
    for (const SetShape& set : shape_.sets) {
      rows = std::max(rows, set.layout->rows);
      row_bytes = std::max<uint64_t>(row_bytes, set.derived->dense_row_bytes);
      if (set.derived->sparse_codes != 0) entries = std::max(entries, page_bytes(set) / 4);
    }
    rows = std::clamp<uint64_t>(chunk_bytes_ / (row_bytes + (entries != 0 ? 8 : 0)), 1, rows);
    scratch.copy = {chunk_bytes_, rows, arena.take<uint8_t>(kName, rows * row_bytes),
                    arena.take<uint64_t>(kName, entries != 0 ? rows + 1 : 0),
                    arena.take<uint32_t>(kName, entries)};
    return scratch;
  }

  [[nodiscard]] Arena measure() const {
    Arena arena(Space::host);
    lay_out(arena);
    return arena;
  }

  // What is not in the arena: a page of spilled bins, and a table while it is sorted for its cuts.
  [[nodiscard]] uint64_t other_bytes() const {
    uint64_t page = 0;
    for (const SetShape& set : shape_.sets) {
      if (set.placed.value_or(source_) == Placement::spilled)
        page = std::max(page, page_bytes(set));
    }
    return page + 2 * sizeof(float) * shape_.statistics.most_places();
  }

  [[nodiscard]] uint64_t bytes() const { return measure().bytes().host + other_bytes(); }

 private:
  // The most that a page of the set has.
  [[nodiscard]] uint64_t page_bytes(const SetShape& set) const {
    const BinLayout& layout = *set.layout;
    const uint64_t row = layout.dense_row_bytes + uint64_t{4} * layout.longest_sparse_row + 16;
    return std::min(layout.bytes(), std::max(chunk_bytes_, row));
  }

  const RunShape& shape_;
  Placement source_;
  uint32_t columns_ = 1;
  uint64_t places_ = 1;
  uint64_t chunk_bytes_ = kMostChunkBytes;
};

// What rows outside the folds see.
Statistics tables_of(const StatisticShape& shape, const Scratch& scratch) {
  Statistics tables;
  for (size_t index = 0; index < shape.columns.size(); ++index) {
    const StatisticColumn& column = shape.columns[index];
    tables.push_back({column.feature, column.levels});
    std::vector<float>& values = tables.back().values;
    values.reserve(column.places() * (shape.means + 1));
    for (uint32_t statistic = 0; statistic <= shape.means; ++statistic) {
      for (uint64_t place = 0; place < column.places(); ++place) {
        values.push_back(scratch.values[index].of(place, kNoFold)[statistic]);
      }
    }
  }
  return tables;
}

// Scores of a ranking or a custom objective say nothing of the labels to expect.
Offsets offsets_of(Job& job, const RunShape& shape, const Targets& targets,
                   const TrainingRows& roles) {
  const Task& task = shape.task;
  if (targets.shape.margin_columns == 0 || task.kind == ObjectiveKind::ranking ||
      task.kind == ObjectiveKind::custom) {
    return {};
  }
  const auto* values = targets.base_margin.data<double>();
  return {values, fit_intercept(job, task, *shape.params, roles.training, values),
          task.kind == ObjectiveKind::binary ? Link::sigmoid : task.link};
}

void bin_values(Job& job, const StatisticShape& shape, const Survey& derived,
                const Scratch& scratch) {
  job.parallel_for(shape.columns.size(), [&](size_t index, int) {
    const uint32_t each = shape.means + 1;
    const uint64_t size = FoldTable<float>::size(shape.columns[index], each);
    for (uint32_t statistic = 0; statistic < each; ++statistic) {
      const auto cuts =
          derived.cuts->of(shape.feature_of(index, statistic, derived.schema->features.size()));
      for (uint64_t at = statistic; at < size; at += each) {
        const double value = scratch.values[index].items[at];
        scratch.codes[index].items[at] =
            static_cast<uint8_t>(std::ranges::upper_bound(cuts, value) - cuts.begin());
      }
    }
  });
}

}  // namespace

uint64_t derived_description_bytes(const RunShape& shape) {
  if (shape.statistics.empty()) return 0;
  uint64_t bytes = shape.statistics.table_bytes();
  for (const FeatureBins& bins : shape.sets[0].derived->features) {
    // The run's shape has each set's layout too.
    bytes += 2 * shape.sets.size() * (sizeof(FeatureBins) + sizeof(uint32_t));
    bytes += sizeof(double) * (bins.categorical ? 1 : bins.codes);
  }
  return bytes;
}

uint64_t derive_scratch(const RunShape& shape, const Arrangement& arrangement, uint64_t room) {
  return shape.statistics.empty() ? 0 : ScratchPlan(shape, arrangement, room).bytes();
}

DerivedSets derive_sets(Job& job, const RunShape& shape, const Arrangement& arrangement,
                        std::span<const DatasetPtr> sources, const TrainingRows& roles,
                        const Model* start) {
  const StatisticShape& statistics = shape.statistics;
  DerivedSets derived{.description = {job.budget, Space::host, derived_description_bytes(shape)}};
  std::vector<BinStore> stores;
  for (const SetShape& set : shape.sets) {
    stores.emplace_back(job, *set.derived, arrangement.placement);
  }
  const Targets& targets = sources[0]->targets;
  Offsets offsets = offsets_of(job, shape, targets, roles);
  const ScratchPlan plan(shape, arrangement, job.budget->left(Space::host));
  const Reservation counted(job.budget, Space::host, plan.other_bytes());
  Arena arena(job, plan.measure());
  const Scratch scratch = plan.lay_out(arena);

  const Params& params = *shape.params;
  deal_folds(job,
             {targets, roles.training, roles.keys, params.seed, params.has_time, roles.is_trial},
             scratch.folds);
  const SumInputs inputs{*sources[0],
                         roles.training,
                         scratch.folds,
                         params.target_smoothing,
                         params.has_time,
                         std::move(offsets),
                         start != nullptr ? start->statistics.get() : nullptr};
  const std::vector<bool> hides =
      fit_statistics(job, statistics, inputs, scratch.sums, scratch.values);
  derived.statistics = start != nullptr
                           ? start->statistics
                           : std::make_shared<const Statistics>(tables_of(statistics, scratch));

  for (size_t index = 0; index < sources.size(); ++index) {
    const auto set = std::make_shared<Dataset>();
    if (index == 0) {
      static_cast<Survey&>(*set) = derive_survey(*sources[0], statistics, *derived.statistics);
      bin_values(job, statistics, *set, scratch);
    } else {
      const Survey& training = *derived.sets[0];
      set->schema = training.schema;
      set->cuts = training.cuts;
      set->extra_columns = training.extra_columns;
      set->layout = *shape.sets[index].derived;
    }
    set->bins = std::move(stores[index]);
    const RowFold* folds = index == 0 ? scratch.folds : nullptr;
    copy_with_statistics(job, *sources[index],
                         {statistics, scratch.codes, folds, *derived.statistics, hides},
                         scratch.copy, *set);
    derived.sets.push_back(set);
  }
  return derived;
}

}  // namespace leanboost
