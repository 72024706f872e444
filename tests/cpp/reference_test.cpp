// A deliberately naive trainer: no bins, no histograms and no integers. It tries every raw value of
// every column as a threshold and adds up the rows again each time. It makes its own choices, and
// takes the library's only where the two tie within rounding.
#include <numeric>

#include "end_to_end.hpp"

namespace leanboost::end_to_end {
namespace {

using Real = long double;
using RowList = std::vector<size_t>;

constexpr Real kForbidden = -1e300L;

struct Cut {
  size_t feature = 0;
  double threshold = 0;
  bool missing_left = false;
};

struct Leaf {
  RowList rows;
  uint32_t depth = 0;
  uint32_t twin = 0;  // the library's node for the same rows
  Real best_gain = kForbidden;
};

struct Totals {
  Real g = 0;
  Real h = 0;
  size_t rows = 0;
};

class NaiveTrainer {
 public:
  NaiveTrainer(const Sample& sample, const Params& params, double intercept)
      : margins(sample.rows, intercept),
        sample_(sample),
        params_(params),
        g_(sample.rows),
        h_(sample.rows) {}

  void grow_beside(const Tree& tree) {
    find_gradients();
    RowList all(sample_.rows);
    std::iota(all.begin(), all.end(), size_t{0});
    std::vector<Leaf> leaves{make_leaf(all, 0, 0)};  // in the order made
    while (params_.max_leaves == 0 || leaves.size() < params_.max_leaves) {
      const auto next = choose(leaves, tree);
      if (next == leaves.end()) break;
      const Leaf leaf = std::move(*next);
      leaves.erase(next);
      const Node& node = tree.nodes[leaf.twin];
      ASSERT_FALSE(node.is_leaf()) << "node " << leaf.twin << " could gain " << leaf.best_gain;
      const Cut cut{node.feature, node.threshold, node.missing_left};
      ASSERT_NEAR(gain(leaf.rows, cut), leaf.best_gain, slack(leaf)) << "node " << leaf.twin;
      ASSERT_NEAR(node.gain, leaf.best_gain, slack(leaf));
      RowList sides[2];
      for (const size_t row : leaf.rows) sides[side_of(row, cut)].push_back(row);
      check_unseen_missing(leaf, sides, cut);
      for (uint32_t side = 0; side < 2; ++side) {
        leaves.push_back(make_leaf(sides[side], leaf.depth + 1, node.left + side));
      }
      ++splits;
    }
    for (const Leaf& leaf : leaves) close(leaf, tree.nodes[leaf.twin]);
  }

  std::vector<double> margins;
  int splits = 0;

 private:
  [[nodiscard]] Real weight(size_t row) const {
    return sample_.weights.empty() ? 1 : sample_.weights[row];
  }

  void find_gradients() {
    const bool logistic = params_.objective == "binary:logistic";
    for (size_t row = 0; row < sample_.rows; ++row) {
      const Real prediction = logistic ? 1 / (1 + std::exp(-Real{margins[row]})) : margins[row];
      g_[row] = weight(row) * (prediction - sample_.labels[0][row]);
      h_[row] = weight(row) * (logistic ? prediction * (1 - prediction) : 1);
    }
  }

  void add(Totals& totals, size_t row) const {
    totals.g += g_[row];
    totals.h += h_[row];
    totals.rows += weight(row) > 0 ? 1 : 0;
  }

  [[nodiscard]] Totals total(const RowList& rows) const {
    Totals totals;
    for (const size_t row : rows) add(totals, row);
    return totals;
  }

  [[nodiscard]] Real pull(Totals totals) const {
    return std::copysign(std::max<Real>(0, std::abs(totals.g) - params_.reg_alpha), totals.g);
  }

  [[nodiscard]] Real score(Totals totals) const {
    return pull(totals) * pull(totals) / (totals.h + params_.reg_lambda);
  }

  [[nodiscard]] int side_of(size_t row, const Cut& cut) const {
    const double value = sample_.at(row, cut.feature);
    return (std::isnan(value) ? cut.missing_left : value < cut.threshold) ? 0 : 1;
  }

  [[nodiscard]] Real gain(const RowList& rows, const Cut& cut) const {
    Totals sides[2];
    for (const size_t row : rows) add(sides[side_of(row, cut)], row);
    for (const Totals& side : sides) {
      if (side.rows < std::max(1U, params_.min_data_in_leaf)) return kForbidden;
      if (side.h < params_.min_child_weight) return kForbidden;
    }
    return score(sides[0]) + score(sides[1]) -
           score({sides[0].g + sides[1].g, sides[0].h + sides[1].h});
  }

  [[nodiscard]] Leaf make_leaf(const RowList& rows, uint32_t depth, uint32_t twin) const {
    Leaf leaf{rows, depth, twin};
    if (params_.max_depth != 0 && depth == params_.max_depth) return leaf;
    for (size_t feature = 0; feature < sample_.columns; ++feature) {
      for (const size_t row : rows) {
        const double value = sample_.at(row, feature);
        leaf.best_gain = std::max({leaf.best_gain, gain(rows, {feature, value, false}),
                                   gain(rows, {feature, value, true})});
      }
    }
    return leaf;
  }

  // The library's gradients are floats, and so are its stored gains.
  [[nodiscard]] Real slack(const Leaf& leaf) const {
    Real most = 1e-3L;
    for (const size_t row : leaf.rows) most += h_[row] > 0 ? g_[row] * g_[row] / h_[row] : 0;
    return 1e-6L * most;
  }

