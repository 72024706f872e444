// Prints docs/gpu.md's tables of CUDA calls, as the emulator counts them. Given that page, it fails
// unless the page holds them.
#include <fstream>
#include <iostream>
#include <sstream>

#include "controls.hpp"
#include "end_to_end.hpp"

namespace leanboost::end_to_end {
namespace {

using cuda_on_host::controls;
using cuda_on_host::Usage;

// Uniform columns that all matter, so that every node splits.
Sample full_table(size_t rows, size_t columns, int classes, size_t values = 32) {
  Random random(rows);
  Sample sample{.rows = rows, .columns = columns, .labels = {{}}};
  for (size_t row = 0; row < rows; ++row) {
    double score = 0;
    for (size_t column = 0; column < columns; ++column) {
      score += sample.cells.emplace_back(double(random.below(values)));
    }
    sample.labels[0].push_back(classes > 0 ? std::fmod(std::floor(score / 8), classes) : score);
  }
  return sample;
}

std::string row_of(std::string_view name, const Usage& before,
                   std::initializer_list<uint64_t Usage::*> counts) {
  const Usage after = cuda_on_host::usage();
  std::string row = concat("| ", name, " |");
  for (const auto count : counts) row += concat(" ", after.*count - before.*count, " |");
  return row + "\n";
}

std::string second_round(std::string_view name, const Settings& settings, size_t columns = 4,
                         int classes = 0) {
  const Sample sample = full_table(5000, columns, classes);
  Booster booster(parse_params(kOnCuda + Settings{{"max_depth", "8"}} + settings),
                  {raw_data(sample)});
  booster.step();
  const Usage before = cuda_on_host::usage();
  booster.step();
  return row_of(name, before, {&Usage::launches, &Usage::copies, &Usage::waits});
}

std::string atomics_of(std::string_view name) {
  const Sample sample = full_table(50'000, 32, 0, 256);
  Booster booster(parse_params(kOnCuda + Settings{{"max_depth", "6"}}), {raw_data(sample)});
  const Usage before = cuda_on_host::usage();
  booster.step();
  return row_of(name, before, {&Usage::device_atomics});
}

// Of the first launch that takes trees. No kernel runs, and every row has the same cells.
std::string threads_of(std::string_view name, size_t columns, Output output) {
  Random random(columns);
  Sample sample = full_table(300, columns, 0);
  for (double& label : sample.labels[0]) label = random.normal();
  const ModelPtr model = fit({{"max_depth", "8"}, {"colsample_bynode", "0.01"}}, sample, 200);
  const std::vector<float> row(columns);
  const size_t rows = 200'000;
  const auto table =
      make_table({Matrix{CellType::f32, row.data(), rows, columns, 0, sizeof(float)}});
  std::vector<double> out(rows * (output == Output::margin ? 1 : columns + 1));
  static uint64_t first = 0;
  first = 0;
  controls().runs_kernels = false;
  controls().on_launch = [](std::string_view parameters, uint64_t threads) {
    const bool takes_rows = parameters.find("ForestChunk") != std::string_view::npos;
    if (first == 0 && takes_rows && parameters.find("TreeRun") != std::string_view::npos) {
      first = threads;
    }
  };
  predict(*model, *table, {.output = output}, parse_params(kOnCuda), {}, out.data());
  controls().runs_kernels = true;
  controls().on_launch = nullptr;
  return concat("| ", name, " | ", first, " |\n");
}

// On the 30 multiprocessors of an RTX 2060.
std::string work_table() {
  controls().processors = 30;
  std::string work = "| counted | |\n|---|---|\n";
  work += atomics_of("atomics on device memory, in a round of depth 6 on 50,000 x 32");
  work += threads_of("threads in a launch that predicts 200,000 x 100", 100, Output::margin);
  work += threads_of("the same for 200,000 x 1,000", 1000, Output::margin);
  work += threads_of("threads in a launch for SHAP values of 200,000 x 100", 100,
                     Output::contributions);
  return work;
}

std::vector<std::string> tables() {
  std::string rounds = "| one round | launches | copies | waits |\n|---|---|---|---|\n";
  rounds += second_round("depthwise, depth 6", {{"max_depth", "6"}});
  rounds += second_round("depthwise, depth 8", {});
  rounds += second_round("the same with 70 columns", {}, 70);
  rounds += second_round("the same with 7 classes, and so 7 trees",
                         {{"objective", "multi:softprob"}}, 4, 7);
  rounds += second_round("the same with 10 classes and vector leaves",
                         {{"objective", "multi:softprob"}, {"multi_strategy", "multi_output_tree"}},
                         4, 10);
  rounds += second_round("symmetric, depth 8", {{"grow_policy", "symmetric"}});
  rounds +=
      second_round("lossguide, 64 leaves", {{"grow_policy", "lossguide"}, {"max_leaves", "64"}});
  rounds += second_round("depthwise, depth 18", {{"max_depth", "18"}});
  rounds += second_round("depth 8 with interaction constraints",
                         {{"interaction_constraints", "[0,1,2],[2,3]"}});

  std::string calls =
      "| a whole call | `cudaMalloc` | `cudaMallocHost` | streams | events | launches | copies | "
      "waits |\n|---|---|---|---|---|---|---|---|\n";
  const auto counts = {&Usage::device_allocations,
                       &Usage::pinned_allocations,
                       &Usage::streams,
                       &Usage::events,
                       &Usage::launches,
                       &Usage::copies,
                       &Usage::waits};
  const Sample tiny = full_table(32, 10, 2);
  Usage before = cuda_on_host::usage();
  const ModelPtr model = fit(kOnCuda + Settings{{"objective", "binary:logistic"}}, tiny, 3);
  calls += row_of("3 rounds on 32 x 10", before, counts);
  before = cuda_on_host::usage();
  predicted(*model, tiny, kOnCuda);
  calls += row_of("predicting those rows", before, counts);
  return {rounds, calls, work_table()};
}

}  // namespace
}  // namespace leanboost::end_to_end

int main(int count, char** arguments) try {
  std::stringstream page;
  if (count > 1) page << std::ifstream(arguments[1]).rdbuf();
  bool current = true;
  for (const std::string& table : leanboost::end_to_end::tables()) {
    std::cout << table << '\n';
    current = current && page.str().find(table) != std::string::npos;
  }
  return count == 1 || current ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
