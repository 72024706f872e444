// What may be done from several threads at once. `make test-threads` runs it under ThreadSanitizer.
#include <atomic>
#include <latch>
#include <thread>

#include "../cpp/end_to_end.hpp"
#include "model/inspect.hpp"

namespace leanboost::end_to_end {
namespace {

// Calls work(0) to work(count - 1), each on its own thread, starting together.
template <class Work>
void together(int count, const Work& work) {
  std::latch start(count);
  std::vector<std::jthread> threads;
  for (int number = 0; number < count; ++number) {
    threads.emplace_back([&, number] {
      start.arrive_and_wait();
      EXPECT_NO_THROW(work(number));
    });
  }
}

const Settings kThreads{{"nthread", "3"}};

// First, so that the parameter table and the thread pool are also first used at once.
TEST(Races, FitsOfEveryKindRunSideBySide) {
  together(3, [](int number) {
    for (uint64_t seed = number; seed < kObjectives.size(); seed += 3) {
      const Case job(seed, seed < 3 ? 20'000 : 3'000);
      EXPECT_TRUE(same_model(fit(job.settings + kThreads, job.inputs(), 2),
                             fit(job.settings, job.inputs(), 2)))
          << job.describe();
    }
  });
}

TEST(Races, FitsShareADatasetAndAModelToGoOnFrom) {
  const Sample sample = make_sample(1, 40'000, 8, "binary:logistic", true);
  const Settings settings = kThreads + Settings{{"objective", "binary:logistic"}};
  const TrainingInputs inputs{
      make_dataset(raw_data(sample), parse_params(settings), nullptr, true)};
  const ModelPtr start = fit(settings, inputs, 1);
  std::array<ModelPtr, 3> models;
  together(3, [&](int number) { models[number] = fit(settings, inputs, 2, start); });
  for (const ModelPtr& model : models) EXPECT_TRUE(same_model(model, fit(settings, inputs, 3)));
}

TEST(Races, TheFirstPredictionsOfAModelComeAtOnce) {
  // Enough rows for the tops to be built as well as the forest and the paths.
  const Sample many = make_sample(2, 10'000, 8, "multi:softprob", true);
  const Sample few = make_sample(3, 100, 8, "multi:softprob", true);
  const ModelPtr trained =
      fit({{"objective", "multi:softprob"}, {"target_statistics", "5"}}, many, 3);
  const std::string bytes = serialize(*trained);
  for (const Output output : {Output::response, Output::leaf, Output::contributions}) {
    const Sample& rows = output == Output::contributions ? few : many;
    const std::vector<double> expected = predicted(*trained, rows, {}, output);
    for (int repeat = 0; repeat < 5; ++repeat) {
      const ModelPtr fresh = deserialize(bytes);
      together(4, [&](int) {
        EXPECT_TRUE(predicted(*fresh, rows, kThreads, output) == expected);
        EXPECT_TRUE(serialize(*fresh) == bytes);
        EXPECT_EQ(importance(*fresh, "gain"), importance(*trained, "gain"));
      });
    }
  }
}

TEST(Races, ResetMeetsUse) {
  const Sample sample = make_sample(4, 2'000, 8);
  const TrainingInputs inputs{make_dataset(raw_data(sample), {}, nullptr, true), {{"training"}}};
  Booster booster(parse_params(kThreads), inputs);
  std::atomic<int> steps{0};
  std::atomic<int> refusals{0};
  const auto use = [&] {
    try {
      booster.step();
      ++steps;
      EXPECT_EQ(booster.evaluate(0).size(), 1U);
      EXPECT_EQ(booster.margins(0).size(), sample.rows);
      booster.set_params(parse_params({{"verbosity", "0"}}));
    } catch (const InvalidState&) {
      ++refusals;
      booster.attach(inputs);
    }
  };
  together(4, [&](int number) {
    while (steps < 40 || refusals < 20) {
      if (number == 0) {
        booster.reset();
      } else {
        use();
      }
      EXPECT_TRUE(std::isfinite(predicted(*booster.model(), sample)[0]));
    }
  });
  EXPECT_TRUE(same_model(booster.finish(), fit({}, TrainingInputs{inputs.training}, steps)));
}

}  // namespace
}  // namespace leanboost::end_to_end
