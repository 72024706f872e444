// Every constant of the automatic rules, which docs/automatic.md and docs/forecasting.md describe.
// They were chosen by measurement. "Work" is the distinct rows times the outputs.
#pragma once
#include <algorithm>
#include <array>
#include <cstdint>

#include "fit/stopping.hpp"

namespace leanboost::rules {

// A value for sizes below each bound, and a last one for the rest.
template <class T, size_t kBounds>
struct BySize {
  std::array<uint64_t, kBounds> bounds;
  std::array<T, kBounds + 1> values;

  [[nodiscard]] T at(uint64_t size) const {
    return values[std::ranges::upper_bound(bounds, size) - bounds.begin()];
  }
};

// Where nearly all labels are one value, each of the others counts as this many rows.
constexpr uint64_t kRowsPerEvent = 10;

// Trees, by rows. Penalties are times the mean weight.
constexpr BySize<uint32_t, 2> kDepth{{10'000, 1'000'000}, {6, 8, 10}};
constexpr BySize<double, 1> kSubsample{{30}, {1, 0.8}};
constexpr double kLeastChild = 1;
constexpr double kLeastChildOfClasses = 0.1;  // and of ranking
constexpr double kThinnestTail = 0.01;        // that the noise of a gain follows
constexpr uint32_t kLevelsForStatistics = 16;
// A statistic leaves out its own row, so in a frequency table it would show just the other labels.
constexpr uint32_t kNoStatistics = 65'536;
// Where a level all but decides the target, the mean of all rows only blurs it.
constexpr double kLittleSmoothing = 0.1;
// With fewer rows a level, smoothing shrinks the means that train more than those that predict.
constexpr uint64_t kRowsPerLevelForSmoothing = 8;
// New groups may bring new levels, which only target statistics learn to meet.
constexpr uint32_t kStatisticsForAll = 2;
// Sets of levels race the statistics where levels are few enough, and have this many rows each.
constexpr uint64_t kMostLevelsForSets = 256;
constexpr uint64_t kRowsPerLevelForSets = 15;
constexpr double kLeadOfSets = 0.05;  // a share of the gain
// With more levels or fewer rows, they must take this share off the loss of known levels.
constexpr uint64_t kMostLevelsForLargeSets = 2048;
constexpr uint64_t kRowsPerLevelForLargeSets = 5;
constexpr double kLeadOfLargeSets = 0.15;
constexpr double kGammaUnderTrials = 2;  // for an objective with one of its own

// Small jobs learn slowly, with a mix of trees on small samples, which guards against overfitting.
constexpr uint64_t kSmallWork = 100'000;
constexpr double kSampleOfSmallJobs = 0.5;
constexpr BySize<double, 1> kLambda{{kSmallWork}, {0.5, 2}};  // by work, as are the rates
constexpr BySize<double, 1> kRate{{kSmallWork}, {0.04, 0.1}};
constexpr BySize<double, 1> kRateOfManyOutputs{{kSmallWork}, {0.04, 0.15}};
constexpr BySize<double, 1> kRateOfVectorLeaves{{kSmallWork}, {0.08, 0.2}};

// Many classes each get small hessians, and those of a well-fitted class are smaller still.
constexpr uint32_t kFewOutputs = 4;
constexpr double kLambdaOfManyClasses = 0.3;
constexpr double kLambdaOfVectorLeaves = 0.1;
constexpr BySize<double, 1> kLeastChildOfManyClasses{{kSmallWork}, {0.02, 0.001}};
constexpr uint32_t kClassesForVectorLeaves = 8;

// Wide tables have redundant columns, and narrow ones cannot spare any.
constexpr uint64_t kWide = 201;
constexpr BySize<double, 2> kColumnShare{{5, kWide}, {0.8, 0.6, 0.25}};
constexpr BySize<double, 1> kColumnShareOfSmallJobs{{kWide}, {0.8, 0.25}};
constexpr BySize<double, 3> kColumnShareOfVectorLeaves{{5, 16, kWide}, {0.8, 0.6, 0.3, 0.25}};

// Millions of rows say little more than a sample that favours those with large gradients.
constexpr uint64_t kRowsToSampleByGradient = 2'000'000;
constexpr double kSampledRows = 1e6;
constexpr double kLeastSample = 0.1;
constexpr double kMostSample = 0.3;

// DART's rounds cost more as they go on, and its rate does not trade against their number.
constexpr double kDartRate = 0.2;
constexpr uint32_t kMostDartTrialRounds = 200;

// Trials learn faster than the final fit, and those of shallow trees faster again.
constexpr double kTrialSpeedUp = 2;
constexpr double kLeastTrialRate = 0.15;
constexpr double kMostTrialRate = 0.3;
constexpr uint32_t kMostTrialRounds = 1000;
constexpr uint64_t kLeastUnitsForTrials = 5;
constexpr BySize<uint32_t, 2> kTrials{{3'000, 30'000}, {5, 3, 1}};  // by work
constexpr BySize<double, 1> kHeldOutShare{{1'000'000}, {0.2, 0.1}};
// In order of time, a second fold has this share of the first's rows: it sees what began in those.
constexpr uint64_t kRowsForRecentFold = 1'000;
constexpr double kShareOfRecentFold = 0.3;
inline const StoppingRule kUntilFlat{
    .patience = 18.75, .min_share_of_gain = 2e-4, .patience_per_round = 0.25};

// The rounds that a call may spend, with more where they are cheap, and the shares of those for one
// trial, for the first kind's before its last fold, for all before the last rival, and for the
// model.
constexpr double kAffordableRounds = 1500;
constexpr double kAffordableRowRounds = 1.5e6;
constexpr double kMostAffordableRounds = 10'000;
constexpr double kMoreRoundsOfVectorLeaves = 3;
constexpr double kMoreRoundsOfLargeJobs = 2;
constexpr double kShareOfOneTrial = 0.2;
constexpr double kShareOfFolds = 0.12;
constexpr double kShareOfRivals = 0.45;
constexpr double kShareOfModel = 0.45;

// The race, in shares of what is at stake: see Race::stake().
constexpr BySize<double, 1> kLeadToWin{{kSmallWork}, {0.03, 0.01}};
constexpr double kLagToDropOut = 0.08;  // before any fold; it shrinks to nothing by the last
constexpr double kLagThatWantsDetail = 0.03;
constexpr double kLagThatWantsDetailFirst = 0.25;
constexpr double kLittleNoise = 0.45;  // the loss falls to this share
// In units of log likelihood: a gain that could be luck, and one that more rounds are not worth.
constexpr double kLuckyNats = 2;
constexpr double kLuckyDeviations = 0.7;  // times the root of what is at stake
constexpr double kNegligibleNats = 0.25;

// New rows lie beyond a fitted quantile about this much too often, which counts as so many of them.
constexpr double kUsualTailRatio = 1.3;
constexpr double kRowsOfUsualTail = 3;
constexpr double kMostQuantileFactor = 2;
constexpr double kCostOfCalibration = 0.05;  // the share of the held-out loss that it may add

// The rounds that a trial found are multiplied: all rows bear a few more, and early stopping wants
// a generous limit.
constexpr double kMoreRounds = 1.15;
constexpr double kMoreRoundsUnderStopping = 4;
constexpr double kEnoughRounds = 300;  // a shorter fit has its rate lowered, by up to half
constexpr double kMostRounds = 20'000;
constexpr uint32_t kPlainRounds = 100;  // where nothing is chosen

namespace forecast {

constexpr BySize<uint32_t, 2> kDepth{{2'000, 20'000}, {3, 4, 6}};  // few windows fill no deep tree
constexpr double kRate = 0.1;
constexpr uint32_t kLeastRowsInLeaf = 3;
constexpr uint32_t kLeastLags = 12;
constexpr uint32_t kMostLags = 336;
constexpr uint32_t kPlainRounds = 50;
constexpr uint32_t kMostTrialRounds = 500;
inline const StoppingRule kUntilFlat{
    .patience = 20, .min_share_of_score = 1e-4, .patience_per_round = 0.25};
constexpr double kCostOfHalfTheRounds = 1.02;  // the most that is accepted
// What a candidate's error is multiplied by: see handicap().
constexpr double kHandicapOfDifferences = 1.03;
constexpr double kHandicapOfLagOne = 1.1;
constexpr double kMostHandicapOfTrends = 0.25;
constexpr size_t kFewSeasons = 8;
constexpr double kZerosOfSlowSellers = 0.05;  // a share of all the values
constexpr std::array<uint32_t, 5> kMeans{7, 14, 28, 56, 112};
// A launch may lie wholly among the held-out steps, and is then no reason to learn from the means.
constexpr uint32_t kLeastRoundsOfMeans = 30;
constexpr double kLeadOfMeans = 1.05;  // noise hides the slow drift of the other candidates

}  // namespace forecast

}  // namespace leanboost::rules
