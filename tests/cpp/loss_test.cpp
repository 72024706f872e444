// Objectives: gradients, intercepts, leaves, and what is refused.
#include "base/maths.hpp"
#include "loss_bench.hpp"
#ifdef LB_CUDA_ON_HOST
#include "controls.hpp"
#endif

namespace leanboost::testing {
namespace {

Settings aft(const char* noise) {
  return {{"objective", "survival:aft"},
          {"aft_loss_distribution", noise},
          {"aft_loss_distribution_scale", "1.2"}};
}

const std::vector<Settings> kUnranked = {
    {{"objective", "reg:squarederror"}},
    {{"objective", "reg:squaredlogerror"}},
    {{"objective", "reg:absoluteerror"}},
    {{"objective", "reg:pseudohubererror"}, {"huber_slope", "1.5"}},
    {{"objective", "reg:quantileerror"}, {"quantile_alpha", "0.2,0.7"}},
    {{"objective", "reg:expectileerror"}, {"expectile_alpha", "0.8"}},
    {{"objective", "reg:normal"}},
    {{"objective", "reg:logistic"}},
    {{"objective", "binary:logistic"}, {"scale_pos_weight", "3"}},
    {{"objective", "binary:logitraw"}},
    {{"objective", "binary:hinge"}},
    {{"objective", "multi:softprob"}, {"num_class", "3"}},
    {{"objective", "count:poisson"}},
    {{"objective", "reg:gamma"}},
    {{"objective", "reg:tweedie"}, {"tweedie_variance_power", "1.3"}},
    {{"objective", "survival:cox"}},
    aft("normal"),
    aft("logistic"),
    aft("extreme")};

const std::vector<Settings> kRanked = {
    {{"objective", "rank:pairwise"}},
    {{"objective", "rank:ndcg"}, {"lambdarank_num_pair_per_sample", "3"}},
    {{"objective", "rank:map"}},
    {{"objective", "rank:ndcg"}, {"lambdarank_pair_method", "mean"}},
    {{"objective", "rank:map"}, {"lambdarank_pair_method", "mean"}}};

std::vector<Settings> all_objectives() {
  std::vector<Settings> all = kUnranked;
  all.insert(all.end(), kRanked.begin(), kRanked.end());
  return all;
}

double cell_loss(const std::string& name, double y, double m, size_t output) {
  const double p = 1 / (1 + std::exp(-m));
  const double cross_entropy = -y * std::log(p) - (1 - y) * std::log(1 - p);
  if (name == "reg:squarederror") return (m - y) * (m - y) / 2;
  if (name == "reg:squaredlogerror") return std::pow(std::log((m + 1) / (y + 1)), 2) / 2;
  if (name == "reg:absoluteerror") return std::abs(m - y);
  if (name == "reg:pseudohubererror") return 2.25 * std::hypot(1, (m - y) / 1.5);
  if (name == "reg:quantileerror") return (y - m) * ((output == 0 ? 0.2 : 0.7) - (y < m));
  if (name == "reg:expectileerror") return (m - y) * (m - y) * (y > m ? 0.8 : 0.2);
  if (name == "binary:logistic") return cross_entropy * (y == 1 ? 3 : 1);
  if (name == "binary:hinge") return std::max(0.0, 1 - (2 * y - 1) * m);
  if (name == "count:poisson") return std::exp(m) - y * m;
  if (name == "reg:gamma") return y * std::exp(-m) + m;
  if (name == "reg:tweedie") return y * std::exp(-0.3 * m) / 0.3 + std::exp(0.7 * m) / 0.7;
  return cross_entropy;
}

double total_loss(const Problem& p) {
  const std::string name = setting(p.settings, "objective");
  if (name == "survival:cox") return cox_loss(p);
  double total = 0;
  for (size_t row = 0; row < p.rows; ++row) {
    double loss = 0;
    if (name == "multi:softprob") {
      loss = -std::log(softmax(p, row, p.labels[row]));
    } else if (name == "reg:normal") {
      const double log_deviation = p.margins[p.rows + row];
      loss = log_deviation +
             std::pow((p.labels[row] - p.margins[row]) / std::exp(log_deviation), 2) / 2;
    } else if (name == "survival:aft") {
      loss = aft_loss(setting(p.settings, "aft_loss_distribution"), 1.2, p.labels[row],
                      p.labels[p.rows + row], p.margins[row]);
    } else {
      for (size_t at = row; at < p.margins.size(); at += p.rows) {
        loss += cell_loss(name, p.labels[at % p.labels.size()], p.margins[at], at / p.rows);
      }
    }
    total += p.weight(row) * loss;
  }
  return total;
}

double loss_at(Problem problem, size_t at, double step) {
  problem.margins[at] += step;
  return total_loss(problem);
}

// The hessian that an objective uses where the second derivative is `exact`, at a rate of 0.3.
double used_hessian(const std::string& name, double exact, double gradient, double margin,
                    double label) {
  const double residual = margin - label;
  const double size = std::abs(gradient);
  if (name == "reg:absoluteerror" || name == "reg:quantileerror") return 1;
  if (name == "binary:hinge") return gradient != 0 || std::abs(margin) < 1.3;
  if (name == "multi:softprob") return std::max(2 * exact, 0.3 / 2 * size);
  if (name == "count:poisson") return exact * std::exp(0.7);
  if (name == "reg:gamma") return exact + gradient / 2;
  if (name == "reg:tweedie") return exact - 0.2 * gradient;
  if (name == "reg:squaredlogerror") return residual > 0 ? gradient / residual : exact;
  if (name == "reg:pseudohubererror") return std::max(exact, gradient / residual / 2);
  if (name == "reg:squarederror") return exact;
  if (name == "reg:expectileerror") return std::max(exact, 0.8);
  return std::max(exact, 0.3 / 4 * size / (name == "survival:aft" ? 1.2 : 1));
}

TEST(Objectives, AreAllTestedHere) {
  for (const Objective& objective : objectives()) {
    if (objective.kind == ObjectiveKind::custom || objective.predicts_class) continue;
    const auto names = [&](const Settings& settings) {
      return settings[0].second == objective.name;
    };
    EXPECT_TRUE(std::ranges::any_of(all_objectives(), names)) << objective.name;
  }
}

TEST(Maths, AgreesWithTheStandardLibrary) {
  for (int i = 0; i < 5000; ++i) {
    const double u = (i + 0.37) / 5000;
    const double x = 1400 * u - 700;
    const auto small = static_cast<float>(175 * u - 87);
    EXPECT_NEAR(maths::exp(x) / std::exp(x), 1, 5e-16);
    EXPECT_NEAR(maths::exp(small) / std::exp(double{small}), 1, 2e-7);
    EXPECT_NEAR(maths::log(std::exp(x)) / std::log(std::exp(x)), 1, 5e-16);
    EXPECT_NEAR(maths::log1p(u - 0.5) / std::log1p(u - 0.5), 1, 5e-16);
    EXPECT_NEAR(maths::expm1(u - 0.5) / std::expm1(u - 0.5), 1, 2e-15);
    EXPECT_NEAR(maths::log_gamma(30 * u), std::lgamma(30 * u), 1e-13);
    const double z = 12 * u;
    const double mills = std::erfc(z / std::sqrt(2)) * std::exp(z * z / 2) * std::sqrt(M_PI / 2);
    EXPECT_NEAR(maths::mills_ratio(z) / mills, 1, 1e-12);
  }
  EXPECT_EQ(maths::exp(1e300), INFINITY);
  EXPECT_EQ(maths::exp(-1e300), 0);
  EXPECT_EQ(maths::log(0), -INFINITY);
  EXPECT_DOUBLE_EQ(maths::log(5e-324), std::log(5e-324));
  EXPECT_TRUE(std::isnan(maths::log(-1)));
}

TEST(Gradients, MatchFiniteDifferences) {
  constexpr double kStep = 1e-4;
  for (const Settings& settings : kUnranked) {
    const std::string name = setting(settings, "objective");
    if (name == "reg:normal") continue;  // its mean's derivatives have units of their own
    const bool columns = !name.starts_with("survival") && settings.size() == 1;
    Problem problem = make_problem(settings, 24, columns ? 2 : 1);
    for (size_t row = 0; row < problem.rows; ++row) problem.weights.push_back(1 - 0.25 * (row % 3));
    const std::vector<Gradient> gradients = Bench(problem).gradients();
    for (size_t at = 0; at < gradients.size(); ++at) {
      const double weight = problem.weight(at % problem.rows);
      const double up = loss_at(problem, at, kStep);
      const double down = loss_at(problem, at, -kStep);
      const double second = (up + down - 2 * total_loss(problem)) / (kStep * kStep) / weight;
      EXPECT_NEAR(gradients[at].g, (up - down) / (2 * kStep) / weight, 1e-5) << name;
      const double label = problem.labels[at % problem.labels.size()];
      EXPECT_NEAR(gradients[at].h,
                  used_hessian(name, second, gradients[at].g, problem.margins[at], label), 2e-4)
          << name;
    }
  }
}

TEST(Gradients, ANormalsAreInUnitsOfTheLabelsDeviation) {
  constexpr double kStep = 1e-4;
  const Problem problem = make_problem({{"objective", "reg:normal"}}, 24);
  double mean = 0;
  double variance = 0;
  for (const double label : problem.labels) mean += label / 24;
  for (const double label : problem.labels) variance += (label - mean) * (label - mean) / 24;
  const std::vector<Gradient> gradients = Bench(problem).gradients();
  for (size_t at = 0; at < gradients.size(); ++at) {
    const double slope = (loss_at(problem, at, kStep) - loss_at(problem, at, -kStep)) / (2 * kStep);
    EXPECT_NEAR(gradients[at].g, slope * (at < 24 ? std::sqrt(variance) : 1), 1e-5);
  }
}

// Every pair with one of the `top` best rows, weighted by actually exchanging the two.
std::vector<Gradient> naive_lambdas(const Problem& p, size_t top, bool normalise) {
  const std::string name = setting(p.settings, "objective");
  std::vector<Gradient> result(p.rows);
  for (size_t group = 0; group + 1 < p.group_begin.size(); ++group) {
    const std::vector<size_t> rows = ranked(p, group);
    const Numbers labels = labels_of(p, rows);
    double pull = 0;
    for (size_t i = 0; i < std::min(top, rows.size()); ++i) {
      for (size_t j = i + 1; j < rows.size(); ++j) {
        if (labels[i] == labels[j]) continue;
        Numbers swapped = labels;
        std::swap(swapped[i], swapped[j]);
        double change = 1;
        if (name == "rank:ndcg")
          change = (dcg(labels, 99) - dcg(swapped, 99)) / ideal_dcg(labels, top);
        if (name == "rank:map")
          change = average_precision(labels, 99) - average_precision(swapped, 99);
        const size_t high = rows[labels[i] > labels[j] ? i : j];
        const size_t low = rows[i] + rows[j] - high;
        const double gap = p.margins[high] - p.margins[low];
        const double weight = std::abs(change) / (std::abs(gap) + 0.01);
        const double wrong = 1 / (1 + std::exp(gap));
        result[high].g -= weight * wrong;
        result[low].g += weight * wrong;
        for (const size_t row : {high, low})
          result[row].h += 2 * weight * wrong * std::max(1 - wrong, 0.3 / 4);
        pull += 2 * weight * wrong;
      }
    }
    const float factor = normalise && pull > 0 ? std::log2(1 + pull) / pull : 1;
    for (const size_t row : rows) result[row] = {result[row].g * factor, result[row].h * factor};
  }
  return result;
}

TEST(Gradients, TopPairsMatchExchangingRows) {
  for (size_t index = 0; index < 3; ++index) {
    for (const bool normalise : {true, false}) {
      Problem problem = make_problem(kRanked[index], 120);
      problem.settings.emplace_back("lambdarank_normalization", normalise ? "true" : "false");
      Bench bench(problem);
      const std::vector<Gradient> found = bench.gradients();
      const std::vector<Gradient> naive = naive_lambdas(problem, bench.task.pairs, normalise);
      for (size_t row = 0; row < problem.rows; ++row) {
        EXPECT_NEAR(found[row].g, naive[row].g, 1e-4) << index;
        EXPECT_NEAR(found[row].h, naive[row].h, 1e-4) << index;
      }
    }
  }
}

// With as many relevant rows as others, each pair is drawn 2 / half times per draw.
TEST(Gradients, DrawnPairsAverageToAllPairs) {
  Problem problem = make_problem(kRanked[4], 6);
  problem.labels = {1, 0, 0, 1, 1, 0};
  problem.group_begin = {0, 6};
  problem.settings.emplace_back("lambdarank_num_pair_per_sample", "20000");
  Bench bench(problem);
  const std::vector<Gradient> found = bench.gradients();
  const std::vector<Gradient> naive = naive_lambdas(problem, 99, false);
  for (size_t row = 0; row < 6; ++row) EXPECT_NEAR(found[row].g / naive[row].g, 2.0 / 3, 0.02);
  EXPECT_FALSE(same_bits(found, bench.gradients(1)));
}

TEST(Gradients, StayFiniteAtAnyMargin) {
  for (const Settings& settings : all_objectives()) {
    Problem problem = make_problem(settings, 77);
    const Numbers far = {-1e300, -1e5, -800, -50, 0, 50, 800, 1e5, 1e300};
    for (size_t at = 0; at < problem.margins.size(); ++at) problem.margins[at] = far[at % 9];
    for (const Gradient gradient : Bench(problem).gradients()) {
      EXPECT_TRUE(std::isfinite(gradient.g) && std::isfinite(gradient.h) && gradient.h >= 0)
          << settings[0].second;
    }
  }
}

TEST(Gradients, KeepASmallSignalOnLargeLabels) {
  Problem problem{{}, 3, {1e9 + 0.25, 1e9 - 0.5, 1e9 + 0.25}, Numbers(3, 1e9)};
  EXPECT_EQ(Bench(problem).gradients()[1].g, 0.5);
  EXPECT_EQ(Bench(problem).intercept()[0], 1e9);
  problem.settings = {{"objective", "reg:absoluteerror"}};
  EXPECT_EQ(Bench(problem).intercept()[0], 1e9 + 0.25);
}

TEST(Engines, AgreeBitForBit) {
  for (const Settings& settings : all_objectives()) {
    for (const bool gpu : {true, false}) {
      Problem problem = make_problem(settings, gpu ? 1100 : 40000);
      add_weights(problem);
      Bench plain(problem);
      Bench other(problem, {gpu, 3, available_simd()});
      EXPECT_TRUE(same_bits(plain.gradients(2), other.gradients(2))) << settings[0].second << gpu;
      EXPECT_EQ(plain.metrics(), other.metrics()) << settings[0].second << gpu;
      if (gpu) continue;
      EXPECT_EQ(plain.intercept(), other.intercept()) << settings[0].second;
    }
  }
}

#ifdef LB_CUDA_ON_HOST
TEST(Engines, LeaveDeviceMemoryToKernelsAndDoNotWaitInARound) {
  cuda_on_host::controls().protect_memory = true;
  for (const Settings& settings : all_objectives()) {
    Bench bench(make_problem(settings, 40), {true});
    const std::vector<Gradient> first = bench.gradients();
    Gradient* out = bench.put(first);
    const uint32_t* leaves = bench.put(std::vector<uint32_t>(40, kSatOut));
    const uint64_t waits = cuda_on_host::usage().waits;
    bench.engine->gradients(bench.targets, nullptr, 0, bench.margins, out);
    bench.engine->add_tree({{Node{.value = 0.5}}}, 3, {40, leaves, bench.margins});
    // Cox reads its largest margin back, and pseudo-Huber the size of its residuals.
    const uint64_t expected = bench.task.objective == "survival:cox"           ? 1
                              : bench.task.objective == "reg:pseudohubererror" ? 2
                                                                               : 0;
    EXPECT_EQ(cuda_on_host::usage().waits - waits, expected);
    EXPECT_TRUE(same_bits(first, bench.get(out, first.size())));
    EXPECT_EQ(bench.get(bench.margins, 40)[39], bench.problem.margins[39] + 1.5);
    EXPECT_TRUE(std::isfinite(bench.metrics()[0]));
  }
  cuda_on_host::controls() = {};
}
#endif

TEST(Weights, EqualRepeatedAndAbsentRows) {
  for (const Settings& settings : all_objectives()) {
    Problem problem = make_problem(settings, 200);
    add_weights(problem);
    if (!problem.group_begin.empty()) {
      for (float& weight : problem.weights) weight = std::min(weight, 1.0F);
    }
    Bench weighted(problem);
    Bench repeated(problem.repeated(problem.weights));
    const std::vector<Gradient> once = weighted.gradients();
    std::vector<Gradient> expected;
    for (size_t at = 0; at < once.size(); ++at) {
      expected.insert(expected.end(), problem.weights[at % problem.rows], once[at]);
    }
    EXPECT_TRUE(same_bits(expected, repeated.gradients())) << settings[0].second;
    EXPECT_EQ(weighted.intercept(), repeated.intercept()) << settings[0].second;
    EXPECT_EQ(weighted.intercept(true), repeated.intercept(true)) << settings[0].second;
    EXPECT_NEAR(weighted.metrics()[0], repeated.metrics()[0], 1e-14) << settings[0].second;
  }
}

TEST(Intercept, IsTheBestConstantInThePlannedMemory) {
  for (const Settings& settings : kUnranked) {
    const std::string name = setting(settings, "objective");
    if (name == "binary:hinge" || name == "survival:aft") continue;  // only a fair start
    Problem problem = make_problem(settings, 300);
    add_weights(problem);
    Bench bench(problem);
    bench.job.budget = std::make_shared<Budget>();
    const Numbers intercept = bench.intercept();
    EXPECT_EQ(bench.job.budget->peak().host, intercept_scratch(bench.task, bench.params, 300, 1));
    const auto loss_with = [&](size_t output, double step) {
      for (size_t at = 0; at < problem.margins.size(); ++at) {
        problem.margins[at] = intercept[at / problem.rows] + (at / problem.rows == output) * step;
      }
      return total_loss(problem);
    };
    for (size_t output = 0; output < intercept.size(); ++output) {
      EXPECT_LE(loss_with(output, 0), loss_with(output, 0.02) + 1e-9) << name;
      EXPECT_LE(loss_with(output, 0), loss_with(output, -0.02) + 1e-9) << name;
    }
  }
}

TEST(Intercept, IsTheBestConstantOnTopOfOffsets) {
  for (const Settings& settings : kUnranked) {
    const std::string name = setting(settings, "objective");
    Problem problem = make_problem(settings, 300);
    add_weights(problem);
    Problem shifted = problem;
    for (double& offset : shifted.margins) offset += 40;
    const Numbers intercept = Bench(problem).intercept(true);
    if (name != "multi:softprob" && name != "survival:cox") {
      EXPECT_NEAR(Bench(shifted).intercept(true)[0], intercept[0] - 40, 1e-6) << name;
    }
    if (name == "binary:hinge" || name == "survival:aft") continue;  // only a fair start
    const auto loss_with = [&](size_t output, double step) {
      for (size_t at = 0; at < problem.margins.size(); ++at) {
        const size_t own = at / problem.rows;
        shifted.margins[at] = problem.margins[at] + intercept[own] + (own == output) * step;
      }
      return total_loss(shifted);
    };
    const double step = name == "reg:absoluteerror" || name == "reg:quantileerror" ? 0.05 : 0.002;
    for (size_t output = 0; output < intercept.size(); ++output) {
      EXPECT_LE(loss_with(output, 0), loss_with(output, step) + 1e-9) << name;
      EXPECT_LE(loss_with(output, 0), loss_with(output, -step) + 1e-9) << name;
    }
  }
}

TEST(Intercept, TakesBaseScoreThroughTheLink) {
  const auto start = [](const char* objective) {
    return Bench(make_problem({{"objective", objective}, {"base_score", "0.2"}}, 9)).intercept()[0];
  };
  EXPECT_DOUBLE_EQ(start("binary:logistic"), std::log(0.25));
  EXPECT_DOUBLE_EQ(start("count:poisson"), std::log(0.2));
  EXPECT_EQ(start("binary:logitraw"), 0.2);
  EXPECT_EQ(start("custom"), 0.2);
}

TEST(Refit, FindsEachLeafsQuantile) {
  for (const auto& [rows, nodes] : {std::pair{5, 3}, {900, 7}, {900, 801}, {20000, 9001}}) {
    Problem problem = make_problem(kUnranked[4], rows);
    add_weights(problem);
    std::vector<uint32_t> leaves;
    std::vector<Numbers> residuals(nodes);
    for (int row = 0; row < rows; ++row) {
      const bool out = row % 5 == 4 || problem.weights[row] == 0;
      const uint32_t leaf = 1 + mix32(row) % (nodes - 1);
      leaves.push_back(leaf | (out ? kSatOut : 0));
      const float residual = problem.labels[row] - problem.margins[rows + row];
      if (!out) residuals[leaf].insert(residuals[leaf].end(), problem.weights[row], residual);
    }
    Numbers expected(nodes, 42);
    for (int node = 0; node < nodes; ++node) {
      Numbers& sorted = residuals[node];
      if (sorted.empty()) continue;
      std::ranges::sort(sorted);
      const double rank = std::clamp<double>(0.7 * (sorted.size() + 1), 1, sorted.size());
      const double low = sorted[std::floor(rank) - 1];
      expected[node] = low + (rank - std::floor(rank)) * (sorted[std::ceil(rank) - 1] - low);
    }
    for (const Where where : {Where{}, Where{false, 3}, Where{true}}) {
      Bench bench(problem, where, nodes);
      Numbers found(nodes, 42);
      bench.engine->refit(bench.targets, 1, {problem.rows, bench.put(leaves), bench.margins + rows},
                          found);
      EXPECT_EQ(found, expected) << rows << " rows, " << nodes << " nodes";
    }
  }
}

// Splits on feature 0, then on the left on feature 1: the leaves are nodes 2, 3 and 4.
struct LinearCase {
  Tree tree;
  Numbers margins;

