// Prints a hash of the model and of the predictions of each of a set of fits. Every platform must
// print the same.
#include <iostream>

#include "../cpp/end_to_end.hpp"

namespace leanboost::end_to_end {
namespace {

// Made with exact arithmetic alone, since exp() and sin() differ between C libraries.
Sample exact_sample(std::string_view objective, size_t rows) {
  constexpr size_t kColumns = 12;
  const bool many_classes = objective.starts_with("multi");
  Sample sample{.rows = rows, .columns = kColumns, .bounds = objective == "survival:aft"};
  sample.categorical.resize(kColumns);
  sample.categorical[4] = true;
  sample.labels.resize(sample.bounds ? 2 : 1);
  for (uint64_t row = 0; row < rows; ++row) {
    const auto draw = [row](uint64_t salt, uint64_t count) {
      return static_cast<double>(hash_of(row, salt) % count);
    };
    for (uint64_t column = 0; column < kColumns; ++column) {
      const double cell = column == 4 ? draw(column, 40) : draw(column, 4096) / 1024 - 2;
      const bool rare = column % 4 == 3 && draw(column + 20, 16) > 0;
      sample.cells.push_back(column == 1 && draw(40, 8) == 0 ? NAN : rare ? 0 : cell);
    }
    const double positive = 5 + sample.at(row, 0) * sample.at(row, 2) +
                            std::fmod(sample.at(row, 4), 3) + draw(41, 64) / 32;
    double label = positive;
    if (objective.starts_with("binary") || objective == "rank:map") label = positive > 7 ? 1 : 0;
    if (many_classes || objective == "rank:ndcg")
      label = std::floor(std::clamp(positive - 3, 0.0, 8.0));
    if (objective == "reg:logistic") label = positive / 16;
    if (objective == "survival:cox" && draw(42, 4) == 0) label = -positive;
    sample.labels[0].push_back(label);
    if (sample.bounds) sample.labels[1].push_back(draw(42, 4) == 0 ? HUGE_VAL : label);
    if (objective.starts_with("rank")) {
      sample.query_ids.push_back(std::floor(static_cast<double>(row) / 20));
    } else {
      sample.weights.push_back(1 + draw(43, 4) / 2);
    }
  }
  return sample;
}

uint64_t hash_bytes(std::string_view bytes) {
  uint64_t hash = 0;
  for (const char byte : bytes) hash = hash_of(hash, static_cast<uint8_t>(byte));
  return hash;
}

void record(const std::string& objective, Settings settings, std::optional<uint32_t> rounds = 8,
            size_t rows = 3000) {
  std::cout << objective;
  for (const auto& [name, value] : settings) {
    if (name != "objective") std::cout << ' ' << name << '=' << value;
  }
  settings = settings + Settings{{"objective", objective}, {"nthread", "3"}};
  if (objective.starts_with("multi")) settings.emplace_back("num_class", "9");
  const Sample sample = exact_sample(objective, rows);
  TrainingInputs inputs{raw_data(sample)};
  inputs.evals.push_back({"train"});
  const ModelPtr model = fit({parse_params(settings), inputs, nullptr, rounds});
  std::cout << ": " << hash_bytes(serialize(*model));
  const bool explains = rounds && !parse_params(settings).linear_tree;
  for (const Output output : {Output::response, explains ? Output::contributions : Output::leaf}) {
    const std::vector<double> values = predicted(*model, exact_sample(objective, 200), {}, output);
    std::cout << ' '
              << hash_bytes({reinterpret_cast<const char*>(values.data()),
                             values.size() * sizeof(double)});
  }
  std::cout << '\n';
}

void record_all() {
  const std::string plain = "reg:squarederror";
  for (const std::string& objective : kObjectives) {
    record(objective, objective_settings(objective, {0.1, 0.9}));
  }
  record("reg:expectileerror", {{"expectile_alpha", "0.8"}});
  record("multi:softprob", {{"multi_strategy", "multi_output_tree"}});
  record("binary:logistic", {{"eval_metric", "auc"}, {"target_statistics", "8"}});
  record(plain, {{"grow_policy", "lossguide"}, {"max_leaves", "40"}, {"max_depth", "0"}});
  record(plain, {{"grow_policy", "symmetric"}, {"subsample", "0.7"}, {"colsample_bylevel", "0.5"}});
  record(plain, {{"sampling_method", "gradient_based"}, {"subsample", "0.2"}});
  record(plain, {{"booster", "dart"}, {"rate_drop", "0.3"}});
  record(plain, {{"linear_tree", "true"}});
  record(plain, {{"monotone_constraints", "1,0,-1,0,0,0,0,0,0,0,0,0"}, {"max_bin", "1000"}});
  record(plain, {{"intervals", "true"}});
  record(plain, {{"max_depth", "10"}}, 3, 200'000);
  record("binary:logistic", {}, std::nullopt, 600);
}

}  // namespace
}  // namespace leanboost::end_to_end

int main() { leanboost::end_to_end::record_all(); }  // NOLINT(bugprone-exception-escape)
