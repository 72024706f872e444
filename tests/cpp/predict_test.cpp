#include "predict/predict.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <cstring>
#include <numeric>
#include <thread>

#include "cpu/forest_tops.hpp"
#include "memory/buffer.hpp"
#include "model/forest.hpp"
#include "random_model.hpp"
#include "runtime/runtime.hpp"

namespace leanboost::test {
namespace {

using Doubles = std::vector<double>;
constexpr std::array kOutputs{Output::response, Output::margin, Output::leaf, Output::contributions,
                              Output::interactions};

Matrix matrix_of(const Doubles& cells, size_t columns) {
  return {CellType::f64,
          cells.data(),
          cells.size() / columns,
          columns,
          static_cast<ptrdiff_t>(8 * columns),
          8};
}

Column column_of(const Doubles& cells) { return {CellType::f64, cells.data(), cells.size(), 8}; }

size_t cells_of(const Model& model, size_t rows, const PredictOptions& options) {
  const auto shape = output_shape(model, rows, options);
  return std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies());
}

Doubles run(const Model& model, const Table& table, const PredictOptions& options,
            const Settings& settings = {}) {
  Doubles out(cells_of(model, table.rows, options), -777);
  predict(model, table, options, parse_params(settings), {}, out.data());
  return out;
}

Doubles run(const Model& model, const Doubles& cells, const PredictOptions& options,
            const Settings& settings = {}) {
  return run(model, *make_table({matrix_of(cells, model.schema->features.size())}), options,
             settings);
}

bool same_bits(const Doubles& a, const Doubles& b) {
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), 8 * a.size()) == 0);
}

// Runs `check` with a job for each vector width that the processor has.
template <class Check>
void at_each_width(const Check& check) {
  for (int level = 0; level <= static_cast<int>(available_simd()); ++level) {
    Job job{.threads = level + 1, .simd = static_cast<Simd>(level)};
    check(job);
  }
}

TEST(Predict, MarginsAndLeavesAreTheNaiveWalks) {
  const std::vector<ModelRecipe> recipes{
      {.rounds = 30, .depth = 6},
      {.columns = 2,
       .rounds = 20,
       .depth = 8,
       .stop = 0,
       .grid = 300},  // several ladders a channel
      {.columns = 3, .rounds = 12, .depth = 11, .stop = 0.05, .grid = 20},
      {.categorical = 2, .outputs = 3, .rounds = 6, .trees_per_output = 2, .depth = 6},
      {.columns = 4, .categorical = 1, .levels = 5000, .rounds = 10},
      {.categorical = 1, .rounds = 25, .depth = 5, .zero_cover = 0.2, .linear = true},
      {.columns = 30, .rounds = 9, .depth = 300, .stop = 0, .chain = true},
      {.columns = 300, .rounds = 4},
      {.columns = 61, .rounds = 20, .depth = 7},  // wide enough to be read in place
      {.columns = 42, .rounds = 8, .depth = 10, .stop = 0.05, .grid = 1, .linear = true},
      {.depth = 0},
      {.rounds = 0}};
  size_t with_top = 0;
  for (const ModelRecipe& recipe : recipes) {
    SCOPED_TRACE(&recipe - recipes.data());
    RandomModel source(recipe);
    const ModelPtr model = source.model();
    with_top += cpu::tops_pay(*model->forest().tops(), Simd::avx2, 1, 0) ? 1 : 0;
    for (const auto& [count, missing] :
         {std::pair{1, 0.1}, {7, 0.1}, {130, 0.0}, {300, 0.0}, {601, 0.05}}) {
      const Doubles cells = source.rows(count, missing);
      const auto table = make_table({matrix_of(cells, recipe.columns)});
      const std::vector<float> floats(cells.begin(), cells.end());
      const auto narrow = make_table({Matrix{CellType::f32, floats.data(), table->rows,
                                             recipe.columns, ptrdiff_t{4} * recipe.columns, 4}});
      const Doubles margins = naive_margins(*model, cells);
      const ModelParts parts = model->parts();
      Doubles leaves;
      for (size_t first = 0; first < cells.size(); first += recipe.columns) {
        for (const auto& tree : parts.trees) leaves.push_back(naive_leaf(*tree, &cells[first]));
      }
      at_each_width([&](Job& job) {
        Doubles out(margins.size());
        predict(job, *model, *table, {.output = Output::margin}, out.data(), Space::host);
        EXPECT_TRUE(same_bits(out, margins));
        if (recipe.grid <= 8) {  // the values are floats
          predict(job, *model, *narrow, {.output = Output::margin}, out.data(), Space::host);
          EXPECT_TRUE(same_bits(out, margins));
        }
        out.resize(leaves.size());
        predict(job, *model, *table, {.output = Output::leaf}, out.data(), Space::host);
        EXPECT_TRUE(same_bits(out, leaves));
      });
      EXPECT_TRUE(same_bits(run(*model, *table, {.output = Output::margin}, {{"device", "cuda"}}),
                            margins));
    }
  }
  EXPECT_GE(with_top, 5U);
}

