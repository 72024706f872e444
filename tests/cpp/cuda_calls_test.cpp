// What fits and predictions ask of the CUDA runtime, as the emulator sees it.
#include <thread>

#include "controls.hpp"
#include "cuda/block.cuh"
#include "cuda/cuda.hpp"
#include "diagnostics/check_device.hpp"
#include "end_to_end.hpp"
#include "memory/buffer.hpp"

namespace leanboost::end_to_end {
namespace {

using cuda_on_host::controls;
using cuda_on_host::usage;
using cuda_on_host::Usage;

class CudaCalls : public testing::Test {
  void TearDown() override {
    controls() = {};
    EXPECT_EQ(usage().device_bytes + usage().pinned_bytes + usage().handles, 0);
  }
};

// On a thread that has no device current, as a new user's has none.
TEST_F(CudaCalls, AFitOnAnotherGpuNeverTouchesTheFirst) {
  controls().devices = 2;
  const Usage before = usage();
  std::thread([] {
    const Settings second{{"device", "cuda:1"}, {"max_depth", "2"}};
    Sample sample = make_sample(1, 300, 8);
    const TrainingInputs inputs{raw_data(sample, {Form::matrix, 100})};
    for (const Settings& settings : {second, second + tight_limits(second, inputs)}) {
      Booster booster(parse_params(settings), inputs);
      booster.step();
      booster.attach(inputs);
      booster.set_params(parse_params({{"reg_lambda", "3"}}));
      booster.reset();
      booster.attach(inputs);
      booster.step();
      predicted(*booster.model(), sample, second, Output::contributions);
    }
    sample.weights.assign(sample.rows, 1e10);
    EXPECT_THROW(fit(second + Settings{{"learning_rate", "1e30"}}, sample, 9), InvalidArgument);
  }).join();
  EXPECT_EQ(usage().calls_on[0], before.calls_on[0]);
  EXPECT_GT(usage().calls_on[1], before.calls_on[1]);
}

TEST_F(CudaCalls, TheEmulatorFailsACallWithTheWrongDeviceCurrent) {
  controls().devices = 2;
  const Job job{.device = cuda::open_device(1)};
  EXPECT_DEATH(cuda::gpu_of(job).wait(), "wrong device current");
}

TEST_F(CudaCalls, OnlyAnUploadsSourceMayChangeAtOnce) {
  const Job job{.device = cuda::open_device(0)};
  const Buffer buffer(job, Space::device, sizeof(int));
  cuda::Gpu& gpu = cuda::gpu_of(job);
  const auto send_and_change = [&](auto send) {
    int value = 7;
    (gpu.*send)(buffer.data(), &value, sizeof value);
    value = 8;
    gpu.wait();
    job.copy(&value, buffer.data(), sizeof value);
    return value;
  };
  EXPECT_EQ(send_and_change(&cuda::Gpu::upload), 7);
  EXPECT_DEATH(send_and_change(&cuda::Gpu::queue_copy), "pageable source changed");
}

TEST_F(CudaCalls, AutoPassesOverAGpuThatTheBuildHasNoKernelsFor) {
  const Sample sample = make_sample(1, 5000, 100);
  const Settings stump{{"max_depth", "1"}, {"nthread", "1"}};
  const Settings automatic = stump + Settings{{"device", "auto"}};
  const ModelPtr expected = fit(stump, sample, 1);
  controls() = {.devices = 2, .without_kernels = 1};
  uint64_t launches = usage().launches;
  EXPECT_TRUE(same_model(fit(automatic, sample, 1), expected));
  EXPECT_GT(usage().launches, launches);

  controls().without_kernels = 3;
  launches = usage().launches;
  EXPECT_TRUE(same_model(fit(automatic, sample, 1), expected));
  EXPECT_EQ(usage().launches, launches);
  try {
    fit(kOnCuda, sample, 1);
    ADD_FAILURE() << "trained without kernels";
  } catch (const DeviceError& error) {
    EXPECT_NE(std::string(error.what()).find("CUDAARCHS=75"), std::string::npos) << error.what();
  }
}

TEST_F(CudaCalls, AutoStartsNoGpuForWorkThatTheCpuDoesSooner) {
  const Settings automatic{{"device", "auto"}, {"nthread", "1"}, {"max_depth", "8"}};
  const Sample small = make_sample(1, 3000, 3);
  const Usage before = usage();
  const ModelPtr model = fit(automatic, small, 50);
  fit(automatic, {make_dataset(raw_data(small), parse_params(automatic), nullptr, false)}, 1);
  predicted(*model, small, automatic);
  predicted(*model, make_sample(2, 10, 3), automatic, Output::contributions);
  EXPECT_EQ(plan(parse_params(automatic), {raw_data(small)}).peak.device, 0U);
  EXPECT_EQ(plan(parse_params(automatic), DataShape{3000, 3}).peak.device, 0U);
  EXPECT_EQ(usage().calls_on, before.calls_on);

  const DataShape large{100'000, 10};
  EXPECT_GT(plan(parse_params(automatic), large).peak.device, 0U);
  EXPECT_EQ(plan(parse_params(automatic + Settings{{"nthread", "4"}}), large).peak.device, 0U);
  controls().runs_kernels = false;
  predicted(*model, make_sample(2, 50'000, 3), automatic, Output::contributions);
  EXPECT_GT(usage().launches, before.launches);
}

// Such a call has no pinned memory, whose release would wait in any case.
TEST_F(CudaCalls, APredictionWithinTheDeviceWaitsBeforeItsMemoryGoes) {
  const Sample sample = make_sample(1, 300, 3);
  const ModelPtr model = fit({}, sample, 3);
  const Job job{.device = cuda::open_device(0)};
  const Buffer cells(job, Space::device, sample.cells.size() * sizeof(double));
  job.copy(cells.data(), sample.cells.data(), cells.bytes());
  const auto table =
      make_table({Matrix{CellType::f64, cells.data(), sample.rows, 3, 24, 8, DevicePlace{0, 0}}});
  int failures = 0;
  for (int64_t calls = 0; controls().calls_until_failure < 0; ++calls) {
    controls().calls_until_failure = calls;
    try {
      const DeviceResult result = predict_on_device(*model, *table, {}, parse_params({}), {});
      job.device->zero(result.data.get(), sizeof(double));  // as another library's kernel might
    } catch (const DeviceError&) {
      ++failures;
    }
  }
  EXPECT_GT(failures, 5);
}

TEST_F(CudaCalls, CheckDeviceNoticesMemoryThatDoesNotComeBack) {
  EXPECT_TRUE(check_device({DeviceKind::cuda}).memory_returned);
  controls().bytes_lost_at_each_free = 1;
  const DeviceCheck check = check_device({DeviceKind::cuda});
  EXPECT_TRUE(check.same_bits());
  EXPECT_FALSE(check.memory_returned);
}

// The host polls for an interrupt at each wait.
TEST_F(CudaCalls, ExplainingMoreRowsTakesShorterLaunches) {
  const ModelPtr model = fit({{"max_depth", "8"}}, make_sample(1, 3000, 3), 200);
  controls().runs_kernels = false;
  const auto waits_for = [&](size_t rows) {
    const Sample sample = make_sample(2, rows, 3);
    const uint64_t before = usage().waits;
    predicted(*model, sample, kOnCuda, Output::contributions);
    return usage().waits - before;
  };
  EXPECT_GE(waits_for(200'000), waits_for(100) + 8);
}

TEST_F(CudaCalls, PredictionSendsFloatsAsFloats) {
  Sample sample = make_sample(1, 20'000, 2);
  const ModelPtr model = fit({{"max_depth", "2"}}, sample, 2);
  const auto bytes_a_cell = [&](const Table& table) {
    std::vector<double> margins(sample.rows);
    const uint64_t before = usage().uploaded_bytes;
    predict(*model, table, {.output = Output::margin},
            parse_params(kOnCuda + Settings{{"device_memory_limit", "300kB"}}), {}, margins.data());
    EXPECT_EQ(margins, predicted(*model, sample));
    return (usage().uploaded_bytes - before) / sample.cells.size();
  };
  EXPECT_EQ(bytes_a_cell(*table_of(sample, {Form::frame})), 8);
  const std::vector<float> floats(sample.cells.begin(), sample.cells.end());
  sample.cells.assign(floats.begin(), floats.end());
  EXPECT_EQ(bytes_a_cell(*table_of(sample, {Form::frame})), 4);
  EXPECT_EQ(bytes_a_cell(*make_table({Matrix{CellType::f32, floats.data(), sample.rows, 2, 8, 4}})),
            4);
}

TEST_F(CudaCalls, ARoundWaitsOnceWhateverItsTreesAre) {
  const Sample sample = make_sample(1, 300, 8, "multi:softprob", true);
  for (const char* policy : {"depthwise", "symmetric", "mixed"}) {
    Booster booster(parse_params(kOnCuda + Settings{{"grow_policy", policy},
                                                    {"max_depth", "4"},
                                                    {"colsample_bylevel", "0.8"},
                                                    {"subsample", "0.8"}}),
                    {raw_data(sample)});
    booster.step();
    const uint64_t before = usage().waits;
    for (int round = 0; round < 3; ++round) booster.step();
    EXPECT_EQ(usage().waits - before, 3) << policy;
  }
}

uint64_t in_second_round(const Settings& settings, const Sample& sample, uint64_t Usage::* count) {
  Booster booster(parse_params(kOnCuda + settings), {raw_data(sample)});
  booster.step();
  const Usage before = usage();
  booster.step();
  return usage().*count - before.*count;
}

// Every column has all its bins.
Sample continuous(size_t rows, size_t columns, int classes) {
  Random random(rows);
  Sample sample{.rows = rows, .columns = columns, .labels = {{}}};
  while (sample.cells.size() < rows * columns) sample.cells.push_back(random.normal());
  while (sample.labels[0].size() < rows) sample.labels[0].push_back(double(random.below(classes)));
  return sample;
}

TEST_F(CudaCalls, WhatIsChosenAutomaticallyGrowsWithoutTheHost) {
  const Settings deep{{"max_depth", "10"}, {"colsample_bynode", "0.6"}};
  EXPECT_EQ(in_second_round(deep, continuous(600, 40, 100), &Usage::waits), 1U);
  // One more wait is for the sketch's range, and one for the leaves' sums.
  const Settings vectors{{"objective", "multi:softprob"}, {"multi_strategy", "multi_output_tree"}};
  EXPECT_EQ(in_second_round(deep + vectors, continuous(600, 4, 9), &Usage::waits), 3U);
}

TEST_F(CudaCalls, TalliesGatherInSharedMemory) {
  const Settings stumps{{"max_depth", "1"}, {"max_bin", "4"}};
  const Sample sample = continuous(4000, 2, 20);
  for (const Settings& leaves :
       {Settings{{"objective", "multi:softprob"}, {"multi_strategy", "multi_output_tree"}},
        Settings{{"objective", "reg:absoluteerror"}}, Settings{{"linear_tree", "true"}}}) {
    EXPECT_LT(in_second_round(stumps + leaves, sample, &Usage::device_atomics), sample.rows / 4);
  }
}

TEST_F(CudaCalls, ColumnsOfThousandsOfValuesGatherInSharedMemory) {
  const Sample sample = continuous(60'000, 2, 100);
  EXPECT_LT(
      in_second_round({{"max_depth", "1"}, {"max_bin", "4000"}}, sample, &Usage::device_atomics),
      sample.cells.size() / 4);
}

TEST_F(CudaCalls, RawValuesGoUpInAFewCopies) {
  const Sample sample = continuous(200, 300, 2);
  const auto copies = [&](const char* linear) {
    const uint64_t before = usage().copies;
    const Booster booster(parse_params(kOnCuda + Settings{{"linear_tree", linear}}),
                          {raw_data(sample)});
    return usage().copies - before;
  };
  EXPECT_LE(copies("true"), copies("false") + 2);
}

}  // namespace
}  // namespace leanboost::end_to_end
