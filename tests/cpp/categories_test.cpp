// Target statistics, and counting more levels than fit in memory at once.
#include <map>
#include <numeric>

#include "end_to_end.hpp"
#include "model/inspect.hpp"
#include "model/validate.hpp"
#include "target_statistics/sums.hpp"

namespace leanboost::end_to_end {
namespace {

const Settings kStatistics{{"target_statistics", "4"}, {"max_depth", "4"}, {"nthread", "2"}};

// Column 0 is a number, 1 has `levels` levels of falling frequency, and 2 is mostly missing.
Sample with_levels(uint64_t seed, size_t rows, size_t levels,
                   std::string_view objective = "reg:squarederror") {
  Random random(seed);
  Sample sample{.rows = rows, .columns = 3, .categorical = {false, true, true}, .labels = {{}}};
  for (size_t row = 0; row < rows; ++row) {
    const double x = random.normal();
    const double level = std::floor(double(levels) * random.unit() * random.unit());
    const double rare = random.chance(0.03) ? double(random.below(40)) : std::nan("");
    sample.cells.insert(sample.cells.end(), {x, level, rare});
    const double score = 0.5 * x + std::sin(level * 1.7) + 0.5 * random.normal();
    sample.labels[0].push_back(labels_for(objective, score, random)[0]);
  }
  return sample;
}

std::vector<double> tree_numbers(const Model& model) {
  std::vector<double> numbers = model.intercept;
  for (const auto& tree : model.parts().trees) {
    for (const Node& node : tree->nodes) {
      numbers.insert(numbers.end(), {node.threshold, node.value, double(node.statistic)});
    }
  }
  return numbers;
}

// The mean of column 1 that each row trains on.
std::vector<float> training_means(const Sample& sample, bool has_time = false,
                                  uint64_t places = 1000) {
  const DatasetPtr data =
      make_dataset(raw_data(sample), parse_params({{"max_categories", "999"}}), nullptr, false);
  const auto levels = static_cast<uint32_t>(data->schema->features[1].levels.size());
  const StatisticShape shape{{{1, levels}}, Signal::labels, 1};
  std::vector<RowFold> folds(sample.rows);
  Job job;
  deal_folds(job, {data->targets, data->targets.view(), nullptr, 0, has_time}, folds.data());
  const Buffer sums(job, Space::host, sum_bytes(shape, places));
  std::vector<float> values(FoldTable<float>::size(shape.columns[0], 2));
  const FoldTable<float> table{values.data(), 2};
  fit_statistics(job, shape, {*data, data->targets.view(), folds.data(), 10, has_time},
                 {sums.data(), 1, places, 1024}, {&table, 1});
  std::vector<float> means;
  const FeatureBins& bins = data->layout.features[1];
  for (size_t row = 0; row < sample.rows; ++row) {
    const uint32_t code = data->bins.view().code(bins, data->layout.groups.data(), row);
    means.push_back(table.of(place_of_code(code, bins, levels), folds[row].fold)[1]);
  }
  return means;
}

TEST(Statistics, ARowsOwnLabelNeverReachesItsFeature) {
  Sample sample = with_levels(1, 300, 80);
  const std::vector<float> before = training_means(sample);
  for (size_t row = 0; row < sample.rows; row += 3) {
    const double label = std::exchange(sample.labels[0][row], 25.5);
    const std::vector<float> after = training_means(sample);
    EXPECT_EQ(after[row], before[row]) << row;
    EXPECT_NE(after, before) << row;
    sample.labels[0][row] = label;
  }
}

TEST(Statistics, UnderHasTimeNoLaterLabelReachesARow) {
  Sample sample = with_levels(1, 300, 20);
  const std::vector<float> before = training_means(sample, true);
  for (size_t row = 0; row < 200; row += 7) {
    const double label = std::exchange(sample.labels[0][row], 25.5);
    const std::vector<float> after = training_means(sample, true);
    for (size_t seen = 0; seen <= row; ++seen) ASSERT_EQ(after[seen], before[seen]) << row;
    EXPECT_NE(after, before) << row;
    sample.labels[0][row] = label;
  }
}

TEST(Statistics, DoNotDependOnHowManyLevelsAPassTakes) {
  const Sample sample = with_levels(1, 300, 80);
  EXPECT_EQ(training_means(sample, false, 7), training_means(sample));
}

TEST(Statistics, ConstantAndUniqueLevelsAreZeroInEveryFold) {
  Sample sample = with_levels(2, 200, 1);
  EXPECT_EQ(training_means(sample), std::vector<float>(200));
  for (size_t row = 0; row < sample.rows; ++row) sample.cells[3 * row + 1] = double(row);
  EXPECT_EQ(training_means(sample), std::vector<float>(200));
}

TEST(Statistics, AQuerysRowsShareAFold) {
  const Sample sample = make_sample(1, 1000, 1, "rank:ndcg");
  const DatasetPtr data = make_dataset(raw_data(sample), {}, nullptr, false);
  std::vector<RowFold> folds(sample.rows);
  Job job;
  deal_folds(job, {data->targets, data->targets.view()}, folds.data());
  for (size_t row = 0; row < sample.rows; ++row)
    EXPECT_EQ(+folds[row].fold, +folds[row / 20 * 20].fold);
  for (uint8_t fold = 0; fold < kFolds; ++fold) {
    EXPECT_TRUE(std::ranges::any_of(folds, [&](RowFold row) { return row.fold == fold; }));
  }
}

TEST(Statistics, RowsOfWeightZeroChangeNothing) {
  Sample all = with_levels(16, 600, 150);
  Sample kept{.columns = 3, .categorical = all.categorical, .labels = {{}}};
  for (size_t row = 0; row < all.rows; ++row) {
    if (all.weights.emplace_back(row % 3) == 0) continue;
    kept.cells.insert(kept.cells.end(), &all.cells[3 * row], &all.cells[3 * row] + 3);
    kept.labels[0].push_back(all.labels[0][row]);
    kept.weights.push_back(all.weights[row]);
    ++kept.rows;
  }
  EXPECT_TRUE(same_model(fit(kStatistics, all, 3), fit(kStatistics, kept, 3)));
}

TEST(Statistics, EveryObjectiveHasMeansThatTellLevelsApart) {
  for (const std::string& objective : kObjectives) {
    SCOPED_TRACE(objective);
    Sample sample = make_sample(17, 600, 6, objective, true);
    for (size_t row = 0; row < sample.rows; ++row) {  // column 4 gets two levels for each label
      const double label = std::fabs(sample.labels[0][row]);
      sample.cells[6 * row + 4] = 2 * std::floor(3 * std::min(label, 9.0)) + double(row % 2);
    }
    const Settings settings = kStatistics + objective_settings(objective, {0.5});
    const ColumnStatistics tables = fit(settings, sample, 1)->statistics->at(0);
    EXPECT_EQ(tables.count(), objective.starts_with("multi")      ? 4U
                              : objective.starts_with("survival") ? 3U
                                                                  : 2U);
    const auto [low, high] = std::ranges::minmax(tables.of(tables.count() - 1));
    EXPECT_GT(high - low, 0.2);
  }
}

TEST(Statistics, TablesFollowTheFormula) {
  Sample sample = with_levels(3, 500, 8);
  Random random(3);
  double total = 0;
  double weight = 0;
  std::map<std::string, std::array<double, 3>> sums;  // rows, weight, weighted label
  for (size_t row = 0; row < sample.rows; ++row) {
    const double own = sample.weights.emplace_back(double(1 + random.below(4)));
    total += own * sample.labels[0][row];
    weight += own;
    auto& level = sums[concat(sample.at(row, 1))];
    level = {level[0] + 1, level[1] + own, level[2] + own * sample.labels[0][row]};
    sample.labels[0][row] += 1e9;
  }
  const ModelPtr model = fit(kStatistics + Settings{{"target_smoothing", "3"}}, sample, 1);
  const ColumnStatistics& column = model->statistics->at(0);
  ASSERT_EQ(column.levels, 8U);
  for (size_t code = 0; code < 8; ++code) {
    const auto [rows, own, sum] = sums.at(model->schema->features[1].levels[code]);
    EXPECT_EQ(column.of(0)[code + 1], rows);
    EXPECT_NEAR(column.of(1)[code + 1], (sum - own * total / weight) / (own + 3 * weight / 500),
                1e-6);
  }
}

std::shared_ptr<Fold> every(uint32_t step, uint32_t rows) {
  auto fold = std::make_shared<Fold>();
  for (uint32_t row = 0; row < rows; row += step) fold->test.push_back(row);
  return fold;
}

TEST(Statistics, HeldOutAndEvaluationLabelsReachNothing) {
  Sample sample = with_levels(4, 600, 100);
  Sample other = with_levels(5, 100, 100);
  const auto trained = [&] {
    TrainingInputs inputs{raw_data(sample), {{"other", raw_data(other)}}};
    inputs.split.fold = every(4, 600);
    return fit(kStatistics, inputs, 4);
  };
  const ModelPtr before = trained();
  for (size_t row = 0; row < 600; row += 4) sample.labels[0][row] = 1000 + double(row);
  for (double& label : other.labels[0]) label = -label;
  const ModelPtr after = trained();
  EXPECT_EQ(tree_numbers(*before), tree_numbers(*after));
  EXPECT_EQ(*before->statistics, *after->statistics);
  EXPECT_NE(before->history.back().values, after->history.back().values);
}

TEST(Statistics, RowsOutsideTrainingGetTheMarginsThatPredictionGives) {
  for (const char* objective : {"reg:squarederror", "multi:softprob"}) {
    const Sample sample = with_levels(6, 900, 400, objective);
    const Sample other = with_levels(7, 300, 600, objective);  // with unseen and pooled levels
    TrainingInputs inputs{raw_data(sample), {{"other", raw_data(other)}}};
    inputs.split.fold = every(3, 900);
    Booster booster(
        parse_params(kStatistics + Settings{{"objective", objective}, {"max_categories", "250"}}),
        inputs);
    for (int round = 0; round < 5; ++round) booster.step();
    const ModelPtr model = deserialize(serialize(*booster.model()));
    const size_t outputs = model->outputs();
    const auto check = [&](const Sample& rows, int set, size_t step) {
      const std::vector<double> margins = booster.margins(set);
      const std::vector<double> expected = predicted(*model, rows);
      for (size_t at = 0; at < expected.size(); ++at) {
        if (at / outputs % step != 0) continue;
        ASSERT_EQ(margins[at % outputs * rows.rows + at / outputs], expected[at]) << at;
      }
    };
    check(other, 0, 1);
    check(sample, 1, 3);
  }
}

TEST(Statistics, SameModelOnAnyDeviceUnderAnyLimitAndAfterStopping) {
  int with_tables = 0;
  for (uint64_t seed = 0; seed < 38; ++seed) {
    Case job(seed, 400);
    if (job.training.categorical.empty() || job.training.columns < 6) continue;
    job.settings = job.settings + Settings{{"target_statistics", seed % 2 == 0 ? "2" : "5"}};
    SCOPED_TRACE(job.describe());
    const ModelPtr whole = fit(job.settings, job.inputs(), 3);
    with_tables += whole->statistics ? 1 : 0;
    const TrainingInputs inputs = job.inputs({Form::sparse, 150});
    for (Settings settings : {job.settings + Settings{{"nthread", "3"}}, job.settings + kOnCuda}) {
      if (seed % 3 != 0) settings = settings + tight_limits(settings, inputs);
      EXPECT_TRUE(same_model(whole, fit(settings, inputs, 3)));
    }
    const ModelPtr first = deserialize(serialize(*fit(job.settings, job.inputs(), 2)));
    EXPECT_TRUE(same_model(whole, fit(job.settings, job.inputs(), 1, first)));
  }
  EXPECT_GE(with_tables, 10);
}

TEST(Statistics, ThePlanCoversThemWithSparseBinsToo) {
  // Enough rarely filled columns that they are stored as lists, one of them with statistics.
  Sample sample{.rows = 20000, .columns = 60, .categorical = std::vector<bool>(60), .labels = {{}}};
  sample.categorical[1] = sample.categorical[30] = true;
  Random random(8);
  for (size_t row = 0; row < sample.rows; ++row) {
    double score = random.normal();
    for (size_t column = 0; column < 60; ++column) {
      const bool filled = column == 1 || random.chance(0.02);
      sample.cells.push_back(filled ? double(1 + random.below(column == 1 ? 3000 : 100)) : 0);
      score += std::sin(sample.cells.back()) * (column == 30 || column == 59 ? 8 : 1);
    }
    sample.labels[0].push_back(score);
  }
  const TrainingInputs inputs{raw_data(sample), {{"again", raw_data(sample)}}};
  ASSERT_EQ(make_dataset(raw_data(sample), {}, nullptr, false)->layout.features[30].storage,
            Storage::sparse);
  Booster booster(parse_params(kStatistics), inputs);
  for (int round = 0; round < 2; ++round) {
    booster.step();
    booster.record(booster.evaluate(0));
  }
  const std::vector<double> margins = booster.margins(0);
  const ModelPtr usual = booster.finish();
  EXPECT_EQ(margins, predicted(*usual, sample));
  for (const size_t column : {30, 59}) EXPECT_GT(importance(*usual, "weight")[column], 0);

  for (const Settings& base : {kStatistics, kStatistics + kOnCuda}) {
    for (const Settings& settings : {base, base + tight_limits(base, inputs)}) {
      const Bytes planned = plan(parse_params(settings), inputs).peak;
      reset_peak_memory();
      EXPECT_TRUE(same_model(usual, fit(settings, inputs, 2)));
      for (const Space space : {Space::host, Space::device}) {
        EXPECT_NEAR(memory_usage().peak.in(space), planned.in(space), 0.05 * planned.in(space));
      }
      EXPECT_EQ(memory_usage().held, Bytes{});
    }
  }
}

TEST(Statistics, TrainingOnWithOtherDataKeepsTheTables) {
  const ModelPtr first = fit(kStatistics, with_levels(9, 500, 30), 2);
  const Sample other = with_levels(10, 500, 60);
  Booster booster({}, {raw_data(other)}, first);
  booster.step();
  EXPECT_EQ(*booster.model()->statistics, *first->statistics);
  EXPECT_GT(booster.model()->schema->features[1].levels.size(), 30U);
  EXPECT_EQ(booster.margins(-1), predicted(*deserialize(serialize(*booster.model())), other));
  for (const char* name : {"target_statistics", "target_smoothing"}) {
    EXPECT_THROW(Booster(parse_params({{name, "7"}}), {raw_data(other)}, first), InvalidArgument);
  }
}

TEST(Statistics, ExplanationsFallUnderTheColumn) {
  const Sample sample = with_levels(11, 600, 40, "multi:softprob");
  const ModelPtr model = fit(kStatistics + Settings{{"objective", "multi:softprob"}}, sample, 3);
  const std::vector<double> gains = importance(*model, "total_gain");
  ASSERT_EQ(gains.size(), 3U);
  EXPECT_GT(gains[1], gains[0] + gains[2]);

  // The same trees with each statistic's split spelt as a set of levels.
  ModelParts parts = model->parts();
  parts.statistics.reset();
  for (auto& shared : parts.trees) {
    Tree tree = *shared;
    for (Node& node : tree.nodes) {
      if (node.statistic == kNoStatistic) continue;
      const ColumnStatistics& column = *statistics_of(model->statistics.get(), node.feature);
      const auto table = column.of(std::exchange(node.statistic, kNoStatistic));
      node.set = static_cast<uint32_t>(tree.sets.size());
      node.missing_left = table[0] < node.threshold;
      tree.sets.insert(tree.sets.end(), {column.levels, 0});
      for (uint32_t code = 0; code < column.levels; ++code) {
        if (table[code + 1] >= node.threshold) continue;
        tree.sets.push_back(code);
        ++tree.sets[node.set + 1];
      }
    }
    shared = std::make_shared<const Tree>(tree);
  }
  const Model by_sets(parts);
  for (const Output output : {Output::margin, Output::contributions, Output::interactions}) {
    const std::vector<double> expected = predicted(by_sets, sample, {}, output);
    EXPECT_EQ(predicted(*model, sample, {}, output), expected);
    EXPECT_EQ(predicted(*model, sample, kOnCuda, output), expected);
  }
  const Sample many = with_levels(12, 9000, 50, "multi:softprob");  // enough to use the tops
  EXPECT_EQ(predicted(*model, many), predicted(by_sets, many));
  const std::vector<double> margins = predicted(*model, sample);
  const std::vector<double> shares = predicted(*model, sample, {}, Output::contributions);
  for (size_t at = 0; at < margins.size(); ++at) {
    EXPECT_NEAR(std::accumulate(&shares[4 * at], &shares[4 * at] + 4, 0.0), margins[at], 1e-9);
  }
}

TEST(Statistics, SamplingAndConstraintsActOnColumns) {
  const Sample sample = with_levels(13, 800, 40);
  const auto columns_by_tree = [&](const Settings& settings) {
    std::vector<unsigned> used;
    const ModelPtr model = fit(kStatistics + settings, sample, 12);
    for (const auto& tree : model->parts().trees) {
      used.push_back(0);
      for (const Node& node : tree->nodes) used.back() |= node.is_leaf() ? 0 : 1U << node.feature;
    }
    return used;
  };
  for (const unsigned used : columns_by_tree({{"feature_weights", "1,0,1"}}))
    EXPECT_EQ(used & 2, 0U);
  for (const Settings& apart : {Settings{{"interaction_constraints", "[0],[1],[2]"}},
                                Settings{{"colsample_bytree", "0.34"}}}) {
    const std::vector<unsigned> used = columns_by_tree(apart);
    EXPECT_GT(std::ranges::count(used, 2U), 0);
    for (const unsigned columns : used) EXPECT_EQ(columns & (columns - 1), 0U);
  }
}

TEST(Statistics, AModelWithBrokenTablesIsRefused) {
  const ModelPtr model = fit(kStatistics, with_levels(14, 300, 20), 1);
  const std::array<void (*)(Statistics&), 5> faults{
      [](Statistics& all) { all.erase(all.begin()); },
      [](Statistics& all) { all[0].values.pop_back(); },
      [](Statistics& all) { all[0].values.resize(all[0].places()); },
      [](Statistics& all) { all[0].values[1] = HUGE_VALF; },
      [](Statistics& all) { all[0].feature = 0; }};
  for (const auto fault : faults) {
    ModelParts parts = model->parts();
    Statistics broken = *model->statistics;
    fault(broken);
    parts.statistics = std::make_shared<const Statistics>(broken);
    EXPECT_THROW(validate_structure(parts), FormatError);
  }
}

TEST(Levels, TheHeaviestAreFoundExactlyUnderAnyLimit) {
  Sample sample{.rows = 120000, .columns = 2, .categorical = {true, true}, .labels = {{}}};
  Random random(15);
  std::array<std::map<std::string, int>, 2> counts;
  for (size_t row = 0; row < sample.rows; ++row) {
    for (size_t column = 0; column < 2; ++column) {
      const size_t level = random.below(column == 0 ? 200000 : 30000);
      sample.cells.push_back(double(level));
      ++counts[column][std::to_string(level)];
    }
    sample.labels[0].push_back(random.normal());
  }
  const Settings settings{{"max_categories", "500"}};
  reset_peak_memory();
  const ModelPtr roomy = fit(settings, sample, 1);
  const uint64_t roomy_peak = memory_usage().peak.host;
  for (size_t column = 0; column < 2; ++column) {
    std::vector<std::pair<int, std::string>> ranked;
    for (const auto& [label, count] : counts[column]) ranked.emplace_back(-count, label);
    std::sort(ranked.begin(), ranked.end());
    std::vector<std::string> expected;
    for (size_t i = 0; i < 500; ++i) expected.push_back(ranked[i].second);
    std::sort(expected.begin(), expected.end());
    EXPECT_EQ(roomy->schema->features[column].levels, expected);
  }
  const RawData batches = raw_data(sample, {Form::frame, 7000});
  const Settings tight = settings + Settings{{"memory_limit", "1500000"}};
  EXPECT_GT(roomy_peak, 4 * 1500000U);
  EXPECT_EQ(make_dataset(batches, parse_params(tight), nullptr, false)->schema->features,
            roomy->schema->features);
  EXPECT_TRUE(same_model(roomy, fit(settings + tight_limits(settings, {batches}), {batches}, 1)));
}

}  // namespace
}  // namespace leanboost::end_to_end
