// Windows that are views against windows that are written out, on both devices and under limits.
#include "end_to_end.hpp"
#include "forecast/training_set.hpp"

namespace leanboost::forecast {
namespace {

using end_to_end::Random;

// Series of unequal lengths in one matrix: unique_id, ds, y, past, known, fixed and rare.
struct Sample {
  static constexpr size_t kColumns = 7;

  explicit Sample(std::vector<int> sizes) : lengths(std::move(sizes)) {
    Random random(5);
    for (size_t series = 0; series < lengths.size(); ++series) {
      first.push_back(cells.size() / kColumns);
      const auto id = static_cast<double>(series);
      for (int step = 0; step < lengths[series]; ++step) {
        const double known = random.normal();
        const double y = 10 * id + 3 * std::sin(step * 0.7 + id) + known + 0.3 * random.normal();
        const bool hidden = step > 1 && random.chance(0.03);
        cells.insert(cells.end(),
                     {id, double(step - lengths[series]), hidden ? kMissing : y, random.normal(),
                      known, double(series % 3), random.chance(0.01) ? random.normal() : 0});
      }
    }
  }

  [[nodiscard]] double at(size_t series, int step, size_t column) const {
    return step < 0 ? kMissing : cells[(first[series] + step) * kColumns + column];
  }

  [[nodiscard]] Frames frames() const {
    return {table_over(cells, {"unique_id", "ds", "y", "past", "known", "fixed", "rare"})};
  }

  static std::shared_ptr<Table> table_over(const std::vector<double>& values,
                                           const std::vector<std::string>& names) {
    const Matrix matrix{.data = values.data(),
                        .rows = values.size() / names.size(),
                        .columns = names.size(),
                        .row_stride = static_cast<ptrdiff_t>(8 * names.size()),
                        .column_stride = 8};
    return make_table({matrix}, names);
  }

