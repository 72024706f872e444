// Seeded tables and jobs for the tests that go through Booster, plan and predict.
#pragma once
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "fit/fit.hpp"
#include "model/format.hpp"
#include "objectives/declaration.hpp"
#include "predict/predict.hpp"
#include "prepare/plan_run.hpp"

namespace leanboost::end_to_end {

// Hashed, so that a seed means the same with every standard library.
class Random {
 public:
  explicit Random(uint64_t seed) : seed_(seed) {}
  double unit() { return uniform(hash_of(seed_, draws_++)); }
  double normal() { return 2 * (unit() + unit() + unit() - 1.5); }  // near enough
  bool chance(double probability) { return unit() < probability; }
  size_t below(size_t count) { return hash_of(seed_, draws_++) % count; }
  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  uint64_t seed_;
  uint64_t draws_ = 0;
};

struct Sample {
  size_t rows = 0;
  size_t columns = 0;
  std::vector<double> cells;  // [row][column]
  std::vector<bool> categorical;
  std::vector<std::vector<double>> labels;  // [column][row]
  bool bounds = false;
  std::vector<double> weights;
  std::vector<double> query_ids;

  [[nodiscard]] double at(size_t row, size_t column) const { return cells[row * columns + column]; }
};

inline double random_cell(Random& random, size_t column, bool categories) {
  switch (column % 8) {
    case 0:
      return random.normal();
    case 1:
      return random.chance(0.15) ? std::nan("") : random.normal();
    case 2:  // ties
      return std::round(2 * random.normal());
    case 3:  // sparse
      return random.chance(0.06) ? random.normal() : 0;
    case 4:
      return categories && random.chance(0.05) ? std::nan("") : double(random.below(12));
    case 5:
      return double(random.below(3));
    case 6:
      return 7;
    default:
      return random.chance(0.3) ? 1 : 0;
  }
}

// Labels that suit the objective, from a score near the unit normal.
inline std::vector<double> labels_for(std::string_view objective, double score, Random& random) {
  const double positive = std::exp(score / 2);
  if (objective.starts_with("binary") || objective == "rank:map") return {score > 0 ? 1.0 : 0.0};
  if (objective.starts_with("multi") || objective.starts_with("rank")) {
    return {std::clamp(std::round(score + 1), 0.0, 2.0)};
  }
  if (objective == "reg:logistic") return {positive / (1 + positive)};
  if (objective == "count:poisson" || objective == "reg:tweedie") return {std::floor(2 * positive)};
  if (objective == "reg:gamma" || objective == "reg:squaredlogerror") return {positive};
  if (objective == "survival:cox") return {std::ceil(8 * positive) * (random.chance(0.3) ? -1 : 1)};
  if (objective == "survival:aft") return {positive, positive * random.among({1.0, 2.0, HUGE_VAL})};
  return {score};
}

// Columns take turns at being continuous, partly missing, tied, sparse, few-valued and constant.
// With `categories`, columns 4 and 5 of every 8 hold levels.
inline Sample make_sample(uint64_t seed, size_t rows, size_t columns,
                          std::string_view objective = "reg:squarederror",
                          bool categories = false) {
  Random random(seed);
  Sample sample{.rows = rows, .columns = columns, .bounds = objective == "survival:aft"};
  for (size_t column = 0; categories && column < columns; ++column) {
    sample.categorical.push_back(column % 8 == 4 || column % 8 == 5);
  }
  for (size_t row = 0; row < rows; ++row) {
    double score = 0.5 * random.normal();
    for (size_t column = 0; column < columns; ++column) {
      const double cell = random_cell(random, column, categories);
      sample.cells.push_back(cell);
      if (column < 6) score += std::isnan(cell) ? 0.5 : 0.5 * std::sin(2 * cell);
    }
    const std::vector<double> labels = labels_for(objective, score, random);
    sample.labels.resize(labels.size());
    for (size_t i = 0; i < labels.size(); ++i) sample.labels[i].push_back(labels[i]);
    const size_t query = row / 20;
    if (objective.starts_with("rank")) sample.query_ids.push_back(double(query));
  }
  return sample;
}

template <class T>
Column column_of(const std::vector<T>& values) {
  return {.type = std::is_integral_v<T> ? CellType::i32 : CellType::f64,
          .data = values.data(),
          .length = values.size(),
          .stride = sizeof(T)};
}

enum class Form { matrix, frame, sparse };

// How the same cells are handed over.
struct Delivery {
  Form form = Form::matrix;
  size_t batch_rows = SIZE_MAX;
};

// The table refers to the sample.
inline std::shared_ptr<Table> table_of(const Sample& sample, Delivery delivery = {}) {
  struct Compressed {
    std::vector<int32_t> offsets{0};
    std::vector<int32_t> indices;
    std::vector<double> values;
  };
  const auto owner = std::make_shared<std::vector<Compressed>>();
  std::vector<Batch> batches;
  for (size_t first = 0, rows = 0; first < sample.rows; first += rows) {
    rows = std::min(delivery.batch_rows, sample.rows - first);
    const Matrix matrix{.data = &sample.cells[first * sample.columns],
                        .rows = rows,
                        .columns = sample.columns,
                        .row_stride = static_cast<ptrdiff_t>(sample.columns * sizeof(double)),
                        .column_stride = sizeof(double)};
    if (delivery.form == Form::matrix) {
      batches.emplace_back(matrix);
    } else if (delivery.form == Form::frame) {
      Frame frame{.rows = rows};
      for (size_t i = 0; i < sample.columns; ++i) frame.columns.push_back(matrix.column(i));
      batches.emplace_back(frame);
    } else {
      Compressed& part = owner->emplace_back();
      for (size_t row = first; row < first + rows; ++row) {
        for (size_t column = 0; column < sample.columns; ++column) {
          if (sample.at(row, column) == 0) continue;
          part.indices.push_back(static_cast<int32_t>(column));
          part.values.push_back(sample.at(row, column));
        }
        part.offsets.push_back(static_cast<int32_t>(part.values.size()));
      }
      batches.emplace_back(SparseMatrix{true, rows, sample.columns, column_of(part.offsets),
                                        column_of(part.indices), column_of(part.values)});
    }
  }
  auto table = make_table(std::move(batches), {}, owner);
  table->categorical = sample.categorical;
  return table;
}

inline RawData raw_data(const Sample& sample, Delivery delivery = {}) {
  RawData data{table_of(sample, delivery), {.bounds = sample.bounds}};
  for (const auto& labels : sample.labels) data.targets.labels.push_back(column_of(labels));
  if (!sample.weights.empty()) data.targets.weights = column_of(sample.weights);
  if (!sample.query_ids.empty()) data.targets.query_ids = column_of(sample.query_ids);
  return data;
}

inline ModelPtr fit(FitRequest request) {
  Fit run(std::move(request));
  for (uint32_t round = 0; round < run.rounds() && !run.has_stopped(); ++round) run.step();
  return run.finish();
}

inline ModelPtr fit(const Settings& settings, const TrainingInputs& inputs, int rounds,
                    ModelPtr start = {}) {
  return fit({parse_params(settings), inputs, std::move(start), rounds});
}

inline ModelPtr fit(const Settings& settings, const Sample& sample, int rounds) {
  return fit(settings, TrainingInputs{raw_data(sample)}, rounds);
}

inline std::vector<double> predicted(const Model& model, const Sample& sample,
                                     const Settings& settings = {},
                                     Output output = Output::margin) {
  const PredictOptions options{.output = output};
  size_t count = 1;
  for (const size_t extent : output_shape(model, sample.rows, options)) count *= extent;
  std::vector<double> out(count);
  predict(model, *table_of(sample), options, parse_params(settings), {}, out.data());
  return out;
}

// Says where two models part, which their bytes would not.
inline testing::AssertionResult same_model(const ModelPtr& a, const ModelPtr& b) {
  if (serialize(*a) == serialize(*b)) return testing::AssertionSuccess();
  auto failure = testing::AssertionFailure() << "the models differ: ";
  if (a->schema->features != b->schema->features) return failure << "schema";
  if (a->intercept != b->intercept) return failure << "intercept";
  for (size_t tree = 0; tree < std::min(a->tree_count(), b->tree_count()); ++tree) {
    const std::vector<Node> these = a->tree(tree).nodes;
    const std::vector<Node> those = b->tree(tree).nodes;
    const auto describe = [](const Node& node) {
      return concat("feature ", node.feature, " below ", node.threshold, " missing left ",
                    int{node.missing_left}, " gain ", node.gain, " cover ", node.cover, " value ",
                    node.value);
    };
    for (size_t at = 0; at < std::min(these.size(), those.size()); ++at) {
      if (describe(these[at]) == describe(those[at])) continue;
      return failure << "tree " << tree << " node " << at << "\n  " << describe(these[at]) << "\n  "
                     << describe(those[at]);
    }
  }
  return failure << "sets, slopes, tree weights, history or settings";
}

inline Settings operator+(const Settings& base, const Settings& changes) {
  return to_settings(overlay(parse_params(base), parse_params(changes)));
}

inline const Settings kOnCuda{{"device", "cuda"}};

// Limits that leave `room` of the way from the least that the job accepts to its usual peak.
inline Settings tight_limits(const Settings& settings, const TrainingInputs& inputs,
                             double room = 0) {
  const Plan usual = plan(parse_params(settings), inputs);
  const auto between = [room](uint64_t least, uint64_t peak) {
    return concat(least + static_cast<uint64_t>(room * static_cast<double>(peak - least)));
  };
  return {{"memory_limit", between(usual.least.host, std::max(usual.least.host, usual.peak.host))},
          {"device_memory_limit", between(usual.least.device, usual.peak.device)}};
}

// All that the registry declares, but for the caller's own.
inline const std::vector<std::string> kObjectives = [] {
  std::vector<std::string> names;
  for (const Objective& declared : objectives()) {
    if (declared.kind != ObjectiveKind::custom) names.emplace_back(declared.name);
  }
  return names;
}();

// With quantiles or expectiles, if the objective needs them.
inline Settings objective_settings(const std::string& objective, std::vector<double> alphas) {
  Params params = parse_params({{"objective", objective}});
  if (const auto field = find_objective(objective).alphas) {
    params.set(static_cast<std::vector<double> ParamFields::*>(field), std::move(alphas));
  }
  return to_settings(params);
}

// A job drawn at random from all that training can do. Seeds take the objectives in turn.
struct Case {
  std::string objective;
  Settings settings;
  Sample training;
  Sample validation;

