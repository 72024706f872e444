// The driver's own count of free memory, which nothing else on the GPU may be changing.
#include "../cpp/end_to_end.hpp"
#include "cuda/cuda.hpp"

namespace leanboost::end_to_end {
namespace {

uint64_t free_on_gpu() { return cuda::open_device(0)->free_bytes(); }

// CUDA keeps each kernel's code from its first launch on, so the level is read after one warm-up.
template <class Work>
void expect_memory_returns(const Work& work, int times) {
  work();
  const uint64_t level = free_on_gpu();
  for (int time = 0; time < times; ++time) work();
  EXPECT_EQ(free_on_gpu(), level);
  EXPECT_TRUE(memory_usage().held == Bytes{});
}

TEST(GpuMemory, TheDriverSeesWhatATrainingCacheHolds) {
  const Sample sample = make_sample(1, 500'000, 16);
  fit(kOnCuda, sample, 1);
  const uint64_t level = free_on_gpu();
  Booster booster(parse_params(kOnCuda), {raw_data(sample)});
  booster.step();
  // The driver hands out blocks of 2 MiB, one of which may have been open already.
  EXPECT_GE(level - free_on_gpu() + (2 << 20), memory_usage().held.device);
  EXPECT_GT(memory_usage().held.device, 16 << 20);
  booster.reset();
  EXPECT_EQ(free_on_gpu(), level);
}

TEST(GpuMemory, ReturnsAfterFitsThatStream) {
  const Sample sample = make_sample(2, 50'000, 24);
  const Settings settings = kOnCuda + tight_limits(kOnCuda, {raw_data(sample)}, 0.1);
  expect_memory_returns([&] { fit(settings, sample, 2); }, 3);
}

TEST(GpuMemory, ReturnsAfterEachAllocationFails) {
  const Sample sample = make_sample(3, 2000, 8);
  const auto fail_each = [&] {
    int64_t successes = 0;
    for (bool failed = true; failed; ++successes) {
      fail_reservation_after(successes);
      try {
        fit(kOnCuda, sample, 1);
        failed = false;
      } catch (const OutOfMemory&) {
        failed = true;
      }
    }
    fail_reservation_after(-1);
    EXPECT_GT(successes, 3);
  };
  expect_memory_returns(fail_each, 1);
}

TEST(GpuMemory, ReturnsAfterAnInterrupt) {
  struct Stop {};
  const Sample sample = make_sample(4, 20'000, 8);
  fit(kOnCuda, sample, 2);
  const auto train_until_stopped = [&] {
    bool armed = false;
    Booster booster(parse_params(kOnCuda), {raw_data(sample)}, {}, Interrupt([&] {
                      if (armed) throw Stop{};
                    }));
    armed = true;
    for (;;) booster.step();
  };
  expect_memory_returns([&] { EXPECT_THROW(train_until_stopped(), Stop); }, 3);
}

TEST(GpuMemory, AThousandKeptModelsHoldNone) {
  const Sample sample = make_sample(5, 32, 10);
  std::vector<ModelPtr> models;
  expect_memory_returns(
      [&] { predicted(*models.emplace_back(fit(kOnCuda, sample, 3)), sample, kOnCuda); }, 1000);
}

}  // namespace
}  // namespace leanboost::end_to_end
