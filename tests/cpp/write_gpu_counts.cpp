// Prints docs/gpu.md's tables of CUDA calls, as the emulator counts them. Given that page, it fails
// unless the page holds them.
#include <fstream>
#include <iostream>
#include <sstream>

#include "controls.hpp"
#include "end_to_end.hpp"

namespace leanboost::end_to_end {
namespace {

using cuda_on_host::Usage;

// Uniform columns that all matter, so that every node splits.
Sample full_table(size_t rows, size_t columns, int classes) {
  Random random(rows);
  Sample sample{.rows = rows, .columns = columns, .labels = {{}}};
  for (size_t row = 0; row < rows; ++row) {
    double score = 0;
    for (size_t column = 0; column < columns; ++column) {
      score += sample.cells.emplace_back(double(random.below(32)));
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
  Booster booster(kOnCuda + Settings{{"max_depth", "8"}} + settings, {raw_data(sample)});
  booster.step();
  const Usage before = cuda_on_host::usage();
  booster.step();
  return row_of(name, before, {&Usage::launches, &Usage::copies, &Usage::waits});
}

std::vector<std::string> tables() {
  std::string rounds = "| one round | launches | copies | waits |\n|---|---|---|---|\n";
  rounds += second_round("depthwise, depth 6", {{"max_depth", "6"}});
  rounds += second_round("depthwise, depth 8", {});
  rounds += second_round("the same with 70 columns", {}, 70);
  rounds += second_round("the same with 7 classes, and so 7 trees",
                         {{"objective", "multi:softprob"}}, 4, 7);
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
  return {rounds, calls};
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
