// What core/fit decides that the packages' tests cannot see.
#include <gtest/gtest.h>

#include "end_to_end.hpp"
#include "predict/uncertainty.hpp"

namespace leanboost::end_to_end {
namespace {

std::string drawn_by(FitRequest request, bool prints_scores, double quiet_seconds) {
  std::string drawn;
  request.progress = {[&](const std::string& text) { drawn += text; }, prints_scores,
                      quiet_seconds};
  fit(std::move(request));
  return drawn;
}

TEST(Fit, ProgressCoversTheTrialsAndIsWiped) {
  const Sample sample = make_sample(1, 100, 8);
  FitRequest request{parse_params({{"learning_rate", "0.5"}, {"max_depth", "2"}}),
                     {raw_data(sample)}};
  const std::string drawn = drawn_by(request, false, 0);
  EXPECT_TRUE(drawn.starts_with("\rChoosing settings: trial 1, round 1")) << drawn;
  EXPECT_TRUE(drawn.ends_with("     \r"));
  EXPECT_EQ(drawn_by(request, false, 1000), "");

  request.rounds = 3;
  EXPECT_TRUE(drawn_by(request, true, 0).starts_with("\r[##########                    ] 1/3 "));
  request.inputs.evals = {{"train"}};
  EXPECT_EQ(drawn_by(request, true, 0), "");
}

TEST(Fit, DrawsASeedOnlyToSample) {
  const auto seed_of = [](const Settings& settings, const Model* start = nullptr) {
    return with_seed(parse_params(settings), start, false, [] { return 7; }).seed;
  };
  EXPECT_EQ(seed_of({{"subsample", "1"}, {"grow_policy", "lossguide"}}), 0U);
  EXPECT_EQ(seed_of({{"subsample", "0.5"}, {"random_state", "3"}}), 3U);
  for (const Settings& sampling :
       {Settings{{"colsample_bylevel", "0.5"}}, Settings{{"rate_drop", "0.1"}},
        Settings{{"grow_policy", "mixed"}}}) {
    EXPECT_EQ(seed_of(sampling), 7U);
    EXPECT_EQ(seed_of({}, fit(sampling, make_sample(1, 50, 8), 1).get()), 0U);
  }
}

TEST(Uncertainty, SurvivalCurvesCanBeInterrupted) {
  const Sample sample = make_sample(1, 20'000, 3, "survival:aft");
  const ModelPtr model = fit({{"objective", "survival:aft"}}, sample, 1);
  const std::vector<double> times(1000, 2);
  std::vector<double> out(sample.rows * times.size(), -1);
  const Interrupt interrupt([&] {
    if (out.front() != -1) throw std::logic_error("stop");
  });
  EXPECT_THROW(predict_uncertainty(*model, *table_of(sample), Uncertainty::survival, times, {},
                                   Params().set(&Params::nthread, 1), interrupt, out.data()),
               std::logic_error);
  EXPECT_EQ(out[out.size() - sample.rows - 1], -1);  // the last column holds the margins
}

TEST(Stopping, TakesNaNAsTheWorstScoreAndTheEarliestOfEqualOnes) {
  Stopping stopping({StoppingRule{.patience = 2}});
  std::vector<bool> stops;
  for (const double value : {std::nan(""), 3.0, 2.0, 2.0, std::nan("")}) {
    stops.push_back(stopping.observe(stops.size(), {{"valid", "own", value, false}}));
  }
  EXPECT_EQ(stops, (std::vector{false, false, false, false, true}));
  EXPECT_EQ(stopping.best().value_or(BestRound{}).rounds, 2U);
}

}  // namespace
}  // namespace leanboost::end_to_end
