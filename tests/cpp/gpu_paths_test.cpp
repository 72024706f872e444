// Drawn jobs on drawn cards, against the CPU. Which kernels a job takes, and in which form they
// keep their sums, follows from the card, the rows, the bins, the hessians and the limits together.
// LEANBOOST_FULL_SIZE draws many more.
#include <cstdlib>

#include "end_to_end.hpp"
#include "objectives/gradient.hpp"
#ifdef LB_CUDA_ON_HOST
#include "controls.hpp"
#endif

namespace leanboost::end_to_end {
namespace {

uint64_t draws(uint64_t usual) {
  return std::getenv("LEANBOOST_FULL_SIZE") != nullptr ? 20 * usual : usual;
}

class GpuPaths : public testing::Test {
 protected:
  // A T4's shared memory, an RTX 3080's or an H100's. A real GPU stays what it is.
  static void draw_card(Random& random) {
    [[maybe_unused]] const int processors = random.among({1, 2, 7, 30});
    [[maybe_unused]] const int shared_bytes = random.among({64, 99, 227}) << 10;
#ifdef LB_CUDA_ON_HOST
    cuda_on_host::controls() = {.processors = processors, .shared_bytes = shared_bytes};
#endif
  }

#ifdef LB_CUDA_ON_HOST
  void TearDown() override { cuda_on_host::controls() = {}; }
#endif
};

struct DrawnJob {
  Settings settings;
  Sample sample;

  DrawnJob(Random& random, size_t rows) {
    const char* objective = random.among(
        {"reg:squarederror", "binary:logistic", "multi:softprob", "reg:quantileerror"});
    sample = make_sample(random.below(1000), rows, random.among<size_t>({2, 8, 8, 21, 37}),
                         objective, random.chance(0.5));
    settings = {{"objective", objective}, {"seed", concat(random.below(1000))}};
    const auto sometimes = [&](double chance, const char* name,
                               std::initializer_list<const char*> values) {
      const bool drawn = random.chance(chance);
      if (drawn) settings.emplace_back(name, random.among(values));
      return drawn;
    };
    bool several = std::string_view(objective) == "multi:softprob";
    if (several && random.chance(0.5)) {
      for (size_t row = 0; row < rows; ++row) sample.labels[0][row] += 3.0 * double(row % 3);
    }
    if (std::string_view(objective) == "reg:quantileerror") {
      several = sometimes(1, "quantile_alpha", {"0.2,0.7"});
    }
    const bool vectors = several && sometimes(0.8, "multi_strategy", {"multi_output_tree"});
    const bool symmetric = !vectors && sometimes(0.2, "grow_policy", {"symmetric"});
    if (!symmetric && sometimes(0.3, "max_leaves", {"5", "11"})) {
      sometimes(0.7, "grow_policy", {"lossguide"});
    }
    sometimes(1, "max_depth", {"2", "3", "5"});
    sometimes(0.6, "max_bin", {"7", "63", "300", "3000"});
    sometimes(0.5, "min_data_in_leaf", {"3", "40"});
    sometimes(0.4, "min_child_weight", {"0", "8"});
    sometimes(0.2, "gamma", {"0.5"});
    sometimes(0.3, "colsample_bylevel", {"0.6"});
    sometimes(symmetric ? 0 : 0.15, "random_thresholds", {"3"});
    if (sometimes(0.3, "subsample", {"0.3", "0.8"}) && !several) {
      sometimes(0.5, "sampling_method", {"gradient_based"});
    }
    if (!random.chance(0.3)) return;
    const double spread = random.among({0.0, 1.0, 5.0});
    while (sample.weights.size() < rows) {
      sample.weights.push_back(random.chance(0.1) ? 0 : 0.7 * std::exp(spread * random.normal()));
    }
  }