  Case(uint64_t seed, size_t rows) : objective(kObjectives[seed % kObjectives.size()]) {
    Random random(hash_of(seed, rows));
    const auto columns = random.among<size_t>({3, 8, 8, 13, 45});
    const bool categories = random.chance(0.5);
    training = make_sample(seed, rows, columns, objective, categories);
    validation = make_sample(~seed, 120, columns, objective, categories);
    if (training.query_ids.empty() && random.chance(0.5)) {
      for (size_t row = 0; row < rows; ++row) {
        training.weights.push_back(random.chance(0.1) ? 0 : 0.1 + 3 * random.unit());
      }
    }
    if (objective == "reg:squarederror" && random.chance(0.5)) {
      for (Sample* sample : {&training, &validation}) {
        sample->labels.push_back(sample->labels[0]);
        for (double& label : sample->labels[1]) label *= label;
      }
    }
    draw_settings(random,
                  find_objective(objective).leaves == LeafValue::newton && random.chance(0.15));
  }

  [[nodiscard]] TrainingInputs inputs(Delivery delivery = {}) const {
    return {raw_data(training, delivery), {{"validation", raw_data(validation, delivery)}}};
  }

  [[nodiscard]] std::string describe() const {
    std::string text =
        concat(training.rows, " x ", training.columns, training.weights.empty() ? "" : ", weighted",
               training.categorical.empty() ? ":" : ", categories:");
    for (const auto& [name, value] : settings) text += concat(" ", name, "=", value);
    return text;
  }

