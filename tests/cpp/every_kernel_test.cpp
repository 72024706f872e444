// Runs every kernel on tables small enough for the race detector and for compute-sanitizer, and
// compares the results with the CPU's.
#include "cuda/cuda.hpp"
#include "end_to_end.hpp"
#include "memory/buffer.hpp"

namespace leanboost::end_to_end {
namespace {

void expect_same_fit(const Settings& settings, const TrainingInputs& inputs, int rounds = 1) {
  EXPECT_TRUE(same_model(fit(settings + kOnCuda, inputs, rounds), fit(settings, inputs, rounds)));
}

const Settings kSmall{{"max_depth", "3"}, {"max_bin", "24"}};

// Above 4,096 rows, so that gradients are narrow and a node has several tiles.
TEST(EveryKernel, NarrowTrees) {
  const Sample sample = make_sample(1, 4500, 8, "reg:squarederror", true);
  for (const char* policy : {"depthwise", "symmetric"}) {
    SCOPED_TRACE(policy);
    expect_same_fit(kSmall + Settings{{"grow_policy", policy}}, {raw_data(sample)});
  }
}

// With one column, each level's rule can split only one node. The others have several tiles of
// rows.
TEST(EveryKernel, LargeNodesThatSitLevelsOut) {
  Sample sample{.rows = 9000, .columns = 1, .labels = {{}}};
  for (size_t row = 0; row < sample.rows; ++row) {
    const double cell = sample.cells.emplace_back(double(row % 16));
    sample.labels[0].push_back(cell * cell);
  }
  expect_same_fit({{"grow_policy", "symmetric"}, {"max_depth", "5"}}, {raw_data(sample)});
}

TEST(EveryKernel, GradientsRoundedOnceForManyGroups) {
  Random random(2);
  Sample sample{.rows = 4200, .columns = 70, .labels = {{}}};
  while (sample.cells.size() < sample.rows * 70) sample.cells.push_back(double(random.below(17)));
  for (size_t row = 0; row < sample.rows; ++row) {
    sample.labels[0].push_back(sample.at(row, 3) - sample.at(row, 69) + random.normal());
  }
  expect_same_fit({{"max_depth", "2"}}, {raw_data(sample)});
}

// Wide sums of 256 bins are folded on most cards, and so are narrow ones whose rows are counted.
TEST(EveryKernel, FoldedHistogramsAndCountedRows) {
  for (const auto& [objective, rows] :
       {std::pair{"reg:squarederror", 600}, {"reg:squarederror", 4200}, {"count:poisson", 4200}}) {
    const Sample sample = make_sample(8, rows, 3, objective);
    expect_same_fit({{"objective", objective}, {"max_depth", "2"}, {"min_data_in_leaf", "20"}},
                    {raw_data(sample)}, 2);
  }
}

TEST(EveryKernel, VectorLeaves) {
  const Sample sample = make_sample(9, 300, 8, "multi:softprob", true);
  const Settings settings =
      kSmall + Settings{{"objective", "multi:softprob"}, {"multi_strategy", "multi_output_tree"}};
  expect_same_fit(settings, {raw_data(sample)});
  const ModelPtr model = fit(settings, sample, 2);
  EXPECT_EQ(predicted(*model, sample, kOnCuda, Output::contributions),
            predicted(*model, sample, {}, Output::contributions));
}

TEST(EveryKernel, NodesInBatchesFromStreamedPages) {
  const Sample sample = make_sample(3, 400, 13, "reg:squarederror", true);
  const TrainingInputs inputs{raw_data(sample, {Form::sparse})};
  for (const Settings& policy : {Settings{{"grow_policy", "lossguide"}, {"max_leaves", "5"}},
                                 Settings{{"grow_policy", "symmetric"}}}) {
    const Settings settings = kSmall + policy;
    const Settings limited = settings + kOnCuda + tight_limits(settings + kOnCuda, inputs);
    EXPECT_TRUE(same_model(fit(limited, inputs, 1), fit(settings, inputs, 1)));
  }
}

TEST(EveryKernel, ObjectivesAndMetrics) {
  for (uint64_t seed = 0; seed < kObjectives.size(); ++seed) {
    const Case job(seed, 150);
    SCOPED_TRACE(job.describe());
    expect_same_fit(job.settings + Settings{{"max_depth", "2"}, {"max_bin", "8"}}, job.inputs());
  }
}

// More rows than CUB sorts in one block.
TEST(EveryKernel, SortsForTheAreaUnderTheCurve) {
  const Sample sample = make_sample(4, 100, 2, "binary:logistic");
  const Sample held_out = make_sample(5, 12'000, 2, "binary:logistic");
  expect_same_fit({{"objective", "binary:logistic"}, {"eval_metric", "auc"}, {"max_depth", "2"}},
                  {raw_data(sample), {{"held out", raw_data(held_out)}}});
}

TEST(EveryKernel, PredictionsAndExplanations) {
  const Sample sample = make_sample(6, 150, 8, "multi:softprob", true);
  const ModelPtr model = fit(
      kSmall + Settings{{"objective", "multi:softprob"}, {"target_statistics", "5"}}, sample, 2);
  for (const Output output :
       {Output::response, Output::leaf, Output::contributions, Output::interactions}) {
    EXPECT_EQ(predicted(*model, sample, kOnCuda, output), predicted(*model, sample, {}, output));
  }
  for (const Form form : {Form::frame, Form::sparse}) {
    std::vector<double> margins(3 * sample.rows);
    predict(*model, *table_of(sample, {form, 40}), {.output = Output::margin},
            parse_params(kOnCuda), {}, margins.data());
    EXPECT_EQ(margins, predicted(*model, sample));
  }
}

TEST(EveryKernel, PredictionsFromFloatsAndInLittleRoom) {
  Sample sample = make_sample(6, 150, 8, "reg:squarederror", true);
  const ModelPtr model = fit(kSmall, sample, 2);
  for (double& cell : sample.cells) cell = static_cast<float>(cell);
  EXPECT_EQ(predicted(*model, sample, kOnCuda), predicted(*model, sample));
  // With no room for the tables of an explanation, and results that come back in slices.
  const Settings tight{{"device_memory_limit", "5kB"}, {"memory_limit", "3kB"}};
  EXPECT_EQ(predicted(*model, sample, kOnCuda + tight, Output::contributions),
            predicted(*model, sample, {}, Output::contributions));
}

TEST(EveryKernel, ATableOnTheDevice) {
  const Sample sample = make_sample(7, 600, 16);
  const Job job{.device = cuda::open_device(0)};
  const Buffer cells(job, Space::device, sample.cells.size() * sizeof(double));
  job.copy(cells.data(), sample.cells.data(), cells.bytes());
  RawData data = raw_data(sample);
  data.table = make_table({Matrix{CellType::f64, cells.data(), sample.rows, sample.columns,
                                  16 * sizeof(double), sizeof(double), DevicePlace{0, 0}}});
  const Settings settings = kSmall + Settings{{"linear_tree", "true"}};
  EXPECT_TRUE(same_model(fit(settings, {data}, 1), fit(settings, sample, 1)));
}

}  // namespace
}  // namespace leanboost::end_to_end
