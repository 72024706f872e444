#include "target_statistics/target_statistics.hpp"

#include <algorithm>

#include "target_statistics/bins.hpp"

namespace leanboost {
namespace {

constexpr uint64_t kMostChunkBytes = uint64_t{4} << 20;
constexpr uint64_t kLeastChunkBytes = uint64_t{16} << 10;
constexpr uint64_t kMostSumBytes = uint64_t{32} << 20;  // unless one column needs more

struct Scratch {
  uint8_t* folds = nullptr;
  std::vector<FoldTable<float>> values;  // by column
  std::vector<FoldTable<uint8_t>> codes;
  SumScratch sums;
  CopyScratch copy;
};

class ScratchPlan {
 public:
  // Halves the chunks and the columns summed at once until they fit.
  ScratchPlan(const RunShape& shape, const Arrangement& arrangement, uint64_t room)
      : shape_(shape), source_(arrangement.source) {
    columns_ = static_cast<uint32_t>(
        std::clamp<uint64_t>(kMostSumBytes / sum_bytes(shape.statistics), 1,
                             std::min<uint64_t>(shape.threads, shape.statistics.columns.size())));
    while (bytes() > room && (columns_ > 1 || chunk_bytes_ > kLeastChunkBytes)) {
      columns_ = divide_up(columns_, 2U);
      chunk_bytes_ = std::max(kLeastChunkBytes, chunk_bytes_ / 2);
    }
  }

  Scratch lay_out(Arena& arena) const {
    constexpr std::string_view kName = "target statistics";
    const StatisticShape& statistics = shape_.statistics;
    Scratch scratch{arena.take<uint8_t>(kName, shape_.training.rows)};
    const uint32_t each = statistics.means + 1;
    for (const StatisticColumn& column : statistics.columns) {
      const uint64_t size = FoldTable<float>::size(column, each);
      scratch.values.push_back({arena.take<float>(kName, size), each});
      scratch.codes.push_back({arena.take<uint8_t>(kName, size), each});
    }
    scratch.sums = {arena.take<std::byte>(kName, columns_ * sum_bytes(statistics)), columns_,
                    chunk_bytes_};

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
  uint64_t chunk_bytes_ = kMostChunkBytes;
};

// Calls visit(column, statistic, place, value) for what rows outside the folds see.
template <class Visit>
void for_each_value(const StatisticShape& shape, const Scratch& scratch, const Visit& visit) {
  for (size_t index = 0; index < shape.columns.size(); ++index) {
    for (uint32_t statistic = 0; statistic <= shape.means; ++statistic) {
      for (uint64_t place = 0; place < shape.columns[index].places(); ++place) {
        visit(index, statistic, place, scratch.values[index].of(place, kNoFold)[statistic]);
      }
    }
  }
}

Statistics tables_of(const StatisticShape& shape, const Scratch& scratch) {
  Statistics tables;
  for (const StatisticColumn& column : shape.columns) {
    tables.push_back({column.feature, column.levels});
    tables.back().values.reserve(column.places() * (shape.means + 1));
  }
  for_each_value(shape, scratch, [&](size_t index, uint32_t, uint64_t, float value) {
    tables[index].values.push_back(value);
  });
  return tables;
}

// Puts the tables in place of those just worked out, and returns whether they were the same.
bool impose(const Statistics& tables, const StatisticShape& shape, const Scratch& scratch) {
  bool same = true;
  for_each_value(shape, scratch,
                 [&](size_t index, uint32_t statistic, uint64_t place, float& value) {
                   same = same && value == tables[index].table(statistic)[place];
                   value = tables[index].table(statistic)[place];
                 });
  return same;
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
                        std::span<const DatasetPtr> sources, const RowRoles& roles,
                        const Model* start) {
  const StatisticShape& statistics = shape.statistics;
  DerivedSets derived{.description = {job.budget, Space::host, derived_description_bytes(shape)}};
  std::vector<BinStore> stores;
  for (const SetShape& set : shape.sets) {
    stores.emplace_back(job, *set.derived, arrangement.placement);
  }
  const ScratchPlan plan(shape, arrangement, job.budget->left(Space::host));
  const Reservation counted(job.budget, Space::host, plan.other_bytes());
  Arena arena(job, plan.measure());
  const Scratch scratch = plan.lay_out(arena);

  deal_folds(job, roles.training, roles.view.keys, shape.params->seed, scratch.folds);
  fit_statistics(job, statistics,
                 {*sources[0], roles.training, scratch.folds, shape.params->target_smoothing},
                 scratch.sums, scratch.values);
  derived.tables = start != nullptr
                       ? start->statistics
                       : std::make_shared<const Statistics>(tables_of(statistics, scratch));
  const bool own_rows = impose(*derived.tables, statistics, scratch);

  for (size_t index = 0; index < sources.size(); ++index) {
    const auto set = std::make_shared<Dataset>();
    if (index == 0) {
      static_cast<Survey&>(*set) = derive_survey(*sources[0], statistics, *derived.tables);
      bin_values(job, statistics, *set, scratch);
    } else {
      const Survey& training = *derived.sets[0];
      set->schema = training.schema;
      set->cuts = training.cuts;
      set->extra_columns = training.extra_columns;
      set->layout = *shape.sets[index].derived;
    }
    set->bins = std::move(stores[index]);
    const uint8_t* folds = index == 0 && own_rows ? scratch.folds : nullptr;
    copy_with_statistics(job, *sources[index], {statistics, scratch.codes, folds}, scratch.copy,
                         *set);
    derived.sets.push_back(set);
  }
  return derived;
}

}  // namespace leanboost
