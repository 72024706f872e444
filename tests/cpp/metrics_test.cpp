// Each metric against its textbook formula, and the emulated GPU against the CPU.
#include <functional>
#include <map>

#include "loss_bench.hpp"
#include "objectives/sums.hpp"

namespace leanboost::testing {
namespace {

// Weighted, and with many tied margins.
Problem tied_problem(const Settings& settings, uint32_t columns = 1) {
  Problem problem = make_problem(settings, 150, columns);
  for (double& margin : problem.margins) margin = std::round(margin * 8) / 8;
  add_weights(problem);
  return problem;
}

void expect_metric(Problem problem, const std::string& name, double expected, double near = 1e-12) {
  problem.settings.emplace_back("eval_metric", name);
  const Numbers found = Bench(problem).metrics();
  EXPECT_NEAR(found.at(0), expected, near) << name;
  EXPECT_EQ(Bench(problem, {true}).metrics(), found) << name;
}

double row_mean(const Problem& p, const std::function<double(size_t)>& score) {
  double total = 0;
  double weight = 0;
  for (size_t row = 0; row < p.rows; ++row) {
    total += p.weight(row) * score(row);
    weight += p.weight(row);
  }
  return total / weight;
}

// Over two columns of labels.
double cell_mean(const Problem& p, const std::function<double(double, double)>& score) {
  return row_mean(p, [&](size_t row) {
    const size_t second = p.rows + row;
    return (score(p.labels[row], p.margins[row]) + score(p.labels[second], p.margins[second])) / 2;
  });
}

TEST(WindowSum, DoesNotDependOnOrder) {
  std::mt19937 random(1);
  Numbers values;
  for (int i = 0; i < 2000; ++i) {
    values.push_back(std::ldexp(random() - 2e9, static_cast<int>(random() % 400) - 200));
  }
  const auto sum = [&] {
    loss::WindowSum parts[3];
    for (const double value : values) parts[random() % 3].add(value);
    parts[0].merge(parts[1]);
    parts[2].merge(parts[0]);
    return parts[2].value();
  };
  ExactSum exact;
  for (const double value : values) exact.add(value);
  const double first = sum();
  EXPECT_DOUBLE_EQ(first, exact.value());
  std::ranges::sort(values, {}, [](double value) { return std::abs(value); });
  EXPECT_EQ(sum(), first);
  values = {1e16, 1, -1e16, 0.5};
  EXPECT_EQ(sum(), 1.5);
  values.push_back(INFINITY);
  EXPECT_EQ(sum(), INFINITY);
}

TEST(Metrics, OfRegression) {
  using std::abs, std::exp, std::log, std::pow, std::sqrt;
  Problem p = tied_problem({{"objective", "reg:pseudohubererror"}, {"huber_slope", "2"}}, 2);
  expect_metric(p, "rmse", sqrt(cell_mean(p, [](double y, double m) { return pow(y - m, 2); })));
  expect_metric(
      p, "rmsle",
      sqrt(cell_mean(p, [](double y, double m) { return pow(log((y + 1) / (m + 1)), 2); })));
  expect_metric(p, "mae", cell_mean(p, [](double y, double m) { return abs(y - m); }));
  expect_metric(p, "mape", cell_mean(p, [](double y, double m) { return abs(1 - m / y); }));
  expect_metric(p, "mphe", cell_mean(p, [](double y, double m) {
                  return 4 * (std::hypot(1, (y - m) / 2) - 1);
                }));

  p = tied_problem({{"objective", "reg:gamma"}}, 2);
  expect_metric(p, "mae", cell_mean(p, [](double y, double m) { return abs(y - exp(m)); }));
  expect_metric(p, "poisson-nloglik", cell_mean(p, [](double y, double m) {
                  return std::lgamma(y + 1) + exp(m) - y * m;
                }));
  expect_metric(p, "gamma-nloglik",
                cell_mean(p, [](double y, double m) { return y / exp(m) + m; }));
  expect_metric(p, "gamma-deviance",
                cell_mean(p, [](double y, double m) { return 2 * (m - log(y) + y / exp(m) - 1); }));
  expect_metric(p, "tweedie-nloglik@1.2", cell_mean(p, [](double y, double m) {
                  return y * exp(-0.2 * m) / 0.2 + exp(0.8 * m) / 0.8;
                }));

  p = tied_problem({{"objective", "reg:quantileerror"}, {"quantile_alpha", "0.1,0.6"}});
  expect_metric(p, "quantile", row_mean(p, [&](size_t row) {
                  const auto [low, high] = std::minmax(p.margins[row], p.margins[p.rows + row]);
                  const double y = p.labels[row];
                  return ((y - low) * (0.1 - (y < low)) + (y - high) * (0.6 - (y < high))) / 2;
                }));
}

TEST(Metrics, OfClasses) {
  const auto sigmoid = [](double m) { return 1 / (1 + std::exp(-m)); };
  Problem p = tied_problem({{"objective", "binary:logistic"}}, 2);
  for (const char* objective : {"binary:logistic", "binary:logitraw", "custom"}) {
    p.settings = {{"objective", objective}};
    expect_metric(p, "logloss", cell_mean(p, [&](double y, double m) {
                    return -std::log(sigmoid(y == 1 ? m : -m));
                  }));
    expect_metric(p, "error", cell_mean(p, [](double y, double m) { return (m > 0) != y; }));
    expect_metric(p, "error@0.7",
                  cell_mean(p, [&](double y, double m) { return (sigmoid(m) > 0.7) != y; }));
  }
  p = tied_problem({{"objective", "multi:softprob"}, {"num_class", "3"}});
  expect_metric(p, "mlogloss",
                row_mean(p, [&](size_t row) { return -std::log(softmax(p, row, p.labels[row])); }));
  expect_metric(p, "merror", row_mean(p, [&](size_t row) {
                  const Numbers own = {p.margins[row], p.margins[p.rows + row],
                                       p.margins[2 * p.rows + row]};
                  return std::ranges::max_element(own) - own.begin() != p.labels[row];
                }));
}

struct Scored {
  double score, label, weight;
};

double pair_auc(const std::vector<Scored>& rows) {
  double right = 0;
  double all = 0;
  for (const Scored& a : rows) {
    for (const Scored& b : rows) {
      if (a.label <= b.label) continue;
      all += a.weight * b.weight;
      right += a.weight * b.weight * (a.score > b.score ? 1 : a.score == b.score ? 0.5 : 0);
    }
  }
  return right / all;
}

// By the midpoint rule, along straight lines between the thresholds' counts.
double integrated_precision(const std::vector<Scored>& rows) {
  std::map<double, std::pair<double, double>, std::greater<>> steps;
  for (const Scored& row : rows) {
    (row.label == 1 ? steps[row.score].first : steps[row.score].second) += row.weight;
  }
  double hits = 0;
  double misses = 0;
  double area = 0;
  for (const auto& [score, step] : steps) {
    for (int slice = 0; slice < 1000 && step.first > 0; ++slice) {
      const double t = (slice + 0.5) / 1000;
      area += step.first / 1000 * (hits + t * step.first) /
              (hits + misses + t * (step.first + step.second));
    }
    hits += step.first;
    misses += step.second;
  }
  return misses > 0 ? area / hits : NAN;
}

TEST(Metrics, AreasAreExactWithTies) {
  Problem p = tied_problem({{"objective", "binary:logistic"}});
  std::vector<Scored> rows;
  for (size_t row = 0; row < p.rows; ++row)
    rows.push_back({p.margins[row], p.labels[row], p.weight(row)});
  expect_metric(p, "auc", pair_auc(rows));
  expect_metric(p, "aucpr", integrated_precision(rows), 1e-7);
  p.labels.assign(p.rows, 1);
  p.settings.emplace_back("eval_metric", "auc");
  EXPECT_TRUE(std::isnan(Bench(p).metrics()[0]));

  p = make_problem({{"objective", "multi:softprob"}, {"num_class", "3"}}, 150);
  add_weights(p);
  double auc = 0;
  double aucpr = 0;
  for (size_t k = 0; k < 3; ++k) {
    for (size_t row = 0; row < p.rows; ++row)
      rows[row] = {softmax(p, row, k), 1.0 * (p.labels[row] == k), p.weight(row)};
    auc += pair_auc(rows) * row_mean(p, [&](size_t row) { return p.labels[row] == k; });
    aucpr += integrated_precision(rows) / 3;
  }
  expect_metric(p, "auc", auc);
  expect_metric(p, "aucpr", aucpr, 1e-7);
}

// Groups that score NaN count as `otherwise`, or not at all if that is NaN too.
double group_mean(const Problem& p, double otherwise,
                  const std::function<double(const Numbers&, const std::vector<Scored>&)>& score) {
  double total = 0;
  double weight = 0;
  for (size_t group = 0; group + 1 < p.group_begin.size(); ++group) {
    const std::vector<size_t> rows = ranked(p, group);
    if (rows.empty()) continue;
    std::vector<Scored> scored;
    for (const size_t row : rows) scored.push_back({p.margins[row], p.labels[row], 1});
    double value = score(labels_of(p, rows), scored);
    if (std::isnan(value)) value = otherwise;
    if (std::isnan(value)) continue;
    total += p.weight(rows[0]) * value;
    weight += p.weight(rows[0]);
  }
  return total / weight;
}

TEST(Metrics, OfRanking) {
  const auto ndcg = [](size_t top) {
    return [=](const Numbers& y, const auto&) { return dcg(y, top) / ideal_dcg(y, top); };
  };
  const auto map = [](size_t top) {
    return [=](const Numbers& y, const auto&) { return average_precision(y, top); };
  };
  Problem p = tied_problem({{"objective", "rank:ndcg"}});
  expect_metric(p, "ndcg", group_mean(p, 1, ndcg(999)));
  expect_metric(p, "ndcg@3-", group_mean(p, 0, ndcg(3)));
  expect_metric(p, "auc",
                group_mean(p, NAN, [](const auto&, const auto& rows) { return pair_auc(rows); }));

  p.weights.clear();
  p.group_begin = {0, 150};
  const double whole = group_mean(p, 1, ndcg(999));
  p.group_begin.clear();
  expect_metric(p, "ndcg", whole);

  p = tied_problem({{"objective", "rank:map"}});
  expect_metric(p, "map-", group_mean(p, 0, map(999)));
  expect_metric(p, "map@2", group_mean(p, 1, map(2)));
  expect_metric(p, "pre@4", group_mean(p, 0, [](const Numbers& y, const auto&) {
                  const size_t top = std::min<size_t>(4, y.size());
                  return std::accumulate(y.begin(), y.begin() + top, 0.0) / top;
                }));
  expect_metric(
      p, "aucpr",
      group_mean(p, NAN, [](const auto&, const auto& rows) { return integrated_precision(rows); }),
      1e-7);
}

TEST(Metrics, OfSurvival) {
  Problem p = tied_problem({{"objective", "survival:cox"}});
  const double events = row_mean(p, [&](size_t row) { return p.labels[row] > 0; }) *
                        std::accumulate(p.weights.begin(), p.weights.end(), 0.0);
  expect_metric(p, "cox-nloglik", cox_loss(p) / events);
  for (const char* noise : {"normal", "logistic", "extreme"}) {
    p = tied_problem({{"objective", "survival:aft"}, {"aft_loss_distribution", noise}});
    expect_metric(p, "aft-nloglik", row_mean(p, [&](size_t row) {
                    return aft_loss(noise, 1, p.labels[row], p.labels[p.rows + row],
                                    p.margins[row]);
                  }));
  }
  expect_metric(p, "interval-regression-accuracy", row_mean(p, [&](size_t row) {
                  const double time = std::exp(p.margins[row]);
                  return p.labels[row] <= time && time <= p.labels[p.rows + row];
                }));
}

TEST(Metrics, SortManyRowsAlikeOnAnyThreadCount) {
  Problem p =
      make_problem({{"objective", "binary:logistic"}, {"eval_metric", "auc,aucpr,ndcg"}}, 70000);
  add_weights(p);
  EXPECT_EQ(Bench(p).metrics(), Bench(p, {false, 3}).metrics());
}

}  // namespace
}  // namespace leanboost::testing