  [[nodiscard]] std::string describe() const {
    std::string text = concat(sample.rows, " x ", sample.columns, ":");
    for (const auto& [name, value] : settings) text += concat(" ", name, "=", value);
    return text;
  }
};

TEST_F(GpuPaths, Training) {
  for (uint64_t seed = 0; seed < draws(30) && !HasFailure(); ++seed) {
    Random random(hash_of(seed, 1));
    draw_card(random);
    const DrawnJob job(random, seed % 30 == 29 ? 90'000 : random.among<size_t>({60, 900, 6000}));
    SCOPED_TRACE(concat("seed ", seed, ", ", job.describe()));
    const TrainingInputs inputs{raw_data(job.sample, {random.among({Form::matrix, Form::sparse})})};
    Settings cuda = job.settings + kOnCuda;
    if (random.chance(0.3)) cuda = cuda + tight_limits(cuda, inputs, random.among({0.0, 0.3, 0.7}));
    EXPECT_TRUE(same_model(fit(cuda, inputs, 2), fit(job.settings, inputs, 2)));
  }
}

// Rows at the thresholds, and at the floats on either side of them. From `doubles_from` on, they
// may be doubles that no float holds.
Sample rows_at_thresholds(Random& random, const Model& model, Sample rows, size_t doubles_from) {
  for (size_t row = 0; row < rows.rows; ++row) {
    const Tree tree = model.tree(random.below(model.tree_count()));
    for (const Node& node : tree.nodes) {
      const bool levels = !rows.categorical.empty() && rows.categorical[node.feature];
      if (node.is_leaf() || levels || random.chance(0.5)) continue;
      const auto nearest = static_cast<float>(node.threshold);
      rows.cells[row * rows.columns + node.feature] = random.among<double>(
          {node.threshold, std::nextafter(nearest, INFINITY), std::nextafter(nearest, -INFINITY),
           node.threshold, HUGE_VAL, -HUGE_VAL});
    }
  }
  for (size_t at = 0; at < std::min(doubles_from, rows.rows) * rows.columns; ++at) {
    rows.cells[at] = static_cast<float>(rows.cells[at]);
  }
  return rows;
}

TEST_F(GpuPaths, Prediction) {
  for (uint64_t seed = 0; seed < draws(60) && !HasFailure(); ++seed) {
    Random random(hash_of(seed, 2));
    draw_card(random);
    const DrawnJob job(random, 200);
    SCOPED_TRACE(concat("seed ", seed, ", ", job.describe()));
    const ModelPtr model = fit(job.settings, job.sample, 3);
    const Sample rows =
        rows_at_thresholds(random, *model, job.sample, random.among<size_t>({0, 120, 200, 200}));
    std::shared_ptr<Table> table =
        table_of(rows, {random.among({Form::matrix, Form::frame, Form::sparse}),
                        random.among<size_t>({70, SIZE_MAX})});
    const std::vector<float> floats(rows.cells.begin(), rows.cells.end());
    if (random.chance(0.25)) {
      const auto row_bytes = static_cast<ptrdiff_t>(rows.columns * sizeof(float));
      table = make_table({Matrix{CellType::f32, floats.data(), rows.rows, rows.columns, row_bytes,
                                 sizeof(float)}});
    }
    PredictOptions options{
        .output = random.among({Output::margin, Output::margin, Output::response, Output::leaf,
                                Output::contributions,
                                rows.columns <= 8 ? Output::interactions : Output::contributions}),
        .column_major = random.chance(0.5)};
    if (options.output != Output::leaf && random.chance(0.3)) {
      options.base_margin.assign(model->outputs(), column_of(rows.labels[0]));
    }
    Settings cuda = kOnCuda;
    if (random.chance(0.6)) cuda.emplace_back("memory_limit", random.among({"20kB", "60kB"}));
    if (random.chance(0.6))
      cuda.emplace_back("device_memory_limit", random.among({"25kB", "90kB"}));
    size_t count = 1;
    for (const size_t extent : output_shape(*model, rows.rows, options)) count *= extent;
    std::vector<double> wanted(count);
    std::vector<double> found(count);
    predict(*model, *table, options, parse_params({}), {}, wanted.data());
    predict(*model, *table, options, parse_params(cuda), {}, found.data());
    EXPECT_EQ(found, wanted);
  }
}

// Over every exponent of gradients, of weights and of their greatest.
TEST_F(GpuPaths, WideningWithoutDoubles) {
  Random random(3);
  const auto any_below = [&](float bound) {
    const uint32_t most = bits_as<uint32_t>(bound);
    const uint32_t span = std::min(most, random.among({1U << 24, 45U << 23, most}));
    const auto bits = static_cast<uint32_t>(most - random.below(uint64_t{span} + 1));
    return bits_as<float>(bits & UINT32_MAX << random.among({0, 0, 15, 22}));
  };
  for (uint64_t draw = 0; draw < draws(200'000); ++draw) {
    const GradientRange range{any_below(FLT_MAX), any_below(FLT_MAX)};
    const float most_weight = any_below(FLT_MAX);
    const GradientScale scale(range, double{most_weight} * random.among({1.0, 3.0, 1e9}));
    const Gradient gradient{any_below(range.g) * random.among({1.0F, -1.0F}), any_below(range.h)};
    const float weight = any_below(most_weight);
    const Sum wanted = scale.widen(gradient, weight);
    ASSERT_TRUE((Widener(scale)(gradient, weight) - wanted).empty()) << draw;
  }
}

}  // namespace
}  // namespace leanboost::end_to_end