TEST(Predict, MatchesColumnsByName) {
  RandomModel source({.columns = 61, .rounds = 20, .depth = 7});
  const ModelPtr model = source.model();
  const Doubles cells = source.rows(600);
  const Doubles reversed(cells.rbegin(), cells.rend());
  std::vector<std::string> names;
  for (int column = 60; column >= 0; --column) names.push_back(concat("x", column));
  const auto table = make_table({matrix_of(reversed, 61)}, names);
  Doubles wanted = naive_margins(*model, cells);
  std::reverse(wanted.begin(), wanted.end());
  EXPECT_EQ(run(*model, *table, {}), wanted);
  EXPECT_EQ(model->forest().tops_after(1), nullptr);
  EXPECT_NE(model->forest().tops_after(10'000), nullptr);
  EXPECT_EQ(run(*model, *table, {}), wanted);
  EXPECT_EQ(run(*model, *table, {.match_names = false}), naive_margins(*model, reversed));
}

// The tree's mean value when only the features in `known` are the row's.
double mean_given(const Tree& tree, uint32_t at, const double* row, uint32_t known) {
  const Node& node = tree.nodes[at];
  if (node.is_leaf()) return node.value;
  if ((known >> node.feature & 1) != 0) {
    return mean_given(tree, node.left + (naive_goes_left(tree, node, row) ? 0 : 1), row, known);
  }
  const double left = tree.nodes[node.left].cover;
  const double total = left + tree.nodes[node.left + 1].cover;
  const double share = total > 0 ? left / total : 0.5;
  return share * mean_given(tree, node.left, row, known) +
         (1 - share) * mean_given(tree, node.left + 1, row, known);
}

// Appends one output's Shapley values and interaction indices, from their definitions.
void brute_force(const Model& model, const double* row, uint32_t output, Doubles& singles,
                 Doubles& pairs) {
  const auto p = static_cast<int>(model.schema->features.size());
  Doubles worth(size_t{1} << p, model.intercept[output]);
  for (uint32_t known = 0; known < worth.size(); ++known) {
    for (size_t tree = output; tree < model.tree_count(); tree += model.outputs()) {
      worth[known] += model.tree_weight(tree) * mean_given(model.tree(tree), 0, row, known);
    }
  }
  const auto weight = [](uint32_t set, int players) {
    const int size = std::popcount(set);
    return std::tgamma(size + 1) * std::tgamma(players - size) / std::tgamma(players + 1);
  };
  for (int i = 0; i < p; ++i) {
    double single = 0;
    Doubles line(p + 1);
    for (uint32_t set = 0, a = 1U << i; set < worth.size(); ++set) {
      if ((set & a) != 0) continue;
      single += weight(set, p) * (worth[set | a] - worth[set]);
      for (int j = 0; j < p; ++j) {
        const uint32_t b = 1U << j;
        if (((set | a) & b) != 0) continue;
        line[j] += weight(set, p - 1) / 2 *
                   (worth[set | a | b] - worth[set | a] - worth[set | b] + worth[set]);
      }
    }
    line[i] = single - std::accumulate(line.begin(), line.end(), 0.0);
    singles.push_back(single);
    pairs.insert(pairs.end(), line.begin(), line.end());
  }
  singles.push_back(worth[0]);
  pairs.resize(pairs.size() + p);
  pairs.push_back(worth[0]);
}

void expect_near(const Doubles& got, const Doubles& wanted, double tolerance) {
  ASSERT_EQ(got.size(), wanted.size());
  for (size_t i = 0; i < got.size(); ++i) ASSERT_NEAR(got[i], wanted[i], tolerance) << "at " << i;
}

Doubles sums_of(const Doubles& cells, size_t length) {
  Doubles sums(cells.size() / length);
  for (size_t i = 0; i < cells.size(); ++i) sums[i / length] += cells[i];
  return sums;
}

TEST(Explain, EqualsBruteForceShapleyValues) {
  for (const ModelRecipe& recipe : std::vector<ModelRecipe>{
           {.columns = 5, .categorical = 2, .outputs = 2, .rounds = 3, .depth = 5},
           {.columns = 3, .rounds = 3, .depth = 8, .zero_cover = 0.2},
           {.columns = 10, .rounds = 1, .depth = 40, .stop = 0, .chain = true},
           {.columns = 7, .rounds = 2, .depth = 1}}) {
    RandomModel source(recipe);
    const ModelPtr model = source.model();
    const Doubles cells = source.rows(11);
    Doubles singles;
    Doubles pairs;
    for (size_t first = 0; first < cells.size(); first += recipe.columns) {
      for (uint32_t k = 0; k < recipe.outputs; ++k)
        brute_force(*model, &cells[first], k, singles, pairs);
    }
    expect_near(run(*model, cells, {.output = Output::contributions}), singles, 1e-13);
    const Doubles found = run(*model, cells, {.output = Output::interactions});
    expect_near(found, pairs, 1e-13);
    EXPECT_TRUE(same_bits(
        run(*model, cells, {.output = Output::interactions}, {{"device", "cuda"}}), found));
  }
}

TEST(Explain, SumsToTheMarginForLongPathsAndLinearLeaves) {
  for (const ModelRecipe& recipe : std::vector<ModelRecipe>{
           {.columns = 1500, .rounds = 2, .depth = 1500, .stop = 0, .chain = true},
           {.categorical = 1, .outputs = 2, .linear = true},
           {.depth = 0, .linear = true}}) {
    RandomModel source(recipe);
    const ModelPtr model = source.model();
    Doubles cells = source.rows(9);
    std::fill_n(cells.begin(), recipe.columns, 0);  // goes to the end of a chain
    const Doubles singles = run(*model, cells, {.output = Output::contributions});
    expect_near(sums_of(singles, recipe.columns + 1), naive_margins(*model, cells), 1e-11);
    if (recipe.chain) continue;
    const Doubles pairs = run(*model, cells, {.output = Output::interactions});
    expect_near(sums_of(pairs, recipe.columns + 1), singles, 1e-13);
  }
}

const ModelRecipe kMixed{.columns = 5,
                         .categorical = 1,
                         .outputs = 3,
                         .rounds = 4,
                         .linear = true,
                         .objective = "multi:softprob"};

TEST(Predict, BitsDoNotDependOnDeviceWidthLimitsOrBatches) {
  RandomModel source(kMixed);
  const ModelPtr model = source.model();
  const Doubles cells = source.rows(75);
  Matrix head = matrix_of(cells, 5);
  Matrix tail = head;
  head.rows = 20;
  tail.rows = 55;
  tail.data = &cells[100];
  const auto table = make_table({head, tail});
  Doubles base(75);
  std::iota(base.begin(), base.end(), -30);
  for (const Output output : kOutputs) {
    for (const bool column_major : {false, true}) {
      PredictOptions options{.output = output, .begin_round = 1, .column_major = column_major};
      if (column_major) options.base_margin.assign(3, column_of(base));
      const Doubles wanted = run(*model, cells, options);
      at_each_width([&](Job& job) {
        Doubles out(wanted.size());
        predict(job, *model, *table, options, out.data(), Space::host);
        EXPECT_TRUE(same_bits(out, wanted));
      });
      EXPECT_TRUE(same_bits(run(*model, *table, options, {{"device", "cuda"}}), wanted));
      for (const char* device : {"cpu", "cuda"}) {
        reset_peak_memory();
        Settings tight{{"device", device}, {"memory_limit", "4000"}, {"nthread", "7"}};
        if (device[1] == 'u') tight.emplace_back("device_memory_limit", "5500");
        EXPECT_TRUE(same_bits(run(*model, *table, options, tight), wanted));
        EXPECT_LE(memory_usage().peak.host, 4000U);
        EXPECT_LE(memory_usage().peak.device, 5500U);
        EXPECT_EQ(memory_usage().held, Bytes{});
      }
    }
  }
}

TEST(Predict, OutOfMemoryGivesTheLeastThatWorks) {
  RandomModel source(kMixed);
  const ModelPtr model = source.model();
  const Doubles cells = source.rows(20);
  for (const Output output : kOutputs) {
    for (const auto& [device, limit] : {std::pair{"cpu", "memory_limit"},
                                        {"cuda", "memory_limit"},
                                        {"cuda", "device_memory_limit"}}) {
      const auto within = [&, device = device, limit = limit](uint64_t bytes) {
        return run(*model, cells, {.output = output}, {{"device", device}, {limit, concat(bytes)}});
      };
      try {
        within(1);
        ADD_FAILURE() << "one byte was enough";
      } catch (const OutOfMemory& error) {
        EXPECT_TRUE(same_bits(within(error.needed), run(*model, cells, {.output = output})));
        EXPECT_THROW(within(error.needed - 1), OutOfMemory);
      }
      EXPECT_EQ(memory_usage().held, Bytes{});
    }
  }
}

TEST(Predict, ColumnMajorIsTheTranspose) {
  RandomModel source(kMixed);
  const ModelPtr model = source.model();
  const Doubles cells = source.rows(4);
  for (const Output output : kOutputs) {
    const Doubles by_row = run(*model, cells, {.output = output});
    const Doubles by_column = run(*model, cells, {.output = output, .column_major = true});
    const auto shape = output_shape(*model, 4, {.output = output});
    for (size_t index = 0; index < by_row.size(); ++index) {
      size_t other = 0;
      for (size_t axis = shape.size(), rest = index; axis-- > 0; rest /= shape[axis]) {
        other = other * shape[axis] + rest % shape[axis];
      }
      ASSERT_EQ(by_row[index], by_column[other]);
    }
  }
}

TEST(Predict, SparseIsDense) {
  for (const double zeros : {0.97, 0.3}) {
    RandomModel source({.columns = 80, .categorical = 5, .rounds = 12});
    ModelParts parts = source.parts();
    auto schema = std::make_shared<Schema>(*parts.schema);
    schema->missing = zeros > 0.5 ? kNaN : 0;
    parts.schema = schema;
    const Model model(parts);
    const Doubles cells = source.rows(1100, 0.1, zeros);
    const Doubles wanted = run(model, cells, {});
    if (zeros < 0.5) static_cast<void>(model.forest().tops());
    for (const bool by_row : {true, false}) {
      std::vector<int64_t> offsets{0};
      std::vector<int64_t> indices;
      Doubles values;
      for (int line = 0; line < (by_row ? 1100 : 80); ++line) {
        for (int index = 0; index < (by_row ? 80 : 1100); ++index) {
          const double value = cells[by_row ? line * 80 + index : index * 80 + line];
          if (value == 0) continue;
          indices.push_back(index);
          values.push_back(value);
        }
        offsets.push_back(static_cast<int64_t>(values.size()));
      }
      const auto table =
          make_table({SparseMatrix{by_row,
                                   1100,
                                   80,
                                   {CellType::i64, offsets.data(), offsets.size(), 8},
                                   {CellType::i64, indices.data(), indices.size(), 8},
                                   column_of(values)}});
      EXPECT_TRUE(same_bits(run(model, *table, {}), wanted));
      EXPECT_TRUE(same_bits(run(model, *table, {}, {{"memory_limit", "9000"}}), wanted));
      EXPECT_TRUE(same_bits(run(model, *table, {}, {{"device", "cuda"}, {"memory_limit", "50000"}}),
                            wanted));
    }
  }
}

TEST(Predict, ReadsAndLeavesArraysOnTheDevice) {
  RandomModel source(kMixed);
  const ModelPtr model = source.model();
  const Doubles cells = source.rows(70);
  std::vector<float> by_column(cells.size());
  for (size_t i = 0; i < cells.size(); ++i)
    by_column[i % 5 * 70 + i / 5] = static_cast<float>(cells[i]);
  const Job job = open_job(parse_params({{"device", "cuda"}}));
  const Buffer there(job, Space::device, 4 * cells.size());
  job.copy(there.data(), by_column.data(), there.bytes());
  const auto table =
      make_table({Matrix{CellType::f32, there.data(), 70, 5, 4, 280, DevicePlace{}}});
  for (const Output output : kOutputs) {
    const PredictOptions options{.output = output, .column_major = output == Output::margin};
    const Doubles wanted = run(*model, cells, options);
    EXPECT_TRUE(same_bits(run(*model, *table, options), wanted));
    const DeviceResult result = predict_on_device(
        *model, *table, options, parse_params({{"device_memory_limit", "9000"}}), {});
    EXPECT_EQ(memory_usage().held.device, there.bytes());
    Doubles out(wanted.size());
    job.copy(out.data(), result.data.get(), 8 * out.size());
    EXPECT_TRUE(same_bits(out, wanted));
  }
}

TEST(Predict, LinksAndClassesFollowTheObjective) {
  const Doubles cells = RandomModel({}).rows(40);
  for (const Settings& where : {Settings{}, Settings{{"device", "cuda"}}}) {
    const ModelPtr softmax = RandomModel({.outputs = 3, .objective = "multi:softmax"}).model();
    const Doubles margins = naive_margins(*softmax, cells);
    Doubles classes;
    Doubles shares;
    for (const double* row = margins.data(); row < &margins.back(); row += 3) {
      classes.push_back(static_cast<double>(std::max_element(row, row + 3) - row));
      const double total = std::exp(row[0]) + std::exp(row[1]) + std::exp(row[2]);
      for (int k = 0; k < 3; ++k) shares.push_back(std::exp(row[k]) / total);
    }
    EXPECT_EQ(run(*softmax, cells, {}, where), classes);
    EXPECT_EQ(run(*softmax, cells, {.output = Output::class_index}, where), classes);
    expect_near(run(*softmax, cells, {.output = Output::probability}, where), shares, 1e-14);

    const ModelPtr raw = RandomModel({.objective = "binary:logitraw"}).model();
    Doubles both;
    Doubles positive;
    for (const double margin : naive_margins(*raw, cells)) {
      both.insert(both.end(), {1 / (1 + std::exp(margin)), 1 / (1 + std::exp(-margin))});
      positive.push_back(margin > 0 ? 1 : 0);
    }
    EXPECT_EQ(run(*raw, cells, {}, where), naive_margins(*raw, cells));
    EXPECT_EQ(run(*raw, cells, {.output = Output::class_index}, where), positive);
    expect_near(run(*raw, cells, {.output = Output::probability, .both_classes = true}, where),
                both, 1e-14);
  }
  const ModelPtr labels = RandomModel({.outputs = 3, .objective = "binary:logistic"}).model();
  EXPECT_EQ(output_shape(*labels, 5, {.output = Output::class_index})[1], 3U);
  EXPECT_THROW(run(*RandomModel({}).model(), cells, {.output = Output::class_index}),
               InvalidArgument);
}

TEST(Predict, RangesKeepTheInterceptAndBaseMarginsReplaceIt) {
  RandomModel source({.rounds = 20});
  ModelParts parts = source.parts();
  const Doubles cells = source.rows(1100);
  const Model plain(parts);
  static_cast<void>(plain.forest().tops());
  EXPECT_EQ(run(plain, cells, {.begin_round = 2, .end_round = 19}),
            naive_margins(*slice_model(plain, 2, 19), cells));
  EXPECT_EQ(run(plain, cells, {.begin_round = 20}), Doubles(1100, plain.intercept[0]));
  EXPECT_THROW(run(plain, cells, {.end_round = 21}), InvalidArgument);
  EXPECT_THROW(run(plain, cells, {.begin_round = 3, .end_round = 2}), InvalidArgument);
  for (const Output output : kOutputs)
    EXPECT_TRUE(run(plain, Doubles{}, {.output = output}).empty());

  Doubles base(1100, plain.intercept[0]);
  parts.intercept = {99};
  parts.needs_base_margin = true;
  const Model offset(parts);
  for (const Output output : {Output::margin, Output::contributions}) {
    EXPECT_EQ(run(offset, cells, {.output = output, .base_margin = {column_of(base)}}),
              run(plain, cells, {.output = output}));
    EXPECT_THROW(run(offset, cells, {.output = output}), InvalidArgument);
  }
  EXPECT_EQ(run(offset, cells, {.output = Output::leaf}),
            run(plain, cells, {.output = Output::leaf}));
  EXPECT_THROW(run(offset, cells, {.base_margin = {column_of(base), column_of(base)}}),
               InvalidArgument);
  EXPECT_THROW(run(offset, cells, {.base_margin = {column_of(cells)}}), InvalidArgument);
  base[1050] = kNaN;
  EXPECT_THROW(run(offset, cells, {.base_margin = {column_of(base)}}), InvalidArgument);
}

TEST(Predict, ManyThreadsShareANewModel) {
  const ModelRecipe recipe{.rounds = 15};
  const Doubles cells = RandomModel(recipe).rows(3000);
  const ModelPtr model = RandomModel(recipe).model();
  const auto options = [](size_t i) { return PredictOptions{.output = kOutputs[1 + i % 3]}; };
  std::vector<Doubles> results(12);
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    threads.emplace_back([&, i] { results[i] = run(*model, cells, options(i)); });
  }
  for (std::thread& thread : threads) thread.join();
  for (size_t i = 0; i < results.size(); ++i) {
    EXPECT_TRUE(same_bits(results[i], run(*RandomModel(recipe).model(), cells, options(i))));
  }
}

TEST(Predict, AnInterruptFreesEverything) {
  RandomModel source({});
  const ModelPtr model = source.model();
  const Doubles cells = source.rows(10);
  for (const char* device : {"cpu", "cuda"}) {
    Interrupt interrupt([] { throw std::logic_error("stop"); });
    std::this_thread::sleep_for(std::chrono::milliseconds(60));  // until its next check is due
    Doubles out(10);
    EXPECT_THROW(predict(*model, *make_table({matrix_of(cells, 6)}), {},
                         parse_params({{"device", device}}), interrupt, out.data()),
                 std::logic_error);
    EXPECT_EQ(memory_usage().held, Bytes{});
  }
}

}  // namespace
}  // namespace leanboost::test
