// What a caller asks of a fit, and what follows from that without being said.
#pragma once
#include <functional>
#include <optional>
#include <vector>

#include "fit/early_stopping.hpp"
#include "fit/progress.hpp"
#include "plan/inputs.hpp"

namespace leanboost {

// Who asks, which says something of what the labels mean.
enum class Caller {
  booster,    // train() and cv(): a custom objective's model gives margins
  by_labels,  // R's leanboost(): a classifier if the labels are classes
  classifier,
  regressor,
  ranker,
};

using DrawSeed = std::function<uint64_t()>;

struct FitRequest {
  Settings settings;
  TrainingInputs inputs;
  ModelPtr start;                  // a model to go on from
  std::optional<uint32_t> rounds;  // unset: they and the settings are chosen from the data
  Caller caller = Caller::booster;
  bool custom_objective = false;
  bool scores_training = false;        // as a first set "train", which is nothing to validate on
  std::vector<StoppingRule> stopping;  // besides that of early_stopping_rounds
  DrawSeed draw_seed;                  // unset: a seed that is not given is 0
  ProgressOptions progress;
  Interrupt interrupt;

  // The parameters in force, with those of the model to go on from.
  [[nodiscard]] Params params() const;
  [[nodiscard]] bool holds_out() const;
};

// Fills in the objective, the seed and the stopping rules, and checks that they suit the caller.
FitRequest& complete(FitRequest& request);

// The objective for the request, where the core's own choice from the labels would be another.
// Empty otherwise, and if the request names one.
std::string implied_objective(const FitRequest& request);

// Draws a seed if none is given and the fit samples: by its parameters, or else if `samples`. A
// model that sampled keeps the seed that it had.
Settings with_seed(Settings settings, const Model* start, bool samples, const DrawSeed& draw);

// How labels are to be read, where their type leaves that open.
struct LabelRules {
  bool classes = false;       // whole numbers are classes
  bool numbers = false;       // booleans are 0 and 1
  bool signed_times = false;  // a censored time is negative, rather than a pair of bounds
};
LabelRules label_rules(const Settings& settings, const Model* start);

// The number of classes if the labels are the numbers 0, 1, ... with no gap, 2 for several columns
// of labels, and otherwise 0.
uint32_t indexed_classes(const Targets& targets);

// Throws InvalidArgument unless this is a classifier's objective.
void check_classifies(std::string_view objective);

// Calls `use` with the training set's targets. Of raw data only those are read, which takes less
// memory than any run does.
void with_targets(const Params& params, const TrainingInputs& inputs, const Interrupt& interrupt,
                  FunctionRef<void(const Job&, const Targets&, uint64_t columns)> use);

}  // namespace leanboost
