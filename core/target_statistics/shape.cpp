#include "target_statistics/shape.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "binning/layout.hpp"
#include "table/cells.hpp"

namespace leanboost {
namespace {

// Few bins for counts keep trees from telling single levels by them.
constexpr uint32_t kCountBins = 16;
constexpr uint32_t kMeanBins = 256;

// Known before any label is read, so that the plan can count on it.
uint32_t bins_of(const StatisticColumn& column, uint32_t statistic) {
  return std::min(column.levels + 1, statistic == 0 ? kCountBins : kMeanBins);
}

void choose_signal(const Task& task, const Targets& targets, StatisticShape& shape) {
  const size_t classes = task.multiclass ? task.outputs : targets.classes.labels.size();
  size_t means = targets.shape.label_columns;
  if (classes > 2) {
    shape.signal = Signal::classes;
    means = classes;
  } else if (task.kind == ObjectiveKind::survival_cox || task.kind == ObjectiveKind::survival_aft) {
    shape.signal = task.kind == ObjectiveKind::survival_cox ? Signal::events : Signal::intervals;
    means = 2;
  } else if (task.declared->averages_logs) {
    shape.signal = Signal::log_labels;
  }
  shape.means = static_cast<uint32_t>(std::min<size_t>(means, kMaxStatistics - 1));
}

void keep_columns(const Model& start, const Params& params, StatisticShape& shape) {
  const Params before = start.params();
  const auto require_same = [](std::string_view name, auto now, auto then) {
    if (now == then) return;
    throw InvalidArgument(concat(name, " must stay ", then, ", as in the model to go on from"));
  };
  const auto wanted = [&](const Feature& feature) { return wants_statistics(params, feature); };
  if (!start.statistics && std::ranges::none_of(start.schema->features, wanted)) return;
  require_same("target_statistics", params.target_statistics, before.target_statistics);
  if (!start.statistics) return;
  require_same("target_smoothing", params.target_smoothing, before.target_smoothing);
  for (const ColumnStatistics& column : *start.statistics) {
    require_same("the number of means for each level", size_t{shape.means}, column.count() - 1);
    shape.columns.push_back({column.feature, column.levels});
  }
}

// Cuts halfway between the levels' values, into bins of about equal rows. Infinite ones fill out
// the rest, and no row reaches them.
void append_cuts(const ColumnStatistics& column, uint32_t statistic, uint32_t bins,
                 std::vector<double>& cuts) {
  std::vector<std::pair<float, float>> levels(column.places());  // each one's value and rows
  double rows_left = 0;
  for (size_t place = 0; place < levels.size(); ++place) {
    levels[place] = {column.of(statistic)[place], column.of(0)[place]};
    rows_left += levels[place].second;
  }
  // Unknown levels count as one row however many they have, and are given a bin's worth.
  levels[0].second = static_cast<float>(rows_left / bins);
  rows_left += levels[0].second;
  std::sort(levels.begin(), levels.end());
  const auto rises = [&](size_t at) { return levels[at].first < levels[at + 1].first; };
  size_t gaps_left = 0;
  for (size_t at = 0; at + 1 < levels.size(); ++at) gaps_left += rises(at) ? 1 : 0;

  size_t cuts_left = bins - 1;
  double rows = 0;
  for (size_t at = 0; cuts_left > 0 && gaps_left > 0; ++at) {
    rows += levels[at].second;
    if (!rises(at)) continue;
    const double reached = rows + levels[at + 1].second / 2;
    if (gaps_left-- > cuts_left && reached * static_cast<double>(cuts_left + 1) < rows_left) {
      continue;
    }
    cuts.push_back((double{levels[at].first} + levels[at + 1].first) / 2);
    rows_left -= std::exchange(rows, 0);
    --cuts_left;
  }
  cuts.insert(cuts.end(), cuts_left, kInfinity);
}

}  // namespace

uint64_t StatisticShape::most_places() const {
  uint64_t most = 0;
  for (const StatisticColumn& column : columns) most = std::max(most, column.places());
  return most;
}

uint64_t StatisticShape::table_bytes() const {
  uint64_t places = 0;
  for (const StatisticColumn& column : columns) places += column.places();
  return places * (means + 1) * sizeof(float);
}

bool wants_statistics(const Params& params, const Feature& feature) {
  return feature.kind == FeatureKind::categorical && params.target_statistics != 0 &&
         feature.levels.size() >= std::min<uint64_t>(params.target_statistics, kMaxBins + 1);
}

StatisticShape choose_statistics(const Params& params, const Task& task, const Survey& training,
                                 const Model* start) {
  StatisticShape shape;
  choose_signal(task, training.targets, shape);
  if (start != nullptr) {
    keep_columns(*start, params, shape);
    return shape;
  }
  const Features& features = training.schema->features;
  for (uint32_t feature = 0; feature < features.size(); ++feature) {
    if (!wants_statistics(params, features[feature])) continue;
    shape.columns.push_back({feature, static_cast<uint32_t>(features[feature].levels.size())});
  }
  return shape;
}

BinLayout derive_layout(const BinLayout& source, const StatisticShape& shape) {
  const size_t width = source.features.size();
  std::vector<FeatureBins> features(width + shape.columns.size() * shape.means);
  const uint64_t rows = source.rows + source.rows_elsewhere;
  std::vector<uint64_t> listed(features.size(), rows);
  for (size_t feature = 0; feature < width; ++feature) {
    const FeatureBins& own = source.features[feature];
    features[feature] = {.codes = own.codes,
                         .common_code = own.common_code,
                         .has_missing = own.has_missing,
                         .categorical = own.categorical};
    if (own.storage == Storage::sparse) listed[feature] = own.listed_rows;
  }
  for (size_t index = 0; index < shape.columns.size(); ++index) {
    for (uint32_t statistic = 0; statistic <= shape.means; ++statistic) {
      const size_t feature = shape.feature_of(index, statistic, width);
      features[feature] = {.codes = bins_of(shape.columns[index], statistic)};
      listed[feature] = rows;
    }
  }
  BinLayout layout = make_layout(rows, std::move(features), listed);
  if (!source.own_listed.empty()) keep_share(layout, source.rows, source.own_listed);
  return layout;
}

Survey derive_survey(const Survey& source, const StatisticShape& shape, const Statistics& tables) {
  Survey derived{.schema = source.schema, .layout = derive_layout(source.layout, shape)};
  Cuts cuts{.begin = {0}};
  size_t total = 0;
  for (const FeatureBins& bins : derived.layout.features) {
    total += bins.categorical ? 0 : bins.codes - 1;
  }
  cuts.values.reserve(total);
  cuts.begin.reserve(derived.layout.features.size() + 1);
  const auto add = [&](const ColumnStatistics& column, uint32_t statistic) {
    const size_t feature = cuts.begin.size() - 1;
    append_cuts(column, statistic, derived.layout.features[feature].codes, cuts.values);
    cuts.begin.push_back(cuts.values.size());
  };
  for (uint32_t feature = 0; feature < source.layout.features.size(); ++feature) {
    if (const ColumnStatistics* column = statistics_of(&tables, feature)) {
      add(*column, 0);
      continue;
    }
    const std::span<const double> own = source.cuts->of(feature);
    cuts.values.insert(cuts.values.end(), own.begin(), own.end());
    cuts.begin.push_back(cuts.values.size());
  }
  for (const ColumnStatistics& column : tables) {
    for (uint32_t statistic = 1; statistic <= shape.means; ++statistic) add(column, statistic);
    derived.extra_columns.insert(derived.extra_columns.end(), shape.means, column.feature);
  }
  derived.cuts = std::make_shared<const Cuts>(std::move(cuts));
  return derived;
}

}  // namespace leanboost