 private:
  void draw_settings(Random& random, bool linear) {
    const auto sometimes = [&](double chance, const char* name,
                               std::initializer_list<const char*> values) {
      const bool drawn = random.chance(chance);
      if (drawn) settings.emplace_back(name, random.among(values));
      return drawn;
    };
    settings = objective_settings(objective, random.among({std::vector{0.3}, {0.1, 0.5, 0.9}})) +
               Settings{{"seed", concat(random.below(1000))}, {"nthread", "1"}};
    if (objective.starts_with("rank")) sometimes(0.5, "lambdarank_pair_method", {"mean"});
    sometimes(1, "grow_policy", {"depthwise", "lossguide", "symmetric", "mixed"});
    const bool mixed = settings.back().second == "mixed";
    const bool symmetric = settings.back().second == "symmetric";
    const bool capped = !symmetric && !mixed && sometimes(0.5, "max_leaves", {"3", "7", "12"});
    sometimes(1, "max_depth", {"2", "3", "4", capped ? "0" : "5"});
    sometimes(0.6, "max_bin", {"2", "15", "63", "700"});
    sometimes(0.4, "subsample", {"0.6"});
    sometimes(0.25, "colsample_bytree", {"0.7"});
    sometimes(0.25, "colsample_bylevel", {"0.7"});
    sometimes(symmetric ? 0 : 0.25, "colsample_bynode", {"0.7"});
    sometimes(symmetric ? 0 : 0.25, "random_thresholds", {"1", "5"});
    sometimes(0.3, "min_data_in_leaf", {"5", "30"});
    sometimes(0.3, "min_child_weight", {"0", objective.starts_with("rank") ? "0.3" : "3"});
    sometimes(0.2, "reg_alpha", {"0.5"});
    sometimes(0.2, "reg_lambda", {"0.01", "10"});
    sometimes(0.2, "gamma", {"0.3"});
    sometimes(0.2, "max_cat_threshold", {"2"});
    sometimes(0.15, "num_parallel_tree", {"2"});
    sometimes(0.2, "interaction_constraints", {"[0,1],[1,2]"});
    sometimes(linear ? 1 : 0, "linear_tree", {"true"});
    sometimes(linear ? 0 : 0.3, "monotone_constraints", {"1,-1,0"});
    sometimes(linear ? 0 : 0.2, "max_delta_step", {"0.4"});
    if (sometimes(0.25, "booster", {"dart"})) sometimes(1, "rate_drop", {"0.5"});
    sometimes(0.4, "target_statistics", {"2", "5"});
  }
};

}  // namespace leanboost::end_to_end