  LinearCase(Where where, const char* lambda, double unit, uint32_t terms = 2) {
    constexpr size_t kRows = 9000;
    Problem problem{{{"linear_tree", "true"}, {"linear_lambda", lambda}}, kRows};
    Numbers values(2 * kRows);
    std::vector<uint32_t> leaves;
    for (size_t row = 0; row < kRows; ++row) {
      const double a = uniform(mix64(row + 1));
      const double b = uniform(mix64(row + kRows + 1));
      const uint32_t leaf = row < 4 ? 4 : 2 + row % 2;
      values[row] = (1000 + a) * unit;
      values[kRows + row] = row == 5 ? NAN : b;
      problem.labels.push_back(leaf == 3 ? 2 * a - 3 * b : -a);
      leaves.push_back(leaf | (row == 5 ? kSatOut : 0));
    }
    problem.margins.resize(kRows);
    tree.nodes = {{0, 0, 1}, {0, 1, 3}, {}, {}, {}};
    tree.nodes[3].value = 0.25;
    Bench bench(problem, where, 5, terms);
    const LeafRows rows{kRows, bench.put(leaves), bench.margins, bench.put(values)};
    const Cuts cuts{{1000.25 * unit, 1000.75 * unit, 0.25, 0.75}, {0, 2, 4}};
    bench.engine->fit_linear(bench.targets, bench.put(bench.gradients()), rows, {true, true}, cuts,
                             0.5, tree);
    bench.engine->fill(bench.margins, kRows, 1);
    bench.engine->add_tree(tree, 2, rows);
    margins = bench.get(bench.margins, kRows);
  }
};

TEST(LinearLeaves, RecoverSlopesWhateverTheUnits) {
  const LinearCase exact({}, "0", 1);
  ASSERT_EQ(exact.tree.term_begin, (std::vector<uint32_t>{0, 0, 0, 1, 3, 3}));  // 4 is too small
  const std::vector<LinearTerm>& terms = exact.tree.terms;
  EXPECT_NEAR(terms[0].slope, -0.5, 1e-6);
  EXPECT_NEAR(terms[1].slope, 1, 1e-6);
  EXPECT_NEAR(terms[2].slope, -1.5, 1e-6);
  EXPECT_NEAR(terms[1].centre, 1000.5, 0.02);
  EXPECT_NEAR(terms[1].low, 1000 - 2, 0.01);
  EXPECT_NEAR(terms[1].high, 1001 + 2, 0.01);
  const double present = terms[1].slope * (1000 + uniform(mix64(6)) - terms[1].centre);
  EXPECT_EQ(exact.margins[5], 1 + 2 * (0.25 + present));

  const LinearCase halved({}, "4498", 1);  // as much penalty as node 2 has rows
  EXPECT_NEAR(halved.tree.terms[0].slope, -0.25, 1e-6);
  EXPECT_NEAR(LinearCase({}, "4498", 1e-9).margins[7], halved.margins[7], 1e-9);
  EXPECT_EQ(LinearCase({true}, "4498", 1).margins, halved.margins);
  EXPECT_EQ(LinearCase({false, 3}, "4498", 1).margins, halved.margins);
  EXPECT_EQ(LinearCase({false, 3}, "4498", 1, 450).margins, halved.margins);  // in three batches
}

TEST(Scratch, OfPointwiseWorkDoesNotGrowWithRows) {
  const Params params = parse_params({{"objective", "reg:absoluteerror"}});
  for (const Space space : {Space::host, Space::device}) {
    const auto bytes = [&](uint64_t rows) {
      const TargetShape set{rows, 1};
      Arena arena(space);
      lay_out_loss_engine(arena, {&params, resolve_task(params, set, 0), set, {set}, 127, 0, 4});
      return arena.bytes();
    };
    EXPECT_EQ(bytes(100000), bytes(100000000));
  }
}

// The error's message, or the objective that was picked.
std::string resolve(const Settings& settings, const Numbers& labels, bool classify = false) {
  try {
    Job job;
    TargetInput input{{Column{CellType::f64, labels.data(), labels.size(), sizeof(double)}},
                      classify ? LabelIntent::classes : LabelIntent::numbers};
    const Targets targets = read_targets(job, input, labels.size(), nullptr);
    const Params params = parse_params(settings);
    const Task task = resolve_task(params, targets);
    check_labels(task, params, targets, true);
    return concat(task.objective, " x", task.outputs);
  } catch (const InvalidArgument& error) {
    return error.what();
  }
}

TEST(Task, IsPickedOrRefusedWithTheCause) {
  const auto says = [](const std::string& text, const char* part) {
    EXPECT_NE(text.find(part), std::string::npos) << text;
  };
  const auto with = [](const char* objective) { return Settings{{"objective", objective}}; };
  says(resolve({}, {3, 5}), "reg:squarederror x1");
  says(resolve({}, {3, 5}, true), "binary:logistic x1");
  says(resolve({}, {3, 5, 9}, true), "multi:softprob x3");
  says(resolve(with("multi:softmax"), {0, 3}), "multi:softmax x4");
  says(resolve(with("custom"), {3, 5, 9}, true), "custom x3");
  says(resolve({{"huber_slope", "1"}}, {3, 5}), "reg:squarederror x1");
  says(resolve({{"huber_slope", "2"}, {"eval_metric", "mphe"}}, {3, 5}), "reg:squarederror x1");
  says(resolve({{"huber_slope", "2"}}, {3, 5}), "huber_slope has no effect");
  says(resolve({{"eval_metric", "logloos"}}, {3, 5}), "did you mean 'logloss'");
  says(resolve({{"eval_metric", "ndcg@0"}}, {3, 5}), "whole number");
  says(resolve({{"eval_metric", "merror"}}, {3, 5}), "cannot score");
  says(resolve({{"eval_metric", "auc"}}, {1, 5}), "is 5 in row 1, but the metric auc");
  says(resolve(with("reg:squarederror"), {3, 5}, true), "holds classes");
  says(resolve(with("binary:logistic"), {3, 5, 9}, true), "3 classes");
  says(resolve(with("binary:logistic"), {0, 1, 2}), "is 2 in row 2");
  says(resolve(with("binary:logistic"), {1, 1}), "one class");
  says(resolve(with("multi:softprob"), {0, 1.5}), "whole numbers");
  says(resolve(with("multi:softprob"), {0, 1e12}), "limit");
  says(resolve(with("reg:gamma"), {1, 0}), "above 0");
  says(resolve(with("survival:cox"), {-1, -2}), "censored");
  says(resolve(with("survival:aft"), {1, -2}), "row 1");
  says(resolve(with("reg:quantileerror"), {1, 2}), "needs quantile_alpha");
  says(resolve({{"objective", "reg:quantileerror"}, {"quantile_alpha", "0.9,0.1"}}, {1, 2}),
       "ascending");
  says(resolve({{"objective", "reg:absoluteerror"}, {"linear_tree", "true"}}, {1, 2}),
       "linear_tree");
  says(resolve({{"base_score", "1"}}, {0, 1}, true), "probability");
}

}  // namespace
}  // namespace leanboost::testing
