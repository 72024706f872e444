// Memory is planned, limits hold, and nothing is held afterwards.
#include <chrono>
#include <thread>

#include "end_to_end.hpp"

namespace leanboost::end_to_end {
namespace {

class Memory : public testing::TestWithParam<const char*> {
 protected:
  void TearDown() override { EXPECT_EQ(memory_usage().held, Bytes{}); }
  static Settings here() { return {{"device", GetParam()}}; }
  static bool on_cuda() { return std::string_view(GetParam()) == "cuda"; }
};

Bytes peak_of_fit(const Settings& settings, const TrainingInputs& inputs, int rounds = 2) {
  reset_peak_memory();
  fit(settings, inputs, rounds);
  return memory_usage().peak;
}

void expect_plan_is_met(const Settings& settings, const TrainingInputs& inputs) {
  const Plan planned = plan(parse_params(settings), inputs);
  SCOPED_TRACE(planned.describe());
  ASSERT_TRUE(planned.fits);
  const Bytes peak = peak_of_fit(settings, inputs);
  const Params params = parse_params(settings);
  const Bytes limit{params.memory_limit, params.device_memory_limit};
  for (const Space space : {Space::host, Space::device}) {
    EXPECT_LE(peak.in(space), planned.peak.in(space));
    EXPECT_GE(peak.in(space), planned.peak.in(space) * 95 / 100);
    EXPECT_LE(planned.peak.in(space), limit.in(space) == 0 ? kUnlimited : limit.in(space));
  }
}

// Seven random classes on uniform features, so that trees never stop splitting.
Sample noise(size_t rows) {
  Random random(rows);
  Sample sample{.rows = rows, .columns = 9, .labels = {{}}};
  while (sample.cells.size() < 9 * rows) sample.cells.push_back(random.unit());
  while (sample.labels[0].size() < rows) sample.labels[0].push_back(double(random.below(7)));
  return sample;
}

TEST_P(Memory, ThePeakIsThePlansUnderAnyLimit) {
  for (uint64_t seed = 0; seed < kObjectives.size() && !HasFailure(); ++seed) {
    Random random(seed);
    const Case job(seed, 100 + random.below(on_cuda() ? 2000 : 20000));
    SCOPED_TRACE(concat("seed ", seed, ", ", job.describe()));
    const Settings settings = job.settings + here() + Settings{{"nthread", concat(1 + seed % 3)}};
    const TrainingInputs inputs =
        job.inputs({random.among({Form::matrix, Form::frame, Form::sparse})});
    expect_plan_is_met(settings, inputs);
    expect_plan_is_met(settings + tight_limits(settings, inputs, random.among({0.0, 0.3, 0.8})),
                       inputs);
  }
}

TEST_P(Memory, ThePlanFromTheShapeIsAnUpperBound) {
  for (uint64_t seed = 0; seed < 3 * kObjectives.size(); ++seed) {
    const Case job(seed, 100 + 97 * seed);
    const Sample& sample = job.training;
    if (!sample.categorical.empty()) continue;
    SCOPED_TRACE(concat("seed ", seed, ", ", job.describe()));
    const DataShape shape{
        .rows = sample.rows,
        .columns = sample.columns,
        .classes = job.objective.starts_with("multi") ? 3U : 0U,
        .targets = sample.bounds ? 1 : static_cast<uint32_t>(sample.labels.size()),
        .eval_rows = job.validation.rows,
        .weighted = true,
        .double_labels = true};
    const Plan bound = plan(parse_params(job.settings + here()), shape);
    const Plan exact = plan(parse_params(job.settings + here()), job.inputs());
    for (const Space space : {Space::host, Space::device}) {
      EXPECT_GE(bound.peak.in(space), exact.peak.in(space));
      EXPECT_GE(bound.least.in(space), exact.least.in(space));
    }
  }
}

TEST_P(Memory, OneByteBelowTheLeastIsRefusedBeforeTraining) {
  for (uint64_t seed = 0; seed < 8; ++seed) {
    const Case job(seed, 300 + 700 * seed);
    SCOPED_TRACE(concat("seed ", seed, ", ", job.describe()));
    const Settings settings = job.settings + here();
    const Bytes least = plan(parse_params(settings), job.inputs()).least;
    const Settings enough = settings + tight_limits(settings, job.inputs());
    EXPECT_EQ(fit(enough, job.inputs(), 1)->rounds(), 1U);
    for (const bool on_device : {false, true}) {
      if (on_device && !on_cuda()) continue;
      const uint64_t needed = on_device ? least.device : least.host;
      const Settings too_little =
          enough +
          Settings{{on_device ? "device_memory_limit" : "memory_limit", concat(needed - 1)}};
      EXPECT_FALSE(plan(parse_params(too_little), job.inputs()).fits);
      try {
        const Booster booster(parse_params(too_little), job.inputs());
        ADD_FAILURE() << "accepted a limit of " << needed - 1;
      } catch (const OutOfMemory& error) {
        EXPECT_EQ(error.on_device, on_device);
        EXPECT_EQ(error.needed, needed) << error.what();
        EXPECT_EQ(error.available, needed - 1);
      }
    }
  }
}

TEST_P(Memory, ThePeakDoesNotDependOnChunking) {
  const Sample sample = make_sample(1, 3000, 13);
  const Bytes whole = peak_of_fit(here(), {raw_data(sample)}, 1);
  for (const size_t batch_rows : {17, 1000}) {
    const Bytes peak = peak_of_fit(here(), {raw_data(sample, {Form::matrix, batch_rows})}, 1);
    EXPECT_EQ(peak.host, whole.host);
    EXPECT_EQ(peak.device, whole.device);
  }
}

TEST_P(Memory, ResetLeavesOnlyTheModelAndTheCallersDataset) {
  const Sample sample = make_sample(1, 300, 8);
  const DatasetPtr dataset = make_dataset(raw_data(sample), parse_params(here()), nullptr, false);
  const Bytes kept = memory_usage().held;
  EXPECT_GT(kept.host, 0U);
  EXPECT_EQ(kept.device, 0U);

  Booster booster(parse_params(here()), {dataset});
  booster.step();
  EXPECT_GT(memory_usage().held.in(on_cuda() ? Space::device : Space::host),
            on_cuda() ? 0 : kept.host);
  booster.reset();
  EXPECT_EQ(memory_usage().held, kept);
  EXPECT_EQ(dataset.use_count(), 1);
  EXPECT_THROW(booster.step(), InvalidState);

  booster.attach({dataset});
  booster.step();
  EXPECT_TRUE(same_model(booster.finish(), fit({}, sample, 2)));
  EXPECT_EQ(memory_usage().held, kept);
}

TEST_P(Memory, KeptModelsHoldNothing) {
  const Sample sample = make_sample(1, 32, 10, "binary:logistic");
  std::vector<ModelPtr> models;
  for (int i = 0; i < 10; ++i) {
    models.push_back(fit(here() + Settings{{"objective", "binary:logistic"}}, sample, 3));
    predicted(*models.back(), sample, here());
    EXPECT_EQ(memory_usage().held, Bytes{});
  }
}

TEST_P(Memory, AFailureFreesEverything) {
  Sample sample = make_sample(1, 300, 8);
  sample.weights.assign(sample.rows, 1e10);
  Booster booster(parse_params(here() + Settings{{"learning_rate", "1e30"}}), {raw_data(sample)});
  const auto diverge = [&booster] {
    for (int round = 0; round < 5; ++round) booster.step();
  };
  EXPECT_THROW(diverge(), InvalidArgument);
  EXPECT_EQ(memory_usage().held, Bytes{});
  sample.labels[0].back() = std::nan("");
  EXPECT_THROW(fit(here(), sample, 1), InvalidArgument);
}

TEST_P(Memory, AnInterruptFreesEverythingAndKeepsWholeRounds) {
  struct Stop {};
  bool pressed = false;
  const Interrupt interrupt([&pressed] {
    if (pressed) throw Stop{};
  });
  const Sample sample = make_sample(1, 300, 8);
  Booster booster(parse_params(here()), {raw_data(sample)}, nullptr, interrupt);
  booster.step();
  pressed = true;
  std::this_thread::sleep_for(std::chrono::milliseconds(60));  // until the next poll is due
  EXPECT_THROW(booster.step(), Stop);
  EXPECT_EQ(memory_usage().held, Bytes{});
  EXPECT_TRUE(same_model(booster.model(), fit({}, sample, 1)));
  EXPECT_THROW(Booster(parse_params(here()), {raw_data(sample)}, nullptr, interrupt), Stop);
}

TEST_P(Memory, DeepTreesNeedNoMoreThanShallowOnes) {
  const Sample full = noise(30000);
  const Sample run = on_cuda() ? noise(600) : full;
  for (const char* depth : {"18", "40"}) {
    const Settings settings =
        here() + Settings{{"objective", "multi:softprob"}, {"max_depth", depth}, {"nthread", "2"}};
    const Bytes planned = plan(parse_params(settings), {raw_data(full)}).peak;
    EXPECT_LE(planned.host + planned.device, 128'000'000U);
    const Bytes peak = peak_of_fit(settings, {raw_data(run)}, 1);
    EXPECT_LE(peak.host + peak.device, 128'000'000U);
  }
}

TEST_P(Memory, LossguideOnABigTable) {
  const Settings depthwise = here() + Settings{{"max_bin", "63"},
                                               {"max_depth", "9"},
                                               {"reg_lambda", "3"},
                                               {"learning_rate", "0.09"},
                                               {"min_data_in_leaf", "30000"},
                                               {"nthread", "2"}};
  const Settings lossguide =
      depthwise + Settings{{"grow_policy", "lossguide"}, {"max_leaves", "511"}};
  const Space space = on_cuda() ? Space::device : Space::host;
  const DataShape big{.rows = 34'000'000, .columns = 100};
  const uint64_t needed = plan(parse_params(lossguide), big).peak.in(space);
  EXPECT_LE(needed, plan(parse_params(depthwise), big).peak.in(space) * 105 / 100);
  if (on_cuda()) {
    // Given room, it keeps the bins a second time. That is the first thing to go.
    const Plan lean =
        plan(parse_params(lossguide + Settings{{"device_memory_limit", "4.5GB"}}), big);
    EXPECT_TRUE(lean.fits);
    EXPECT_EQ(lean.bins, "on the GPU");
    EXPECT_LT(needed - 100 * big.rows, 4'550'000'000U);
    EXPECT_TRUE(plan(parse_params(lossguide + Settings{{"device_memory_limit", "2GB"}}), big).fits);
  } else {
    EXPECT_TRUE(plan(parse_params(lossguide + Settings{{"memory_limit", "160MB"}}),
                     DataShape{3'000'000, 100})
                    .fits);
  }

  const Sample sample = make_sample(3, 5000, 100);
  const TrainingInputs inputs{raw_data(sample)};
  const Settings small = lossguide + Settings{{"min_data_in_leaf", "200"}};
  const Settings limited = small + tight_limits(small, inputs, 0.2);
  EXPECT_TRUE(same_model(fit(small, inputs, 1), fit(limited, inputs, 1)));
}

INSTANTIATE_TEST_SUITE_P(On, Memory, testing::Values("cpu", "cuda"),
                         [](const auto& info) { return std::string(info.param); });

}  // namespace
}  // namespace leanboost::end_to_end