  std::vector<int> lengths;
  std::vector<size_t> first;
  std::vector<double> cells;
};

Options options_for(uint32_t input_size, const Settings& settings) {
  return {.h = 3,
          .input_size = input_size,
          .statics = {"fixed"},
          .past = {"past"},
          .future = {"known", "rare"},
          .differences = std::vector<uint32_t>{},
          .scaling = "none",
          .rounds = 3,
          .params = parse_params(settings)};
}

// Every window as a row of its own, binned with the cuts of `views`.
std::string explicit_model(const Sample& sample, const Setup& setup, const DatasetPtr& views) {
  const auto width = static_cast<int>(setup.input_size.value_or(0));
  std::vector<double> cells;
  std::vector<double> labels;
  for (size_t series = 0; series < sample.lengths.size(); ++series) {
    const int length = sample.lengths[series];
    for (int step = std::clamp(length - width, 1, width); step < length; ++step) {
      if (is_missing(sample.at(series, step, 2))) continue;
      labels.push_back(sample.at(series, step, 2));
      for (int lag = 1; lag <= width; ++lag) cells.push_back(sample.at(series, step - lag, 2));
      for (int lag = 3; lag < 3 + width; ++lag) cells.push_back(sample.at(series, step - lag, 3));
      for (const size_t column : {4, 6, 5}) cells.push_back(sample.at(series, step, column));
    }
  }
  std::vector<std::string> names;
  for (const Feature& feature : views->schema->features) names.push_back(feature.name);
  const RawData raw{Sample::table_over(cells, names),
                    {{Column{.data = labels.data(), .length = labels.size(), .stride = 8}}}};
  Booster booster(setup.params, {make_dataset(raw, setup.params, views, false)});
  for (uint32_t round = 0; round < setup.rounds; ++round) booster.step();
  return serialize(*booster.finish());
}

std::string model_with(Options options, const Sample& sample, const Settings& more = {}) {
  options.params = overlay(options.params, parse_params(more));
  std::string bytes = serialize(*fit(options, sample.frames()).model);
  EXPECT_EQ(memory_usage().held, Bytes{});
  return bytes;
}

TEST(Forecast, ViewsGiveTheModelOfExplicitWindowsOnBothDevices) {
  const Sample sample({400, 1, 2, 30, 75, 330, 160});
  const std::vector<std::pair<uint32_t, Settings>> cases{
      {1, {}},
      {2, {{"max_bin", "4"}, {"booster", "dart"}, {"rate_drop", "0.5"}}},
      {33, {{"subsample", "0.6"}, {"colsample_bytree", "0.5"}}},
      {40, {{"grow_policy", "symmetric"}, {"max_depth", "3"}, {"max_bin", "32"}}},
      {5, {{"grow_policy", "mixed"}}},
      {150, {{"max_bin", "16"}, {"max_depth", "4"}, {"min_data_in_leaf", "3"}}}};
  for (const auto& [width, settings] : cases) {
    SCOPED_TRACE(width);
    Options options = options_for(width, settings);
    options.params = overlay(parse_params({{"max_depth", "4"}}), options.params);
    const std::string model = model_with(options, sample);
    EXPECT_TRUE(model == model_with(options, sample, {{"device", "cuda"}}));
    EXPECT_GT(deserialize(model)->tree(0).nodes.size(), 7U);

    Job job;
    const forecast::Setup setup(options, *sample.frames().series);
    const Design design{.h = setup.h, .input_size = width, .scaling = Scaling::none};
    auto positions =
        bin_positions(job, design, Panel(job, setup, sample.frames()), setup.params, kEndOfTime);
    const TrainingSet set(job, std::move(positions).value());
    const DatasetPtr views = std::get<DatasetPtr>(set.inputs.training);
    EXPECT_LE(views->layout.dense_row_bytes, 7U);
    EXPECT_TRUE(model == explicit_model(sample, setup, views));
  }
}

TEST(Forecast, ThePlanAndTheLimitsHold) {
  const Sample sample(std::vector(60, 250));
  for (const std::string device : {"cpu", "cuda"}) {
    SCOPED_TRACE(device);
    Options options = options_for(40, {{"device", device}, {"max_depth", "3"}, {"max_bin", "16"}});
    options.rounds = 2;
    const Plan planned = plan(options, sample.frames());
    reset_peak_memory();
    const std::string model = model_with(options, sample);
    EXPECT_TRUE(memory_usage().peak.within(planned.peak));
    EXPECT_GT(memory_usage().peak.host, planned.peak.host * 9 / 10);

    const bool gpu = device == "cuda";
    const std::string name = gpu ? "device_memory_limit" : "memory_limit";
    const uint64_t least = gpu ? planned.least.device : planned.least.host;
    reset_peak_memory();
    EXPECT_TRUE(model == model_with(options, sample, {{name, concat(least)}}));
    EXPECT_LE(memory_usage().peak.in(gpu ? Space::device : Space::host), least);
    EXPECT_THROW(model_with(options, sample, {{name, concat(least / 2)}}), OutOfMemory);
    EXPECT_EQ(memory_usage().held, Bytes{});
    options.params = overlay(options.params, parse_params({{name, concat(least)}}));
    if (gpu) {
      EXPECT_NE(plan(options, sample.frames()).bins.find("pages"), std::string::npos);
    }
  }
}

TEST(Forecast, TrialsChooseTheSameOnBothDevicesAndWithinTheLeastLimit) {
  const Sample sample({90, 1, 30, 70});
  Options options = options_for(4, {{"max_depth", "2"}, {"learning_rate", "0.5"}});
  options.differences.reset();
  options.rounds.reset();
  options.season_length = 9;
  options.quantiles = {0.1, 0.9};
  const Plan planned = plan(options, sample.frames());
  reset_peak_memory();
  const std::string model = model_with(options, sample);
  EXPECT_TRUE(memory_usage().peak.within(planned.peak));
  EXPECT_TRUE(model == model_with(options, sample, {{"device", "cuda"}}));
  reset_peak_memory();
  EXPECT_TRUE(model == model_with(options, sample, {{"memory_limit", concat(planned.least.host)}}));
  EXPECT_LE(memory_usage().peak.host, planned.least.host);
}

TEST(Forecast, AFailureAnywhereLeavesNothingHeld) {
  const Sample sample({12, 15});
  Options options = options_for(2, {{"nthread", "1"}});
  options.rounds = 1;
  options.differences.reset();
  int64_t successes = 0;
  for (bool failed = true; failed; ++successes) {
    fail_reservation_after(successes);
    try {
      fit(options, sample.frames());
      failed = false;
    } catch (const OutOfMemory&) {
      EXPECT_EQ(memory_usage().held, Bytes{});
    }
  }
  fail_reservation_after(-1);
  EXPECT_GT(successes, 20);
}

}  // namespace
}  // namespace leanboost::forecast
