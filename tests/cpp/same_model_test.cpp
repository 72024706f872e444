// The same data and parameters give the same bytes, however and wherever the job is run.
#include <cstdlib>

#include "end_to_end.hpp"

namespace leanboost::end_to_end {
namespace {

void cap_simd(const char* level) {
#ifdef _WIN32
  _putenv_s("LEANBOOST_SIMD", level);
#else
  setenv("LEANBOOST_SIMD", level, 1);
#endif
}

constexpr int kRounds = 3;

struct Size {
  uint64_t seed;
  size_t rows;
};

// Above 4,096 rows gradients may be narrow; above 65,536 their sums pass 32 bits.
std::vector<Size> sizes() {
  std::vector<Size> all;
  for (uint64_t seed = 0; seed < 2 * kObjectives.size(); ++seed) all.push_back({seed, 200 + seed});
  for (uint64_t seed = 0; seed < 7; ++seed) all.push_back({seed, 9000 + seed});
  for (uint64_t seed = 0; seed < 2; ++seed) all.push_back({seed, 140000 + seed});
  return all;
}

class SameModel : public testing::TestWithParam<Size> {};

// The sample with rows of weight zero, and of wild values, among its own.
Sample with_idle_rows(const Sample& sample) {
  Sample padded{
      .columns = sample.columns, .categorical = sample.categorical, .bounds = sample.bounds};
  padded.labels.resize(sample.labels.size());
  for (size_t row = 0; row < sample.rows; ++row) {
    for (int idle = row % 5 == 0 ? 1 : 0; idle >= 0; --idle, ++padded.rows) {
      for (size_t column = 0; column < sample.columns; ++column) {
        const double wild = row % 3 == 0 ? std::nan("") : double(100 + row % 50);
        padded.cells.push_back(idle == 1 ? wild : sample.at(row, column));
      }
      for (size_t i = 0; i < sample.labels.size(); ++i) {
        padded.labels[i].push_back(sample.labels[i][idle == 1 ? sample.rows - 1 - row : row]);
      }
      padded.weights.push_back(idle == 1 ? 0 : sample.weights.empty() ? 1 : sample.weights[row]);
    }
  }
  return padded;
}

TEST_P(SameModel, OnTheCpu) {
  const Case job(GetParam().seed, GetParam().rows);
  SCOPED_TRACE(job.describe());
  const Settings& settings = job.settings;
  const Settings threaded = settings + Settings{{"nthread", "7"}};
  const TrainingInputs inputs = job.inputs();
  const ModelPtr model = fit(settings, inputs, kRounds);
  EXPECT_GT(model->tree(0).nodes.size(), 1U);

  EXPECT_TRUE(same_model(model, fit(threaded, inputs, kRounds)));
  for (const char* level : {"baseline", "avx2"}) {
    cap_simd(level);
    EXPECT_TRUE(same_model(model, fit(settings, inputs, kRounds))) << level;
    cap_simd("");
  }
  const size_t batch_rows = job.training.rows / 7 + 1;
  EXPECT_TRUE(same_model(model, fit(threaded, job.inputs({Form::frame, batch_rows}), kRounds)));
  EXPECT_TRUE(same_model(model, fit(settings, job.inputs({Form::sparse}), kRounds)));
  EXPECT_TRUE(same_model(model, fit(settings + tight_limits(settings, inputs), inputs, kRounds)));
  EXPECT_TRUE(
      same_model(model, fit(threaded + tight_limits(threaded, inputs, 0.4), inputs, kRounds)));

  const ModelPtr saved = deserialize(serialize(*fit(settings, inputs, 2)));
  EXPECT_TRUE(same_model(model, fit({}, inputs, kRounds - 2, saved)));

  if (job.training.query_ids.empty()) {
    const Sample padded = with_idle_rows(job.training);
    EXPECT_TRUE(same_model(model, fit(settings, {raw_data(padded), inputs.evals}, kRounds)));
  }
  EXPECT_EQ(memory_usage().held, Bytes{});
}

TEST_P(SameModel, OnCuda) {
#ifdef LB_CUDA_ON_HOST
  if (GetParam().rows > 65536 && GetParam().seed != 1)
    GTEST_SKIP() << "one such table is enough on fibers";
#endif
  const Case job(GetParam().seed, GetParam().rows);
  SCOPED_TRACE(job.describe());
  const Settings cuda = job.settings + kOnCuda;
  const TrainingInputs inputs = job.inputs();
  const ModelPtr model = fit(job.settings, inputs, kRounds);

  EXPECT_TRUE(same_model(model, fit(cuda, inputs, kRounds)));
  EXPECT_EQ(predicted(*model, job.validation), predicted(*model, job.validation, kOnCuda));

  // Begun on the CPU, and gone on with from pages streamed to the device.
  const ModelPtr begun = fit(job.settings, inputs, kRounds - 1);
  const TrainingInputs pieces =
      job.inputs({GetParam().seed % 2 == 0 ? Form::sparse : Form::matrix, 150});
  const Bytes least = plan(parse_params(cuda), pieces, begun).least;
  const Settings limits{{"memory_limit", concat(least.host)},
                        {"device_memory_limit", concat(least.device)}};
  EXPECT_TRUE(same_model(model, fit(cuda + limits, pieces, 1, begun)));
  EXPECT_EQ(memory_usage().held, Bytes{});
}

INSTANTIATE_TEST_SUITE_P(Seeded, SameModel, testing::ValuesIn(sizes()), [](const auto& info) {
  return concat("seed_", info.param.seed, "_rows_", info.param.rows);
});

TEST(SameTable, ADatasetGivesTheModelOfItsRawData) {
  const Sample sample = make_sample(1, 500, 8, "reg:squarederror", true);
  const DatasetPtr dataset = make_dataset(raw_data(sample), {}, nullptr, false);
  const ModelPtr model = fit({}, sample, kRounds);
  EXPECT_TRUE(same_model(model, fit({}, TrainingInputs{dataset}, kRounds)));
  EXPECT_TRUE(same_model(model, fit(kOnCuda, TrainingInputs{dataset}, kRounds)));
}

TEST(SameTable, TheLeastLimitsReallySpillAndStream) {
  const Sample sample = make_sample(2, 30000, 128);
  const TrainingInputs inputs{raw_data(sample)};
  const Settings cpu{{"max_depth", "2"}, {"max_bin", "32"}, {"nthread", "2"}};
  const ModelPtr model = fit(cpu, inputs, 1);
  for (const Settings& settings : {cpu, cpu + kOnCuda}) {
    const Settings limited = settings + tight_limits(settings, inputs);
    EXPECT_EQ(plan(parse_params(settings), inputs).spill_bytes, 0U);
    EXPECT_GT(plan(parse_params(limited), inputs).spill_bytes, 0U);
    EXPECT_TRUE(same_model(model, fit(limited, inputs, 1)));
  }
}

}  // namespace
}  // namespace leanboost::end_to_end