  // The oldest leaf worth splitting or, under lossguide, the one that gains most.
  std::vector<Leaf>::iterator choose(std::vector<Leaf>& leaves, const Tree& tree) const {
    auto chosen = leaves.end();
    Real most = kForbidden;
    for (auto leaf = leaves.begin(); leaf != leaves.end(); ++leaf) {
      const Real tie_break = tree.nodes[leaf->twin].is_leaf() ? -slack(*leaf) : slack(*leaf);
      const Real gain = leaf->best_gain + tie_break;
      if (gain <= params_.gamma || gain <= most) continue;
      if (params_.grow_policy == GrowPolicy::depthwise) return leaf;
      chosen = leaf;
      most = gain;
    }
    return chosen;
  }

  // Where a node has no missing value, one met later follows the heavier child.
  void check_unseen_missing(const Leaf& leaf, const RowList* sides, const Cut& cut) const {
    for (const size_t row : leaf.rows) {
      if (weight(row) > 0 && std::isnan(sample_.at(row, cut.feature))) return;
    }
    const int side = cut.missing_left ? 0 : 1;
    EXPECT_GE(total(sides[side]).h, total(sides[1 - side]).h * (1 - 1e-6L));
  }

  void close(const Leaf& leaf, const Node& node) {
    ASSERT_TRUE(node.is_leaf()) << "node " << leaf.twin << " gains only " << leaf.best_gain;
    const Totals totals = total(leaf.rows);
    const Real best = -pull(totals) / (totals.h + params_.reg_lambda);
    const Real value = totals.h < params_.min_child_weight ? 0 : params_.learning_rate * best;
    EXPECT_NEAR(node.value, value, 1e-6 * (1 + std::abs(value)));
    EXPECT_NEAR(node.cover, totals.h, 1e-6 * totals.h);
    for (const size_t row : leaf.rows) margins[row] += node.value;
  }

  const Sample& sample_;
  const Params& params_;
  std::vector<Real> g_;
  std::vector<Real> h_;
};

double best_constant(const Sample& sample, bool logistic) {
  Real sum = 0;
  Real weights = 0;
  for (size_t row = 0; row < sample.rows; ++row) {
    const Real weight = sample.weights.empty() ? 1 : sample.weights[row];
    sum += weight * sample.labels[0][row];
    weights += weight;
  }
  return static_cast<double>(logistic ? std::log(sum / (weights - sum)) : sum / weights);
}

// Returns how many splits were compared.
int compare_with_naive_trainer(uint64_t seed, const Settings& where) {
  Random random(hash_of(seed));
  const auto rows = random.among<size_t>({1, 2, 5, 30, 60, 90});
  const bool logistic = rows >= 30 && random.chance(0.4);
  const char* objective = logistic ? "binary:logistic" : "reg:squarederror";
  Sample sample = make_sample(seed, rows, random.among<size_t>({1, 3, 8}), objective);
  if (!logistic && random.chance(0.3)) {  // labels that tie make gains tie
    for (double& label : sample.labels[0]) label = std::round(label);
  }
  if (random.chance(0.5)) {
    sample.weights = {1};
    while (sample.weights.size() < rows) sample.weights.push_back(double(random.below(9)) / 4);
  }
  const Settings settings{{"objective", objective},
                          {"grow_policy", random.among({"depthwise", "lossguide"})},
                          {"max_depth", random.among({"0", "1", "3", "6"})},
                          {"max_leaves", random.among({"0", "0", "0", "1", "2", "5", "11"})},
                          {"reg_lambda", random.among({"0", "1", "5"})},
                          {"reg_alpha", random.among({"0", "0", "0.4"})},
                          {"gamma", random.among({"0", "0", "0.2"})},
                          {"min_child_weight", random.among({"0", "1", "2.1"})},
                          {"min_data_in_leaf", random.among({"0", "0", "2", "7"})}};
  SCOPED_TRACE(concat("seed ", seed, ", ", rows, " rows ", testing::PrintToString(settings)));

  const ModelPtr model = fit(settings + where, sample, 3);
  EXPECT_EQ(model->tree_count(), 3U);
  EXPECT_NEAR(model->intercept[0], best_constant(sample, logistic), 1e-9);
  const Params params = parse_params(settings);
  NaiveTrainer naive(sample, params, model->intercept[0]);
  for (const auto& tree : model->parts().trees) {
    if (!testing::Test::HasFailure()) naive.grow_beside(*tree);
  }
  if (!testing::Test::HasFailure()) {
    EXPECT_EQ(predicted(*model, sample, where), naive.margins);
  }
  return naive.splits;
}

TEST(Reference, TheCpuFindsTheNaiveTrainersSplits) {
  int splits = 0;
  for (uint64_t seed = 0; seed < 200 && !HasFailure(); ++seed) {
    splits += compare_with_naive_trainer(seed, {});
  }
  EXPECT_GT(splits, 1000);
}

TEST(Reference, CudaFindsTheNaiveTrainersSplits) {
  int splits = 0;
  for (uint64_t seed = 200; seed < 240 && !HasFailure(); ++seed) {
    splits += compare_with_naive_trainer(seed, kOnCuda);
  }
  EXPECT_GT(splits, 100);
}

}  // namespace
}  // namespace leanboost::end_to_end
