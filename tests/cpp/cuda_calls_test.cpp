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
      Booster booster(settings, inputs);
      booster.step();
      booster.attach(inputs);
      booster.set_params({{"reg_lambda", "3"}});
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
  const Sample sample = make_sample(1, 100, 3);
  const Settings automatic{{"device", "auto"}};
  const ModelPtr expected = fit({}, sample, 1);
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

TEST_F(CudaCalls, CheckDeviceNoticesMemoryThatDoesNotComeBack) {
  EXPECT_TRUE(check_device("cuda").memory_returned);
  controls().bytes_lost_at_each_free = 1;
  const DeviceCheck check = check_device("cuda");
  EXPECT_TRUE(check.same_bits());
  EXPECT_FALSE(check.memory_returned);
}

// The host polls for an interrupt at each wait.
TEST_F(CudaCalls, ExplainingMoreRowsTakesShorterLaunches) {
  const ModelPtr model = fit({{"max_depth", "8"}}, make_sample(1, 3000, 3), 40);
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
    Booster booster(kOnCuda + Settings{{"grow_policy", policy},
                                       {"max_depth", "4"},
                                       {"colsample_bylevel", "0.8"},
                                       {"subsample", "0.8"}},
                    {raw_data(sample)});
    booster.step();
    const uint64_t before = usage().waits;
    for (int round = 0; round < 3; ++round) booster.step();
    EXPECT_EQ(usage().waits - before, 3) << policy;
  }
}

}  // namespace
}  // namespace leanboost::end_to_end
