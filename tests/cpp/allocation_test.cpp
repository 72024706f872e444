// Fails each allocation in turn, through fit and predict. `make test` also runs this under
// AddressSanitizer and LeakSanitizer.
#include <functional>

#include "end_to_end.hpp"
#ifdef LB_CUDA_ON_HOST
#include "controls.hpp"
#endif

namespace leanboost::end_to_end {
namespace {

struct Work {
  const char* objective;
  Settings settings;
  Form form = Form::matrix;
  bool tight = false;
};

std::vector<Work> works() {
  return {{"multi:softprob", {{"subsample", "0.8"}, {"eval_metric", "auc"}}},
          {"reg:absoluteerror",
           {{"grow_policy", "lossguide"}, {"max_leaves", "3"}},
           Form::sparse,
           true},
          {"binary:logistic", {{"linear_tree", "true"}, {"grow_policy", "symmetric"}}, Form::frame},
          {"rank:ndcg", {{"booster", "dart"}, {"one_drop", "true"}}}};
}

void expect_nothing_held() {
  EXPECT_EQ(memory_usage().held, Bytes{});
#ifdef LB_CUDA_ON_HOST
  const cuda_on_host::Usage usage = cuda_on_host::usage();
  EXPECT_EQ(usage.device_bytes + usage.pinned_bytes + usage.handles, 0U);
#endif
}

// fail_after(n) lets n operations succeed and fails the next; fail_after(-1) fails none.
template <class Failure>
void fail_each_in_turn(const Work& work, const char* device,
                       const std::function<void(int64_t)>& fail_after) {
  const Sample training = make_sample(1, 100, 6, work.objective, true);
  const Sample validation = make_sample(2, 40, 6, work.objective, true);
  const TrainingInputs inputs{raw_data(training, {work.form}), {{"v", raw_data(validation)}}};
  const Settings where{{"device", device}, {"nthread", "2"}};
  Settings settings =
      work.settings + where +
      Settings{{"objective", work.objective}, {"max_depth", "2"}, {"max_bin", "16"}};
  if (work.tight) settings = settings + tight_limits(settings, inputs);
  const auto fit_and_predict = [&] {
    const ModelPtr model = fit(settings, inputs, 2);
    const Output output = parse_params(settings).linear_tree ? Output::leaf : Output::contributions;
    return std::tuple(serialize(*model), predicted(*model, validation, where),
                      predicted(*model, validation, where, output));
  };
  const auto expected = fit_and_predict();

  int64_t failures = 0;
  for (bool failed = true; failed && !testing::Test::HasFailure();) {
    SCOPED_TRACE(concat(work.objective, ", after ", failures, " successes"));
    fail_after(failures);
    try {
      EXPECT_TRUE(fit_and_predict() == expected);
      failed = false;
    } catch (const Failure&) {
      ++failures;
    }
    fail_after(-1);
    expect_nothing_held();
  }
  EXPECT_GT(failures, 2) << work.objective;
}

TEST(Allocation, EachReservationFailsCleanlyOnTheCpu) {
  for (const Work& work : works())
    fail_each_in_turn<OutOfMemory>(work, "cpu", fail_reservation_after);
}

TEST(Allocation, EachReservationFailsCleanlyOnCuda) {
  for (const Work& work : works())
    fail_each_in_turn<OutOfMemory>(work, "cuda", fail_reservation_after);
}

#ifdef LB_CUDA_ON_HOST
TEST(Allocation, EachDeviceAllocationFailsCleanly) {
  for (const Work& work : works()) {
    fail_each_in_turn<OutOfMemory>(work, "cuda", [](int64_t successes) {
      cuda_on_host::controls().allocations_until_failure = successes;
    });
  }
}

TEST(Allocation, EachCudaCallFailsCleanly) {
  fail_each_in_turn<DeviceError>({"reg:squarederror", {}}, "cuda", [](int64_t successes) {
    cuda_on_host::controls().calls_until_failure = successes;
  });
}
#endif

}  // namespace
}  // namespace leanboost::end_to_end
