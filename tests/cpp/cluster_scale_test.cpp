// One worker stands in for a cluster of billions of rows: its peers all hold copies of its own
// rows. The model must be that of one process in which each of those rows has the weight of its
// copies.
#include "base/limits.hpp"
#include "cluster/cluster.hpp"
#include "end_to_end.hpp"
#include "objectives/sums.hpp"

namespace leanboost::end_to_end {
namespace {

class Copies final : public Peers {
 public:
  explicit Copies(uint64_t copies) : copies_(copies) { size = 2; }

  void reduce(std::span<uint64_t> cells, Combine how) override {
    // The copies pass for one long partition, so the count of its holders stays 1.
    const bool counts_holders = cells.size() == 2 && cells[0] == 0 && cells[1] == 1;
    if (how != Combine::add || counts_holders) return;
    for (uint64_t& cell : cells) cell *= copies_;
  }

  std::vector<std::string> gather(std::string_view bytes) override {
    return {copies_, std::string(bytes)};
  }

 private:
  uint64_t copies_;
};

// Few values a column, so that cuts need no sample. The last column holds levels.
Sample coarse_sample(size_t rows, std::string_view objective) {
  Random random(5);
  Sample sample{.rows = rows, .columns = 2, .categorical = {false, true}};
  sample.bounds = objective == "survival:aft";
  for (size_t row = 0; row < rows; ++row) {
    const double number = random.chance(0.1) ? std::nan("") : double(random.below(4));
    const auto level = double(random.below(3));
    sample.cells.insert(sample.cells.end(), {number, level});
    const double score = (std::isnan(number) ? 0.9 : number * number / 5) - 0.7 * level;
    const std::vector<double> labels = labels_for(objective, score + random.normal(), random);
    sample.labels.resize(labels.size());
    for (size_t i = 0; i < labels.size(); ++i) sample.labels[i].push_back(labels[i]);
  }
  return sample;
}

ModelPtr fit_copies(const Settings& settings, const Sample& sample, uint64_t copies, int rounds) {
  RawData data = raw_data(sample);
  data.targets.partitions = {{0, sample.rows}};
  return fit(settings,
             {.training = data, .evals = {{"training"}}, .peers = std::make_shared<Copies>(copies)},
             rounds);
}

void expect_model_of_copies(const Settings& settings, Sample sample, uint64_t copies,
                            const Settings& on_cluster = {}, int rounds = 2) {
  const Settings common = Settings{{"max_depth", "2"}, {"nthread", "1"}} + settings;
  const ModelPtr model = fit_copies(common + on_cluster, sample, copies, rounds);
  sample.weights.resize(sample.rows, 1);
  for (double& weight : sample.weights) weight *= double(copies);
  const ModelPtr wanted = fit(common, {.training = raw_data(sample), .evals = {{"all"}}}, rounds);

  const std::vector<Node> nodes = model->tree(0).nodes;
  ASSERT_EQ(nodes.size(), 7U);
  EXPECT_NEAR(nodes[0].cover / wanted->tree(0).nodes[0].cover, 1, 1e-5);
  EXPECT_NEAR(model->intercept[0], wanted->intercept[0], 1e-12);
  const double score = wanted->history[0].values.back();
  EXPECT_NEAR(model->history[0].values.back(), score, 1e-5 * std::abs(score));
  sample.rows = 300;
  const std::vector<double> margins = predicted(*model, sample);
  const std::vector<double> expected = predicted(*wanted, sample);
  for (size_t at = 0; at < margins.size(); ++at) ASSERT_NEAR(margins[at], expected[at], 1e-4);
}

// 4.4 billion rows, as in Criteo's logs.
constexpr size_t kRows = 220'000;
constexpr uint64_t kCopies = 20'000;

TEST(ClusterScale, TrainsOnBillionsOfRows) {
  for (const char* objective : {"binary:logistic", "reg:squarederror", "multi:softprob",
                                "reg:absoluteerror", "count:poisson", "survival:aft"}) {
    SCOPED_TRACE(objective);
    expect_model_of_copies({{"objective", objective}}, coarse_sample(kRows, objective), kCopies);
  }
}

TEST(ClusterScale, GrowsEveryKindOfTree) {
  const Sample sample = coarse_sample(kRows, "reg:squarederror");
  for (const Settings& settings : {Settings{{"grow_policy", "symmetric"}},
                                   Settings{{"grow_policy", "lossguide"}, {"max_leaves", "4"}},
                                   Settings{{"linear_tree", "true"}}}) {
    SCOPED_TRACE(settings[0].second);
    expect_model_of_copies(settings, sample, kCopies);
  }
}

// The worker has too few rows for a split of its own.
TEST(ClusterScale, CountsTheRowsOfALeafOverAllWorkers) {
  const Sample sample = coarse_sample(kRows, "binary:logistic");
  expect_model_of_copies({{"objective", "binary:logistic"}}, sample, kCopies,
                         {{"min_data_in_leaf", "1000000"}});
  const ModelPtr stump = fit_copies(
      {{"objective", "binary:logistic"}, {"min_data_in_leaf", "1400000000"}}, sample, kCopies, 1);
  const size_t nodes = stump->tree(0).nodes.size();
  EXPECT_TRUE(nodes == 3 || nodes == 5) << nodes;
}

TEST(ClusterScale, CountsLevelsOverAllWorkers) {
  const Sample sample = coarse_sample(kRows, "binary:logistic");
  const Settings settings{{"objective", "binary:logistic"}, {"target_statistics", "2"}};
  const ColumnStatistics all = fit_copies(settings, sample, kCopies, 1)->statistics->at(0);
  const ColumnStatistics own = fit(settings, sample, 1)->statistics->at(0);
  for (size_t place = 1; place <= 3; ++place) {
    EXPECT_FLOAT_EQ(all.of(0)[place], own.of(0)[place] * kCopies);
    EXPECT_NEAR(all.of(1)[place], own.of(1)[place], 1e-3);
  }
}

TEST(ClusterScale, OnCuda) {
  expect_model_of_copies({{"objective", "binary:logistic"}}, coarse_sample(22'000, "binary"),
                         10 * kCopies, kOnCuda + Settings{{"min_data_in_leaf", "1000000"}}, 1);
}

// The weights are the largest below a power of two, which is the worst case for their sums.
TEST(ClusterScale, NoSumOverflowsAtTheLimit) {
  Sample sample = coarse_sample(size_t{1} << 22, "reg:squarederror");
  sample.weights.assign(sample.rows, 0x1p40F - 0x1p16F);
  expect_model_of_copies({{"linear_tree", "true"}}, sample, kMaxClusterRows / sample.rows, {}, 1);
}

TEST(ClusterScale, SumsOfMetricsMergeExactly) {
  for (const double value : {1 - 0x1p-53, -0x1.fffffffffffffp-19}) {
    loss::WindowSum sum;
    sum.add(value);
    for (uint64_t rows = 1; rows < kMaxClusterRows; rows *= 2) sum.merge(loss::WindowSum(sum));
    EXPECT_EQ(sum.value(), value * kMaxClusterRows);
  }
}

TEST(ClusterScale, RefusesWhatIsPastItsLimits) {
  const auto refusal = [](const Settings& settings, uint64_t copies) -> std::string {
    try {
      fit_copies(settings, coarse_sample(kRows, settings[0].second), copies, 1);
    } catch (const InvalidArgument& error) {
      return error.what();
    }
    return "accepted";
  };
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "the limit is 1099511627776",
                      refusal({{"objective", "binary:logistic"}}, kMaxClusterRows / kRows + 1));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "the metric auc sorts all rows",
                      refusal({{"objective", "binary:logistic"}, {"eval_metric", "auc"}}, kCopies));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "survival:cox sorts all rows",
                      refusal({{"objective", "survival:cox"}}, kCopies));
}

}  // namespace
}  // namespace leanboost::end_to_end
